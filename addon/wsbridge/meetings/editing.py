"""Corrections to a meeting: its speakers' names, and its text. Each error is a `UserError`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from sqlite3 import Connection
from typing import TypeAlias

import regex

from wsbridge.core.errors import UserError
from wsbridge.meetings.commands import collapse_whitespace
from wsbridge.meetings.entries import read_entries, save_entries
from wsbridge.meetings.layout import (
    FILLED_PAUSE,
    format_offset,
    remove_disfluencies,
    split_paragraphs,
)
from wsbridge.meetings.model import USER_NOTE_PREFIX, Entry, Meeting
from wsbridge.speakers.labels import (
    format_label,
    get_label_number,
    get_name_key,
    parse_speaker_name,
)
from wsbridge.words import UNSPACED_SCRIPTS, Word, find_word_spans, get_text

Edit: TypeAlias = Callable[[Connection, Meeting], Meeting]  # Returns the meeting's new header

_MAX_TEXT_LENGTH = 500
_MAX_PHRASE_LENGTH = 2000
_SPEAKER_NUMBER = regex.compile(r"(?:speaker)?(\d{1,8})")
_SPACED_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]"
_WORD_INTERIOR = "|".join(
    (
        rf"(?<={_SPACED_LETTER}){_SPACED_LETTER}",
        r"(?<=\d)[.,:]\d|(?<=\d[.,:])\d",  # 12,000 and 3:15
        r"(?<=n)['’]t\b|(?<=\w['’])(?:[dmst]|ll|re|ve)\b",  # The stem of "Don's" is a word.
    )
)


def rename_speaker(meeting: Meeting, speaker: str, name: str) -> Meeting:
    """Rename `speaker`, a current name or an original label. An existing `name` merges the two."""
    names = meeting.speaker_names
    key = _resolve_name_key(meeting, speaker)
    labels = [label for label in names if get_name_key(names[label]) == key] or [
        label for label in names if get_name_key(label) == key
    ]
    if not labels:
        speaker_list = ", ".join(dict.fromkeys(names.values())) or "none"
        raise UserError(f"That meeting has no such speaker. Its speakers: {speaker_list}.")
    others = {label: current for label, current in names.items() if label not in labels}
    existing = {
        get_name_key(label): current for label, current in others.items() if get_label_number(label)
    }
    existing |= {get_name_key(item): item for item in (*labels, *others.values())}
    new_name = existing.get(_resolve_name_key(meeting, name)) or parse_speaker_name(name)
    return replace(meeting, speaker_names=names | dict.fromkeys(labels, new_name))


def require_current_name(meeting: Meeting, speaker: str) -> str:
    """Return `speaker`, a name that a page displayed, unless another edit has replaced it."""
    if speaker not in meeting.speaker_names.values():
        raise UserError(
            f"Not saved: {speaker} was renamed elsewhere. Cancel, and select the speaker again."
        )
    return speaker


def replace_text(db: Connection, meeting: Meeting, old: str, new: str) -> Meeting:
    """Replace the whole words `old`, in any case, in all paragraphs and user notes."""
    old, new = collapse_whitespace(old), collapse_whitespace(new)
    if not old or max(len(old), len(new)) > _MAX_TEXT_LENGTH:
        raise UserError(
            f"The old text must not be empty, and each text is limited to {_MAX_TEXT_LENGTH} "
            "characters."
        )
    words = [regex.sub("['’]", "['’]", regex.escape(word)) for word in old.split()]
    # The readable formats omit English filled pauses, so `old` may lack them.
    pattern, english_pattern = (
        regex.compile(
            f"(?!{_WORD_INTERIOR}){gap.join(words)}(?!{_WORD_INTERIOR})", regex.I | regex.V1
        )
        for gap in (r"\s", rf"\s(?:(?-i:{FILLED_PAUSE})[,.…]*\s)*")
    )
    entries = [
        entry
        for paragraph in split_paragraphs(meeting, read_entries(db, meeting, words=True))
        if paragraph[0].source or paragraph[0].is_user_note
        for entry in _replace_in_paragraph(
            paragraph, english_pattern if paragraph[0].language == "en" else pattern, new
        )
    ]
    if not entries:
        raise UserError("No phrase of that meeting contains the old text as whole words.")
    save_entries(db, meeting.id, entries)
    return meeting


def correct_phrase(db: Connection, meeting: Meeting, phrase: str, text: str) -> Meeting:
    """Set the text of one phrase. `phrase` is its entry number, or its timestamp such as 01:23."""
    text = collapse_whitespace(text)
    if len(text) > _MAX_PHRASE_LENGTH or not find_word_spans(text):
        raise UserError(f"The text must have a word, and at most {_MAX_PHRASE_LENGTH} characters.")
    entry = find_phrase(db, meeting, phrase)
    words = assign_word_times(text, entry.words)
    save_entries(db, meeting.id, [replace(entry, text=get_text(words), words=words)])
    return meeting


def correct_displayed_phrase(
    db: Connection, meeting: Meeting, number: int, displayed_text: str, text: str
) -> Meeting:
    """Correct the entry `number`, unless another edit has changed it from `displayed_text`."""
    entries = read_entries(db, meeting)
    entry = next((entry for entry in entries if entry.number == number), None)
    if not entry:
        raise UserError("Not saved: the phrase was deleted elsewhere.")
    if (current_text := remove_disfluencies(entry)) not in (displayed_text, text):
        raise UserError(
            f"Not saved: the phrase was changed elsewhere, to “{current_text}”. "
            "Cancel, and select it again."
        )
    return correct_phrase(db, meeting, str(number), text)


def find_phrase(db: Connection, meeting: Meeting, phrase: str) -> Entry:
    key = phrase.strip("[] ")
    entries = [
        entry
        for entry in read_entries(db, meeting, words=True)
        if entry.source and (key == str(entry.number) or key.zfill(5) == format_offset(entry.start))
    ]
    if not entries:
        raise UserError(
            f"That meeting has no phrase with the timestamp or number {key[:20]!r}. "
            "'meetings search' prints each phrase's timestamp."
        )
    if len(entries) > 1:
        choices = "".join(f"\n  {entry.number}  {entry.text}" for entry in entries)
        raise UserError(f"{len(entries)} phrases start at {key}. Give the number of one:{choices}")
    return entries[0]


def assign_word_times(text: str, old_words: Sequence[Word]) -> tuple[Word, ...]:
    """Split `text` into words. Unchanged ones keep their times; others share the time replaced."""
    text = f" {text}"
    starts = [0, *(start for start, _ in find_word_spans(text)[1:]), len(text)]
    words = [Word(text[start:end], 0, 0) for start, end in pairwise(starts)]
    old_keys, keys = ([word.key for word in side] for side in (old_words, words))
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, old_keys, keys, False).get_opcodes():
        if i1 < i2:
            start, end = old_words[i1].start, old_words[i2 - 1].end
        else:
            start = end = old_words[i1 - 1].end if i1 else old_words[0].start
        for offset, word in enumerate(words[j1:j2]):
            step = (end - start) / (j2 - j1)
            interpolated = Word("", start + offset * step, start + (offset + 1) * step)
            timed = old_words[i1 + offset] if tag == "equal" else interpolated
            words[j1 + offset] = replace(timed, text=word.text)
    return tuple(words)


def _resolve_name_key(meeting: Meeting, text: str) -> str:
    """Return the name key of `text`. A number that is no speaker's name denotes a label."""
    key = get_name_key(text)
    is_name = key in map(get_name_key, meeting.speaker_names.values())
    match = None if is_name else _SPEAKER_NUMBER.fullmatch(key)
    return get_name_key(format_label(int(match[1]))) if match else key


