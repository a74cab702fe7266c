"""Restores the meetings that were unfinished when the service last stopped."""

import asyncio
import logging

from wsbridge.core.clock import Clock
from wsbridge.meetings.commands import NO_CHANNEL, MeetingCommand
from wsbridge.meetings.lifecycle import SessionManager
from wsbridge.meetings.model import Meeting, StoreError
from wsbridge.meetings.repository import MeetingRepository
from wsbridge.meetings.state_markers import MeetingMarker, MeetingMarkers, apply_marker

log = logging.getLogger(__name__)


class MeetingRecovery:
    """A meeting is restored as paused, unless its marker proves that it was recording."""

    def __init__(self, sessions: SessionManager, markers: MeetingMarkers, clock: Clock) -> None:
        # Paused until their Slack thread is verified as current
        self.unconfirmed_ids: set[str] = set()
        self._sessions, self._markers, self._clock = sessions, markers, clock

    async def restore_meetings(self, repository: MeetingRepository) -> None:
        sessions, markers, is_readable = self._sessions, self._markers.load_markers(), True
        try:
            unfinished = await asyncio.to_thread(
                repository.list_unfinished_meetings, sessions.instance
            )
        except StoreError as error:
            log.error("%s", error)
            unfinished, is_readable = [], False
        for meeting in unfinished:
            self._restore_meeting(meeting, markers.get(next(iter(meeting.sources))))
        for slug, marker in self._markers.load_markers().items():
            # A pause that the database lacks is restored as a new meeting without channels.
            is_recent = self._clock.time() - marker.change_time < sessions.config.max_hours * 3600
            may_be_paused = marker.state == "on" and is_recent and not is_readable
            is_idle = slug in sessions.pipelines and slug not in sessions.running
            if is_idle and (marker.state == "paused" or may_be_paused):
                command = MeetingCommand("start", channel=NO_CHANNEL)
                sessions.start_session(slug, command, (), "paused")

    def resolve_meeting(self, meeting_id: str, *, is_ended: bool) -> None:
        """End or resume a restored meeting, according to the state of its Slack thread."""
        session = self._sessions.find_running_session(meeting_id)
        if session and is_ended:
            self._sessions.end_session(session, "interrupted")
        elif session and meeting_id in self.unconfirmed_ids:
            self._sessions.set_paused(session, False)
        self.unconfirmed_ids.discard(meeting_id)

    def _restore_meeting(self, meeting: Meeting, marker: MeetingMarker | None) -> None:
        """Continue `meeting`, unless it has ended or has exceeded a limit during the downtime."""
        sessions, config = self._sessions, self._sessions.config
        was_stopping, meeting = bool(meeting.ending), apply_marker(meeting, marker)
        session, first_slug = sessions.load_session(meeting), next(iter(meeting.sources))
        downtime_seconds = self._clock.time() - meeting.updated
        is_recent = meeting.state == "paused" or 0 < downtime_seconds < config.silence_minutes * 60
        room_slugs = set(config.get_room_sources(first_slug))
        is_same_room = room_slugs == meeting.sources.keys() <= sessions.pipelines.keys()
        has_ended = meeting.ending or not is_recent or session.get_exceeded_limit(config)
        if has_ended or not is_same_room or first_slug in sessions.running:
            log.info("Meeting %s ended while wsbridge was not running", meeting.id)
            if was_stopping:
                session.add_note(
                    "Gap: the last words may not have been transcribed", meeting.seconds
                )
            session.end_meeting(meeting.ending or "interrupted", meeting.seconds)
            if has_ended and marker and marker.meeting_id == meeting.id:
                self._markers.save_state(meeting, "off")
            return
        if meeting.state == "on" and not self._markers.is_state_current(marker, meeting):
            log.warning("Meeting %s is paused: data_dir is a copy, or may lack a pause", meeting.id)
            session.set_state("paused")
            session.add_note("Paused", meeting.seconds)
            if self._markers.store.is_writable:
                self.unconfirmed_ids.add(meeting.id)
        log.info("Meeting %s continues", meeting.id)
        sessions.register_session(session)
