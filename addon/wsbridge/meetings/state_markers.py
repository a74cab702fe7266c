"""Persists each source's meeting state, independently of the database.

A database write is asynchronous, needs free space and can be damaged. A marker is saved before a
pause or a stop is announced, and decides after a restart whether recording may resume.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wsbridge.core.events import MeetingState
from wsbridge.core.health import HealthRegistry
from wsbridge.core.markers import MarkerStore
from wsbridge.meetings.model import Meeting

_CLOCK_TOLERANCE_SECONDS = 1.0


class MeetingMarker(NamedTuple):
    meeting_id: str
    state: str
    change_time: float


class MeetingMarkers:
    def __init__(self, directory: Path, health: HealthRegistry) -> None:
        self.store = MarkerStore(
            directory, r"meeting-.+-(?:on|paused|off)", "Meeting state", health
        )

    def save_state(self, meeting: Meeting, state: MeetingState) -> None:
        for slug in meeting.sources:
            self.store.set_state(slug, f"meeting-{meeting.id}-{state}")

    def load_markers(self) -> dict[str, MeetingMarker]:
        """Return the latest marker of each source that has had a meeting."""
        markers = {}
        for slug, name in self.store.list_markers():
            meeting_id, _, state = name.removeprefix("meeting-").rpartition("-")
            markers[slug] = MeetingMarker(meeting_id, state, self.store.get_change_time(slug, name))
        return markers

    def is_state_current(self, marker: MeetingMarker | None, meeting: Meeting) -> bool:
        """Whether no pause or stop can have followed the stored state of `meeting`.

        The meeting is saved whenever its marker is set, so only a copied marker is newer.
        """
        latest = meeting.updated + _CLOCK_TOLERANCE_SECONDS
        return marker is not None and marker.change_time <= latest and self.store.is_writable


def apply_marker(meeting: Meeting, marker: MeetingMarker | None) -> Meeting:
    """Return the stored `meeting` with a pause or stop that the database lacks."""
    if marker and (marker.meeting_id != meeting.id or marker.state == "off"):
        return replace(meeting, ending=meeting.ending or "command")
    return replace(meeting, state="paused") if marker and marker.state == "paused" else meeting
