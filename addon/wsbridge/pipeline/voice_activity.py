"""Detects each speaker's voice activity in one source, in overlapping windows, while diarizing."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass

from wsbridge.core.events import VoiceActivity
from wsbridge.core.privacy import PrivacyTimeline
from wsbridge.core.samples import SAMPLE_RATE, Samples, get_duration
from wsbridge.engine.buffer import AudioBuffer
from wsbridge.engine.core import Engine
from wsbridge.pipeline.phrase_queue import PhraseQueue
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.turns import WINDOW_SAMPLES, Activity

_WINDOW_SECONDS = WINDOW_SAMPLES / SAMPLE_RATE
HOP_SECONDS = 5.0  # A shorter hop does not lower the diarization error rate.


@dataclass(frozen=True)
class _PendingWindow:
    start: float
    audio: Samples
    queued_time: float  # Event loop time at which the window was queued


class ActivityTracker:
    """Requires a task for `queue.run`. Windows without speech are skipped."""

    def __init__(
        self,
        speakers: SpeakerService,
        timeline: PrivacyTimeline,
        emit: Callable[[VoiceActivity], None],
        on_release: Callable[[], None],
    ) -> None:
        """`on_release` is called whenever `flushed_until` has advanced."""
        self.queue = PhraseQueue(self._detect_activity, self._emit_window)
        self._speakers, self._timeline, self._emit = speakers, timeline, emit
        self._on_release = on_release
        self._audio = AudioBuffer()
        self._window_start = math.inf  # Infinite while no window is open
        self._speech_time = -math.inf  # The latest audio time with pending speech

    @property
    def flushed_until(self) -> float:
        """The audio time before which all queued windows have been emitted."""
        return oldest.start if (oldest := self.queue.oldest) else math.inf

    def add_audio(self, samples: Samples, engine: Engine) -> None:
        """Buffer `samples`, which `engine` receives next."""
        if not self._speakers.find_diarizer(self._timeline, engine.now + get_duration(samples)):
            self.close_window()
            return
        self._audio.skip_audio(engine.now - self._audio.now)
        self._audio.append(samples)
        self._window_start = min(self._window_start, engine.now)
        if engine.has_pending_speech:
            self._speech_time = engine.now
        while (end := self._window_start + _WINDOW_SECONDS) < self._audio.now:
            self._enqueue_window(end)
            self._window_start += HOP_SECONDS
        self._audio.discard_before(self._window_start)

    def close_window(self) -> None:
        """End the open window early, at a discontinuity."""
        self._enqueue_window(self._audio.now)
        self._window_start = math.inf
        self._audio.discard_before(math.inf)

    def _enqueue_window(self, end: float) -> None:
        if (start := self._window_start) < self._speech_time:
            audio = self._audio.get_samples(start, end)
            self.queue.add_item(_PendingWindow(start, audio, asyncio.get_running_loop().time()))

    async def _detect_activity(self, window: _PendingWindow) -> Activity | None:
        return await self._speakers.detect_window_activity(window.audio, window.queued_time)

    def _emit_window(self, window: _PendingWindow, activity: Activity | None) -> None:
        if activity is not None:
            end = window.start + get_duration(window.audio)
            self._emit(VoiceActivity(window.start, end, activity))
        self._on_release()
