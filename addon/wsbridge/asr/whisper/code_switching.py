"""Finds speech that may be in another language than the rest of its window.

Whisper decodes a window in one language, and omits, translates or garbles the others.
"""

from collections.abc import Sequence
from statistics import fmean

from wsbridge.asr.protocol import Window
from wsbridge.words import Word

_MIN_PAUSE_SECONDS = 0.25  # A change of language is assumed to occur in such a pause.
_PADDING_SECONDS = 0.15  # Silence after a segment's speech
_MIN_SPEECH_SECONDS = 0.6  # Shorter speech does not identify a language.
_MAX_SUSPECT_PROBABILITY = 0.8


def find_suspect_segments(words: Sequence[Word], window: Window) -> list[Window]:
    """Return each segment between pauses whose `words` are missing or have a low probability."""
    cuts = [
        since + _PADDING_SECONDS
        for since, until in window.silences
        if until - since >= _MIN_PAUSE_SECONDS and window.start < since and until < window.end
    ]
    bounds = zip([window.start, *cuts], [*cuts, window.end], strict=True)
    segments = [window.slice_after(start, end) for start, end in bounds] if cuts else []
    return [
        segment
        for segment in segments
        if segment.speech_seconds >= _MIN_SPEECH_SECONDS
        and compute_segment_probability(words, segment) < _MAX_SUSPECT_PROBABILITY
    ]


def compute_segment_probability(words: Sequence[Word], segment: Window) -> float:
    """Return the mean probability of the `words` inside `segment`, or 0 without any."""
    return fmean([word.probability for word in words if is_inside(word, segment)] or [0.0])


def is_inside(word: Word, segment: Window) -> bool:
    return segment.start <= word.middle < segment.end
