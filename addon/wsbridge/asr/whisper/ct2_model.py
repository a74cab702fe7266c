"""A CTranslate2 Whisper model whose operations batch the inputs of concurrent callers.

Encoder outputs are NumPy arrays in host memory, so that each operation can form its own batches.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np

from wsbridge.asr.whisper.batching import Batcher
from wsbridge.core.samples import Floats

MAX_BATCH_SIZE = 32
_MAX_TOKENS = 448


class Generation(NamedTuple):
    """A request for greedy decoding."""

    encoding: Floats
    context: Sequence[int]  # The prompt and the start sequence
    prefix: Sequence[int]  # Forced beginning of the result
    max_token_count: int  # Includes `prefix`. A batch uses the maximum of its items.
    suppress_blank: bool = False
    return_logits: bool = False


class Alignment(NamedTuple):
    """A request for the probabilities and the positions of `tokens`."""

    encoding: Floats
    task_tokens: tuple[int, ...]  # The start sequence without the no-timestamps token
    tokens: Sequence[int]
    position_count: int  # Encoder positions to align with


class BatchedWhisper:
    def __init__(self, directory: Path, device: str, threads: int) -> None:
        self._model = ctranslate2.models.Whisper(
            str(directory), device, compute_type="auto", intra_threads=threads
        )
        self.mel_bins: int = self._model.n_mels
        self.multilingual: bool = self._model.is_multilingual
        self.encoder = Batcher(self._encode_batch, _get_shape, MAX_BATCH_SIZE)
        self.generator = Batcher(self._generate_batch, _get_generation_key, MAX_BATCH_SIZE)
        self.aligner = Batcher(self._align_batch, _get_alignment_key, MAX_BATCH_SIZE)
        self.language_detector = Batcher(self._detect_languages, _get_shape, MAX_BATCH_SIZE)

    def _encode_batch(self, features: list[Floats]) -> list[Floats]:
        encodings = self._model.encode(_stack_arrays(features), to_cpu=True)
        return [row.copy() for row in np.asarray(encodings)]

    def _generate_batch(self, items: list[Generation]) -> Sequence[Any]:
        first, token_count = items[0], max(item.max_token_count for item in items)
        results: Sequence[Any] = self._model.generate(
            _stack_arrays([item.encoding for item in items]),
            [[*item.context, *item.prefix] for item in items],
            beam_size=1,
            # CTranslate2 generates at most max_length / 2 tokens.
            max_length=min(_MAX_TOKENS, 2 * token_count + len(first.context)),
            return_no_speech_prob=not first.return_logits,
            return_logits_vocab=first.return_logits,
            suppress_blank=first.suppress_blank,
        )
        return results

    def _align_batch(self, items: list[Alignment]) -> Sequence[Any]:
        results: Sequence[Any] = self._model.align(
            _stack_arrays([item.encoding for item in items]),
            items[0].task_tokens,
            [item.tokens for item in items],
            [2 * item.position_count for item in items],
        )
        return results

    def _detect_languages(self, encodings: list[Floats]) -> list[list[tuple[str, float]]]:
        return list(self._model.detect_language(_stack_arrays(encodings)))


def _get_shape(array: Floats) -> tuple[int, ...]:
    return array.shape


def _get_generation_key(item: Generation) -> tuple[object, ...]:
    """Return the batch key: CTranslate2 requires equal shapes and options within a batch."""
    return item.encoding.shape, len(item.context), item.suppress_blank, item.return_logits


def _get_alignment_key(item: Alignment) -> tuple[object, ...]:
    return item.encoding.shape, item.task_tokens


def _stack_arrays(arrays: Sequence[Floats]) -> ctranslate2.StorageView:
    return ctranslate2.StorageView.from_array(np.stack(arrays))
