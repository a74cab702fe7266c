"""The encoder on ONNX Runtime. It computes only new audio, and attends to cached rows for the rest.

A row is one position's attention key or value. Two kinds are cached:

- Padding. Whisper pads every input to 30 s, and misrecognizes or loops without that. But the rows
  of the padding hardly depend on the speech before them, or differ from their neighbours. So they
  are computed once, and one in 25 is kept, weighted to count 25 times.
- Earlier audio. A stream's consecutive windows share their start, and a row hardly changes once
  it has seen 1 s of the audio after it. So only the end of each window is encoded again.
"""

from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from wsbridge.asr.whisper.backend import POSITIONS_PER_SECOND, WindowKey
from wsbridge.asr.whisper.checkpoint import Checkpoint
from wsbridge.asr.whisper.features import FULL_INPUT_FRAMES, compute_log_mel, pad_features
from wsbridge.core.onnx_session import open_session
from wsbridge.core.samples import SAMPLE_RATE, Floats

_PADDING_FILE_NAME = "silence.npz"
_PADDING_STRIDE = 25
# Padding frames that depend on the adjacent speech, and are not cached
_ENCODED_PADDING_FRAMES = 50
_MIN_INPUT_FRAMES = 150
# Right context that a row needs before it is cached
_RIGHT_CONTEXT_POSITIONS = POSITIONS_PER_SECOND
_MAX_CACHED_STREAMS = 8  # Each takes up to 15 MB with `base` and 8 s windows.


class _StreamCache(NamedTuple):
    window_start: float
    rows: dict[str, Floats]


class Encoder:
    def __init__(self, directory: Path, output_names: list[str], threads: int) -> None:
        self._session = open_session(directory / "encoder.onnx", threads)
        self._output_names = output_names
        with np.load(directory / _PADDING_FILE_NAME) as rows:
            self._padding: dict[str, Floats] = dict(rows)
        self._streams: dict[str, _StreamCache] = {}  # By stream id, least recently used first
        self._lock = Lock()

    def encode_features(self, features: Floats, key: WindowKey | None = None) -> dict[str, Floats]:
        """Return the decoder's cross-attention inputs. With `key`, use and update the cache."""
        frame_count = max(features.shape[1] + _ENCODED_PADDING_FRAMES, _MIN_INPUT_FRAMES)
        batch = pad_features(features, frame_count)
        first_row = round(batch.shape[2] / 2 / _PADDING_STRIDE)
        rows = {name: padding[first_row:] for name, padding in self._padding.items()}
        stable_count = max(features.shape[1] // 2 - _RIGHT_CONTEXT_POSITIONS, 0)
        cached_count = 0
        cached_rows = self._take_cached_rows(key)
        while cached_rows:  # Frees each array before the next is copied
            name, cached = cached_rows.popitem()
            cached_count = min(len(cached), stable_count)
            rows[name] = np.concatenate([cached[:cached_count], rows[name]])

        names = self._output_names + [f"all.{name}" for name in rows if key]
        results = self._session.run(names, _build_inputs(batch, cached_count, rows))
        outputs = dict(zip(names, results, strict=True))
        if key:
            stable = {name: outputs.pop(f"all.{name}")[:stable_count] for name in rows}
            with self._lock:
                self._streams[key.stream_id] = _StreamCache(key.start, stable)
                if len(self._streams) > _MAX_CACHED_STREAMS:
                    del self._streams[next(iter(self._streams))]
        return outputs

    def _take_cached_rows(self, key: WindowKey | None) -> dict[str, Floats]:
        with self._lock:
            cache = self._streams.pop(key.stream_id, None) if key else None
        return cache.rows if key and cache and cache.window_start == key.start else {}


def save_padding_cache(checkpoint: Checkpoint, directory: Path) -> None:
    """Encode 30 s of padding after a voice-like signal, which fits better than silence alone."""
    session = open_session(directory / "encoder.onnx", threads=1)
    width, heads = checkpoint.config["d_model"], checkpoint.config["decoder_attention_heads"]
    time = np.arange(SAMPLE_RATE, dtype=np.float32) / SAMPLE_RATE
    sawtooth = (time * 130 % 1 - 0.5) * np.sin(4 * np.pi * time) ** 2
    features = compute_log_mel(sawtooth, checkpoint.config["num_mel_bins"])
    no_rows = {
        item.name: np.zeros((0, width + heads * item.name.endswith("keys")), np.float32)
        for item in session.get_inputs()
        if item.name.endswith(("keys", "values"))
    }
    inputs = _build_inputs(pad_features(features, FULL_INPUT_FRAMES), 0, no_rows)
    outputs = session.run([f"all.{name}" for name in no_rows], inputs)
    kept = {
        name: rows[_PADDING_STRIDE // 2 :: _PADDING_STRIDE]
        for name, rows in zip(no_rows, outputs, strict=True)
    }
    for name, rows in kept.items():
        if name.endswith("keys"):
            rows[:, width // heads :: width // heads + 1] = np.log(_PADDING_STRIDE)
    np.savez(directory / _PADDING_FILE_NAME, **kept)


def _build_inputs(batch: Floats, cached_count: int, rows: dict[str, Floats]) -> dict[str, Any]:
    """Build the inputs, with the last cached position as the convolutions' left context."""
    features = batch[:, :, 2 * max(cached_count - 1, 0) :]
    return {"features": features, "cached_count": np.array([cached_count], np.int64), **rows}
