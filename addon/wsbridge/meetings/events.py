"""The events of the meeting service."""

from dataclasses import dataclass

from wsbridge.core.events import Event
from wsbridge.meetings.model import EndReason, Meeting


@dataclass(frozen=True)
class MeetingChanged(Event):
    meeting: Meeting
    change: str  # started, paused, resumed or stopped
    seconds: float  # Time since the meeting's start
    reason: EndReason | None = None


class StoreChanged(Event):
    """Changes were written to the database, or writing them failed."""
