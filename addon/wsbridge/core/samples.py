"""The internal audio format: 16 kHz mono float32."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Samples: TypeAlias = NDArray[np.float32]

SAMPLE_RATE = 16_000
FRAME_SAMPLES = 512  # VAD frame size
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
SILENCE: Samples = np.zeros(SAMPLE_RATE, np.float32)


def get_duration(samples: Samples) -> float:
    return len(samples) / SAMPLE_RATE


def split_frames(samples: Samples) -> Samples:
    """Return one row per whole frame."""
    return samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)


def compute_speech_spectrum(hz: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the long-term average speech power: flat to 450 Hz, then -6 dB per octave."""
    amplitude: NDArray[np.floating] = np.clip(hz / 200, 0.3, 1) / np.maximum(hz / 450, 1)
    return amplitude**2


def compute_range(samples: Samples) -> tuple[float, float]:
    """Return the minimum and the maximum, with less call overhead than `min` and `max`."""
    return samples.item(samples.argmin()), samples.item(samples.argmax())
