"""Crosstalk detection: finds words that a source picked up from another source's speaker."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby
from statistics import fmean, median

from wsbridge.words import Word

MAX_LAG_SECONDS = 1.5  # Maximum offset between two sources' timestamps for one word
_SHORT_RUN_LAG_SECONDS = 0.5  # Lag limit for short runs, which a second speaker may repeat
_SHORT_RUN_WORDS = 2
_OVERLAP_TOLERANCE_SECONDS = 0.25
_MIN_SIMILARITY = 0.55  # Character similarity of misrecognized crosstalk to its original
_MIN_DISTINCT_RUN_WORDS = 5  # An unmatched run of this length may be another speaker
_LOW_CONFIDENCE = 0.75  # Far-field crosstalk is recognized with less confidence
_CONFIDENCE_MARGIN = 0.15
_EARLY_ARRIVAL_WEIGHT = 0.05  # Confidence bonus for the source with earlier timestamps


def detect_crosstalk(
    words: Sequence[Word], other_words: Sequence[Word], quality_margin: float = 0.0
) -> list[bool]:
    """Return, for each of `words`, whether it duplicates speech in `other_words`.

    `quality_margin` is the quality of the source of `words` minus that of the other source.
    """
    paired = _align_words(words, other_words)
    matched = set(paired.values())
    unpaired = [word for word in other_words if word not in matched]
    crosstalk_flags: list[bool] = []
    for is_paired, group in groupby(range(len(words)), paired.__contains__):
        run = [words[index] for index in group]
        # An edge run is crosstalk only if the other source has unmatched words at that time.
        is_at_edge = run[0] is words[0] or run[-1] is words[-1]
        concurrent = _select_overlapping_words(
            unpaired if is_at_edge else other_words, run[0].start, run[-1].end
        )
        if is_paired or not concurrent:
            crosstalk_flags += [is_paired] * len(run)
            continue
        confidence_threshold = compute_confidence(concurrent) - quality_margin - _CONFIDENCE_MARGIN
        is_misrecognized = (
            (bool(paired) and len(run) < _MIN_DISTINCT_RUN_WORDS)
            or compute_confidence(run) < min(_LOW_CONFIDENCE, confidence_threshold)
            or _is_similar(run, concurrent)
        )
        crosstalk_flags += [
            is_misrecognized and bool(_select_overlapping_words(concurrent, w.middle, w.middle))
            for w in run
        ]
    return crosstalk_flags


def compute_quality_margin(words: Sequence[Word], other_words: Sequence[Word]) -> float:
    """Return the advantage of `words` in confidence and arrival time over the shared words."""
    pairs = [(words[index], other) for index, other in _align_words(words, other_words).items()]
    if not pairs:
        return 0.0
    lead_seconds = median(other.middle - word.middle for word, other in pairs)
    confidence_margin = fmean(word.probability - other.probability for word, other in pairs)
    return confidence_margin + _EARLY_ARRIVAL_WEIGHT * max(min(lead_seconds / 0.1, 1), -1)


def compute_confidence(words: Sequence[Word]) -> float:
    return fmean(word.probability for word in words)


def _align_words(words: Sequence[Word], other_words: Sequence[Word]) -> dict[int, Word]:
    """Map indices of `words` to matching `other_words`; empty if the match may be coincidence."""
    keys, other_keys = ([word.key for word in side] for side in (words, other_words))
    blocks = SequenceMatcher(None, keys, other_keys, autojunk=False).get_matching_blocks()

    def select_runs(max_lag_seconds: float) -> list[dict[int, Word]]:
        runs = [{a + n: other_words[b + n] for n in range(size)} for a, b, size in blocks if size]
        return [
            run
            for run in runs
            if median(abs(words[n].end - run[n].end) for n in run) <= max_lag_seconds
        ]

    has_long_run = any(len(run) > _SHORT_RUN_WORDS for run in select_runs(MAX_LAG_SECONDS))
    pairs = {
        n: run[n]
        for run in select_runs(MAX_LAG_SECONDS if has_long_run else _SHORT_RUN_LAG_SECONDS)
        for n in run
    }
    return pairs if has_long_run or len(pairs) >= len(words) / 3 else {}


def _select_overlapping_words(words: Sequence[Word], start: float, end: float) -> list[Word]:
    return [
        w
        for w in words
        if w.end > start - _OVERLAP_TOLERANCE_SECONDS and w.start < end + _OVERLAP_TOLERANCE_SECONDS
    ]


def _is_similar(first: Sequence[Word], second: Sequence[Word]) -> bool:
    keys, other_keys = ("".join(word.key for word in side) for side in (first, second))
    return SequenceMatcher(None, keys, other_keys, autojunk=False).ratio() >= _MIN_SIMILARITY
