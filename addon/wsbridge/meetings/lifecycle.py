"""Starts, pauses and ends meeting sessions, and updates their sources' privacy timelines."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import Event, MeetingInterruption, MeetingState, State, Status
from wsbridge.core.privacy import EXTERNAL, PAUSED, UNRESTRICTED
from wsbridge.core.tasks import TaskSupervisor
from wsbridge.meetings import layout
from wsbridge.meetings.commands import MeetingCommand, collapse_whitespace
from wsbridge.meetings.events import MeetingChanged
from wsbridge.meetings.model import EndReason, Meeting
from wsbridge.meetings.session import NO_AUDIO_STATES, MeetingObserver, MeetingSession
from wsbridge.meetings.settings import MeetingsConfig
from wsbridge.meetings.state_markers import MeetingMarkers
from wsbridge.meetings.write_queue import WriteQueue
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.pipeline.speaker_service import SpeakerService

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_MAX_NAME_LENGTH = 60


class SessionManager:
    """A recording meeting is an audience in its sources' privacy timelines.

    The bus therefore gives each session the words spoken in it, however late they are transcribed.
    """

    def __init__(
        self,
        config: MeetingsConfig,
        instance: str,
        pipelines: Mapping[str, SourcePipeline],
        speakers: SpeakerService,
        write_queue: WriteQueue,
        markers: MeetingMarkers,
        bus: EventBus,
        clock: Clock,
        tasks: TaskSupervisor,
    ) -> None:
        self.config, self.instance, self.pipelines = config, instance, pipelines
        self.observers: list[MeetingObserver] = []
        self.running: dict[str, MeetingSession] = {}  # By source slug
        self.active: dict[str, MeetingSession] = {}  # By meeting id, until its last words are saved
        self._speakers, self._write_queue, self._markers = speakers, write_queue, markers
        self._bus, self._clock, self._tasks = bus, clock, tasks
        self._transitions: dict[asyncio.Task[None], MeetingSession] = {}
        # Monotonic time of each meeting's latest state change
        self._state_times: dict[str, float] = {}
        bus.subscribe(Status, self._handle_status, all_sources=True)

    def find_running_session(self, meeting_id: str) -> MeetingSession | None:
        return next((item for item in self.running.values() if item.meeting.id == meeting_id), None)

    def start_session(
        self,
        slug: str,
        command: MeetingCommand,
        channels: tuple[str, ...],
        state: MeetingState = "on",
    ) -> MeetingSession:
        """Start a meeting on every source in the room of `slug`."""
        sources = {key: self.pipelines[key].config for key in self.config.get_room_sources(slug)}
        location = self.config.find_room(slug) or sources[slug]
        now = self._clock.time()
        meeting = Meeting(
            id=layout.create_meeting_id(now),
            title=command.title or f"Meeting in {_shorten_name(location.name)}",
            instance=self.instance,
            sources={key: _shorten_name(source.name) for key, source in sources.items()},
            areas={key: source.area for key, source in sources.items()},
            channels=channels,
            confined=command.channel is not None,
            started=now,
            updated=now,
            state=state,
        )
        session = MeetingSession(meeting, self._write_queue, self.observers, clock=self._clock)
        self.register_session(session)
        session.start_meeting()
        for key in sources:
            session.record_state(key, self._get_audio_state(self.pipelines[key].status), 0)
        self._publish_change(session, "started")
        return session

    def load_session(self, meeting: Meeting) -> MeetingSession:
        """Return an unregistered session for a stored `meeting`."""
        return MeetingSession(
            *(meeting, self._write_queue, self.observers),
            downtime_seconds=self._clock.time() - meeting.updated,
            clock=self._clock,
        )

    def register_session(self, session: MeetingSession) -> None:
        def forward_event(event: Event) -> None:
            if event.source in session.meeting.sources:
                language = self.pipelines[event.source].config.language
                session.handle_event(event.source, event, language)

        self.running |= dict.fromkeys(session.meeting.sources, session)
        self.active[session.meeting.id] = session
        self._speakers.start_diarization(session.meeting.id, session.meeting.speaker_count)
        self._bus.subscribe(Event, forward_event, session.meeting.id, all_sources=True)
        self._apply_state(session, session.meeting.state)
        self._tasks.spawn_task(self._enforce_limits(session))

    def backdate_action(self, session: MeetingSession, action: str, spoken_at: float) -> None:
        """Exclude the audio after the monotonic time `spoken_at` from a paused or stopped meeting.

        Raise `ValueError` if the spoken `action` is obsolete.
        """
        is_earlier_meeting = spoken_at < self._clock.monotonic() - session.now
        is_superseded = spoken_at < self._state_times[session.meeting.id]
        if is_earlier_meeting or (is_superseded and action == "resume"):
            raise ValueError("A later command has replaced it.")
        if action != "resume":
            audiences = PAUSED if action == "pause" else UNRESTRICTED
            for slug in session.meeting.sources:
                self.pipelines[slug].restrict_audiences(spoken_at, audiences)

    def set_paused(self, session: MeetingSession, is_paused: bool) -> None:
        state: MeetingState = "paused" if is_paused else "on"
        change = "paused" if is_paused else "resumed"
        if state != session.meeting.state:
            self._publish_interruption(session)
            self._apply_state(session, state)
            session.set_state(state)
            add_note = partial(session.add_note, change.capitalize(), session.now)
            self._spawn_transition(session, partial(self._flush_sources, session), add_note)
            self._publish_change(session, change)

    def end_session(self, session: MeetingSession, reason: EndReason) -> None:
        def finish_session(seconds: float) -> None:
            session.end_meeting(reason, seconds)
            self._bus.unsubscribe(session.meeting.id)
            self._speakers.stop_diarization(session.meeting.id)
            del self.active[session.meeting.id], self._state_times[session.meeting.id]

        self._publish_interruption(session)
        for slug in session.meeting.sources:
            del self.running[slug]
        session.mark_stopping(reason)
        self._apply_state(session, "off")
        self._spawn_transition(
            session, partial(self._flush_sources, session), partial(finish_session, session.now)
        )
        self._publish_change(session, "stopped", reason)

    async def wait_for_transitions(self, timeout_seconds: float | None = None) -> None:
        """Wait until the words before each pause, resume, stop and gap have been transcribed."""
        if self._transitions:
            await asyncio.wait(self._transitions, timeout=timeout_seconds)

    def _publish_interruption(self, session: MeetingSession) -> None:
        for slug in session.meeting.sources if session.meeting.state == "on" else ():
            self._bus.publish(MeetingInterruption(source=slug))

    async def _enforce_limits(self, session: MeetingSession) -> None:
        while session in self.running.values():
            session.release_due_words()
            is_disk_full = self._write_queue.is_full and session.meeting.state == "on"
            if reason := "disk" if is_disk_full else session.get_exceeded_limit(self.config):
                self.end_session(session, reason)
            await asyncio.sleep(_POLL_SECONDS)

    def _apply_state(self, session: MeetingSession, state: MeetingState) -> None:
        meeting = session.meeting
        self._markers.save_state(meeting, state)
        self._state_times[meeting.id] = self._clock.monotonic()
        recording = UNRESTRICTED - {EXTERNAL} if meeting.confined else UNRESTRICTED
        audiences = {"on": recording | {meeting.id}, "paused": PAUSED, "off": UNRESTRICTED}[state]
        for slug in meeting.sources:
            self.pipelines[slug].set_meeting(state, audiences)

    async def _flush_sources(self, session: MeetingSession) -> None:
        boundaries = [self.pipelines[slug].wait_for_boundary() for slug in session.meeting.sources]
        await asyncio.gather(*boundaries)
        await self._bus.flush()

    def _spawn_transition(
        self,
        session: MeetingSession,
        flush: Callable[[], Awaitable[None]] | None,
        apply: Callable[[], None],
    ) -> None:
        """Call `apply` after `flush`, and after the earlier transitions of `session`."""
        earlier = [task for task, owner in self._transitions.items() if owner is session]

        async def run_transition() -> None:
            if flush:
                await flush()
            if earlier:
                await asyncio.wait(earlier)
            apply()

        task = self._tasks.spawn_task(run_transition())
        self._transitions[task] = session
        task.add_done_callback(self._transitions.pop)

    def _get_audio_state(self, status: Status) -> State:
        """Audio that is queued for the recognizer is no gap. `AudioLost` reports it if dropped."""
        is_buffered = (
            status.state == "disconnected" and self.pipelines[status.source].is_receiving_audio
        )
        return "listening" if is_buffered else status.state

    def _handle_status(self, status: Status) -> None:
        if session := self.running.get(status.source):
            state = self._get_audio_state(status)
            # A gap's note follows the words that preceded the gap.
            flush = self.pipelines[status.source].flush if state in NO_AUDIO_STATES else None
            record = partial(session.record_state, status.source, state, session.now)
            self._spawn_transition(session, flush, record)

    def _publish_change(
        self, session: MeetingSession, change: str, reason: EndReason | None = None
    ) -> None:
        log.info("Meeting %s %s%s", session.meeting.id, change, f" ({reason})" if reason else "")
        self._bus.publish(MeetingChanged(session.meeting, change, session.now, reason))


def _shorten_name(name: str) -> str:
    return collapse_whitespace(name)[:_MAX_NAME_LENGTH]
