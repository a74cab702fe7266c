"""Shortens the pauses of a window, since inference costs as much for silence as for speech."""

from dataclasses import replace

import numpy as np

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.core.samples import SAMPLE_RATE, Samples

# Silence kept after and before speech. The VAD lags behind both offsets and onsets.
_POST_ROLL_SECONDS, _PRE_ROLL_SECONDS = 0.1, 0.2
# Maximum ratio to the window's power; in noise, a VAD pause may hold recognizable speech.
_MAX_PAUSE_POWER_RATIO = 0.01


class ShortenedWindow:
    """`window` without the middle of each quiet pause, on a time axis of its own."""

    def __init__(self, window: Window) -> None:
        cuts = _find_cuts(window)
        # Each kept interval has a row (start, end), and the duration removed before it.
        self._intervals = np.array([window.start, *np.ravel(cuts), window.end]).reshape(-1, 2)
        self._offsets = np.cumsum([0.0, *(end - start for start, end in cuts)])
        self._shortened_intervals = self._intervals - self._offsets[:, None]
        sample_ranges = np.round((self._intervals - window.start) * SAMPLE_RATE).astype(int)
        map_time = self._map_time
        self.window = replace(
            window,
            audio=np.concatenate([window.audio[first:last] for first, last in sample_ranges]),
            prefix=tuple(
                replace(word, start=map_time(word.start), end=map_time(word.end))
                for word in window.prefix
            ),
            silences=tuple((map_time(since), map_time(until)) for since, until in window.silences),
            segment_start=map_time(window.segment_start),
            stream_id="",  # Its audio no longer matches that of the stream's other windows.
        )

    def restore_times(self, hypothesis: Hypothesis) -> Hypothesis:
        """Return `hypothesis` in stream time. Words move as a whole, so that none spans a cut."""
        middles = [word.middle for word in hypothesis.words]
        offsets = self._offsets[np.searchsorted(self._shortened_intervals[1:, 0], middles)]
        pairs = zip(hypothesis.words, offsets.tolist(), strict=True)
        return replace(hypothesis, words=tuple(word.shift_times(offset) for word, offset in pairs))

    def _map_time(self, time: float) -> float:
        return float(np.interp(time, self._intervals.ravel(), self._shortened_intervals.ravel()))


def _find_cuts(window: Window) -> list[tuple[float, float]]:
    cuts, max_power = [], _MAX_PAUSE_POWER_RATIO * _compute_power(window.audio)
    for since, until in window.silences:
        start, end = since + _POST_ROLL_SECONDS, until - _PRE_ROLL_SECONDS
        first, last = (round((time - window.start) * SAMPLE_RATE) for time in (start, end))
        is_inside = 0 < first < last < len(window.audio)
        if is_inside and _compute_power(window.audio[first:last]) <= max_power:
            cuts.append((start, end))
    return cuts


def _compute_power(audio: Samples) -> float:
    return float(audio @ audio) / max(len(audio), 1)
