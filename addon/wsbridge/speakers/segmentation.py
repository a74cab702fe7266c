"""Splits a phrase at speaker changes, from the embeddings of overlapping windows. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from wsbridge.speakers.embeddings import Embedding, compute_similarity, normalize_embedding
from wsbridge.words import Word

Span: TypeAlias = tuple[float, float]

_WINDOW_SECONDS = 1.5
_HOP_SECONDS = 0.75
_PADDING_SECONDS = 0.1  # Word timestamps are imprecise
_OVERLAP_EXPONENT = 4  # A window's weight is its overlap with a span, to this power
_MIN_SEGMENT_SECONDS = 0.7
_CONTEXT_SECONDS = 2.0  # Per side of a boundary; longer spans may both contain the same speakers
_CHANGE_SIMILARITY = 0.55  # Two adjacent spans that are less similar have different speakers
_PAUSE_BONUS_PER_SECOND, _MAX_PAUSE_SECONDS = 0.3, 0.5  # Speakers tend to change in a pause


@dataclass(frozen=True)
class Segment:
    """Consecutive words of one speaker."""

    words: tuple[Word, ...] = field(repr=False)
    embedding: Embedding = field(repr=False)

    @property
    def seconds(self) -> float:
        return get_speech_seconds(self.words)


def get_speech_seconds(words: Sequence[Word]) -> float:
    return max(sum(word.end - word.start for word in words), _PADDING_SECONDS)


def plan_windows(words: Sequence[Word]) -> list[Span]:
    """Return the spans of audio whose embeddings `split_segments` needs."""
    start, end = words[0].start - _PADDING_SECONDS, words[-1].end + _PADDING_SECONDS
    hop_count = math.ceil((end - start - _WINDOW_SECONDS) / _HOP_SECONDS)
    if hop_count <= 1:
        return [(start, end)]
    starts = np.linspace(start, end - _WINDOW_SECONDS, hop_count + 1).tolist()
    return [(time, time + _WINDOW_SECONDS) for time in starts]


def split_segments(words: Sequence[Word], embeddings: Embedding) -> list[Segment]:
    """`embeddings` has one row for each window of `plan_windows(words)`."""
    starts, ends = np.array(plan_windows(words)).T

    def create_segment(part: Sequence[Word]) -> Segment:
        overlaps = np.minimum(ends, part[-1].end) - np.maximum(starts, part[0].start)
        weights = (np.maximum(overlaps, 1e-3) / max(overlaps.max(), 1e-3)) ** _OVERLAP_EXPONENT
        return Segment(tuple(part), normalize_embedding(weights @ embeddings))

    def score_boundary(before: Sequence[Word], after: Sequence[Word]) -> float:
        end, start = before[-1].end, after[0].start
        left = create_segment([word for word in before if word.end > end - _CONTEXT_SECONDS])
        right = create_segment([word for word in after if word.start < start + _CONTEXT_SECONDS])
        cosine = float(left.embedding @ right.embedding)
        pause_bonus = _PAUSE_BONUS_PER_SECOND * min(start - end, _MAX_PAUSE_SECONDS)
        return compute_similarity(cosine, left.seconds, right.seconds) - pause_bonus

    def split_part(part: Sequence[Word]) -> list[Segment]:
        scores = {}
        for index in range(1, len(part)):
            if min(map(get_speech_seconds, (part[:index], part[index:]))) >= _MIN_SEGMENT_SECONDS:
                scores[index] = score_boundary(part[:index], part[index:])
        if not scores or min(scores.values()) >= _CHANGE_SIMILARITY:
            return [create_segment(part)]
        index = min(scores, key=scores.__getitem__)
        return split_part(part[:index]) + split_part(part[index:])

    return split_part(words)
