"""Loads a speaker embedding model from the Hub or a directory, and runs it on ONNX Runtime."""

import math
from functools import cache
from pathlib import Path

import numpy as np

from wsbridge.asr.cache import get_converted_model
from wsbridge.asr.settings import AUTO
from wsbridge.core.errors import DownloadError, ModelError
from wsbridge.core.onnx_session import open_session
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.speakers.conversion_process import run_conversion
from wsbridge.speakers.embeddings import (
    MIN_CLIP_SECONDS,
    Embedding,
    create_probe_audio,
    normalize_embedding,
)
from wsbridge.speakers.features import MEL_BIN_COUNT, compute_features
from wsbridge.speakers.narrowband import load_narrowband_direction

DEFAULT_REPOSITORY = "csukuangfj/speaker-embedding-models"
DEFAULT_FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
_DEFAULT_URL = f"https://huggingface.co/{DEFAULT_REPOSITORY}/resolve/main/{DEFAULT_FILE}"
_FILE_PATTERNS = ("*.onnx", "campplus*.pt", "campplus*.bin")  # In order of preference
_CONFIG_KEY = "model.speaker_embedding"
_FORMAT_NAME = "speaker-3"
_MIN_CLIP_SAMPLES = round(MIN_CLIP_SECONDS * SAMPLE_RATE)
_MAX_CHUNK_SAMPLES = round(2.3 * SAMPLE_RATE)  # Each further second takes about 8 MB


class SpeakerEmbedder:
    def __init__(self, path: Path) -> None:
        # Pad fusion would set `count_include_pad`, which the conversion clears.
        self._session = open_session(
            path, threads=1, use_arena=False, disabled_optimizers=["Pad_Fusion"]
        )
        self._input_name = self._session.get_inputs()[0].name
        self._direction = load_narrowband_direction(self.embed_chunk(create_probe_audio()))
        self.is_calibrated = bool(self._direction.any())

    def compute_embedding(self, audio: Samples) -> Embedding:
        """Return a unit vector. Long `audio` is split into chunks, and their mean is returned."""
        chunks = np.array_split(audio, math.ceil(len(audio) / _MAX_CHUNK_SAMPLES) or 1)
        total = np.sum([self.embed_chunk(chunk) for chunk in chunks], axis=0)
        return normalize_embedding(total - (total @ self._direction) * self._direction)

    def embed_chunk(self, audio: Samples) -> Embedding:
        """Return the model's output. `audio` shorter than `MIN_CLIP_SECONDS` is repeated."""
        features = compute_features(np.resize(audio, max(len(audio), _MIN_CLIP_SAMPLES)))
        return normalize_embedding(
            self._session.run(None, {self._input_name: features[None]})[0][0]
        )


@cache
def load_embedder(name: str) -> SpeakerEmbedder:
    """Load the model that `model.speaker_embedding` names, or raise `ModelError`."""
    location = DEFAULT_REPOSITORY if name == AUTO else name
    patterns = (DEFAULT_FILE,) if location == DEFAULT_REPOSITORY else _FILE_PATTERNS
    try:
        directory = get_converted_model(
            location, _FORMAT_NAME, _convert_model, lambda _: None, patterns, _CONFIG_KEY
        )
    except DownloadError as error:  # The default repository holds many models.
        files = _DEFAULT_URL if location == DEFAULT_REPOSITORY else " or ".join(patterns)
        raise DownloadError(f"{error} The directory needs only {files}") from None
    try:
        embedder = SpeakerEmbedder(directory / "model.onnx")
        [_] = embedder.compute_embedding(create_probe_audio()).shape
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        raise ModelError(
            f"{_CONFIG_KEY}: {location} must map features of shape "
            f"(1, frames, {MEL_BIN_COUNT}) to one vector ({type(error).__name__})."
        ) from None
    if location == DEFAULT_REPOSITORY and not embedder.is_calibrated:
        raise ModelError(
            f"{_CONFIG_KEY}: {_DEFAULT_URL} is not the model that the thresholds were calibrated "
            f"for. To use it anyway, copy it into a directory, and set {_CONFIG_KEY} to its path."
        )
    return embedder


def _convert_model(source: Path, output_directory: Path) -> None:
    paths = next(filter(None, (sorted(source.glob(item)) for item in _FILE_PATTERNS)), [])
    if len(paths) != 1:
        raise ModelError(
            f"{_CONFIG_KEY} must contain one ONNX file or one CAM++ checkpoint "
            f"({', '.join(_FILE_PATTERNS)}), but {source} has {len(paths)}."
        )
    run_conversion("embedding", paths[0], output_directory / "model.onnx")
