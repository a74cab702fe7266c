"""Builds speaker turns, which may overlap, from voice activity and labelled phrases. No I/O."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wsbridge.core.events import Phrase, VoiceActivity
from wsbridge.core.samples import SAMPLE_RATE, Floats
from wsbridge.speakers.labels import format_label, get_label_number

Activity: TypeAlias = Floats  # Speech probabilities, of shape (frames, speakers)

SEGMENTATION_DISABLED_MESSAGE = "model.speaker_segmentation is off."
FRAME_SAMPLES = 270  # Frame step of the segmentation model's output
WINDOW_SAMPLES = 10 * SAMPLE_RATE  # Input length of that model
_FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
_MIN_SCORE = 0.01
_WORD_SCORE = 1.01  # Exceeds any probability
_MIN_GAP_SECONDS = 0.25  # A shorter pause does not end a turn.
_MIN_TURN_SECONDS = 0.1  # A shorter turn is an artifact of two crossing scores.
_OVERLAP_DISCOUNT = 0.75  # A word in overlapping speech may be either speaker's.
_PREVIOUS_WINDOW_WEIGHT = 0.5  # Weight relative to that of a labelled word
_MIN_PREVIOUS_WEIGHT = 0.3  # A window's edge, where its taper is below this, counts less.
_PRIOR_WEIGHT = 1e-3  # Tie-breaking weight per frame of a label's words
_NEW_LABEL_PENALTY_FRAMES = 3.0  # Cost of a new label, in frames of agreement


class Turn(NamedTuple):
    start: float
    end: float
    speaker: str


def build_turns(
    windows: Sequence[VoiceActivity], phrases: Sequence[Phrase], speaker_count: int = 0
) -> list[Turn]:
    """Return one source's turns by start time. Outside `windows`, they follow the words.

    A voice that has no phrase gets a new anonymous label, after `Speaker <speaker_count>`.
    """
    ends = [window.end for window in windows] + [phrase.end for phrase in phrases]
    frame_count = _get_frame(max(ends, default=0)) + 1
    words: dict[str, Floats] = defaultdict(lambda: np.zeros(frame_count, np.float32))
    for phrase in phrases:
        for word in phrase.words if phrase.speaker else ():
            words[phrase.speaker or ""][_get_frame(word.start) : _get_frame(word.end)] = 1
    scores, voice_counts = _aggregate_windows(windows, words, frame_count, speaker_count)
    has_word = np.zeros(frame_count)
    for label, frames in words.items():
        # The model merges voices where a window has more than three, but word labels are reliable.
        for start, end in find_turns(frames > 0, _MIN_GAP_SECONDS):
            span = slice(_get_frame(start), _get_frame(end))
            scores[label][span] += _WORD_SCORE
            has_word[span] = 1
    return _select_turns(scores, np.where(np.isnan(voice_counts), has_word, voice_counts))


def _aggregate_windows(
    windows: Sequence[VoiceActivity], words: dict[str, Floats], frame_count: int, speaker_count: int
) -> tuple[dict[str, Floats], NDArray[np.float64]]:
    """Return each label's mean probability by frame, and the voice count; NaN outside `windows`."""
    priors = {label: _PRIOR_WEIGHT * float(frames.sum()) for label, frames in words.items()}
    totals = {label: np.zeros(frame_count, np.float32) for label in words}
    voice_counts, weights = np.zeros(frame_count), np.zeros(frame_count)
    for window in windows:
        probabilities = window.probabilities[_get_frame(-window.start) :]
        frames = slice(first_frame := _get_frame(window.start), first_frame + len(probabilities))
        others = np.clip(probabilities.sum(axis=1, keepdims=True) - probabilities, 0, 1)
        exclusive = probabilities * (1 - _OVERLAP_DISCOUNT * others)
        means = window.probabilities.mean(axis=0)
        scores = {}
        for label, total in totals.items():
            previous = total[frames] / np.maximum(weights[frames], _MIN_PREVIOUS_WEIGHT)
            evidence = words[label][frames] + _PREVIOUS_WINDOW_WEIGHT * previous
            scores[label] = evidence @ exclusive + priors.get(label, 0) * means
        last_number = max([speaker_count, *map(get_label_number, totals)])
        for offset in range(len(means)):
            scores[format_label(last_number + 1 + offset)] = -_NEW_LABEL_PENALTY_FRAMES * means
        active = np.flatnonzero((probabilities > 0.5).any(axis=0)).tolist()
        taper = np.hamming(len(probabilities))
        for index, label in zip(active, _assign_labels(scores, active), strict=True):
            if label not in totals:
                totals[label] = np.zeros(frame_count, np.float32)
            totals[label][frames] += probabilities[:, index] * taper
        voice_counts[frames] += probabilities.sum(axis=1) * taper
        weights[frames] += taper
    for total in totals.values():
        total /= np.maximum(weights, 1e-9)
    return totals, np.rint(voice_counts / np.where(weights > 0, weights, np.nan))


def _select_turns(scores: dict[str, Floats], voice_counts: NDArray[np.float64]) -> list[Turn]:
    """In each frame, select as many of the highest `scores` as `voice_counts`, at most two."""
    highest = second_highest = np.full(len(voice_counts), _MIN_SCORE, np.float32)
    for score in scores.values():
        second_highest = np.maximum(second_highest, np.minimum(highest, score))
        highest = np.maximum(highest, score)
    thresholds = np.where(voice_counts > 1, second_highest, highest)
    thresholds[voice_counts == 0] = np.inf
    return sorted(
        Turn(start, end, label)
        for label, score in scores.items()
        for start, end in find_turns(score >= thresholds, _MIN_GAP_SECONDS)
        if end - start >= _MIN_TURN_SECONDS
    )


def _get_frame(time: float) -> int:
    return max(round(time / _FRAME_SECONDS), 0)


def _assign_labels(scores: dict[str, Floats], indexes: Sequence[int]) -> tuple[str, ...]:
    """Return a distinct label for each speaker in `indexes`, with the highest total score."""
    candidates = {
        label: None
        for index in indexes
        for label in sorted(scores, key=lambda key: -scores[key][index])[: len(indexes)]
    }
    return max(
        permutations(candidates, len(indexes)),
        key=lambda labels: sum(scores[key][i] for key, i in zip(labels, indexes, strict=True)),
    )


def find_turns(
    is_active: NDArray[np.bool_], min_gap_seconds: float, origin: float = 0.0
) -> list[tuple[float, float]]:
    """Return the start and end of each run of frames. The first frame is at the time `origin`."""
    edges = np.flatnonzero(np.diff(is_active, prepend=False, append=False)) * _FRAME_SECONDS
    turns: list[tuple[float, float]] = []
    for start, end in (origin + edges).reshape(-1, 2).tolist():
        is_continued = turns and start - turns[-1][1] < min_gap_seconds
        turns.append((turns.pop()[0] if is_continued else start, end))
    return turns
