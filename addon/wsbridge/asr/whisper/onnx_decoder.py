"""The decoder on ONNX Runtime, evaluating many token sequences in one step."""

import os
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from wsbridge.asr.whisper.backend import Tokens
from wsbridge.core.onnx_session import open_session
from wsbridge.core.samples import Floats

TokenPath: TypeAlias = tuple[int, ...]


class Decoder:
    def __init__(
        self, directory: Path, tokenizer: Tokenizer, layers: int, heads: int, threads: int
    ):
        self.session = open_session(directory / "decoder.onnx", threads)
        self._embeddings = np.load(directory / "tokens.npy", mmap_mode="r")
        self._embeddings_file = (directory / "tokens.npy").open("rb")
        weakref.finalize(self, self._embeddings_file.close)
        self.positions = np.load(directory / "positions.npy").astype(np.float32)
        self.end_token: int = tokenizer.eot
        self.suppressed_tokens = np.array(tokenizer.non_speech_tokens)
        names = [f"{kind}{layer}" for layer in range(layers) for kind in ("keys", "values")]
        self.audio_names = [f"audio_{name}" for name in names]
        channels = self.positions.shape[1] // heads
        self.empty_cache = {
            f"past_{name}": np.zeros((heads, 0, channels + name.startswith("keys")), np.float32)
            for name in names
        }

    def read_embeddings(self, tokens: Tokens) -> NDArray[np.float16]:
        """Read rows from the file. Through its mapping, most of the table would become resident."""
        table, descriptor = self._embeddings, self._embeddings_file.fileno()
        row_bytes = table.strides[0]
        rows = [os.pread(descriptor, row_bytes, table.offset + row * row_bytes) for row in tokens]
        return np.frombuffer(b"".join(rows), np.float16).reshape(-1, table.shape[1])


class PrefixTree:
    """A trie of continuations of the `trunk` tokens, in which common prefixes share rows.

    All rows are in one key-value cache, and an attention mask limits each to its ancestors.
    """

    probe_probabilities: Floats  # Distribution after `trunk[probe_index]`; set by `add_paths`

    def __init__(
        self, decoder: Decoder, audio: dict[str, Floats], trunk: Tokens, probe_index: int = 0
    ) -> None:
        self._decoder = decoder
        self._audio = audio
        self._trunk = trunk
        self._probe_index = probe_index
        self._cache = decoder.empty_cache
        self._row_count = 0
        self._rows: dict[TokenPath, list[int]] = {}  # Cache row indices, including the trunk
        self._logits: dict[TokenPath, Floats] = {}
        self._attention: list[Floats] = []

    def __contains__(self, text: TokenPath) -> bool:
        return text in self._logits

    def add_paths(self, texts: Iterable[TokenPath]) -> None:
        """Compute the logits after every prefix of `texts`, in one decoder step."""
        cached_count, decoder = self._row_count, self._decoder
        prefixes = dict.fromkeys(text[:n] for text in texts for n in range(len(text) + 1))
        new = [prefix for prefix in prefixes if prefix not in self]
        tokens = [] if cached_count else [*self._trunk]
        rows = [[*range(n + 1)] for n in range(len(tokens))]
        for prefix in new:
            if prefix:
                rows.append([*self._rows[prefix[:-1]], cached_count + len(tokens)])
                tokens.append(prefix[-1])
            self._rows[prefix] = rows[-1]
        self._row_count += len(tokens)

        mask = np.full((len(tokens), self._row_count), -np.inf, np.float32)
        for mask_row, visible in zip(mask, rows, strict=True):
            mask_row[visible] = 0
        output_rows = [self._rows[prefix][-1] - cached_count for prefix in new]
        inputs = {
            "embedded": decoder.read_embeddings(tokens)
            + decoder.positions[[len(r) - 1 for r in rows]],
            "mask": mask,
            "wanted": np.array(
                output_rows if cached_count else [*output_rows, self._probe_index], np.int64
            ),
        }
        *cache, logits, attention = decoder.session.run(None, inputs | self._cache | self._audio)
        self._cache = dict(zip(self._cache, cache, strict=True))
        self._logits.update(zip(new, logits, strict=False))
        self._attention.append(attention)
        if not cached_count:
            self.probe_probabilities = _compute_softmax(logits[-1])

    def get_probabilities(self, text: TokenPath) -> Floats:
        """Return the distribution after `text`, excluding timestamp and non-speech tokens."""
        logits = self._logits[text][: self._decoder.end_token + 1]
        logits[self._decoder.suppressed_tokens] = -np.inf
        return _compute_softmax(logits)

    def get_attention(self, text: TokenPath) -> Floats:
        """Return the cross-attention of the trunk and `text`, as (head, token, position)."""
        return np.concatenate(self._attention, axis=1)[:, self._rows[text]]


def _compute_softmax(logits: Floats) -> Floats:
    probabilities: Floats = np.exp(logits - logits.max())
    probabilities /= probabilities.sum()
    return probabilities
