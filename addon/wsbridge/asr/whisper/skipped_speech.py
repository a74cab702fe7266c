"""Finds the speech that a decode left untranscribed.

Whisper often stops after a sentence, skips a speaker, or omits a sentence that is repeated.
"""

from collections.abc import Sequence

from wsbridge.asr.protocol import CLEAR_SPEECH_STRENGTH, Window
from wsbridge.words import Word

# Minimum durations of voiced audio without words that count as skipped speech
_MIN_TRAILING_SECONDS = 0.7
_MIN_SECONDS_AFTER_PREFIX = 0.2  # Applies to a closing window that added no word
_MIN_INNER_SECONDS = 2.0
_MIN_SPLIT_SECONDS = 4.0

_MAX_OVERLAP_SECONDS = 12.0  # The longest sliding window of any preset
_MAX_WORD_SECONDS = 1.0  # The alignment stretches the next word over skipped speech.


def find_skipped_speech(words: Sequence[Word], window: Window) -> list[Window]:
    """Return windows without text context for the speech that `words` do not cover."""
    if not words and not window.ends_in_silence and window.speech_seconds < _MAX_OVERLAP_SECONDS:
        return []  # The next window covers this audio again.
    if not words and not window.prefix:
        return _split_window(window)
    rest = window.slice_after((words or window.prefix)[-1].end)
    candidates = [(rest, _MIN_TRAILING_SECONDS if words else _MIN_SECONDS_AFTER_PREFIX)]
    if not window.prefix and window.ends_in_silence:
        gap_starts = [window.start, *(word.end for word in words)]
        gap_ends = [max(word.start, word.end - _MAX_WORD_SECONDS) for word in words]
        candidates += [
            (window.slice_after(start, end), _MIN_INNER_SECONDS)
            for start, end in zip(gap_starts, gap_ends, strict=False)
            if end - start >= _MIN_INNER_SECONDS
        ]
    return [
        part
        for part, min_seconds in candidates
        if len(part.audio) < len(window.audio) and part.speech_seconds >= min_seconds
    ]


def _split_window(window: Window) -> list[Window]:
    """Return both halves of a window of clear speech, split at a silence if one is central."""
    if window.speech_strength < CLEAR_SPEECH_STRENGTH or window.speech_seconds < _MIN_SPLIT_SECONDS:
        return []
    middle, max_offset = (window.start + window.end) / 2, (window.end - window.start) / 4
    pauses = [
        (until - since, (since + until) / 2)
        for since, until in window.silences
        if abs((since + until) / 2 - middle) < max_offset
    ]
    _, time = max(pauses, default=(0, middle))
    return [window.slice_after(window.start, time), window.slice_after(time)]
