"""A meeting and its transcript.

Times inside a meeting are seconds since its start, so wall clock steps cannot reorder them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from wsbridge.core.errors import UserError
from wsbridge.speakers.labels import get_label_number
from wsbridge.words import Word

if TYPE_CHECKING:  # Importing NumPy would double the run time of `wsbridge meetings list`
    from wsbridge.core.events import MeetingState, VoiceActivity

EndReason: TypeAlias = Literal["command", "silence", "length", "interrupted", "disk", "audio"]

_COMMAND_TOLERANCE_SECONDS = 0.6  # Word timestamps differ from those of the VAD.

USER_NOTE_PREFIX = "Note: "
TEXT_FORMATS = {
    "md": "text/markdown",
    "txt": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "jsonl": "application/jsonl",
}
FORMATS = {**TEXT_FORMATS, "rttm": "text/plain"}


class UnknownMeetingError(UserError):
    pass


class StoreError(UserError):
    """The database cannot be read or written. The message includes the fix."""


class DamagedStoreError(StoreError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged. Restore it from a backup, or export what is readable and move "
            "the file away to start a new one."
        )


@dataclass(frozen=True, kw_only=True)
class Meeting:
    id: str
    title: str = field(repr=False)
    instance: str
    sources: dict[str, str]  # Display names, by slug
    areas: dict[str, str | None]
    channels: tuple[str, ...] = ()
    confined: bool = False  # If true, only `channels` may receive its text
    started: float  # Unix time
    updated: float  # Unix time at which `seconds` was recorded
    seconds: float = 0.0
    state: "MeetingState" = "on"
    ending: EndReason | None = None
    entry_count: int = 0  # Includes removed entries
    final_entry_count: int = 0  # The second pass can no longer change entries up to this number
    edit_count: int = 0  # Counts the changes to final entries, and to `speaker_names`
    speaker_names: dict[str, str] = field(default_factory=dict, repr=False)  # By every label so far
    spoken_commands: Sequence[tuple[str, float, float]] = ()  # (source, start, end) of each command
    is_damaged: bool = False  # A placeholder for an unreadable header; only `id` is known

    @property
    def speaker_count(self) -> int:
        """The highest N of a label `Speaker N`."""
        return max(map(get_label_number, self.speaker_names), default=0)

    def get_speaker(self, entry: "Entry") -> str | None:
        return self.speaker_names.get(entry.speaker or "", entry.speaker)

    def is_spoken_command(self, entry: "Entry") -> bool:
        """Return whether `entry` holds only a spoken pause or stop."""
        return any(
            source == entry.source
            and start <= (entry.start + entry.end) / 2 <= end
            and entry.end - entry.start <= end - start + _COMMAND_TOLERANCE_SECONDS
            for source, start, end in self.spoken_commands
        )

    def get_label(self, entry: "Entry") -> str | None:
        """Return the speaker of `entry` if known, and its source if there are several."""
        speaker = self.get_speaker(entry)
        source = self.sources.get(entry.source or "") if len(self.sources) > 1 else None
        return f"{speaker} ({source})" if speaker and source else speaker or source


@dataclass(frozen=True, slots=True)
class Entry:
    """A phrase, or a note such as a gap if `source` is None."""

    number: int  # Position in the transcript, from 1
    source: str | None
    start: float
    end: float
    text: str = field(repr=False)
    opens_paragraph: bool = True
    phrase_id: str = ""
    language: str = ""
    words: tuple[Word, ...] = field(default=(), repr=False)  # Loaded only on request
    speaker: str | None = None
    is_damaged: bool = False  # A note that replaces unreadable entries, or estimated `words`

    @property
    def is_user_note(self) -> bool:
        return self.source is None and self.text.startswith(USER_NOTE_PREFIX)


@dataclass(frozen=True)
class Transcript:
    meeting: Meeting
    entries: list[Entry]
    activity: Sequence["VoiceActivity"] = ()  # Loaded only for speaker turns


@dataclass(frozen=True)
class SearchResult:
    meeting: Meeting
    entry: Entry
    is_context: bool = False  # Whether `entry` only adjoins a match
