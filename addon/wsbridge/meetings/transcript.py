"""Builds a running meeting's entries from live words, and revises them with second-pass text.

Ordering and crosstalk removal use the live words only. Each second-pass word is attached to one
live word, its anchor, and is released or removed with that word. No I/O, no clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from wsbridge.meetings.merge import PendingPhrase, TranscriptMerger
from wsbridge.meetings.model import Entry
from wsbridge.words import Word, get_text

_PARAGRAPH_PAUSE_SECONDS = 5.0
_PARAGRAPH_CHARACTERS = 400
# Limit for entries and for phrases; the second pass lags by a few phrases at most
_REVISABLE_COUNT = 256


@dataclass
class _TrackedPhrase:
    language: str
    live_words: list[Word] = field(default_factory=list)
    parts: dict[int, list[Word]] = field(default_factory=dict)  # Released live words by entry
    replacements: dict[Word, list[Word]] | None = None  # By anchor, once the phrase is closed
    part_ids: dict[Word, str] = field(default_factory=dict)  # By anchor, if speakers split it

    def revise_words(self, live_words: Sequence[Word]) -> tuple[Word, ...]:
        if self.replacements is None:
            return tuple(live_words)
        return tuple(
            w for live in dict.fromkeys(live_words) for w in self.replacements.get(live, ())
        )

    def group_parts(self, live_words: Sequence[Word], part_id: str) -> dict[str, list[Word]]:
        """Group `live_words` by part id. A word without an id gets that of an adjacent word."""
        part_id = next((self.part_ids[w] for w in live_words if w in self.part_ids), part_id)
        runs: dict[str, list[Word]] = {part_id: []}
        for word in live_words:
            part_id = self.part_ids.get(word, part_id)
            runs.setdefault(part_id, []).append(word)
        return runs


class TranscriptBuilder:
    def __init__(self, entry_count: int = 0) -> None:
        self.entry_count = entry_count
        self.merger = TranscriptMerger()
        self._phrases: dict[tuple[str | None, str], _TrackedPhrase] = {}
        self._entries: dict[int, Entry] = {}
        self._changed_entries: dict[int, Entry] = {}
        self._last_released: PendingPhrase | None = None
        self._speakers: dict[str, str] = {}  # By phrase id

    @property
    def final_entry_count(self) -> int:
        """The number of leading entries that can no longer change."""
        open_phrases = (p for p in self._phrases.values() if p.replacements is None)
        numbers = [n for phrase in open_phrases for n in phrase.parts if n in self._entries]
        return min(numbers, default=self.entry_count + 1) - 1

    def add_words(
        self, source: str, phrase_id: str, language: str, words: Sequence[Word], now: float
    ) -> None:
        self._track_phrase(source, phrase_id, language).live_words += words
        self.merger.add_words(source, phrase_id, words, now)

    def close_phrase(
        self, source: str, phrase_id: str, words: Sequence[Word], language: str = ""
    ) -> None:
        """Replace the phrase's live words with `words`. No `words` removes the phrase."""
        phrase = self._phrases.get((source, phrase_id))
        if not phrase or not phrase.live_words or phrase.part_ids:
            return
        phrase.language = language or phrase.language
        phrase.replacements = {}
        if words:
            self.merger.close_phrase(source, phrase_id)
            for word, anchor in self._select_revised_words(source, words, phrase.live_words):
                phrase.replacements.setdefault(anchor, []).append(word)
        else:
            self.merger.retract_phrase(source, phrase_id, phrase.live_words)
        for number in phrase.parts.keys() & self._entries.keys():
            self._update_entry(phrase, self._entries[number])

    def split_phrase(
        self, source: str, words: Sequence[Word], parts: Sequence[tuple[str, int]], language: str
    ) -> None:
        """Close a phrase whose `words` divide into `parts`, each an id and a word count."""
        self.close_phrase(source, parts[0][0], words, language)
        phrase = self._phrases.get((source, parts[0][0]))
        if not phrase or not phrase.replacements:
            return
        ids = dict(zip(words, (key for key, size in parts for _ in range(size)), strict=True))
        phrase.part_ids = {anchor: ids[new[0]] for anchor, new in phrase.replacements.items()}
        for number in sorted(phrase.parts.keys() & self._entries.keys(), reverse=True):
            self._update_entry(phrase, self._entries[number])

    def set_speaker(self, phrase_id: str, speaker: str | None, *, is_revision: bool) -> None:
        """Set `speaker`. A revision takes precedence, since it can precede a queued phrase."""
        if speaker and (is_revision or phrase_id not in self._speakers):
            self._speakers[phrase_id] = speaker
            if len(self._speakers) > _REVISABLE_COUNT:
                del self._speakers[next(iter(self._speakers))]
            for entry in [item for item in self._entries.values() if item.phrase_id == phrase_id]:
                self._store_entry(replace(entry, speaker=speaker))

    def collect_changes(self, now: float) -> list[Entry]:
        """Return the entries that are new or changed. One with no text has been removed."""
        for pending, live_words in self.merger.release_words(now):
            if not pending.source:
                self._store_entry(self._create_entry(pending, live_words[0], get_text(live_words)))
                continue
            phrase = self._track_phrase(pending.source, pending.id)
            if pending is self._last_released:
                entry = self._entries[max(phrase.parts)]
            elif words := phrase.revise_words(live_words):
                self._last_released, entry = pending, self._create_entry(pending, words[0], "")
            else:
                continue
            phrase.parts.setdefault(entry.number, []).extend(live_words)
            self._update_entry(phrase, entry)
        if self._changed_entries:
            self._sort_notes()
        changes, self._changed_entries = self._changed_entries, {}
        return [changes[number] for number in sorted(changes)]

    def _track_phrase(self, source: str, phrase_id: str, language: str = "") -> _TrackedPhrase:
        phrase = self._phrases.setdefault((source, phrase_id), _TrackedPhrase(language))
        if len(self._phrases) > _REVISABLE_COUNT:
            del self._phrases[next(iter(self._phrases))]
        return phrase

    def _select_revised_words(
        self, source: str, words: Sequence[Word], live_words: Sequence[Word]
    ) -> list[tuple[Word, Word]]:
        """Pair `words` with anchors, omitting recovered words that another source already has."""
        pairs = list(zip(words, _find_anchors(words, live_words), strict=True))
        recovered = {w: a for w, a in pairs if w.key != a.key and not a.start <= w.middle <= a.end}
        if not recovered:
            return pairs
        kept = self.merger.filter_recovered_words(source, [*recovered], [*recovered.values()])
        return [(word, anchor) for word, anchor in pairs if word not in recovered or word in kept]

    def _create_entry(self, pending: PendingPhrase, first_word: Word, text: str) -> Entry:
        paragraph: list[Entry] = []
        for entry in (self._entries[n] for n in sorted(self._entries, reverse=True)):
            if not entry.source and entry.start > first_word.middle:
                continue  # `_sort_notes` moves this note after the new entry.
            if paragraph and len({entry.speaker, paragraph[-1].speaker} - {None}) > 1:
                break
            paragraph += [entry] if entry.text else []
            if entry.opens_paragraph:
                break
        opens_paragraph = (
            not (pending.source and paragraph)
            or pending.source != paragraph[0].source
            or first_word.start - paragraph[0].end >= _PARAGRAPH_PAUSE_SECONDS
            or sum(len(entry.text) for entry in paragraph) >= _PARAGRAPH_CHARACTERS
        )
        self.entry_count += 1
        while len(self._entries) >= _REVISABLE_COUNT:
            del self._entries[min(self._entries)]
        start = max(first_word.start, 0)
        return Entry(
            self.entry_count, pending.source, start, start, text, opens_paragraph, pending.id
        )

    def _update_entry(self, phrase: _TrackedPhrase, entry: Entry) -> None:
        """Rewrite `entry` from its live words, and insert an entry at each change of speaker."""
        runs = phrase.group_parts(phrase.parts[entry.number], entry.phrase_id)
        for index, (part_id, live_words) in enumerate(runs.items()):
            if index:
                self._shift_entries(entry.number + 1)
                entry = replace(entry, number=entry.number + 1, opens_paragraph=False)
            phrase.parts[entry.number] = live_words
            words = phrase.revise_words(live_words)
            start = max(words[0].start, 0) if words else entry.start
            entry = replace(
                entry,
                start=start,
                end=max(words[-1].end, start) if words else start,
                text=get_text(words),
                phrase_id=part_id,
                language=phrase.language,
                words=words,
                speaker=self._speakers.get(part_id),
            )
            stored = self._entries.get(entry.number)
            if not stored or entry != replace(
                stored, start=entry.start, end=entry.end, words=words
            ):
                self._store_entry(entry)

    def _shift_entries(self, first_number: int) -> None:
        """Free `first_number` by renumbering the entries from it on."""
        self.entry_count += 1
        for number in range(self.entry_count, first_number, -1):
            shifted = replace(self._entries[number - 1], number=number)
            self._entries[number] = self._changed_entries[number] = shifted
        for phrase in self._phrases.values():
            phrase.parts = {n + (n >= first_number): words for n, words in phrase.parts.items()}

    def _sort_notes(self) -> None:
        """Insertion-sort the notes by time. Phrases keep their relative order."""
        entries = self._entries
        for number in sorted(entries):
            while number - 1 in entries and _is_misordered(entries[number - 1], entries[number]):
                swapped = {number - 1: number, number: number - 1}
                for entry in [replace(entries[old], number=new) for old, new in swapped.items()]:
                    entries[entry.number] = self._changed_entries[entry.number] = entry
                for phrase in self._phrases.values():
                    phrase.parts = {swapped.get(n, n): words for n, words in phrase.parts.items()}
                number -= 1

    def _store_entry(self, entry: Entry) -> None:
        self._entries[entry.number] = self._changed_entries[entry.number] = entry
        following = self._entries.get(entry.number + 1)
        if entry.opens_paragraph and not entry.text and following:
            self._store_entry(replace(following, opens_paragraph=True))


def _is_misordered(first: Entry, second: Entry) -> bool:
    """A phrase's time is its first word's middle, since its start can precede a resume slightly."""
    if first.source and second.source:
        return False
    first_time, second_time = (e.words[0].middle if e.words else e.start for e in (first, second))
    return first_time > second_time


def _find_anchors(words: Sequence[Word], live_words: Sequence[Word]) -> list[Word]:
    """Return a live word for each of `words`: the same word, or else the nearest unmatched one."""
    keys, live_keys = ([word.key for word in side] for side in (words, live_words))
    anchors: list[Word] = []
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, keys, live_keys, False).get_opcodes():
        if tag == "equal":
            anchors += live_words[j1:j2]
            continue
        candidates = live_words[j1:j2] or live_words[max(j1 - 1, 0) : j1 + 1]
        for word in words[i1:i2]:
            gaps = [_compute_gap(word, candidate) for candidate in candidates]
            candidates = candidates[gaps.index(min(gaps)) :]  # Anchors must stay in order
            anchors.append(candidates[0])
    return anchors


def _compute_gap(word: Word, other_word: Word) -> float:
    """Return the seconds between the two words; negative if they overlap."""
    return max(word.start, other_word.start) - min(word.end, other_word.end)
