"""Kaldi's log mel filterbank features, the input of 3D-Speaker and WeSpeaker models."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wsbridge.core.samples import SAMPLE_RATE, Samples

MEL_BIN_COUNT = 80
_FRAME_SAMPLES, _HOP_SAMPLES, _FFT_SAMPLES = 400, 160, 512
_PREEMPHASIS = 0.97
_LOW_HZ = 20
_PEAK_AMPLITUDE = 0.5  # Quiet audio would otherwise fall below `_MIN_ENERGY`
_MIN_ENERGY = np.finfo(np.float32).eps


def _build_mel_filters() -> NDArray[np.float32]:
    bins = np.log1p(np.fft.rfftfreq(_FFT_SAMPLES, 1 / SAMPLE_RATE) / 700)
    centers, step = np.linspace(np.log1p(_LOW_HZ / 700), bins[-1], MEL_BIN_COUNT + 2, retstep=True)
    filters: NDArray[np.float64] = np.maximum(1 - abs(bins[:, None] - centers[1:-1]) / step, 0)
    return filters.astype(np.float32)


_MEL_FILTERS = _build_mel_filters()
_POVEY_WINDOW = (np.hanning(_FRAME_SAMPLES) ** 0.85).astype(np.float32)


def compute_features(audio: Samples) -> NDArray[np.float32]:
    """Return mean-normalized features of shape (frames, `MEL_BIN_COUNT`), at any input level."""
    audio = audio * np.float32(_PEAK_AMPLITUDE / max(float(np.abs(audio).max()), 1e-6))
    frames = sliding_window_view(audio, _FRAME_SAMPLES)[::_HOP_SAMPLES]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PREEMPHASIS * np.hstack([frames[:, :1], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * _POVEY_WINDOW, _FFT_SAMPLES)) ** 2
    features = np.log(np.maximum(power @ _MEL_FILTERS, _MIN_ENERGY))
    return np.asarray(features - features.mean(axis=0), np.float32)
