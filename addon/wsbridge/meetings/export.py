"""Exports a stored meeting. Speech and titles are escaped for each format."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from wsbridge.core.errors import UserError
from wsbridge.core.events import Phrase
from wsbridge.formats.payloads import build_phrase_payload, format_iso_time
from wsbridge.formats.rttm import format_rttm
from wsbridge.formats.subtitles import LabelledWords, format_subtitles
from wsbridge.meetings import layout
from wsbridge.meetings.activity import read_activity
from wsbridge.meetings.editing import assign_word_times
from wsbridge.meetings.model import FORMATS, USER_NOTE_PREFIX, Entry, Meeting, Transcript
from wsbridge.meetings.repository import MeetingRepository
from wsbridge.meetings.schema import ACTIVITY_SCHEMA
from wsbridge.speakers.labels import get_label_number
from wsbridge.speakers.turns import build_turns
from wsbridge.words import Word

# Markup characters, and the punctuation that triggers autolinks and :emoji: codes.
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*_\[\]<>#|~&$@^=]|:(?=\S)|(?<=www)\.|\.(?=[^\W\d]{2})", re.IGNORECASE
)
_MENTION_START = re.compile(r"(?<=[@#])(?=\w)")


def export_meeting(repository: MeetingRepository, meeting_id: str, format_name: str) -> str:
    return format_transcript(read_for_export(repository, meeting_id, format_name), format_name)


def read_for_export(repository: MeetingRepository, meeting_id: str, format_name: str) -> Transcript:
    if format_name not in FORMATS:
        raise UserError(f"The format must be one of {', '.join(FORMATS)}.")
    transcript = repository.read_transcript(meeting_id, words=format_name not in ("md", "txt"))
    if format_name != "rttm":
        return transcript
    with repository.database.begin_read(ACTIVITY_SCHEMA) as db:
        return replace(transcript, activity=read_activity(db, transcript.meeting.id))


def format_transcript(transcript: Transcript, format_name: str) -> str:
    meeting, entries = transcript.meeting, transcript.entries
    if format_name == "rttm":
        return "".join(_format_turns(transcript))
    if format_name == "srt" or format_name == "vtt":
        phrases = _get_subtitle_phrases(meeting, entries)
        return "".join(format_subtitles(phrases, "srt" if format_name == "srt" else "vtt"))
    formatters = {"md": _format_markdown, "txt": _format_plain_text, "jsonl": _format_json_lines}
    return "".join(formatters[format_name](meeting, entries))


def _format_plain_text(meeting: Meeting, entries: list[Entry]) -> Iterator[str]:
    yield f"{meeting.title}\n{layout.format_summary(meeting)}\n"
    for first, text in layout.group_paragraphs(meeting, entries):
        yield f"\n{layout.format_heading(meeting, first)} {text}\n"


def _format_markdown(meeting: Meeting, entries: list[Entry]) -> Iterator[str]:
    title, summary = map(_escape_markdown, (meeting.title, layout.format_summary(meeting)))
    yield f"# {title}\n\n{summary}\n"
    for first, text in layout.group_paragraphs(meeting, entries):
        label = _escape_markdown(meeting.get_label(first))
        heading = f"{layout.format_offset(first.start)} {label}".rstrip()
        yield f"\n**{heading}** {_escape_markdown(text)}\n"


def _escape_markdown(text: str | None) -> str:
    # Renderers detect mentions and tags after unescaping, so a word joiner is inserted instead.
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _MENTION_START.sub("\u2060", text or ""))


def _format_json_lines(meeting: Meeting, entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        if entry.source:
            phrase = Phrase(
                entry.words, entry.phrase_id, entry.language, meeting.get_speaker(entry)
            ).shift_times(meeting.started)
            payload = build_phrase_payload(phrase, entry.source, meeting.areas.get(entry.source))
            yield json.dumps(payload | {"meeting": meeting.id}, ensure_ascii=False) + "\n"
        elif entry.is_user_note:
            note = {"meeting": meeting.id, "note": entry.text.removeprefix(USER_NOTE_PREFIX)}
            time = format_iso_time(meeting.started + entry.start)
            yield json.dumps(note | {"start": time}, ensure_ascii=False) + "\n"
        elif entry.is_damaged:
            yield json.dumps({"meeting": meeting.id, "error": entry.text}) + "\n"


def _format_turns(transcript: Transcript) -> Iterator[str]:
    """Yield the speaker turns of each source, as a channel of one recording."""
    meeting = transcript.meeting
    speaker_count = meeting.speaker_count
    for channel, source in enumerate(meeting.sources, 1):
        phrases = [
            Phrase(entry.words, entry.phrase_id, entry.language, meeting.get_speaker(entry))
            for entry in transcript.entries
            if entry.source == source and entry.words
        ]
        windows = [window for window in transcript.activity if window.source == source]
        turns = build_turns(windows, phrases, speaker_count)
        speaker_count = max([speaker_count, *(get_label_number(turn.speaker) for turn in turns)])
        yield from format_rttm(meeting.id, turns, channel)


def _get_subtitle_phrases(meeting: Meeting, entries: list[Entry]) -> Iterator[LabelledWords]:
    for entry in sorted(
        layout.select_readable_entries(meeting, entries), key=lambda entry: entry.start
    ):
        if entry.words:
            text = layout.remove_disfluencies(entry)
            words = entry.words if text == entry.text else assign_word_times(text, entry.words)
            yield words, meeting.get_label(entry)
        elif entry.is_damaged:
            yield (Word(layout.format_body(entry), entry.start, entry.end),), None
