"""Removes text that Whisper generates without corresponding speech."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile
from statistics import fmean

import regex

from wsbridge.asr.protocol import CLEAR_SPEECH_STRENGTH, Window
from wsbridge.asr.whisper.word_timestamps import adjust_word_timestamps
from wsbridge.words import Word

_ZERO_DURATION_SECONDS = 0.045  # Shorter words are treated as having zero duration
_MIN_ZERO_DURATION_RUN = 3
# Limit per second of voiced audio; in unspaced scripts a word is one character
_MAX_WORDS_PER_SECOND = 12
_TRIPLED_LETTERS = regex.compile(r"(\p{L}{1,2})\1\1")  # Matches "ahhh", but also "VIII"
_QUINTUPLED_LETTERS = regex.compile(r"(\p{L}{1,2})\1{4}")
_MAX_WORD_LENGTH = 45
_MAX_NOISE_WORD_PROBABILITY = 0.1
_MIN_EVIDENCE_RATIO = 3.5  # Minimum ratio of speech evidence to the no-speech probability
_HIGH_SILENCE_PRIOR = 0.001
_MIN_EVIDENCE_WITH_HIGH_PRIOR = 0.4
_MIN_WEIGHTED_EVIDENCE = 0.05
_MIN_LIKELIHOOD_RATIO = 10  # Minimum ratio of P(sentence | audio) to P(sentence | silence)
_MAX_SILENCE_LIKELIHOOD = 0.4  # A more probable sentence is kept whatever its silence prior.
_MIN_FINAL_WORD_SECONDS = 0.1
_TRUNCATED_WORD_SECONDS = 0.3  # A word that starts this close to a cut may be a fragment.
_MIN_TRUNCATED_WORD_PROBABILITY = 0.5


@dataclass(frozen=True)
class RawHypothesis:
    """Whisper's output, with the decoder statistics that indicate hallucination."""

    words: tuple[Word, ...] = field(repr=False)
    language: str = "en"
    is_language_confident: bool = True
    no_speech_probability: float = 0.0
    last_token_probability: float = 1.0
    # Whether decoding stopped at the token limit for the voiced audio
    token_limit_reached: bool = False
    silence_prior: float = 0.0  # Probability of the same words given silence
    rejection_reason: str = ""


def filter_hallucinations(raw: RawHypothesis, window: Window) -> RawHypothesis:
    """Return `raw` with corrected timestamps, and without words that the audio cannot contain."""
    words, reason = list(adjust_word_timestamps(raw.words, window)), raw.rejection_reason
    for apply_filter, filter_reason in (
        (_drop_vocalizations, "It is a sound instead of a word."),
        (_drop_zero_duration_words, "Its words take no time in the audio."),
        (_drop_leading_noise_word, "It is a low-confidence word for a noise before the speech."),
        (_drop_repeated_prefix_words, "It repeats audio that is already finalized."),
        (_drop_truncated_ending, "It completes speech that was cut off."),
    ):
        if len(kept := apply_filter(words, window)) < len(words):
            words, reason = kept, filter_reason
    speech_seconds = window.get_speech_seconds(words[0].start, window.end) if words else 0
    max_word_count = _MAX_WORDS_PER_SECOND * speech_seconds + _MIN_ZERO_DURATION_RUN
    if raw.token_limit_reached or len(words) > max_word_count:
        # Two windows can agree on a repetition loop, so only a segment's last window may vote with
        # one.
        words = _truncate_repetition(words) if window.ends_in_silence else []
        reason = "It has more words than the speech can hold."
    return replace(raw, words=tuple(words), rejection_reason=reason)


def has_zero_duration_run(words: Sequence[Word], window: Window) -> bool:
    """Return whether `filter_hallucinations` would drop some of `words` for their timestamps."""
    adjusted = list(adjust_word_timestamps(words, window))
    return len(_drop_zero_duration_words(adjusted, window)) < len(words)


