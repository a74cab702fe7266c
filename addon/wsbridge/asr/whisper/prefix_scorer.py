"""Whisper's prefix probabilities, for grammar-constrained decoding."""

from collections.abc import Sequence

import numpy as np
from faster_whisper.tokenizer import Tokenizer

from wsbridge.asr.search import Calibration, Prefix
from wsbridge.asr.whisper.backend import Encoding, WhisperBackend
from wsbridge.core.samples import Floats

_MAX_TOKENS_PER_SECOND = 16
_MIN_TOKEN_COUNT, _MAX_TOKEN_COUNT = 8, 440  # The decoder has 448 positions.


class WhisperPrefixScorer:
    calibration = Calibration(
        prior_weight=0.25,
        base_deficit=1.5,
        deficit_slope=1.5,
        max_deficit=5.0,
        min_margin=1.5,
        max_prior_ratio=0.3,
        max_rare_prior_ratio=0.3,
    )

    def __init__(
        self,
        backend: WhisperBackend,
        tokenizer: Tokenizer,
        encoding: Encoding,
        silence_encoding: Encoding,
        audio_seconds: float,
    ) -> None:
        self.end_token: int = tokenizer.eot
        self.max_token_count = min(
            round(_MAX_TOKENS_PER_SECOND * audio_seconds) + _MIN_TOKEN_COUNT, _MAX_TOKEN_COUNT
        )
        self.beam_width = backend.search_width
        self._backend = backend
        self._tokenizer = tokenizer
        self._silence_encoding = silence_encoding
        self._start_sequence = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        self._predict_tokens = backend.create_token_predictor(encoding, self._start_sequence)
        self._scores: dict[Prefix, Floats] = {}

    def decode_tokens(self, tokens: Prefix) -> str:
        return str(self._tokenizer.tokenizer.decode(tokens))

    def score_next_tokens(self, prefixes: Sequence[Prefix]) -> list[Floats]:
        if new := [prefix for prefix in prefixes if prefix not in self._scores]:
            for prefix, probabilities in zip(new, self._predict_tokens(new), strict=True):
                self._scores[prefix] = np.log(probabilities + 1e-30)
        return [self._scores[prefix] for prefix in prefixes]

    def compute_priors(self, texts: Sequence[str]) -> list[float]:
        """Return each text's log-probability as the start of a transcript of silence."""
        if not texts:
            return []
        sentences = [self._tokenizer.encode(f" {text}") for text in texts]
        scores = self._backend.score_sequences(
            self._silence_encoding, self._start_sequence, sentences
        )
        return [sum(token_scores) for token_scores in scores]
