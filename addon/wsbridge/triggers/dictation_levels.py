"""Separates an answer or a dictation from background speech, by level. In audio time."""

import math
from collections import deque
from collections.abc import Callable
from itertools import groupby

import numpy as np

from wsbridge.core.events import RecentSpeech
from wsbridge.core.samples import FRAME_SECONDS, Samples, split_frames
from wsbridge.engine.speech_levels import LEVEL_FRAMES, compute_frame_energies
from wsbridge.engine.utterances import select_audio

_MIN_PROMINENCE_DB = 9.0  # Of the trigger's peak above the background's
_SPEAKER_RANGE_DB = 10.0  # The threshold is this far below the trigger's peak, but within:
_HEADROOM_RANGE_DB = (3.0, 10.0)  # Minimum and maximum threshold above the background's peak
_CONTEXT_SECONDS = 4.0  # The background is measured for this long before the trigger.
_MIN_BACKGROUND_SECONDS = 0.5
_EDGE_SECONDS = 0.4  # Weak sounds next to loud speech belong to the same speaker.
_WORD_MARGIN_SECONDS = 0.5  # Covers soft words next to loud ones, and errors in timestamps
_WORD_RANGE_DB = 12.0  # With that margin, 0.1% of a speaker's words are further below the trigger.
_HISTORY_FRAMES = 1000  # 32 s
_MIN_ANSWER_PROMINENCE_DB = 7.0  # Of an answer's peak above the background's upper quartile
_ANSWER_CONTEXT_SECONDS = 20.0
_MIN_ANSWER_BACKGROUND_SECONDS = 8  # Less speech in that context may be the speaker's command.


class DictationLevels:
    """Compares the level of transcribed speech with that of the dictation's trigger."""

    def __init__(self) -> None:
        self._levels: deque[tuple[float, float]] = deque(maxlen=_HISTORY_FRAMES)  # (time, dB)
        self._measured_until = -math.inf
        self._trigger: tuple[float, float] | None = None  # Its (start, end), until it is measured
        self._trigger_db = self._threshold_db = -math.inf
        self.speaker_end = -math.inf  # The end of the latest speech above the threshold

    @property
    def background_seconds(self) -> float:
        """The time from `speaker_end` to the end of the latest transcribed speech."""
        has_background = self._threshold_db > -math.inf
        return self._measured_until - self.speaker_end if has_background else 0.0

    def set_trigger(self, interval: tuple[float, float] | None) -> None:
        """Start a dictation. Without an `interval`, no speech counts as background."""
        self._trigger, self._threshold_db = interval, -math.inf
        self._update_speaker_end()

    def add_speech(self, speech: RecentSpeech) -> None:
        start = max(speech.start, self._measured_until - (LEVEL_FRAMES - 1) * FRAME_SECONDS)
        if not (levels := _compute_levels(select_audio(speech, start, speech.end))):
            return
        times = start + (LEVEL_FRAMES + np.arange(len(levels))) * FRAME_SECONDS
        self._levels += zip(times.tolist(), levels, strict=True)
        self._measured_until = self._levels[-1][0]
        self._update_speaker_end()

    def has_background_level(
        self, audio: Samples, start: float, is_held: Callable[[float], bool]
    ) -> bool:
        """Return whether `audio` is about as loud as lasting speech before `start`, or quieter.

        The upper quartile of each second's peak disregards an earlier command by the speaker.
        """
        context = [
            (time, level)
            for time, level in self._levels
            if _EDGE_SECONDS < start - time < _ANSWER_CONTEXT_SECONDS and not is_held(time)
        ]
        seconds = groupby(context, key=lambda item: math.floor(item[0]))
        peaks = [max(level for _, level in items) for _, items in seconds]
        if len(peaks) < _MIN_ANSWER_BACKGROUND_SECONDS:
            return False
        peak = max(_compute_levels(audio), default=-math.inf)
        return peak < float(np.percentile(peaks, 75)) + _MIN_ANSWER_PROMINENCE_DB

    def is_background(self, start: float, end: float) -> bool:
        """Return whether the speech from `start` to `end` stays at the level of the background."""
        if self._threshold_db == -math.inf or not self._list_levels(start, end):
            return False
        peak = max(self._list_levels(start - _WORD_MARGIN_SECONDS, end + _WORD_MARGIN_SECONDS))
        return peak <= min(self._threshold_db, self._trigger_db - _WORD_RANGE_DB)

    def _update_speaker_end(self) -> None:
        if self._trigger and self._measured_until >= self._trigger[1]:
            self._trigger_db = max(self._list_levels(*self._trigger), default=-math.inf)
            self._threshold_db, self._trigger = self._compute_threshold(self._trigger[0]), None
        if self._threshold_db > -math.inf:
            for time, level in reversed(self._levels):
                if level > self._threshold_db:
                    self.speaker_end = time + _EDGE_SECONDS
                    break

    def _compute_threshold(self, start: float) -> float:
        """Return -inf unless much quieter speech precedes the trigger that begins at `start`."""
        background = self._list_levels(start - _CONTEXT_SECONDS, start - _EDGE_SECONDS)
        if len(background) * FRAME_SECONDS < _MIN_BACKGROUND_SECONDS:
            return -math.inf
        prominence = self._trigger_db - max(background)
        if prominence < _MIN_PROMINENCE_DB:
            return -math.inf
        return max(background) + float(np.clip(prominence - _SPEAKER_RANGE_DB, *_HEADROOM_RANGE_DB))

    def _list_levels(self, start: float, end: float) -> list[float]:
        return [level for time, level in self._levels if start <= time <= end]


def _compute_levels(audio: Samples) -> list[float]:
    """Return the level in dB of each run of `LEVEL_FRAMES` frames."""
    if len(energies := compute_frame_energies(split_frames(audio))) < LEVEL_FRAMES:
        return []
    levels = 10 * np.log10(np.convolve(energies, np.ones(LEVEL_FRAMES), "valid") + 1e-12)
    return list(levels.tolist())
