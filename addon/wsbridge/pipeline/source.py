"""The pipeline of one source, with its privacy timeline and its state."""

import asyncio
import logging
import math
from collections.abc import Callable
from functools import partial

from wsbridge.audio.batching import AudioChunk, VadBatcher
from wsbridge.audio.sources.base import STALL_TIMEOUT_SECONDS
from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock, get_poll_delay
from wsbridge.core.events import (
    AudioLost,
    Event,
    Finalized,
    HealthChanged,
    MeetingState,
    Speech,
    State,
    Status,
)
from wsbridge.core.privacy import Audiences
from wsbridge.core.samples import compute_range, get_duration
from wsbridge.engine.core import MAX_BACKLOG_SECONDS, Engine
from wsbridge.inference.client import InferenceClient, SecondPassClient
from wsbridge.pipeline.mute import MuteStore
from wsbridge.pipeline.privacy import PrivacyController
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.pipeline.speaker_labeler import SpeakerLabeler
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.pipeline.timekeeper import Timekeeper
from wsbridge.pipeline.transcriber import Transcriber

log = logging.getLogger(__name__)

MAX_DELAY_SECONDS = 10.0  # Outside meetings, live speech that has waited this long is dropped
CONNECTING = "connecting"
NO_SENDER = "no browser is sending audio"
INPUT_OVERRUN = "input overrun: the audio was not read in time, because of CPU load"
_SILENT_SECONDS = 8.0
_DRAIN_SECONDS = 1.0  # After an overrun, queued audio is discarded for this long
_OVERLOAD_START_SECONDS, _OVERLOAD_END_SECONDS = 5.0, 1.0  # Lag thresholds of the overloaded state
_BACKPRESSURE_SECONDS = 10.0  # Backlog above which a recording's reader waits
_MEETING_BACKLOG_SECONDS = 600.0


