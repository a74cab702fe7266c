"""Whisper on CTranslate2: for CUDA, and for models published in its format."""

import math
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper.tokenizer import Tokenizer

from wsbridge.asr.whisper.backend import (
    DecodingOptions,
    DecodingResult,
    TokenPredictor,
    Tokens,
    WindowKey,
)
from wsbridge.asr.whisper.ct2_model import Alignment, BatchedWhisper, Generation
from wsbridge.asr.whisper.features import FULL_INPUT_FRAMES, pad_features
from wsbridge.core.samples import Floats

# Whisper tolerates inputs under 30 s, but not very short or unpadded ones. Only inputs of equal
# length share a batch, so there are two lengths.
_SHORT_INPUT_FRAMES = 1500
_MIN_PADDING_FRAMES = 200
_LOOKAHEAD_TOKENS = 6
_SCORING_POSITION_COUNT = 8  # Scoring discards the alignment, whose cost grows with this count.
PROMPT_STEP_TOKENS = 8  # Only prompts of equal length share a batch, so lengths are rounded down.


class Ct2Backend:
    search_width = 3  # Without a shared cache, every branch is decoded from its first token.

    def __init__(self, directory: Path, tokenizer: Tokenizer, threads: int, device: str) -> None:
        self._model = BatchedWhisper(directory, device, threads)
        self.mel_bins = self._model.mel_bins
        self.multilingual = self._model.multilingual
        self._tokenizer = tokenizer

    def encode_features(self, features: Floats, key: WindowKey | None = None) -> Floats:
        is_short = features.shape[1] + _MIN_PADDING_FRAMES <= _SHORT_INPUT_FRAMES
        [padded] = pad_features(features, _SHORT_INPUT_FRAMES if is_short else FULL_INPUT_FRAMES)
        return self._model.encoder.process_items([padded])[0]

    def decode_tokens(self, encoding: Floats, options: DecodingOptions) -> DecodingResult:
        length = len(options.prefix) + options.max_new_tokens
        context = [*options.prompt, *options.start_sequence]
        [result] = self._model.generator.process_items(
            [Generation(encoding, context, options.prefix, length, options.requires_text)]
        )
        tokens = [token for token in result.sequences_ids[0] if token < self._tokenizer.eot]
        token_limit_reached, tokens = len(tokens) >= length, tokens[:length]
        if not tokens:
            return DecodingResult([], [], [0], result.no_speech_prob, token_limit_reached)
        task_tokens = tuple(options.start_sequence[:-1])
        [aligned] = self._model.aligner.process_items(
            [Alignment(encoding, task_tokens, tokens, options.position_count)]
        )
        starts = dict(reversed(aligned.alignments))
        boundaries = [starts.get(index, options.position_count) for index in range(len(tokens) + 1)]
        return DecodingResult(
            tokens, aligned.text_token_probs, boundaries, result.no_speech_prob, token_limit_reached
        )

    def detect_language(self, encoding: Floats) -> dict[str, float]:
        [probabilities] = self._model.language_detector.process_items([encoding])
        return {code[2:-2]: probability for code, probability in probabilities}

    def create_token_predictor(self, encoding: Floats, start_sequence: Tokens) -> TokenPredictor:
        logits: dict[tuple[int, ...], ctranslate2.StorageView] = {}

        def predict_tokens(prefixes: Sequence[tuple[int, ...]]) -> list[Floats]:
            # The greedy continuation of a prefix is usually requested next.
            items = [
                Generation(
                    encoding,
                    start_sequence,
                    prefix,
                    len(prefix) + _LOOKAHEAD_TOKENS,
                    return_logits=True,
                )
                for prefix in prefixes
                if prefix not in logits
            ]
            for result in self._model.generator.process_items(items):
                for length, row in enumerate(result.logits[0]):
                    logits[tuple(result.sequences_ids[0][:length])] = row
            return [self._compute_probabilities(logits[prefix]) for prefix in prefixes]

        return predict_tokens

    def score_sequences(
        self, encoding: Floats, start_sequence: Tokens, sentences: Sequence[Tokens]
    ) -> list[list[float]]:
        task_tokens = tuple(start_sequence[:-1])
        results = self._model.aligner.process_items(
            [Alignment(encoding, task_tokens, s, _SCORING_POSITION_COUNT) for s in sentences]
        )
        return [[math.log(p + 1e-30) for p in result.text_token_probs] for result in results]

    def _compute_probabilities(self, logits: ctranslate2.StorageView) -> Floats:
        view = logits.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
        values = np.array(view)[: self._tokenizer.eot + 1]
        probabilities: Floats = np.exp(values - values.max())
        probabilities /= probabilities.sum()
        return probabilities