def _get_editable_text(entry: Entry) -> str:
    return entry.text.removeprefix(USER_NOTE_PREFIX) if entry.is_user_note else entry.text


def _replace_in_paragraph(
    entries: Sequence[Entry], pattern: regex.Pattern[str], new: str
) -> Iterator[Entry]:
    """Yield the `entries` that a match of `pattern` overlaps, with their new text."""
    text = "\n".join(_get_editable_text(entry).replace("\n", " ") for entry in entries)
    indices: set[int] = set()
    for match in reversed(list(pattern.finditer(text))):
        before, after = text[: match.start()], text[match.end() :]
        indices.update(range(before.count("\n"), (before + match[0]).count("\n") + 1))
        text = _splice_text(before, match[0], new, after)
    for index, line in enumerate(map(str.strip, text.split("\n"))):
        if index not in indices:
            continue
        if not find_word_spans(line):
            yield replace(entries[index], text="", words=())
        elif entries[index].is_user_note:
            yield replace(entries[index], text=USER_NOTE_PREFIX + line)
        else:
            words = assign_word_times(line, entries[index].words)
            yield replace(entries[index], text=get_text(words), words=words)


def _splice_text(before: str, old: str, new: str, after: str) -> str:
    """Join `before`, `new` and `after`. Keep the line breaks and a sentence's capital of `old`."""
    previous_words = before.rpartition("\n")[2].split()
    starts_sentence = not previous_words or Word(previous_words[-1], 0, 0).ends_sentence
    if not new:  # Deleted words take their own punctuation with them, but not a sentence's end.
        is_leading = starts_sentence or "\n" in old
        after = after.lstrip(",;:.!? " if is_leading else ",;: ")
        if after.startswith((".", "!", "?")):
            before = before.rstrip(",;: ")
    rest = new + after
    if starts_sentence and old[0].isupper() and rest.partition(" ")[0].islower():  # Not "iPhone"
        rest = rest[0].upper() + rest[1:]
    return before + "\n" * old.count("\n") + rest
