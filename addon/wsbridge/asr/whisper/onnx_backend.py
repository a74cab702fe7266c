"""Whisper on ONNX Runtime: the CPU path."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from faster_whisper.tokenizer import Tokenizer

from wsbridge.asr.whisper.alignment import compute_token_starts
from wsbridge.asr.whisper.backend import (
    DecodingOptions,
    DecodingResult,
    TokenPredictor,
    Tokens,
    WindowKey,
)
from wsbridge.asr.whisper.onnx_decoder import Decoder, PrefixTree
from wsbridge.asr.whisper.onnx_encoder import Encoder
from wsbridge.asr.whisper.search import search_beam
from wsbridge.core.samples import Floats


class OnnxBackend:
    search_width = 6

    def __init__(self, directory: Path, tokenizer: Tokenizer, threads: int) -> None:
        metadata = json.loads((directory / "network.json").read_bytes())
        self.mel_bins: int = metadata["mel_bins"]
        self._language_tokens: dict[str, int] = metadata["languages"]
        self.multilingual = bool(self._language_tokens)
        self._tokenizer = tokenizer
        self._decoder = Decoder(
            directory, tokenizer, metadata["layers"], metadata["heads"], threads
        )
        self._encoder = Encoder(directory, self._decoder.audio_names, threads)

    def encode_features(self, features: Floats, key: WindowKey | None = None) -> dict[str, Floats]:
        return self._encoder.encode_features(features, key)

    def decode_tokens(
        self, encoding: dict[str, Floats], options: DecodingOptions
    ) -> DecodingResult:
        end_token, trunk = (
            self._tokenizer.eot,
            (*options.prompt, *options.start_sequence, *options.prefix),
        )
        tree = PrefixTree(self._decoder, encoding, trunk, probe_index=len(options.prompt))
        best = search_beam(tree, options, end_token)
        text = best.tokens[:-1]
        # Each row attends to the token that it predicts; one extra row absorbs leading silence.
        first_row = len(options.prompt) + len(options.start_sequence) - 2
        return DecodingResult(
            [*options.prefix, *text],
            [*[1.0] * len(options.prefix), *best.probabilities[:-1]],
            compute_token_starts(tree.get_attention(text)[:, first_row:, : options.position_count]),
            no_speech_probability=float(tree.probe_probabilities[self._tokenizer.no_speech]),
            token_limit_reached=best.tokens[-1] != end_token,
        )

    def detect_language(self, encoding: dict[str, Floats]) -> dict[str, float]:
        tree = PrefixTree(self._decoder, encoding, [self._tokenizer.sot])
        tree.add_paths([()])
        probabilities = tree.probe_probabilities[list(self._language_tokens.values())] + 1e-30
        return {
            code[2:-2]: float(p)
            for code, p in zip(
                self._language_tokens, probabilities / probabilities.sum(), strict=True
            )
        }

    def create_token_predictor(
        self, encoding: dict[str, Floats], start_sequence: Tokens
    ) -> TokenPredictor:
        tree = PrefixTree(self._decoder, encoding, start_sequence)

        def predict_tokens(prefixes: Sequence[tuple[int, ...]]) -> list[Floats]:
            tree.add_paths(prefixes)
            return [tree.get_probabilities(prefix) for prefix in prefixes]

        return predict_tokens

    def score_sequences(
        self, encoding: dict[str, Floats], start_sequence: Tokens, sentences: Sequence[Tokens]
    ) -> list[list[float]]:
        tree = PrefixTree(self._decoder, encoding, start_sequence)
        texts = [tuple(sentence) for sentence in sentences]
        tree.add_paths([text[:-1] for text in texts])
        next_tokens = defaultdict(list)
        for text in texts:
            for index, token in enumerate(text):
                next_tokens[text[:index]].append(token)
        scores = {
            (*prefix, token): score
            for prefix, tokens in next_tokens.items()
            for token, score in zip(
                tokens, np.log(tree.get_probabilities(prefix)[tokens] + 1e-30).tolist(), strict=True
            )
        }
        return [[scores[text[: index + 1]] for index in range(len(text))] for text in texts]