def drop_silence_sentence(
    raw: RawHypothesis, window: Window, get_silence_prior: Callable[[Sequence[Word]], float]
) -> RawHypothesis:
    """Drop a last sentence, such as "Thank you.", that is about as probable without the audio."""
    words = (*window.prefix, *raw.words)
    start = max((i + 1 for i, word in enumerate(words[:-1]) if word.ends_sentence), default=0)
    sentence = words[start:]
    if start < len(window.prefix) or not sentence or not sentence[-1].ends_sentence:
        return raw
    likelihood = math.prod(word.probability for word in sentence)
    if likelihood >= _MAX_SILENCE_LIKELIHOOD or likelihood >= (
        _MIN_LIKELIHOOD_RATIO * get_silence_prior(sentence)
    ):
        return raw
    reason = "The model writes this for silence too."
    return replace(raw, words=raw.words[: -len(sentence)], rejection_reason=reason)


def compute_speech_confidence(words: Sequence[Word], raw: RawHypothesis) -> float:
    """Return 1 minus the VAD speech strength that `words` need to be accepted.

    The evidence for speech is `strength ** 2 * probability`. Text that Whisper also generates for
    silence needs more of it. No text is blocklisted, so a clearly spoken "thank you" passes.
    """
    probability = max(fmean(word.probability for word in words), 1e-30) if words else 1.0
    if raw.no_speech_probability > 0.6 and probability < 0.4:
        return 0.0
    # Barks, knocks and engines are transcribed as repetitions.
    if raw.token_limit_reached or 2 * len(_truncate_repetition(words)) <= len(words):
        return 1 - CLEAR_SPEECH_STRENGTH
    min_evidence = max(
        _MIN_EVIDENCE_RATIO * raw.no_speech_probability,
        _MIN_EVIDENCE_WITH_HIGH_PRIOR * (raw.silence_prior > _HIGH_SILENCE_PRIOR),
    )
    min_strength: float = max(
        (min_evidence / probability) ** (1 / 2), (_MIN_WEIGHTED_EVIDENCE / probability) ** (1 / 3)
    )
    return 1 - min(min_strength, CLEAR_SPEECH_STRENGTH)


def _drop_vocalizations(words: list[Word], window: Window) -> list[Word]:
    is_clear = window.speech_strength >= CLEAR_SPEECH_STRENGTH
    pattern = _QUINTUPLED_LETTERS if is_clear else _TRIPLED_LETTERS
    return [w for w in words if 0 < len(w.key) <= _MAX_WORD_LENGTH and not pattern.search(w.key)]


def _drop_repeated_prefix_words(words: list[Word], window: Window) -> list[Word]:
    """Drop words that both occur in the prefix and align to its audio."""
    keys = {word.key for word in window.prefix}
    return [word for word in words if word.key not in keys or word.end > window.prefix[-1].end]


def _drop_truncated_ending(words: list[Word], window: Window) -> list[Word]:
    """Drop the words that Whisper predicts where the stream ends in the middle of speech."""
    if not window.is_truncated:
        return words

    def has_audio(word: Word) -> bool:
        is_confident = word.probability >= _MIN_TRUNCATED_WORD_PROBABILITY
        min_seconds = _MIN_FINAL_WORD_SECONDS if is_confident else _TRUNCATED_WORD_SECONDS
        return window.end - word.start >= min_seconds

    return list(takewhile(has_audio, words))


def _drop_leading_noise_word(words: list[Word], window: Window) -> list[Word]:
    """Drop a low-probability one-word sentence, which a beep or knock before speech produces."""
    is_noise = (
        not window.prefix
        and len(words) > 1
        and words[0].ends_sentence
        and words[0].probability < _MAX_NOISE_WORD_PROBABILITY
    )
    return words[1:] if is_noise else words


def _drop_zero_duration_words(words: list[Word], _window: Window) -> list[Word]:
    """Drop runs of words that align to one timestamp, such as an echoed prompt."""
    kept: list[Word] = []
    for is_zero_duration, group in groupby(
        words, key=lambda word: word.end - word.start < _ZERO_DURATION_SECONDS
    ):
        run = list(group)
        if not is_zero_duration or len(run) < _MIN_ZERO_DURATION_RUN:
            kept += run
    return kept


def _truncate_repetition(words: Sequence[Word]) -> list[Word]:
    """Return `words` up to the index from which the text is periodic."""
    keys = [word.key for word in words]

    def find_repetition_start(period: int) -> int:
        index = len(keys)
        while index > period and keys[index - 1] == keys[index - 1 - period]:
            index -= 1
        return index if len(keys) - index >= period else len(keys)

    return [*words[: min(map(find_repetition_start, range(1, len(keys) + 1)), default=0)]]