class SourcePipeline:
    """Requires a task for `run`. A caller or `SourceConnection` passes audio to `process_chunk`."""

    def __init__(
        self,
        config: SourceConfig,
        recognizer: InferenceClient,
        bus: EventBus,
        clock: Clock,
        second_pass: SecondPassClient | None = None,
        mute_store: MuteStore | None = None,
        speakers: SpeakerService | None = None,
        *,
        is_remote: bool = False,
    ) -> None:
        """With `is_remote`, VAD batches dominate the CPU time, so they are made longer."""
        self.config = config
        self.slug = config.slug
        self.status = Status("disconnected", "starting", source=self.slug)
        self.is_muted = self.is_speaking = False
        self.enabled_changed = asyncio.Event()  # Set when `is_enabled` may have changed
        self.failure: str | None = None  # Why the last connection failed, if it did
        self.level = 0.0  # The latest peak amplitude, where 1 is full scale
        self._deferrable_seconds = 0.0  # The engine's latest value, for any thread to read
        self.create_batcher = partial(
            VadBatcher, lambda: self._deferrable_seconds, defers_pauses=is_remote
        )
        self.word_delay_seconds = 0.0  # Latency from the latest word's end to its finalization
        # Returns the duration of the audio that is queued before `process_chunk`
        self.get_queued_seconds: Callable[[], float] = float
        self.audio_callbacks: list[Callable[[AudioChunk], None]] = []  # Never called while muted
        self.has_had_meeting = False  # Whether `set_meeting` has been called
        self.was_switched = False  # Whether `set_listening` has been called
        self._mute_store, self._mute_reason = mute_store, ""
        self._recognizer, self._is_remote = recognizer, is_remote
        self._bus, self._clock = bus, clock
        self._discard_until = -math.inf  # Audio that arrived before this time is discarded
        self._engine = Engine(config.settings, config.language)
        labeler = SpeakerLabeler(
            speakers or SpeakerService(), bus.timelines[self.slug], self._publish_event
        )
        self._transcriber = Transcriber(
            self._engine, recognizer, self._publish_event, second_pass=second_pass, labeler=labeler
        )
        self._privacy = PrivacyController(bus.timelines[self.slug], self._transcriber)
        self._timekeeper = Timekeeper(clock)
        # None while audio flows
        self._interruption: str | None = NO_SENDER if config.browser else CONNECTING
        self._block_reason: str | None = None
        self._meeting: MeetingState = "off"
        self._idle_seconds = 0
        self._is_applying_backpressure = self._was_receiving_audio = False
        self._last_signal_time = 0.0
        bus.subscribe(HealthChanged, lambda _: self._update_status())

    @property
    def is_enabled(self) -> bool:
        return not self.is_muted and self._block_reason is None

    @property
    def is_receiving_audio(self) -> bool:
        """Whether audio arrives; also true if `disconnected` is caused by the recognizer."""
        return self._interruption is None

    @property
    def excess_delay_seconds(self) -> float:
        """How long faults or load have delayed the words that are being published.

        It is 0 in a meeting or a recording, whose words are published however late.
        """
        decoded_until = self._transcriber.decoded_until
        # `_is_in_meeting` is already false while a stopped meeting's last phrase is published.
        if self._is_in_meeting or self._privacy.is_before_last_boundary(decoded_until):
            return 0.0
        age = self._timekeeper.get_age(decoded_until)
        return max(age - self.config.settings.pause_seconds, 0.0)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._transcriber.run())
            # Iterations are counted, not timed, so that a process suspension is not a stall.
            while True:
                self._idle_seconds += not (self._interruption or self._is_applying_backpressure)
                if self._idle_seconds > STALL_TIMEOUT_SECONDS:
                    self.interrupt_stream("the audio has stalled")
                self._update_status()
                await asyncio.sleep(get_poll_delay(1))

    def process_chunk(
        self, chunk: AudioChunk, *, is_finite: bool = False, supports_backpressure: bool = False
    ) -> bool:
        """Return False, and report the loss, if `chunk` arrived too late to be processed.

        The flags are those of `Source`. Their defaults describe a live source that pushes audio.
        """
        if not self.is_enabled or chunk.arrival_time < self._discard_until:
            return True
        engine, timekeeper, seconds = self._engine, self._timekeeper, get_duration(chunk.samples)
        if follows_gap := bool(self._interruption):
            gap = chunk.arrival_time - timekeeper.stream_clock.origin - seconds - engine.now
            self._transcriber.resume_stream(max(gap, 0))
            self._interruption = None
        timekeeper.record_chunk(
            chunk, engine.now + seconds, follows_gap, is_finite, supports_backpressure
        )
        limit = MAX_BACKLOG_SECONDS if supports_backpressure else MAX_DELAY_SECONDS
        engine.max_backlog_seconds = _MEETING_BACKLOG_SECONDS if self._is_in_meeting else limit
        if timekeeper.lag_seconds > engine.max_backlog_seconds:
            self._publish_event(AudioLost(engine.now, timekeeper.stream_clock.now))
            self.interrupt_stream(INPUT_OVERRUN)
            self._discard_until = self._clock.monotonic() + _DRAIN_SECONDS
            return False
        if not math.isfinite(sum(chunk.speech_probabilities)):
            self.interrupt_stream("voice activity detection failed")
            return False
        self._idle_seconds = 0
        minimum, maximum = compute_range(chunk.samples)
        self.level = max(abs(minimum), maximum)
        if follows_gap or maximum - minimum > 1e-6:
            self._last_signal_time = engine.now
        self._privacy.feed_audio(chunk)
        self._deferrable_seconds = engine.deferrable_seconds
        for callback in self.audio_callbacks:
            callback(chunk)
        self._update_status()
        return True

    def interrupt_stream(self, reason: str) -> None:
        """Report that the audio has stopped. The next chunk resumes it."""
        self._interruption, self.level, self._idle_seconds = reason, 0.0, 0
        self._deferrable_seconds = 0.0  # A batch must not carry speech across the end of a mute.
        if self._privacy.interrupt_audio():
            self._discard_until = self._clock.monotonic()
        self._update_status()

    async def wait_for_capacity(self) -> None:
        """Apply backpressure to a recording while inference is behind.

        Live audio gets no backpressure, and a meeting's only at half its backlog limit: a meeting
        command applies at the end of the received audio, so the sender must not buffer any.
        """
        engine = self._engine

        def has_capacity() -> bool:
            limit = _MEETING_BACKLOG_SECONDS / 2 if self._is_in_meeting else _BACKPRESSURE_SECONDS
            return engine.backlog_seconds < limit or engine.needs_audio or not self.is_enabled

        self._is_applying_backpressure = True
        if self._timekeeper.is_recording(engine.now):
            await self._transcriber.wait_until(has_capacity)
        self._is_applying_backpressure = False

    async def flush(self) -> None:
        """End the current phrase, and wait until it has been published."""
        await self._transcriber.flush()

    async def wait_for_boundary(self) -> None:
        """Wait until all speech before the latest `set_meeting` has been published."""
        await self._privacy.wait_for_boundary()

    async def stop(self, timeout_seconds: float) -> None:
        """Publish the pending words. After `timeout_seconds`, publish the draft instead."""
        self.set_block_reason("the service has stopped")
        try:
            await asyncio.wait_for(self.flush(), timeout_seconds)
        except TimeoutError:
            self._transcriber.abort_transcription()

    def set_listening(self, is_listening: bool, reason: str = "") -> None:
        """Save the switch before announcing it. `reason` is set for a precautionary mute."""
        if self.is_muted:
            self._discard_until = self._clock.monotonic()
        self.is_muted, self._mute_reason, self.was_switched = not is_listening, reason, True
        if self._mute_store:
            self._mute_store.save_mute(self.slug, self.is_muted)
        self.set_block_reason(self._block_reason)

    def set_block_reason(self, reason: str | None) -> None:
        """Disable the source for a `reason` other than a mute. None enables it again."""
        self._block_reason = reason
        if not self.is_enabled:
            self.interrupt_stream(self._interruption or CONNECTING)
        self.enabled_changed.set()
        self._update_status()

    def set_meeting(self, state: MeetingState, audiences: Audiences) -> None:
        """Apply `audiences` to the audio that arrives from now on, and end the phrase there."""
        if self._interruption:
            self._privacy.set_audiences(audiences, 0.0, 0.0)
        else:
            lag_seconds = self._timekeeper.lag_seconds
            self._privacy.set_audiences(audiences, self.get_queued_seconds(), lag_seconds)
        self._meeting, self.has_had_meeting = state, True
        self._update_status()

    def restrict_audiences(self, since: float, audiences: Audiences) -> None:
        """Retroactively limit the audio from the monotonic time `since` to `audiences`."""
        start = min(since - self._timekeeper.stream_clock.origin, self._engine.now)
        self._privacy.timeline.restrict_audiences(start, audiences)

    @property
    def _is_in_meeting(self) -> bool:
        """True until the last words of a stopped meeting have been published."""
        return self._meeting != "off" or not self._privacy.is_flushed()

    def _publish_event(self, event: Event) -> None:
        stream_clock = self._timekeeper.stream_clock
        match event:
            case Speech(active=active):
                self.is_speaking = active
            case Finalized(words=words):
                self.word_delay_seconds = stream_clock.now - words[-1].end
            case AudioLost(start=start, end=end):
                log.warning(
                    "%s: dropped %.0f s of untranscribed audio", self.config.name, end - start
                )
        self._bus.publish(event.shift_times(stream_clock.origin, source=self.slug))

    def _get_state(self) -> tuple[State, str]:
        if self.is_muted:
            error_message = self._mute_store and self._mute_store.markers.error_message
            return "muted", self._mute_reason or error_message or ""
        if reason := self._block_reason or self._recognizer.error_message or self._interruption:
            return "disconnected", reason
        was_overloaded = self.status.state == "overloaded"
        lag_seconds = self._timekeeper.lag_seconds + self._transcriber.lag_seconds
        if lag_seconds > (_OVERLOAD_END_SECONDS if was_overloaded else _OVERLOAD_START_SECONDS):
            machine = "the inference server" if self._is_remote else "this machine"
            return "overloaded", f"speech arrives faster than {machine} can transcribe it"
        if self._engine.now - self._last_signal_time > _SILENT_SECONDS:
            return "silent", "the audio is exactly zero; is it muted at the device?"
        return "listening", ""

    def _update_status(self) -> None:
        state, reason = self._get_state()
        is_new = (state, reason) != (self.status.state, self.status.reason)
        # A recognizer error hides the start and the end of the audio, which meetings must note.
        has_audio_changed = self.is_receiving_audio != self._was_receiving_audio
        if is_new or has_audio_changed or self._meeting != self.status.meeting:
            self._was_receiving_audio = self.is_receiving_audio
            is_new &= not self.config.is_meeting_only or self._meeting != "off"
            # The recognizer logs its own error, once for all sources.
            if is_new and reason not in (self._recognizer.error_message, CONNECTING):
                log.info("%s: %s", self.config.name, ": ".join(filter(None, (state, reason))))
            self.status = Status(state, reason, self._meeting, source=self.slug)
            self._bus.publish(self.status)
