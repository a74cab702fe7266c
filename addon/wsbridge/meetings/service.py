"""The meeting commands that integrations and triggers call, and their validation."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.errors import UserError
from wsbridge.core.health import HealthRegistry
from wsbridge.core.privacy import LOCAL
from wsbridge.core.storage import DataDirectory
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.meetings import editing, layout
from wsbridge.meetings.commands import (
    MAX_TITLE_LENGTH,
    NO_CHANNEL,
    MeetingCommand,
    collapse_whitespace,
    normalize_channel,
)
from wsbridge.meetings.database import Database
from wsbridge.meetings.events import StoreChanged
from wsbridge.meetings.lifecycle import SessionManager
from wsbridge.meetings.model import USER_NOTE_PREFIX, Meeting
from wsbridge.meetings.recovery import MeetingRecovery
from wsbridge.meetings.repository import MeetingRepository
from wsbridge.meetings.retention import enforce_retention
from wsbridge.meetings.session import MeetingSession
from wsbridge.meetings.settings import MeetingsConfig
from wsbridge.meetings.state_markers import MeetingMarkers
from wsbridge.meetings.write_queue import WriteQueue
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.triggers.events import Triggered

log = logging.getLogger(__name__)

_TRANSITION_TIMEOUT_SECONDS = 0.2  # Timeout for pending state transitions at shutdown
_MAX_NOTE_LENGTH = 20_000  # Maximum characters; exceeds the longest dictation
_NO_DEFAULT_CHANNEL = "it names no channel, and none of its channels is marked as the default"


class ChannelDirectory(Protocol):
    """The channels to which the meetings of some sources may be posted."""

    def get_channels(self, post: str, slugs: Iterable[str]) -> tuple[str, ...]: ...

    def get_default_channels(self, slugs: Iterable[str]) -> tuple[str, ...]: ...


class MeetingService(Component):
    def __init__(
        self,
        config: MeetingsConfig,
        channels: ChannelDirectory,
        pipelines: Mapping[str, SourcePipeline],
        speakers: SpeakerService,
        has_pending_command: Callable[[str], bool],
        data_directory: DataDirectory,
        bus: EventBus,
        clock: Clock,
        health: HealthRegistry,
        tasks: TaskSupervisor,
    ) -> None:
        self.config, self.instance, self.slugs = config, data_directory.instance, tuple(pipelines)
        self.write_queue = WriteQueue(Database(data_directory.path), self._handle_store_change)
        self.repository = MeetingRepository(self.write_queue.database)
        self._markers = markers = MeetingMarkers(data_directory.path, health)
        self._sessions = sessions = SessionManager(
            config, self.instance, pipelines, speakers, self.write_queue, markers, bus, clock, tasks
        )
        self.observers = sessions.observers
        self._recovery = MeetingRecovery(sessions, markers, clock)
        self._channels, self._bus, self._health, self._tasks = channels, bus, health, tasks
        self._ended_sources: set[str] = set()
        bus.should_hold_text = lambda: any(
            session.meeting.state == "on" and has_pending_command(slug)
            for slug, session in sessions.running.items()
        )
        health.set_error("Meetings", None)
        bus.subscribe(Triggered, self._handle_trigger, LOCAL)

    async def start(self) -> None:
        await self._recovery.restore_meetings(self.repository)
        self._tasks.spawn_task(self.write_queue.process_writes())
        if days := self.config.retention_days:
            self._tasks.spawn_task(
                enforce_retention(self.repository, days, self._handle_store_change)
            )

    async def stop(self) -> None:
        """Save pending text. Running meetings stay open, and continue after a restart."""
        await self.flush()
        await self.write_queue.close()
        self._markers.store.flush()

    async def flush(self) -> None:
        """Save all words that have been recognized."""
        await self._sessions.wait_for_transitions(_TRANSITION_TIMEOUT_SECONDS)
        for session in self._sessions.active.values():
            session.drain_phrases()
        await self.write_queue.flush()

    @property
    def running_meetings(self) -> list[Meeting]:
        return [session.meeting for session in dict.fromkeys(self._sessions.running.values())]

    @property
    def active_meetings(self) -> list[Meeting]:
        """The running meetings, and stopped ones whose last words are still being transcribed."""
        return [session.meeting for session in self._sessions.active.values()]

    @property
    def error_message(self) -> str | None:
        """Why text is not being saved, and the fix."""
        return self.write_queue.error_message

    @property
    def controllable_slugs(self) -> list[str]:
        """The sources for remote commands. Only a browser can start a meeting-only source."""
        hidden = self._bus.meeting_only_sources - self._sessions.running.keys()
        return [slug for slug in self.slugs if slug not in hidden]

    def get_running_meeting(self, slug: str) -> Meeting | None:
        return session.meeting if (session := self._sessions.running.get(slug)) else None

    def get_channels(self, slug: str) -> tuple[str, ...]:
        """Return the channels that a meeting at this source can choose from."""
        return self._channels.get_channels("meetings", self.config.get_room_sources(slug))

    def get_default_channels(self, slug: str) -> tuple[str, ...]:
        """Return the channels of a meeting at this source that names none."""
        return self._channels.get_default_channels(self.config.get_room_sources(slug))

    def execute_command(
        self, slug: str, command: MeetingCommand, spoken_at: float | None = None
    ) -> Meeting:
        """Take effect now or, for a spoken pause or stop, at the monotonic time `spoken_at`.

        Raises `ValueError`, with a user-facing message, if the command cannot be executed.
        """
        session = self._sessions.running.get(slug)
        if command.action == "start":
            if session:
                raise ValueError("A meeting is already running there. Stop it first.")
            return self._start_meeting(slug, command)
        if not session:
            raise ValueError("No meeting is running there.")
        names_channel = command.action == "resume" and command.channel
        if names_channel and self._select_channels(slug, command) != session.meeting.channels:
            raise ValueError("A meeting's channels cannot change. Stop it, and start a new one.")
        if spoken_at is not None:
            self._sessions.backdate_action(session, command.action, spoken_at)
        self._recovery.unconfirmed_ids.discard(session.meeting.id)
        if command.action == "stop":
            self._sessions.end_session(session, "command")
        else:
            self._sessions.set_paused(session, command.action == "pause")
        return session.meeting

    async def control_meeting(self, meeting_id: str, action: str) -> Meeting:
        """Pause, resume or stop exactly this meeting. Raises `ValueError` if it has ended."""
        command = MeetingCommand(action)
        if session := self._sessions.find_running_session(meeting_id):
            return self.execute_command(next(iter(session.meeting.sources)), command)
        await self.write_queue.flush()
        if meeting_id in self._sessions.active:
            raise ValueError("That meeting has ended.")
        meeting = await asyncio.to_thread(self.repository.get_meeting, meeting_id)
        if meeting.state == "off" or command.action != "stop":
            raise ValueError("That meeting is not running here.")
        # The meeting was left unfinished by another `instance`.
        session = self._sessions.load_session(meeting)
        session.end_meeting("interrupted", meeting.seconds)
        return session.meeting

    def resolve_restored_meeting(self, meeting_id: str, *, is_ended: bool) -> None:
        self._recovery.resolve_meeting(meeting_id, is_ended=is_ended)

    async def handle_source_end(self, slug: str) -> None:
        """End the meeting of a file or standard input, once all its sources have ended."""
        self._ended_sources.add(slug)
        session = self._sessions.running.get(slug)
        if session and self._ended_sources >= session.meeting.sources.keys():
            self._sessions.end_session(session, "audio")
            await self._sessions.wait_for_transitions()
            await self.write_queue.flush()

    async def delete_meeting(self, meeting_id: str) -> Meeting:
        await self.write_queue.flush()
        meeting = await asyncio.to_thread(self.repository.get_meeting, meeting_id)
        if meeting.state != "off":
            raise UserError(self.error_message or layout.describe_running_meeting(meeting))
        await asyncio.to_thread(self.repository.delete_meeting, meeting.id)
        self._handle_store_change()
        return meeting

    def add_note(self, meeting_id: str, text: str) -> None:
        """Add a user's note to a running meeting, or raise `UserError`."""
        if not 0 < len(text := collapse_whitespace(text)) <= _MAX_NOTE_LENGTH:
            raise UserError(f"A note must have 1 to {_MAX_NOTE_LENGTH} characters.")
        session = self._get_session(meeting_id)
        session.add_note(USER_NOTE_PREFIX + text, session.now)

    def rename_live_speaker(self, meeting_id: str, speaker: str, name: str) -> None:
        """Rename a speaker of a running meeting, or raise `UserError`."""
        self._get_session(meeting_id).rename_speaker(speaker, name)

    async def rename_speaker(self, meeting_id: str, speaker: str, name: str) -> None:
        """Rename a speaker of any meeting, or raise `UserError` if `speaker` is not current."""
        if session := self._sessions.active.get(meeting_id):
            session.rename_speaker(editing.require_current_name(session.meeting, speaker), name)
        else:
            await self.edit_meeting(
                meeting_id,
                lambda _, m: editing.rename_speaker(
                    m, editing.require_current_name(m, speaker), name
                ),
            )

    async def edit_meeting(self, meeting_id: str, edit: editing.Edit) -> None:
        """Correct a finished meeting, and its Slack threads."""
        await self.write_queue.flush()
        listeners = [observer.rewrite_transcript for observer in self.observers]
        await asyncio.to_thread(self.repository.edit_meeting, meeting_id, edit, *listeners)
        self._handle_store_change()

    def _get_session(self, meeting_id: str) -> MeetingSession:
        if meeting_id not in self._sessions.active:
            raise UserError("That meeting is not running here.")
        return self._sessions.active[meeting_id]

    def _select_channels(self, slug: str, command: MeetingCommand) -> tuple[str, ...]:
        if not command.channel:
            return self.get_default_channels(slug)
        if command.channel.lower() == NO_CHANNEL:
            return ()
        if (channel := normalize_channel(command.channel)) not in (
            channels := self.get_channels(slug)
        ):
            raise ValueError(f"'channel' must be one of {', '.join((*channels, NO_CHANNEL))}.")
        return (channel,)

    def _start_meeting(self, slug: str, command: MeetingCommand) -> Meeting:
        channels = self._select_channels(slug, command)
        if self.write_queue.is_full:
            raise ValueError(self.error_message)
        session = self._sessions.start_session(slug, command, channels)
        if not (channels or command.channel) and self.get_channels(slug):
            log.warning("Meeting %s is not posted: %s", session.meeting.id, _NO_DEFAULT_CHANNEL)
            session.add_note(f"Not posted to Slack: {_NO_DEFAULT_CHANNEL}", 0)
        return session.meeting

    def _handle_trigger(self, event: Triggered) -> None:
        if event.trigger.meeting == "note":
            meeting = self.get_running_meeting(event.source)
            text = collapse_whitespace(str(event.slots.get("text") or event.text))
            if meeting and text:
                self.add_note(meeting.id, text[:_MAX_NOTE_LENGTH])
            else:  # The bus removes the text of a trigger that overlaps a pause.
                reason = "it was spoken in a pause" if meeting else "no meeting is running"
                log.warning("Trigger %s added no note: %s", event.trigger.id, reason)
        elif action := event.trigger.meeting:
            title = str(event.slots.get("title", ""))[:MAX_TITLE_LENGTH]
            meeting = self.get_running_meeting(event.source)
            if meeting and event.trigger.interrupts_meeting and event.trigger.match == "phrase":
                session = self._get_session(meeting.id)
                session.mark_spoken_command(event.source, event.start, event.time)
            try:
                self.execute_command(event.source, MeetingCommand(action, title), event.time)
            except ValueError as error:
                log.info("Trigger %s changed no meeting: %s", event.trigger.id, error)

    def _handle_store_change(self) -> None:
        self._health.set_error("Meetings", self.error_message)
        self._bus.publish(StoreChanged())
