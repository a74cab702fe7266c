"""Runs the VAD in batches, which end early at the consumer's deadline or at a possible pause."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wsbridge.audio.vad import SileroVad
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE, Samples, get_duration
from wsbridge.core.speech_timing import ISOLATING_GAP_SECONDS, MAX_COMMAND_SECONDS

_BATCH_FRAMES = 8  # Shorter than any command, so that its onset is detected before it ends
_CONTINUOUS_BATCH_FRAMES = 7  # Half the default interval between windows
_RECORDING_BATCH_FRAMES = 32
_PAUSE_FRAMES = 3  # The shortest pause that the consumer must detect without delay
_MIN_SPEECH_FRAMES = 3  # A shorter sound within a pause is rarely speech.
# Speech is continuous once it has lasted longer than a command, without an isolating gap.
_COMMAND_FRAMES = round(MAX_COMMAND_SECONDS / FRAME_SECONDS)
_ISOLATING_GAP_FRAMES = round(ISOLATING_GAP_SECONDS / FRAME_SECONDS)
_ACTIVITY_PROBABILITY = 0.2
_CLEAR_SPEECH_PROBABILITY = 0.9
_IDLE_FRAMES = round(5.0 / FRAME_SECONDS)  # This much silence exceeds every pause setting.
_MIN_BLOCKING_SECONDS = 0.002
# A sleep ends this long before the batch's last samples, so the CPU caches are still warm for them.
_WAKE_LEAD_SECONDS = 0.005
_MAX_CLOCK_RATIO = 1 + _WAKE_LEAD_SECONDS / (_BATCH_FRAMES * FRAME_SECONDS)
_DEADLINE_UPDATE_SECONDS = 0.02  # Time that the consumer gets to update its deadline after a chunk


@dataclass(frozen=True)
class AudioChunk:
    samples: Samples
    speech_probabilities: list[float]
    arrival_time: float  # on the monotonic clock
    follows_underrun: bool = False  # If true, the chunk was not queued at the source


class VadBatcher:
    """Batches frames, since a thread wake-up costs more CPU time than a VAD call."""

    def __init__(
        self,
        get_deferrable_seconds: Callable[[], float] = float,
        *,
        is_live: bool = True,
        defers_pauses: bool = False,
    ) -> None:
        """Around speech, a batch ends once it has `get_deferrable_seconds()` of audio.

        It also ends once it may contain a pause, which loud audio after clear speech rules out.
        With `defers_pauses` it does not in continuous speech, whose pauses are then detected up to
        4 frames late, and about 40 ms on average.
        Unless `is_live`, all batches are long, which cuts the CPU time to a third.
        """
        self._get_deferrable_seconds, self._is_live = get_deferrable_seconds, is_live
        self._defers_pauses = defers_pauses
        self._vad = SileroVad()
        self._parts: list[Samples] = []
        self._pending_count = 0  # Samples that are in no chunk yet
        self._loud_count = 0  # `_pending_count` after the latest loud samples
        self._silent_frame_count = _IDLE_FRAMES  # Frames since the latest possible speech
        self._speech_frame_count = 0  # Frames since the latest isolating gap
        self._is_clear_speech = False  # Whether the latest chunk ends in clear speech
        self._follows_underrun = False
        self._chunk_time = -math.inf  # When the latest chunk was built
        # Arrival time of the latest chunk's last sample, without queueing delay
        self._expected_arrival = math.inf

    def add_samples(self, samples: Samples) -> AudioChunk | None:
        """Return a chunk if one is due. Empty `samples` signal an underrun."""
        self._parts.append(samples)
        self._pending_count += len(samples)
        is_underrun = not len(samples)
        needs_level = self._is_clear_speech and not (is_underrun or self._is_deferring_pauses)
        if needs_level and self._vad.is_loud(samples):
            self._loud_count = self._pending_count
        chunk = None
        if is_underrun or self._is_batch_due():
            read_time = time.monotonic()
            chunk = self._build_chunk(*self._vad.process_audio(self._take_pending_samples()))
            if chunk:
                self._expected_arrival = min(
                    self._expected_arrival + get_duration(chunk.samples) * _MAX_CLOCK_RATIO,
                    read_time - self._pending_count / SAMPLE_RATE,
                )
        self._follows_underrun |= is_underrun
        return chunk

    def flush(self) -> AudioChunk | None:
        samples, probabilities = self._vad.process_audio(self._take_pending_samples())
        last, last_probabilities = self._vad.flush()
        return self._build_chunk(
            np.concatenate([samples, last]), probabilities + last_probabilities
        )

    def get_sleep_seconds(self, blocked_seconds: float) -> float:
        """Return how long to sleep after a read that took `blocked_seconds`. Repeat until 0."""
        is_synchronized = (
            blocked_seconds >= _MIN_BLOCKING_SECONDS and self._expected_arrival < math.inf
        )
        if not (is_synchronized and (self._is_idle or self._is_deferring_pauses)):
            return 0.0
        now = time.monotonic()
        is_length_known = self._is_idle or now - self._chunk_time >= _DEADLINE_UPDATE_SECONDS
        frame_count = self._get_max_frame_count() if is_length_known else 1
        # The batch's last read must block, so that it yields an accurate arrival time.
        wake_time = self._expected_arrival + frame_count * FRAME_SECONDS - _WAKE_LEAD_SECONDS
        return max(wake_time - now, 0.0)

    @property
    def _is_idle(self) -> bool:
        return self._silent_frame_count >= _IDLE_FRAMES

    @property
    def _is_deferring_pauses(self) -> bool:
        return self._defers_pauses and self._speech_frame_count > _COMMAND_FRAMES

    def _get_max_frame_count(self) -> int:
        if not self._is_live:
            return _RECORDING_BATCH_FRAMES
        if self._is_idle:
            return _BATCH_FRAMES
        is_continuous = self._is_deferring_pauses and self._silent_frame_count < _PAUSE_FRAMES
        limit = _CONTINUOUS_BATCH_FRAMES if is_continuous else _BATCH_FRAMES
        return math.ceil(min(self._get_deferrable_seconds() / FRAME_SECONDS, limit))

    def _is_batch_due(self) -> bool:
        if self._pending_count // FRAME_SAMPLES >= self._get_max_frame_count():
            return True
        if not self._is_live or self._is_idle or self._is_deferring_pauses:
            return False
        quiet_frame_count = (self._pending_count - self._loud_count) // FRAME_SAMPLES
        if self._silent_frame_count >= _PAUSE_FRAMES:
            quiet_frame_count -= _MIN_SPEECH_FRAMES  # New speech must precede the next pause.
        return quiet_frame_count >= _PAUSE_FRAMES

    def _take_pending_samples(self) -> Samples:
        parts, self._parts = self._parts, []
        return np.concatenate(parts) if parts else np.zeros(0, np.float32)

    def _build_chunk(self, samples: Samples, probabilities: list[float]) -> AudioChunk | None:
        if not probabilities:
            return None
        self._pending_count = max(self._pending_count - len(samples), 0)  # `flush` adds padding
        for probability in probabilities:
            is_silent = probability < _ACTIVITY_PROBABILITY
            self._silent_frame_count = self._silent_frame_count + 1 if is_silent else 0
            is_gap = self._silent_frame_count >= _ISOLATING_GAP_FRAMES
            self._speech_frame_count = 0 if is_gap else self._speech_frame_count + 1
        self._is_clear_speech = probabilities[-1] >= _CLEAR_SPEECH_PROBABILITY
        self._loud_count = 0
        self._chunk_time = time.monotonic()
        follows_underrun, self._follows_underrun = self._follows_underrun, False
        return AudioChunk(samples, probabilities, self._chunk_time, follows_underrun)
