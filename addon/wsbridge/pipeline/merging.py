"""Combines the words of two models for the same audio."""

import math
from bisect import bisect
from collections.abc import Sequence
from statistics import fmean

from rapidfuzz.fuzz import ratio

from wsbridge.engine.stitchers import align_words
from wsbridge.words import Word

WORD_TIME_TOLERANCE_SECONDS = 0.3  # Maximum difference between two models' timestamps of a word
# Minimum character similarity. Unrelated texts and other languages score lower.
_MIN_AGREEMENT_PERCENT = 40
_MIN_PARTIAL_MATCH_CHARACTERS = 4
# Minimum confidence of words that the other pass does not confirm. Parakeet's confidences are
# higher.
_MIN_FIRST_CONFIDENCE = 0.3
MIN_SECOND_CONFIDENCE = 0.7
_SINGLE_WORD_ODDS = 4  # Multiplies the odds of the confidence threshold for a single word
_MIN_EDGE_PROBABILITY = 0.5
_MAX_SHORT_PHRASE_WORDS = 3
_MAX_UNINTELLIGIBLE_CONFIDENCE = 0.5  # Of the second pass


def compute_confidence(words: Sequence[Word]) -> float:
    """Return the geometric mean of the probabilities of `words`, or 0 without any."""
    return math.exp(fmean(math.log(max(w.probability, 1e-6)) for w in words)) if words else 0.0


def is_confident(words: Sequence[Word], threshold: float) -> bool:
    """Return whether `words` reach `threshold`, which is raised for a single word (often noise)."""
    odds = threshold / (1 - threshold) * (_SINGLE_WORD_ODDS if len(words) == 1 else 1)
    return compute_confidence(words) >= odds / (1 + odds)


def merge_words(first: Sequence[Word], second: Sequence[Word]) -> list[Word]:
    """Return the best text from the `first` and the more accurate `second` pass.

    An empty result means that neither pass is confident, and neither confirms the other.
    """
    is_first_confident = is_confident(first, _MIN_FIRST_CONFIDENCE)
    is_second_confident = is_confident(second, MIN_SECOND_CONFIDENCE)
    if not (is_first_confident or is_second_confident) and _is_chance_match(first, second):
        return []
    if _is_unintelligible(first, second):
        return []
    if _is_agreement(first, second):
        if _is_short_guess(trimmed := _trim_edges(second, first), first):
            return list(first)
        words = [*trimmed, *find_skipped_words(first, second)]
        return sorted(words, key=lambda word: word.middle)
    # The second pass found nothing here or changed language, or one of the two hallucinated.
    if is_first_confident:
        return list(first)
    return list(second) if is_second_confident else []


def find_skipped_words(first: Sequence[Word], second: Sequence[Word]) -> list[Word]:
    """Return the words of `first` at whose times `second` has none, if they are confident."""
    skipped = [
        word
        for word in first
        if not (_is_covered(word, second) or _is_shifted_copy(word, first, second))
    ]
    return skipped if is_confident(skipped, _MIN_FIRST_CONFIDENCE) else []


def list_gaps(words: Sequence[Word], start: float, end: float) -> list[tuple[float, float]]:
    """Return the intervals from `start` to `end` before, between and after `words`."""
    gap_starts = [start, *(word.end for word in words)]
    gap_ends = [*(word.start for word in words), end]
    return list(zip(gap_starts, gap_ends, strict=True))


def _is_chance_match(first: Sequence[Word], second: Sequence[Word]) -> bool:
    """Return whether the texts differ, and one is too short for a partial match to confirm it."""
    texts = {_join_keys(first), _join_keys(second)}
    return len(texts) > 1 and min(map(len, texts)) < _MIN_PARTIAL_MATCH_CHARACTERS


def _is_unintelligible(first: Sequence[Word], second: Sequence[Word]) -> bool:
    """Return whether both passes guess, and mostly different words, as for distant voices."""
    word_count = min(len(first), len(second))
    return (
        word_count > 1
        and compute_confidence(first) < MIN_SECOND_CONFIDENCE
        and compute_confidence(second) < _MAX_UNINTELLIGIBLE_CONFIDENCE
        and len(align_words(first, second)) < word_count / 2
    )


def _is_short_guess(second: Sequence[Word], first: Sequence[Word]) -> bool:
    """Return whether `second` is short, and less confident than `first` about the same speech.

    Parakeet needs context to identify the language, and without it writes "No" for "Non".
    """
    return (
        len(second) <= _MAX_SHORT_PHRASE_WORDS
        and all(_is_covered(word, first) for word in second)
        and compute_confidence(second) < min(compute_confidence(first), MIN_SECOND_CONFIDENCE)
    )


def _is_agreement(first: Sequence[Word], second: Sequence[Word]) -> bool:
    """Compare the whole texts, and the parts where both have words."""
    overlaps = (
        [word for word in first if _is_covered(word, second)],
        [word for word in second if _is_covered(word, first)],
    )
    return bool(overlaps[0]) and any(
        ratio(*map(_join_keys, pair)) >= _MIN_AGREEMENT_PERCENT
        for pair in ((first, second), overlaps)
    )


def _join_keys(words: Sequence[Word]) -> str:
    return "".join(word.key for word in words)


def drop_predicted_ending(second: Sequence[Word], first: Sequence[Word]) -> list[Word]:
    """Drop the uncertain last words that `first` lacks, for audio that ends during speech."""
    pairs = align_words(first, second)
    if len(first) - 1 not in pairs:  # The passes differ on the last word, or `first` has none.
        return list(second)
    stop = pairs[len(first) - 1] + 1
    while stop < len(second) and second[stop].probability >= MIN_SECOND_CONFIDENCE:
        stop += 1
    return list(second[:stop])


def _trim_edges(second: Sequence[Word], first: Sequence[Word]) -> Sequence[Word]:
    """Drop low-probability outer words that `first` lacks.

    Adjacent noise produces them, and so does a window that ends in mid-sentence.
    """
    pairs = align_words(first, second)
    unpaired = [word for index, word in enumerate(first) if index not in pairs]
    indices = [
        index
        for index, word in enumerate(second)
        if word.probability >= _MIN_EDGE_PROBABILITY
        or index in pairs.values()
        or _is_covered(word, unpaired)
    ]
    if not indices:
        return second
    # Where `first` skipped the adjacent word too, its lack of a word is no evidence.
    start = indices[0] if _is_covered(second[indices[0]], first) else 0
    stop = indices[-1] + 1 if _is_covered(second[indices[-1]], first) else None
    return second[start:stop]


def _is_shifted_copy(word: Word, first: Sequence[Word], second: Sequence[Word]) -> bool:
    """Return whether `word` is the adjacent word of `second`, with an inaccurate timestamp."""
    index = bisect(second, word.middle, key=lambda other: other.middle)
    copies = [other for other in first if other.key == word.key and other is not word]
    return any(
        other.key == word.key and not _is_covered(other, copies)
        for other in second[max(index - 1, 0) : index + 1]
    )


def _is_covered(word: Word, others: Sequence[Word]) -> bool:
    return any(
        other.start - WORD_TIME_TOLERANCE_SECONDS
        < word.middle
        < other.end + WORD_TIME_TOLERANCE_SECONDS
        for other in others
    )
