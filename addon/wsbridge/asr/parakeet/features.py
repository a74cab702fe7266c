"""Parakeet's input: log-mel features at 100 frames a second, normalized per mel bin."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wsbridge.core.samples import Floats

FFT_SAMPLES = 512
_WINDOW_SAMPLES = 400
_HOP_SAMPLES = 160
_MIN_SAMPLES = 2 * _HOP_SAMPLES  # The standard deviation needs two frames.
_PREEMPHASIS = 0.97
_POWER_FLOOR = 2.0**-24
_WINDOW = np.pad(np.hanning(_WINDOW_SAMPLES), (FFT_SAMPLES - _WINDOW_SAMPLES) // 2).astype(
    np.float32
)


def compute_log_mel(audio: Floats, mel_filters: Floats) -> Floats:
    """Return the features of `audio` with shape (frames, mel bins)."""
    audio = np.pad(audio, (0, max(_MIN_SAMPLES - len(audio), 0)))
    emphasized = np.concatenate([audio[:1], audio[1:] - _PREEMPHASIS * audio[:-1]])
    frames = sliding_window_view(np.pad(emphasized, FFT_SAMPLES // 2), FFT_SAMPLES)
    spectrum = np.fft.rfft(frames[::_HOP_SAMPLES][: len(audio) // _HOP_SAMPLES] * _WINDOW)
    power = spectrum.real**2 + spectrum.imag**2
    log_mel = np.log(power @ mel_filters + _POWER_FLOOR)
    normalized = (log_mel - log_mel.mean(axis=0)) / (log_mel.std(axis=0, ddof=1) + 1e-5)
    return np.asarray(normalized, np.float32)
