"""Tracks when a source's audio was spoken, and how late it arrives."""

import math

from wsbridge.audio.batching import AudioChunk
from wsbridge.audio.stream_clock import StreamClock
from wsbridge.core.clock import Clock

# A pipe that exceeds real time by this much is treated as a recording
_RECORDING_LEAD_SECONDS = 2.0


class Timekeeper:
    def __init__(self, clock: Clock) -> None:
        self.stream_clock = StreamClock(clock)
        self.lag_seconds = 0.0  # Capture-to-engine latency of the latest chunk
        self._recording_until = -math.inf

    def record_chunk(
        self,
        chunk: AudioChunk,
        end: float,
        follows_gap: bool,
        is_finite: bool,
        supports_backpressure: bool,
    ) -> None:
        """Record the arrival of `chunk`, which ends at the audio time `end`."""
        clock = self.stream_clock
        if follows_gap or chunk.follows_underrun or is_finite:
            clock.reset_origin(end, chunk.arrival_time)
        else:
            clock.record_arrival(end, chunk.arrival_time)
        self.lag_seconds = 0.0 if is_finite else clock.now - end
        is_early = chunk.arrival_time - clock.origin <= end + 1e-3
        is_ahead = is_early and clock.lead_seconds > _RECORDING_LEAD_SECONDS
        if is_finite or (supports_backpressure and is_ahead):
            self._recording_until = end + _RECORDING_LEAD_SECONDS

    def is_recording(self, audio_time: float) -> bool:
        """Whether the audio at `audio_time` comes from a recording instead of live speech."""
        return audio_time <= self._recording_until

    def get_age(self, audio_time: float) -> float:
        """Return the seconds since `audio_time` was spoken; always 0 for a recording."""
        return 0.0 if self.is_recording(audio_time) else self.stream_clock.now - audio_time
