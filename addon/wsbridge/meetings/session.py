"""A running meeting: turns its sources' events into queued database writes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Protocol

from wsbridge.core.clock import Clock
from wsbridge.core.events import (
    AudioLost,
    Event,
    Finalized,
    MeetingState,
    Phrase,
    PhraseRejected,
    PhraseSplit,
    SpeakerRevised,
    Speech,
    State,
    VoiceActivity,
)
from wsbridge.meetings import editing, layout
from wsbridge.meetings.activity import save_activity
from wsbridge.meetings.entries import save_entries
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.model import EndReason, Entry, Meeting
from wsbridge.meetings.settings import MeetingsConfig
from wsbridge.meetings.transcript import TranscriptBuilder
from wsbridge.meetings.write_queue import WriteQueue

NO_AUDIO_STATES = ("muted", "disconnected")  # Not `silent`: a quiet call is digital silence


class MeetingObserver(Protocol):
    """Writes that it enqueues in these calls commit together with the meeting's change."""

    def handle_status(self, meeting: Meeting, *, is_new: bool) -> None: ...

    def handle_entry(self, meeting: Meeting, entry: Entry) -> None:
        """`entry` is new or replaces one. If it has no text, it was removed."""

    def rewrite_transcript(self, db: Connection, meeting: Meeting) -> None:
        """Called inside the transaction of an edit that may affect any entry."""


