"""Nuisance attribute projection for 8 kHz audio, such as a camera's or a telephone's.

The missing upper band moves every voice's embedding in one direction. Two people then sound alike
on such a source, and one person sounds different on another.
"""

from pathlib import Path

import numpy as np
from msgspec import Struct, json

from wsbridge.speakers.embeddings import Embedding, is_same_model, normalize_embedding


class NarrowbandCalibration(Struct):
    """`python -m benchmarks.speakers calibration` prints it for the default model."""

    model_probe: tuple[float, ...]  # The model's embedding of `create_probe_audio()`
    direction: tuple[float, ...]


def load_narrowband_direction(probe: Embedding) -> Embedding:
    """Return a unit vector for the model that computed `probe`, or zeros if it is uncalibrated."""
    data = Path(__file__).with_suffix(".json").read_bytes()
    calibration = json.decode(data, type=NarrowbandCalibration)
    if not is_same_model(probe, calibration.model_probe):
        return np.zeros_like(probe)
    return normalize_embedding(np.array(calibration.direction, np.float32))
