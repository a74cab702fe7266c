"""Distinguishes vowels from breaths and impacts by their autocorrelation (Boersma, 1993)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wsbridge.core.samples import FRAME_SAMPLES, SAMPLE_RATE, Samples

_WINDOW = np.hanning(2 * FRAME_SAMPLES)
_PITCH_LAGS = slice(SAMPLE_RATE // 400, SAMPLE_RATE // 70)  # From 400 down to 70 Hz
_BLOCK_FRAMES = 4  # Speech usually has a vowel in its first blocks, which ends the search.


def _compute_autocorrelation(frames: np.ndarray) -> np.ndarray:
    spectrum = np.fft.rfft(frames, 2 * len(_WINDOW))
    return np.fft.irfft(np.abs(spectrum) ** 2)[..., _PITCH_LAGS]


_WINDOW_AUTOCORRELATION = _compute_autocorrelation(_WINDOW)


def has_periodic_power(audio: Samples, threshold: float) -> bool:
    """Return whether a mean power above `threshold` repeats at a pitch period in any 64 ms."""
    frames = sliding_window_view(audio - audio.mean(), len(_WINDOW))[::FRAME_SAMPLES]
    blocks = (frames[index:][:_BLOCK_FRAMES] for index in range(0, len(frames), _BLOCK_FRAMES))
    return any(
        (_compute_autocorrelation(block * _WINDOW) / _WINDOW_AUTOCORRELATION).max() > threshold
        for block in blocks
    )
