"""Stores a recording as a meeting."""

import logging
import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from threading import Event as StopEvent

from wsbridge.app.config.root import Config
from wsbridge.app.transcribe import FileTranscriber
from wsbridge.audio.sources.stream import Stream
from wsbridge.core.errors import ModelError, SourceError, UserError
from wsbridge.core.events import Event, Phrase, VoiceActivity
from wsbridge.meetings import layout
from wsbridge.meetings.activity import save_activity
from wsbridge.meetings.commands import MAX_TITLE_LENGTH, MeetingCommand, collapse_whitespace
from wsbridge.meetings.database import Database
from wsbridge.meetings.entries import save_entries
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.model import Entry, Meeting
from wsbridge.meetings.transcript import TranscriptBuilder
from wsbridge.pipeline.recording import detect_speech

log = logging.getLogger(__name__)

_SOURCE = "recording"
_READ_ERROR_NOTE = "Gap: part of the recording could not be read"


def import_meeting(config: Config, file: Path, title: str | None) -> int:
    """Print the new meeting's id. What precedes a read error is stored, with exit status 1."""
    name = collapse_whitespace(file.name)[:MAX_TITLE_LENGTH]
    try:
        title = MeetingCommand("start", title).title or Path(name).stem
    except ValueError as error:
        raise UserError(error) from None
    stream = Stream(str(file), real_time=False)
    events: list[Event] = []
    errors: list[SourceError] = []
    _load_transcriber(config).transcribe_audio(
        detect_speech(stream.read(StopEvent()), errors.append), events.append
    )
    if not (entries := _build_entries([item for item in events if isinstance(item, Phrase)])):
        raise errors[0] if errors else UserError(f"{file}: no speech was found")
    if errors:
        end = entries[-1].end
        entries.append(Entry(len(entries) + 1, None, end, end, _READ_ERROR_NOTE, True))
    now, seconds = time.time(), max(stream.duration_seconds or 0, entries[-1].end)
    meeting = Meeting(
        id=layout.create_meeting_id(now),
        title=title,
        instance="",
        sources={_SOURCE: name},
        areas={_SOURCE: None},
        started=now - seconds,
        updated=now,
        seconds=seconds,
        state="off",
        ending="audio",
        entry_count=len(entries),
        final_entry_count=len(entries),
        speaker_names={entry.speaker: entry.speaker for entry in entries if entry.speaker},
    )
    config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with Database(config.data_dir).begin_write() as db:
        save_meeting(db, meeting)
        save_entries(db, meeting.id, entries)
        for event in events:
            if isinstance(event, VoiceActivity):
                save_activity(db, meeting.id, replace(event, source=_SOURCE))
    print(meeting.id)
    if errors:
        print(errors[0], file=sys.stderr)
    return int(bool(errors))


def _load_transcriber(config: Config) -> FileTranscriber:
    try:
        return FileTranscriber(config, diarize=True)
    except ModelError as error:
        transcriber = FileTranscriber(config)  # Raises again if the recognizer caused `error`
        log.warning("Continuing without diarization: %s", error)
        return transcriber


def _build_entries(phrases: list[Phrase]) -> list[Entry]:
    builder, entries = TranscriptBuilder(), dict[int, Entry]()
    for phrase in phrases:
        builder.set_speaker(phrase.id, phrase.speaker, is_revision=False)
        builder.add_words(_SOURCE, phrase.id, phrase.language, phrase.words, phrase.end)
        builder.close_phrase(_SOURCE, phrase.id, phrase.words)
        entries |= {entry.number: entry for entry in builder.collect_changes(math.inf)}
    return list(entries.values())
