"""Parakeet behind the `Recognizer` protocol."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from wsbridge.asr.parakeet.decoding import decode_greedy
from wsbridge.asr.parakeet.encoding_cache import EncodingCache
from wsbridge.asr.parakeet.network import FRAME_SECONDS, ParakeetNetwork
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.parakeet.scoring import compute_log_likelihood
from wsbridge.asr.parakeet.tokenizer import ParakeetTokenizer
from wsbridge.asr.parakeet.vocabulary import apply_vocabulary
from wsbridge.asr.protocol import CLEAR_SPEECH_STRENGTH, Hypothesis, Window
from wsbridge.core.samples import Floats, Samples
from wsbridge.words import Word, count_common_words, find_word_spans, get_text

_MIN_SKIPPED_SPEECH_SECONDS = 0.5  # Voiced duration of a gap between words that is decoded again
_MIN_GAP_PROBABILITY = 0.6  # Minimum mean probability of the words found in such a gap
_MAX_CHUNK_SECONDS = 10.0  # A gap is encoded again in chunks of at most this length.
# Fraction of the window's duration; a larger chunk would reproduce the same result.
_MAX_CHUNK_FRACTION = 0.8
_TOKEN_LEAD_SECONDS = FRAME_SECONDS  # The model emits a token this long before its onset.
# Timestamps are early near the audio's end, so a word that starts within this time is predicted.
_TRUNCATION_MARGIN_SECONDS = 0.22


class ParakeetRecognizer:
    """The model detects the language itself and does not report it: `Window.language` is echoed."""

    def __init__(
        self, network: ParakeetNetwork, tokenizer: ParakeetTokenizer, vocabulary: Sequence[str]
    ) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._vocabulary = vocabulary
        self._cache = EncodingCache(network.encode_audio)

    def transcribe_window(self, window: Window) -> Hypothesis:
        encode_audio = self._cache.get_encoding if window.is_command else self._network.encode_audio
        encoding = encode_audio(window.audio)
        start = max(window.prefix[-1].end, window.start) if window.prefix else window.start
        # The prefix is decoded again instead of forced. Near the end of its own window, its
        # timestamps are early, so a continuation from there would repeat or split its last word.
        words = _remove_prefix(self._decode_words(encoding, window, *window.times), window.prefix)
        words = self._recover_skipped_speech(encoding, window, start, words)
        words = [word for word in words if word.start < window.end - _TRUNCATION_MARGIN_SECONDS]
        terms = self._vocabulary if window.vocabulary is None else window.vocabulary
        words = apply_vocabulary(
            words, terms, lambda *context: self._score_words(encoding, window, *context)
        )
        segment = [word.probability for word in words if word.middle >= window.segment_start]
        return Hypothesis(
            tuple(words),
            window.language,
            speech_confidence=max(fmean(segment or [1.0]) ** 4, 1 - CLEAR_SPEECH_STRENGTH),
        )

    def create_prefix_scorer(self, audio: Samples, language: str) -> ParakeetPrefixScorer:
        """Restrict the scorer to the script of `language`; the model has no language input."""
        encoding = self._cache.get_encoding(audio)
        foreign_tokens = self._tokenizer.list_foreign_tokens(language)
        return ParakeetPrefixScorer(self._network, self._tokenizer, encoding, foreign_tokens)

    def _recover_skipped_speech(
        self, encoding: Floats, window: Window, start: float, words: list[Word]
    ) -> list[Word]:
        """Decode each voiced gap between `words` again: context can make the model skip speech."""
        edges = [Word("", start, start), *words, Word("", window.end, window.end)]
        result = []
        for before, after in pairwise(edges):
            result += [*self._decode_gap(encoding, window, before.end, after.start), after]
        return result[:-1]

    def _decode_gap(self, encoding: Floats, window: Window, start: float, end: float) -> list[Word]:
        """Decode without the text context, which is cheap, then also without the audio context."""
        speech_seconds = window.get_speech_seconds(start, end)
        if speech_seconds < _MIN_SKIPPED_SPEECH_SECONDS:
            return []
        words = self._decode_words(encoding, window, start, end)
        if not words:
            for piece in _split_window(window.slice_after(start, end)):
                if len(piece.audio) < _MAX_CHUNK_FRACTION * len(window.audio):
                    chunk_encoding = self._network.encode_audio(piece.audio)
                    words += self._decode_words(chunk_encoding, piece, piece.start, piece.end)
        is_plausible = words and fmean(word.probability for word in words) > _MIN_GAP_PROBABILITY
        return words if is_plausible else []

    def _decode_words(
        self, encoding: Floats, window: Window, start: float, end: float
    ) -> list[Word]:
        frames = _get_frames(window, start, end)
        emissions = decode_greedy(self._network, encoding[frames])
        pieces = [self._tokenizer.pieces[emission.token] for emission in emissions]
        by_character = [item for item, piece in zip(emissions, pieces, strict=True) for _ in piece]
        text = "".join(pieces)
        origin = window.start + _TOKEN_LEAD_SECONDS + frames.start * FRAME_SECONDS
        words = []
        for first, last in find_word_spans(text):
            indices = range(first, last)
            if spoken := [by_character[index] for index in indices if text[index].isalnum()]:
                word_start = min(origin + spoken[0].frame * FRAME_SECONDS, end)
                end_frame = spoken[-1].frame + spoken[-1].frame_count
                word_end = min(origin + end_frame * FRAME_SECONDS, end)
                probability = min(emission.probability for emission in spoken)
                word_text = text[first:last].lstrip()
                words.append(Word(f" {word_text}", word_start, word_end, probability))
        return words

    def _score_words(
        self, encoding: Floats, window: Window, prefix: Sequence[Word], words: Sequence[Word]
    ) -> float:
        """Return the log-likelihood of `words` in their own time span, after `prefix`."""
        frames = _get_frames(window, words[0].start, words[-1].end)
        tokens = self._tokenizer.encode(get_text(words).rstrip(".,!?:"))  # Emitted after `end`
        prefix_tokens = self._tokenizer.encode(get_text(prefix))
        return compute_log_likelihood(self._network, encoding[frames], tokens, prefix_tokens)


def _remove_prefix(words: list[Word], prefix: Sequence[Word]) -> list[Word]:
    """Return the `words` that follow `prefix`, capitalized if that ends a sentence."""
    if prefix:
        words = words[count_common_words(words, prefix, prefix[-1].end) :]
        if words and prefix[-1].ends_sentence and words[0].text.islower():
            words[0] = replace(words[0], text=f" {words[0].text.lstrip().capitalize()}")
    return words


def _split_window(window: Window) -> list[Window]:
    """Halve `window` recursively, at the longest silence in its middle half if there is one."""
    if (duration := window.end - window.start) <= _MAX_CHUNK_SECONDS:
        return [window]
    middle = window.start + duration / 2
    cuts = [(until - since, (since + until) / 2) for since, until in window.silences]
    _, cut = max(
        (item for item in cuts if abs(item[1] - middle) < duration / 4), default=(0, middle)
    )
    halves = window.slice_after(window.start, cut), window.slice_after(cut)
    return [piece for half in halves for piece in _split_window(half)]


def _get_frames(window: Window, start: float, end: float) -> slice:
    """Return the rows of the window's encoding that emit the words from `start` to `end`."""
    first, last = (
        max(round((time - window.start - _TOKEN_LEAD_SECONDS) / FRAME_SECONDS), 0)
        for time in (start, end)
    )
    return slice(first, last if end < window.end else None)
