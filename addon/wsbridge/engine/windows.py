"""Computes the bounds of the next window, for each engine mode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from wsbridge.core.samples import FRAME_SECONDS
from wsbridge.engine.endpointer import CLOSING_WINDOW_DELAY_SECONDS
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import Word

TIME_TOLERANCE_SECONDS = 1e-6  # Rounding must not defer a deadline that is at a frame's end.
LONGEST_OVERLAP_SECONDS = 3.0  # Leaves about a second that is far from both windows' edges
_MIN_FIRST_WINDOW_SECONDS = 0.8  # Shorter speech gives unreliable words
_TRIM_RATIO = 0.6  # Fraction of `window_seconds` to which a full anchored window is trimmed
_MIN_CONTEXT_SECONDS = 2.0  # Finalized speech that an anchored window keeps before the draft
_MIN_OVERLAP_SECONDS = 2.0
_MAX_WINDOW_SECONDS = 28.0
_CUT_PADDING_SECONDS = 0.15
_MAX_LAG_SECONDS = 0.35  # A window that is overdue by more ends at the newest audio.


@dataclass(frozen=True)
class Progress:
    """The transcription state of the current speech segment."""

    start: float  # Start of the previous window, or else of the padded segment
    decoded_until: float | None  # The previous window's end
    speech_start: float
    speech_end: float
    audio_end: float
    has_speech_ended: bool  # The segment ends at `audio_end`.
    closing_times: Sequence[float]  # When closing windows became due, in ascending order
    now: float
    silences: Sequence[tuple[float, float]]
    finalized: Sequence[Word]
    draft: Sequence[Word]


class WindowBounds(NamedTuple):
    start: float
    end: float
    ends_in_silence: bool


def compute_next_bounds(settings: EngineConfig, progress: Progress) -> WindowBounds | None:
    """Return the next window's bounds, or None if none is due."""
    modes = {
        "sliding": _compute_sliding_bounds,
        "chunked": _compute_chunked_bounds,
        "longest": _compute_longest_bounds,
    }
    return modes[settings.mode](settings, progress)


def get_sliding_interval(settings: EngineConfig, is_first: bool) -> float:
    """Return the seconds of new speech after which a sliding window is due."""
    return max(settings.advance_seconds, _MIN_FIRST_WINDOW_SECONDS if is_first else 0)


def _compute_sliding_bounds(settings: EngineConfig, progress: Progress) -> WindowBounds | None:
    length, advance = settings.window_seconds, settings.advance_seconds
    decoded_until = progress.decoded_until or progress.speech_start
    interval = get_sliding_interval(settings, is_first=not progress.decoded_until)
    frame_count = math.ceil((interval - TIME_TOLERANCE_SECONDS) / FRAME_SECONDS)
    due_time = decoded_until + frame_count * FRAME_SECONDS
    if not progress.has_speech_ended and progress.audio_end < due_time - TIME_TOLERANCE_SECONDS:
        return None
    audio_end, has_speech_ended = _find_sliding_end(progress, decoded_until, due_time)
    # When the recognizer falls behind, the advance grows, but windows still overlap.
    end = min(audio_end, decoded_until + max(advance, length - _MIN_OVERLAP_SECONDS))
    start = progress.start
    if settings.anchor_window and end - start > length:
        start = _find_anchor(progress, decoded_until, earliest=end - length * _TRIM_RATIO)
        end = min(end, max(start + length, decoded_until + advance))
    return WindowBounds(max(start, end - length), end, has_speech_ended and end == audio_end)


def _find_sliding_end(
    progress: Progress, decoded_until: float, due_time: float
) -> tuple[float, bool]:
    """Return a due window's end, and whether it is in a pause.

    While the recognizer keeps up, that is the time at which the window became due, so the text does
    not depend on inference times. Otherwise it is the newest audio.
    """
    if progress.has_speech_ended:  # No earlier window may delay the end of a command.
        decoded_until, due_time = progress.speech_end, math.inf
    earliest = decoded_until + TIME_TOLERANCE_SECONDS
    closing_time = next((time for time in progress.closing_times if time > earliest), math.inf)
    is_closing = closing_time < due_time + CLOSING_WINDOW_DELAY_SECONDS
    end = closing_time if is_closing else due_time
    if progress.now - _MAX_LAG_SECONDS <= end < progress.audio_end:
        return end, is_closing
    return progress.audio_end, progress.has_speech_ended


def _find_anchor(progress: Progress, decoded_until: float, earliest: float) -> float:
    """Return the strongest finalized word boundary `_MIN_CONTEXT_SECONDS` before the draft."""
    latest = (progress.draft[0].start if progress.draft else decoded_until) - _MIN_CONTEXT_SECONDS
    boundaries = [
        (after.start >= earliest, before.ends_sentence, after.start - before.end, before, after)
        for before, after in pairwise(progress.finalized)
        if min(earliest, latest - 1) <= after.start <= latest and before.end > progress.start
    ]
    if not boundaries:
        return max(progress.start, latest)
    *_, before, after = max(boundaries, key=lambda candidate: candidate[:3])
    return max((before.end + after.start) / 2, after.start - 0.3)


def _compute_chunked_bounds(settings: EngineConfig, progress: Progress) -> WindowBounds | None:
    """Cut at the first silence after half the maximum length, else at the maximum."""
    decoded_until = progress.decoded_until
    start = decoded_until - settings.overlap_seconds if decoded_until else progress.start
    cuts = _find_cuts(progress, settings.pause_seconds, start, settings.chunk_seconds)
    if cuts:
        return WindowBounds(start, cuts[0], True)
    return _compute_uncut_bounds(progress, start, settings.chunk_seconds)


def _compute_longest_bounds(settings: EngineConfig, progress: Progress) -> WindowBounds | None:
    """Cut at the last silence that fits. Only a cut through speech needs an overlap."""
    start = progress.start
    if decoded_until := progress.decoded_until:
        was_silent = any(begin <= decoded_until <= end for begin, end in progress.silences)
        start = decoded_until if was_silent else decoded_until - LONGEST_OVERLAP_SECONDS
    bounds = _compute_uncut_bounds(progress, start, _MAX_WINDOW_SECONDS)
    cuts = _find_cuts(progress, settings.pause_seconds, start, _MAX_WINDOW_SECONDS)
    if bounds and cuts and not bounds.ends_in_silence:
        return WindowBounds(start, cuts[-1], True)
    return bounds


def _find_cuts(
    progress: Progress, pause_seconds: float, start: float, length: float
) -> list[float]:
    return [
        cut
        for begin, end in progress.silences
        if end - begin >= pause_seconds
        and start + length / 2 <= (cut := min(begin + _CUT_PADDING_SECONDS, end)) <= start + length
        and (progress.decoded_until or start) < cut < progress.audio_end
    ]


def _compute_uncut_bounds(progress: Progress, start: float, length: float) -> WindowBounds | None:
    if progress.audio_end > start + length:
        return WindowBounds(start, start + length, False)
    return WindowBounds(start, progress.audio_end, True) if progress.has_speech_ended else None
