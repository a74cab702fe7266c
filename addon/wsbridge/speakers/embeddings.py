"""Operations on speaker embeddings that need no model."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from wsbridge.core.samples import SAMPLE_RATE, Samples

Embedding: TypeAlias = NDArray[np.float32]

Numbers = TypeVar("Numbers", float, NDArray[np.float64])

MIN_CLIP_SECONDS = 0.3
_NOISE_SECONDS = 1.0  # Duration at which an embedding's signal-to-noise ratio is 1
_SAME_MODEL_SIMILARITY = 0.99


def normalize_embedding(vector: Embedding) -> Embedding:
    """Scale `vector`, or each of its rows, to unit length."""
    length = np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), 1e-9)
    return np.asarray(vector / length, np.float32)


def compute_similarity(cosine: Numbers, seconds: Numbers, other_seconds: Numbers) -> Numbers:
    """Correct `cosine` for attenuation, so that one threshold serves any amount of speech.

    An embedding is modelled as the speaker's vector plus noise of variance 1 / `seconds`.
    """
    variance = (1 + _NOISE_SECONDS / seconds) * (1 + _NOISE_SECONDS / other_seconds)
    similarity: Numbers = cosine * variance**0.5
    return similarity


def is_same_model(probe: Embedding, stored_probe: Sequence[float]) -> bool:
    """Compare two embeddings of `create_probe_audio()`."""
    return len(probe) == len(stored_probe) and bool(probe @ stored_probe >= _SAME_MODEL_SIMILARITY)


def create_probe_audio() -> Samples:
    """Return a fixed chirp. Its embedding identifies a model's weights in any file format."""
    times = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    noise = np.sin(np.arange(SAMPLE_RATE, dtype=np.float64) ** 2)  # Keeps every mel bin non-zero
    return np.asarray(0.4 * np.sin(2 * np.pi * 2000 * times**2) + 0.05 * noise, np.float32)
