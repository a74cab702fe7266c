"""Whisper behind the `Recognizer` protocol."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean

import tokenizers
from faster_whisper.tokenizer import Tokenizer

from wsbridge.asr.protocol import CLEAR_SPEECH_STRENGTH, Hypothesis, Window
from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.asr.whisper.backend import (
    POSITIONS_PER_SECOND,
    DecodingOptions,
    Encoding,
    WhisperBackend,
    WindowKey,
)
from wsbridge.asr.whisper.chinese import convert_script
from wsbridge.asr.whisper.code_switching import (
    compute_segment_probability,
    find_suspect_segments,
    is_inside,
)
from wsbridge.asr.whisper.context_bias import (
    find_common_words,
    find_copied_indices,
    get_word_keys,
    replace_unsupported_copies,
    respell_reference,
)
from wsbridge.asr.whisper.features import compute_log_mel, equalize_spectrum
from wsbridge.asr.whisper.hallucinations import (
    RawHypothesis,
    compute_speech_confidence,
    drop_silence_sentence,
    filter_hallucinations,
    has_zero_duration_run,
)
from wsbridge.asr.whisper.language import choose_language
from wsbridge.asr.whisper.prefix_scorer import WhisperPrefixScorer
from wsbridge.asr.whisper.skipped_speech import find_skipped_speech
from wsbridge.asr.whisper.timing import build_timed_words
from wsbridge.core.errors import ModelError
from wsbridge.core.samples import SILENCE, Samples, get_duration
from wsbridge.words import Word, get_text, join_words

_MAX_TOKENS = 440
_MAX_CONTEXT_TOKENS = 100  # Limit for the prompt and, separately, for the prefix
_MULTILINGUAL_NO_SPEECH_BIAS = 4  # Odds ratio to the English models, on the same speech
_MAX_SILENCE_PRIOR_WORDS = 8
_MIN_NEW_SPEECH_SECONDS = 0.5  # Voiced audio after the prefix that must yield a word
_MAX_FRAGMENT_SECONDS = 2.0  # Shorter skipped speech gives unreliable words and language detection
_MIN_FRAGMENT_PROBABILITY = 0.6


class WhisperRecognizer:
    def __init__(
        self,
        backend: WhisperBackend,
        vocabulary: tokenizers.Tokenizer,
        config: ModelConfig,
        prompt_step_tokens: int = 1,
    ):
        """A window's prompt is truncated at its start to a multiple of `prompt_step_tokens`."""
        self._prompt_step_tokens = prompt_step_tokens
        self._backend = backend
        self._vocabulary = vocabulary
        self._task = "translate" if config.translate else "transcribe"
        self._script = config.script
        self._terms = config.vocabulary

    def transcribe_window(self, window: Window) -> Hypothesis:
        if window.skips_decoding:
            return Hypothesis((), *self._detect_language(self._encode_window(window), window))
        return build_hypothesis(self.decode_window(window), window)

    def create_prefix_scorer(self, audio: Samples, language: str) -> WhisperPrefixScorer:
        features = equalize_spectrum(compute_log_mel(audio, self._backend.mel_bins))
        return WhisperPrefixScorer(
            self._backend,
            self._create_tokenizer(language),
            self._backend.encode_features(features),
            self._silence_encoding,
            get_duration(audio),
        )

    def score_sentences(
        self, audio: Samples, language: str, sentences: Sequence[str]
    ) -> list[list[float]]:
        tokenizer = self._create_tokenizer(language)
        return self._backend.score_sequences(
            self._backend.encode_features(
                equalize_spectrum(compute_log_mel(audio, self._backend.mel_bins))
            )
            if audio.any()
            else self._silence_encoding,
            [*tokenizer.sot_sequence, tokenizer.no_timestamps],
            [tokenizer.encode(f" {sentence}") for sentence in sentences],
        )

    def decode_window(self, window: Window, min_probability: float | None = None) -> RawHypothesis:
        """Decode and filter `window`, then recursively any speech that Whisper skipped in it.

        With `min_probability`, as for skipped speech, a less confident decode is discarded.
        """
        raw = filter_hallucinations(self._decode_verified_window(window), window)
        if min_probability and not _is_confident(raw, min_probability):
            raw = replace(raw, words=())
        get_prior = partial(self._compute_silence_prior, language=raw.language)
        if window.speech_strength < CLEAR_SPEECH_STRENGTH and not (window.prompt or window.prefix):
            raw = replace(raw, silence_prior=get_prior(raw.words))
        skipped_windows = find_skipped_speech(raw.words, window)
        raw = drop_silence_sentence(raw, window, get_prior)
        for skipped in skipped_windows:
            is_fragment = skipped.speech_seconds < _MAX_FRAGMENT_SECONDS
            language = raw.language if is_fragment else window.language
            skipped = replace(skipped, language=language, previous_language=raw.language)
            part = self.decode_window(
                skipped, min_probability=_MIN_FRAGMENT_PROBABILITY if is_fragment else 0.4
            )
            raw = _merge_hypotheses(raw, part) if part.words else raw
        if window.language == AUTO and window.ends_in_silence and not window.prefix:
            for segment in find_suspect_segments(raw.words, window):
                raw = self._correct_segment_language(raw, segment)
        return raw

    def _correct_segment_language(self, raw: RawHypothesis, segment: Window) -> RawHypothesis:
        """Decode `segment` in its own language, if `raw` has another one or omits it."""
        segment = replace(segment, previous_language=raw.language)
        language, _ = self._detect_language(self._encode_window(segment), segment)
        probability = compute_segment_probability(raw.words, segment)
        if language == raw.language and probability:
            return raw
        part = self.decode_window(
            replace(segment, language=language), max(probability, _MIN_FRAGMENT_PROBABILITY)
        )
        others = tuple(word for word in raw.words if not is_inside(word, segment))
        # With at most half as many words, `part` has omitted most of the speech itself.
        if 2 * len(part.words) <= len(raw.words) - len(others):
            return raw
        return _merge_hypotheses(replace(raw, words=others), part)

    @cached_property
    def _silence_encoding(self) -> Encoding:
        return self._backend.encode_features(compute_log_mel(SILENCE, self._backend.mel_bins))

    def _compute_silence_prior(self, words: Sequence[Word], language: str) -> float:
        """Return the probability of `words` as a transcript of silence."""
        if not 0 < len(words) <= _MAX_SILENCE_PRIOR_WORDS:
            return 0.0
        [scores] = self.score_sentences(SILENCE, language, [get_text(words).rstrip(".,!?。") + "."])
        return math.exp(sum(scores[:-1]))

    def _decode_verified_window(self, window: Window) -> RawHypothesis:
        """Decode with text context, and verify any copy of that context without it."""
        terms = self._terms if window.vocabulary is None else window.vocabulary
        vocabulary_prompt = f" {', '.join(terms)}." if terms else ""
        raw = self._decode_once(window, vocabulary_prompt)
        earlier_text = window.prompt + join_words(window.prefix)
        copied = find_copied_indices(raw.words, earlier_text, vocabulary_prompt)
        is_misaligned = bool(terms) and has_zero_duration_run(raw.words, window)
        if not (copied or is_misaligned):
            return raw
        if any(raw.words[index].key in get_word_keys(earlier_text) for index in copied):
            window = window.slice_after(window.prefix[-1].end if window.prefix else window.start)
        window = replace(window, language=raw.language, speculative_text=join_words(raw.words))
        reference = self._decode_once(window, "")
        if reference.token_limit_reached:
            return raw
        common_words = find_common_words(reference.words, self._vocabulary) if terms else set()
        words = replace_unsupported_copies(raw.words, copied, reference.words, common_words)
        if [word.key for word in words] == [word.key for word in raw.words] and not is_misaligned:
            return raw
        if terms:  # The vocabulary prompt has distorted the other words or their timestamps too.
            words = respell_reference(raw.words, copied, reference.words, common_words)
        reason = "It copies earlier text or the vocabulary, which the audio does not support."
        return replace(raw, words=words, token_limit_reached=False, rejection_reason=reason)

    def _encode_window(self, window: Window) -> Encoding:
        # Only finalized speech is cached, so a window without a prefix is encoded in full.
        key = (
            WindowKey(window.stream_id, window.start)
            if window.stream_id and window.prefix
            else None
        )
        return self._backend.encode_features(
            compute_log_mel(window.audio, self._backend.mel_bins), key
        )

    def _detect_language(self, encoding: Encoding, window: Window) -> tuple[str, bool]:
        """Return the language to decode `window` in, and whether that choice is confident."""
        if window.language != AUTO:
            return window.language, True
        if not self._backend.multilingual:
            return "en", True
        probabilities = self._backend.detect_language(encoding)
        return choose_language(probabilities, window.previous_language, get_duration(window.audio))

    def _decode_once(self, window: Window, vocabulary_prompt: str) -> RawHypothesis:
        encoding = self._encode_window(window)
        language, is_language_confident = self._detect_language(encoding, window)
        tokenizer = self._create_tokenizer(language)
        options = self._build_options(window, tokenizer, vocabulary_prompt)
        decoded = self._backend.decode_tokens(encoding, options)
        if decoded.token_limit_reached and window.ends_in_silence and options.prompt:
            # No later window can correct this loop, and its usual cause is the prompt.
            decoded = self._backend.decode_tokens(
                encoding, replace(options, prompt=(), speculative_tokens=())
            )
        words = build_timed_words(decoded, tokenizer.decode, window.start, len(options.prefix))
        if self._script and tokenizer.language_code == "zh":
            words = convert_script(self._script, words, window.prefix)
        no_speech = decoded.no_speech_probability
        bias = _MULTILINGUAL_NO_SPEECH_BIAS if self._backend.multilingual else 1
        return RawHypothesis(
            words,
            tokenizer.language_code,
            is_language_confident,
            no_speech / (no_speech + bias * (1 - no_speech)),
            decoded.probabilities[-1] if decoded.tokens else 0.0,
            decoded.token_limit_reached,
        )

    def _create_tokenizer(self, language: str) -> Tokenizer:
        if not self._backend.multilingual and language not in ("en", AUTO):
            raise ModelError(f"This model supports only English, got language '{language}'.")
        return Tokenizer(self._vocabulary, self._backend.multilingual, self._task, language)

    def _build_options(
        self, window: Window, tokenizer: Tokenizer, vocabulary_prompt: str
    ) -> DecodingOptions:
        prompt = tokenizer.encode(window.prompt)[-_MAX_CONTEXT_TOKENS:]
        prompt = prompt[len(prompt) % self._prompt_step_tokens :]
        prompt = tokenizer.encode(vocabulary_prompt) + prompt
        prompt = [tokenizer.sot_prev, *prompt[: _MAX_TOKENS // 2]] if prompt else []
        prefix = tokenizer.encode(join_words(window.prefix))[-_MAX_CONTEXT_TOKENS:]
        prefix_end = window.prefix[-1].end if window.prefix else window.start
        speech_seconds = window.get_speech_seconds(prefix_end, window.end)
        max_tokens_per_second = 8 if window.language == "en" else 16
        return DecodingOptions(
            prompt,
            [*tokenizer.sot_sequence, tokenizer.no_timestamps],
            prefix,
            tokenizer.encode(window.speculative_text),
            max_new_tokens=min(
                round(speech_seconds * max_tokens_per_second) + 8,
                _MAX_TOKENS - len(prompt) - len(prefix),
            ),
            position_count=max(round(get_duration(window.audio) * POSITIONS_PER_SECOND), 2),
            requires_text=bool(prefix) and speech_seconds >= _MIN_NEW_SPEECH_SECONDS,
        )


def build_hypothesis(raw: RawHypothesis, window: Window) -> Hypothesis:
    """Convert Whisper's output to the model-neutral result."""
    new_words = [word for word in raw.words if word.middle >= window.segment_start]
    return Hypothesis(
        raw.words,
        raw.language,
        raw.is_language_confident,
        compute_speech_confidence(new_words, raw),
        # Outside English, Whisper writes a high-probability period at every pause.
        raw.last_token_probability if raw.language == "en" else 0.0,
        raw.rejection_reason,
    )


def _is_confident(raw: RawHypothesis, min_probability: float) -> bool:
    return (
        bool(raw.words)
        and not raw.token_limit_reached
        and raw.no_speech_probability < 0.3
        and fmean(word.probability for word in raw.words) >= min_probability
    )


def _merge_hypotheses(raw: RawHypothesis, part: RawHypothesis) -> RawHypothesis:
    """Insert the words of `part`, which lie in a gap of `raw`."""
    before = [word for word in raw.words if word.end <= part.words[0].end]
    after = raw.words[len(before) :]
    return replace(
        raw,
        words=(*before, *part.words, *after),
        no_speech_probability=(raw if raw.words else part).no_speech_probability,
        last_token_probability=(raw if after else part).last_token_probability,
        token_limit_reached=False,
    )
