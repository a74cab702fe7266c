"""Detects each speaker's voice activity, overlaps included, with pyannote's segmentation model."""

from functools import cache
from pathlib import Path

import numpy as np

from wsbridge.asr.cache import get_converted_model
from wsbridge.asr.settings import AUTO, OFF
from wsbridge.core.errors import ModelError
from wsbridge.core.onnx_session import open_session
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.speakers.conversion_process import run_conversion
from wsbridge.speakers.turns import (
    FRAME_SAMPLES,
    SEGMENTATION_DISABLED_MESSAGE,
    WINDOW_SAMPLES,
    Activity,
)

_CONFIG_KEY = "model.speaker_segmentation"
_DEFAULT_REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
_FILE_PATTERNS = ("model.onnx", "onnx/model.onnx")
_FORMAT_NAME = "segmentation-2"
_DELAY_FRAMES = 1  # From the start of the audio to the first output frame
_SPEAKERS_BY_CLASS = np.array(  # The model classifies a frame by its set of active speakers.
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)


class SegmentationModel:
    def __init__(self, name: str) -> None:
        """Load the model that `model.speaker_segmentation` names, or raise `ModelError`."""
        if name == OFF:
            raise ModelError(SEGMENTATION_DISABLED_MESSAGE)
        location = _DEFAULT_REPOSITORY if name == AUTO else name
        directory = get_converted_model(
            location, _FORMAT_NAME, _convert_model, lambda _: None, _FILE_PATTERNS, _CONFIG_KEY
        )
        try:
            self._session = open_session(directory / "model.onnx", threads=1, use_arena=False)
            self.detect_activity(np.zeros(SAMPLE_RATE, np.float32))
        except Exception as error:  # ONNX Runtime's exceptions share no base class.
            raise ModelError(
                f"{_CONFIG_KEY}: {location} must be an export of pyannote's segmentation 3.0 "
                f"({type(error).__name__})."
            ) from None

    def detect_activity(self, audio: Samples) -> Activity:
        """Return the activity in the first `WINDOW_SAMPLES` of `audio`."""
        padded = np.pad(audio[:WINDOW_SAMPLES], (0, max(SAMPLE_RATE - len(audio), 0)))
        inputs = {self._session.get_inputs()[0].name: padded[None, None]}
        [[log_probabilities]] = self._session.run(None, inputs)
        activity: Activity = np.exp(log_probabilities) @ _SPEAKERS_BY_CLASS
        return np.pad(activity, ((_DELAY_FRAMES, 0), (0, 0)))[: len(audio) // FRAME_SAMPLES]


@cache
def load_segmentation_model(name: str) -> SegmentationModel | str:
    """Return the model or its error message, which is cached so that no request repeats a load."""
    try:
        return SegmentationModel(name)
    except ModelError as error:
        return str(error)


def _convert_model(source: Path, output_directory: Path) -> None:
    if not (paths := [source / name for name in _FILE_PATTERNS if (source / name).exists()]):
        raise ModelError(f"{_CONFIG_KEY} must contain {' or '.join(_FILE_PATTERNS)}.")
    run_conversion("segmentation", paths[0], output_directory / "model.onnx")
