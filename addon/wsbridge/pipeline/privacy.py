"""Maps the boundaries of a source's privacy timeline to offsets in its audio."""

from collections import deque

from wsbridge.audio.batching import AudioChunk
from wsbridge.core.privacy import UNRESTRICTED, Audiences, PrivacyTimeline
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS
from wsbridge.pipeline.transcriber import Transcriber

_MAX_JITTER_SECONDS = 0.5  # Maximum lag that is treated as network jitter
_TIMELINE_RETENTION_SECONDS = 3600.0  # Retention of the timeline; exceeds the delay of any event
_HALF_FRAME_SECONDS = FRAME_SECONDS / 2


class PrivacyController:
    """Interrupts the engine at each boundary, so that no window or phrase spans two intervals."""

    def __init__(self, timeline: PrivacyTimeline, transcriber: Transcriber) -> None:
        self.timeline = timeline
        self._transcriber, self._engine = transcriber, transcriber.engine
        self._audiences = UNRESTRICTED
        self._last_boundary = 0.0
        # Boundaries in audio that the engine has not received yet
        self._pending_boundaries: deque[float] = deque()

    def set_audiences(
        self, audiences: Audiences, queued_seconds: float, lag_seconds: float
    ) -> None:
        """Apply `audiences` after the `queued_seconds` of audio that have already arrived.

        Audio that lags further may have been spoken before or after the change, so it gets only
        the audiences that both allow.
        """
        self._add_boundary(queued_seconds, self._audiences & audiences)
        self._add_boundary(lag_seconds if lag_seconds > _MAX_JITTER_SECONDS else 0, audiences)
        self.timeline.discard_before(self._engine.now - _TIMELINE_RETENTION_SECONDS)
        self._audiences = audiences

    def feed_audio(self, chunk: AudioChunk) -> None:
        samples, probabilities = chunk.samples, chunk.speech_probabilities
        while probabilities:
            count = 1 if self._pending_boundaries else len(probabilities)
            self._transcriber.process_audio(samples[: count * FRAME_SAMPLES], probabilities[:count])
            self._apply_due_boundaries()
            samples, probabilities = samples[count * FRAME_SAMPLES :], probabilities[count:]

    def interrupt_audio(self) -> bool:
        """Skip to the last boundary, so that later audio gets a time after it.

        Returns whether audio was skipped. The caller must then discard all that is still queued.
        """
        self._transcriber.interrupt_stream()
        if has_skipped := bool(self._pending_boundaries):
            self._pending_boundaries.clear()
            self._transcriber.resume_stream(self._last_boundary - self._engine.now)
        return has_skipped

    def is_flushed(self, boundary: float | None = None) -> bool:
        """Whether all speech before `boundary`, by default the latest, has been published."""
        end = self._last_boundary if boundary is None else boundary
        return self._transcriber.flushed_until >= end - _HALF_FRAME_SECONDS

    def is_before_last_boundary(self, time: float) -> bool:
        return time < self._last_boundary + _HALF_FRAME_SECONDS

    async def wait_for_boundary(self) -> None:
        boundary = self._last_boundary
        await self._transcriber.wait_until(lambda: self.is_flushed(boundary))

    def _add_boundary(self, offset_seconds: float, audiences: Audiences) -> None:
        position = self._engine.now + round(offset_seconds / FRAME_SECONDS) * FRAME_SECONDS
        if position > self._last_boundary + _HALF_FRAME_SECONDS:
            self._last_boundary = position
            self._pending_boundaries.append(position)
        self.timeline.set_audiences(self._last_boundary, audiences)
        self._apply_due_boundaries()

    def _apply_due_boundaries(self) -> None:
        boundaries = self._pending_boundaries
        while boundaries and boundaries[0] < self._engine.now + _HALF_FRAME_SECONDS:
            boundaries.popleft()
            self._transcriber.interrupt_stream()
