"""Assesses the signal level of a few seconds of audio."""

import math

import numpy as np

from wsbridge.app.doctor.findings import Finding, create_failure, create_success, create_warning
from wsbridge.audio.batching import AudioChunk
from wsbridge.core.samples import Samples, get_duration

_CLIPPING_AMPLITUDE = 0.97  # A-law and mu-law saturate just above this amplitude
_MAX_CLIPPED_FRACTION = 0.005
_MIN_SPEECH_PEAK_DBFS = -45
_MIN_SPEECH_FRAME_COUNT = 5


class LevelMeter:
    """The audio stays in memory and is never transcribed."""

    def __init__(self) -> None:
        self._samples: Samples = np.zeros(0, np.float32)
        self._speech_frame_count = 0

    def add_chunk(self, chunk: AudioChunk) -> None:
        self._samples = np.concatenate([self._samples, chunk.samples])
        self._speech_frame_count += sum(
            probability >= 0.5 for probability in chunk.speech_probabilities
        )

    @property
    def duration_seconds(self) -> float:
        return get_duration(self._samples)

    @property
    def is_silent(self) -> bool:
        """Whether the signal is constant, ignoring the resampler's ringing at both ends."""
        return bool(np.count_nonzero(np.abs(np.diff(self._samples)) > 1e-6) < 200)

    def assess_level(self, audio_format: str) -> Finding:
        if self.is_silent:
            return create_failure(
                f"{audio_format}; silent: no signal at all for {self.duration_seconds:.0f} s",
                "Unmute it at the device or in the mixer. "
                "If it has a noise gate, speak while this runs.",
            )
        magnitudes = np.abs(self._samples)
        peak, average = (
            _convert_to_dbfs(float(magnitudes.max())),
            _convert_to_dbfs(float(self._samples.std())),
        )
        levels = f"{audio_format}; peak {peak} dBFS, average {average} dBFS"
        if (
            clipped_fraction := float(np.mean(magnitudes >= _CLIPPING_AMPLITUDE))
        ) >= _MAX_CLIPPED_FRACTION:
            return create_failure(
                f"{levels}; clipping in {clipped_fraction:.1%} of the samples",
                "Lower the input gain, or move it away from the loudspeaker.",
            )
        if self._speech_frame_count < _MIN_SPEECH_FRAME_COUNT:
            return create_success(f"{levels}; no speech")
        if peak < _MIN_SPEECH_PEAK_DBFS:
            return create_warning(
                f"{levels}; faint speech", "Raise the input gain, or move it closer."
            )
        return create_success(f"{levels}; speech")


def _convert_to_dbfs(level: float) -> int:
    return min(round(20 * math.log10(max(level, 1e-9))), 0)
