"""Parakeet's networks on ONNX Runtime. All methods are stateless and thread-safe."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wsbridge.asr.parakeet.cuda import open_cuda_session
from wsbridge.asr.parakeet.features import compute_log_mel
from wsbridge.core.onnx_session import create_shrinking_run_options, open_session
from wsbridge.core.samples import Floats

FRAME_SECONDS = 0.08  # Duration of one row of an encoding.
_SUBSAMPLING_FACTOR = 8  # Feature frames per row. A row also reads the previous row's frames.
# Subsampling takes 6 MB per second of its input, so it runs on chunks of this many feature frames.
_CHUNK_FRAMES = 32 * _SUBSAMPLING_FACTOR


class ParakeetNetwork:
    def __init__(self, directory: Path, threads: int, device: str = "cpu") -> None:
        """`device` applies to the encoder. The other networks are too small to gain from a GPU."""
        config = json.loads((directory / "config.json").read_bytes())
        self.blank_id: int = config["blank_token_id"]
        # Durations of the transducer's transitions, in frames
        self.durations: list[int] = config["durations"]
        self._mel_filters = np.load(directory / "mel_filters.npy")
        self._state_width: int = 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]
        self._subsampling, self._encoder = (
            open_cuda_session(path) if device == "cuda" else open_session(path, threads)
            for path in (directory / "subsampling.onnx", directory / "encoder.onnx")
        )
        self._run_options = create_shrinking_run_options() if device == "cpu" else None
        self._predictor = open_session(directory / "predictor.onnx", 1)
        self._joint = open_session(directory / "joint.onnx", 1)

    def encode_audio(self, audio: Floats) -> Floats:
        """Return the encoding of 16 kHz `audio`, with shape (frames, width)."""
        rows = self._subsample_features(compute_log_mel(audio, self._mel_filters))
        encoding: Floats
        [encoding] = self._encoder.run(None, {"rows": rows}, self._run_options)
        return encoding

    def predict_start(self, prefix: Sequence[int] = ()) -> tuple[Floats, Floats]:
        """Return the prediction and state after the tokens `prefix`, as batches of one."""
        state = np.zeros((1, self._state_width), np.float32)
        for token in (self.blank_id, *prefix):
            prediction, state = self.run_predictor([token], state)
        return prediction, state

    def run_predictor(self, tokens: Sequence[int], states: Floats) -> tuple[Floats, Floats]:
        """Append `tokens[i]` to the text of `states[i]`; return the predictions and new states."""
        inputs = {"tokens": np.asarray(tokens, np.int64), "state": states}
        predictions, next_states = self._predictor.run(None, inputs)
        return predictions, next_states

    def join(self, frames: Floats, predictions: Floats) -> tuple[Floats, Floats]:
        """Return log-probabilities of the next token (blank included) and of its duration.

        `frames` are rows of an encoding. Their leading axes broadcast with those of `predictions`.
        """
        tokens, durations = self._joint.run(None, {"encoding": frames, "prediction": predictions})
        return tokens, durations

    def _subsample_features(self, features: Floats) -> Floats:
        chunks = []
        for start in range(0, len(features), _CHUNK_FRAMES):
            context_rows = min(start, 1)
            frames = features[start - context_rows * _SUBSAMPLING_FACTOR : start + _CHUNK_FRAMES]
            [rows] = self._subsampling.run(None, {"features": frames})
            chunks.append(rows[context_rows:])
        return np.concatenate(chunks)