class MeetingSession:
    def __init__(
        self,
        meeting: Meeting,
        write_queue: WriteQueue,
        observers: Sequence[MeetingObserver],
        *,
        downtime_seconds: float = 0.0,
        clock: Clock,
    ) -> None:
        """Pass `downtime_seconds` to continue a meeting after a restart."""
        self.meeting = meeting
        self._write_queue = write_queue
        self._observers = observers
        self._clock = clock
        self._origin = clock.monotonic() - meeting.seconds - downtime_seconds
        self._builder = TranscriptBuilder(meeting.entry_count)
        self._last_speech_time = self.now
        self._pause_time = math.inf if meeting.state == "on" else -math.inf
        self._gap_start_times = dict.fromkeys(
            meeting.sources if downtime_seconds else (), meeting.seconds
        )

    @property
    def now(self) -> float:
        return self._clock.monotonic() - self._origin

    def start_meeting(self) -> None:
        self._save_status(is_new=True)

    def set_state(self, state: MeetingState) -> None:
        self._last_speech_time = self.now
        self._pause_time = math.inf if state == "on" else self.now
        self.meeting = replace(self.meeting, state=state)
        self._save_status()

    def rename_speaker(self, speaker: str, name: str) -> None:
        self._apply_edit(editing.rename_speaker(self.meeting, speaker, name))

    def mark_spoken_command(self, source: str, start: float, end: float) -> None:
        """Omit the speech between two monotonic times from the readable formats."""
        command = (source, start - self._origin, end - self._origin)
        commands = (*self.meeting.spoken_commands, command)
        self._apply_edit(replace(self.meeting, spoken_commands=commands))

    def _apply_edit(self, edited: Meeting) -> None:
        self.meeting = replace(edited, edit_count=edited.edit_count + 1)
        self._save_meeting(self.now)
        for observer in self._observers:
            self._write_queue.enqueue_write(observer.rewrite_transcript, self.meeting)

    def mark_stopping(self, ending: EndReason) -> None:
        """Save `ending` now, so that a crash before the last words cannot resume the meeting."""
        self.meeting = replace(self.meeting, ending=ending)
        self._save_meeting(self.now)

    def end_meeting(self, ending: EndReason, seconds: float) -> None:
        if ending != "command":
            self.add_note(layout.END_REASON_TEXTS[ending], seconds)
        self.drain_phrases()
        self.meeting = replace(self.meeting, state="off", ending=ending)
        self._save_status(seconds=seconds)

    def get_exceeded_limit(self, limits: MeetingsConfig) -> EndReason | None:
        if self.meeting.state == "paused":  # Ending a paused meeting would resume publishing speech
            return None
        if self.now >= limits.max_hours * 3600:
            return "length"
        is_silent = self.now - self._last_speech_time >= limits.silence_minutes * 60
        return "silence" if is_silent else None

    def handle_event(self, source: str, event: Event, language: str = "") -> None:
        """Process an event of the bus, with its monotonic times."""
        match event.shift_times(-self._origin):
            case Finalized(words=words, phrase_id=phrase_id):
                self._last_speech_time = self.now
                self._builder.add_words(source, phrase_id, language, words, self.now)
            case PhraseSplit(words=words, parts=parts, language=detected_language):
                self._builder.split_phrase(source, words, parts, detected_language)
            case Phrase(words=words, id=phrase_id, language=detected_language, speaker=speaker):
                self._builder.set_speaker(phrase_id, speaker, is_revision=False)
                self._builder.close_phrase(source, phrase_id, words, detected_language)
            case SpeakerRevised(phrase_id=phrase_id, speaker=speaker):
                self._builder.set_speaker(phrase_id, speaker, is_revision=True)
            case VoiceActivity() as window:
                self._write_queue.enqueue_write(save_activity, self.meeting.id, window)
            case PhraseRejected(phrase_id=phrase_id):
                self._builder.close_phrase(source, phrase_id, ())
            case Speech(active=is_active, time=time):
                self._builder.merger.handle_speech(source, is_active, time)
            case AudioLost(start=start, end=end) if end > 0 and start < self._pause_time:
                self._last_speech_time = self.now
                name = self.meeting.sources[source]
                self.add_note(
                    f"Gap: {layout.format_duration(end - start)} from {name} was not transcribed",
                    start,
                )
        self.release_due_words()

    def record_state(self, source: str, state: State, time: float) -> None:
        """Add a note when the audio of `source` stops or returns."""
        name, gap_start = self.meeting.sources[source], self._gap_start_times.get(source)
        if state not in NO_AUDIO_STATES:
            if gap_start is not None:
                del self._gap_start_times[source]
                duration = layout.format_duration(time - gap_start)
                self.add_note(f"{name} has audio again after a gap of {duration}", time)
        elif gap_start is None:
            self._gap_start_times[source] = time
            self.add_note(f"Gap: {name} is {state}", time)

    def add_note(self, text: str, time: float) -> None:
        if self.meeting.state != "off":
            self._builder.merger.add_note(text, time, self.now)
            self.release_due_words()

    def release_due_words(self) -> None:
        """Call periodically, because the wait for another source's words has a timeout."""
        self._save_changes(self.now)

    def drain_phrases(self) -> None:
        self._save_changes(math.inf)

    def _save_changes(self, now: float) -> None:
        if entries := self._builder.collect_changes(now):
            meeting, names = self.meeting, self.meeting.speaker_names
            labels = {e.speaker: e.speaker for e in entries if e.speaker and e.speaker not in names}
            self.meeting = replace(
                meeting,
                edit_count=meeting.edit_count + (entries[0].number <= meeting.final_entry_count),
                speaker_names=names | labels,
            )
            self._save_meeting(self.now)
        for entry in entries:
            self._write_queue.enqueue_write(save_entries, self.meeting.id, [entry])
            for observer in self._observers:
                observer.handle_entry(self.meeting, entry)

    def _save_status(self, *, is_new: bool = False, seconds: float | None = None) -> None:
        self._save_meeting(self.now if seconds is None else seconds)
        for observer in self._observers:
            observer.handle_status(self.meeting, is_new=is_new)

    def _save_meeting(self, seconds: float) -> None:
        self.meeting = replace(
            self.meeting,
            seconds=seconds,
            updated=self._clock.time() - self.now + seconds,
            entry_count=self._builder.entry_count,
            final_entry_count=self._builder.final_entry_count,
        )
        self._write_queue.enqueue_write(save_meeting, self.meeting)
