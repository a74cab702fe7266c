"""Separates foreground speech by level from background speech, such as a television's."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE
from wsbridge.engine.buffer import AudioBuffer
from wsbridge.engine.periodicity import has_periodic_power
from wsbridge.engine.speech_levels import LEVEL_FRAMES, SILENCE_DB, SpeechLevels

_PROMINENCE_DB = 10.0  # Minimum level of the foreground's peak above the background
_OTHER_SPEAKER_MARGIN_DB = 15.0  # Speech this far below the peak belongs to another speaker.
_MAX_RANGE_DB = 20.0  # Maximum range below the foreground's peak, over a quiet background
_BACKGROUND_HEADROOM_DB = 1.5  # Allowed excess of the background over its earlier maximum
_LEVEL_DELAY_FRAMES = 2
_PEAK_FRAMES = 44  # 1.4 s, more than the silence that follows an isolated utterance
_CONTEXT_FRAMES = 125  # 4 s before the foreground
_EDGE_FRAMES = 8  # Weak sounds and reverberation next to the foreground are not background.
_MIN_BACKGROUND_SECONDS = 1.0  # A shorter interval may be the foreground speaker's quiet words.
_MIN_TRAILING_SECONDS = 0.2
_MAX_CACHED_SOUNDS = 16
_QUIET, _LOUD = b"\x00", b"\x01"  # The values of a mask
# More than 4 quiet frames separate a breath or an impact from the speech after it.
_SOUND_PATTERN = re.compile(rb"\x01(\x00{0,4}\x01)*")


class SpeechInterval(NamedTuple):
    start: float
    end: float
    silence_before: float  # Seconds since the previous speech that could be the same speaker's


class ForegroundTracker:
    def __init__(self, audio: AudioBuffer, max_gap_seconds: float, max_seconds: float) -> None:
        """`audio` must contain the frames of `speech_levels`."""
        self._audio = audio
        self._max_gap_frames = round(max_gap_seconds / FRAME_SECONDS)
        self._peak_frames = max(_PEAK_FRAMES, self._max_gap_frames + _EDGE_FRAMES)
        frame_count = round(max_seconds / FRAME_SECONDS) + self._peak_frames + _CONTEXT_FRAMES
        self.speech_levels = SpeechLevels(frame_count)
        self._levels = self.speech_levels.levels
        self._has_vowel = lru_cache(_MAX_CACHED_SOUNDS)(self._detect_vowel)

    def find_speech(self, now: float) -> SpeechInterval | None:
        """Return the latest foreground speech, if it has ended and has a background.

        `now` is the end of the latest frame of `speech_levels`.
        """
        levels = self._levels
        recent = levels[-self._peak_frames :].tolist()
        peak = max(recent)
        if max(recent[-LEVEL_FRAMES:]) > peak - _PROMINENCE_DB:
            return None
        previous, first, last = self._find_last_run(peak - _PROMINENCE_DB)
        if (run_peak := levels.item(first + levels[first:].argmax())) > peak:
            peak = run_peak
            previous, first, last = self._find_last_run(peak - _PROMINENCE_DB)
        if first < _CONTEXT_FRAMES:
            return None
        context_start = max(first - _CONTEXT_FRAMES, previous + _EDGE_FRAMES)
        before = _select_voiced(levels[context_start : first - _EDGE_FRAMES])
        after = _select_voiced(levels[last + _EDGE_FRAMES :])
        background = before + after
        is_other_speaker = max(background, default=peak) < peak - _OTHER_SPEAKER_MARGIN_DB
        has_background_before = len(before) * FRAME_SECONDS >= _MIN_BACKGROUND_SECONDS
        has_background_after = len(after) * FRAME_SECONDS >= _MIN_TRAILING_SECONDS
        is_surrounded = (
            has_background_after and len(background) * FRAME_SECONDS >= _MIN_BACKGROUND_SECONDS
        )
        if not (is_other_speaker or has_background_before or is_surrounded):
            return None
        threshold = peak - _PROMINENCE_DB
        if is_other_speaker or has_background_before:
            floor = max(max(before or after) + _BACKGROUND_HEADROOM_DB, peak - _MAX_RANGE_DB)
            if floor < threshold:
                threshold = floor
                previous, first, last = self._find_last_run(threshold)
        first = self._skip_transients(first, threshold, now)
        if not (is_other_speaker or (has_background_before and has_background_after)):
            # Quieter speech on one side only may be the same speaker's: "she told me ...".
            previous = first - self._max_gap_frames
        origin = now - (len(levels) + _LEVEL_DELAY_FRAMES) * FRAME_SECONDS
        return SpeechInterval(
            origin + first * FRAME_SECONDS,
            origin + (last + 1) * FRAME_SECONDS,
            (first - previous) * FRAME_SECONDS,
        )

    def _skip_transients(self, first: int, threshold: float, now: float) -> int:
        """Return the frame index after the leading sounds that have no vowel above `threshold`.

        The background's words between such a sound and the speech would join the utterance.
        """
        origin = now - len(self._levels) * FRAME_SECONDS
        sounds = _SOUND_PATTERN.finditer(self._build_mask(threshold), first)
        for (start, end), (next_start, _) in pairwise(sound.span() for sound in sounds):
            first_sample = round(
                (origin + (start + 1 - LEVEL_FRAMES) * FRAME_SECONDS) * SAMPLE_RATE
            )
            if self._has_vowel(first_sample, end - start + LEVEL_FRAMES - 1, threshold):
                break
            first = next_start
        return first

    def _detect_vowel(self, first_sample: int, frame_count: int, threshold: float) -> bool:
        """Return whether the periodic energy in those frames exceeds the level `threshold`."""
        start = first_sample / SAMPLE_RATE
        audio = self._audio.get_samples(start, start + frame_count * FRAME_SECONDS)
        return has_periodic_power(audio, 10 ** (threshold / 10) / (LEVEL_FRAMES * FRAME_SAMPLES))

    def _find_last_run(self, threshold: float) -> tuple[int, int, int]:
        """Return the frame indices of the previous run's end, and the last run's start and end."""
        mask = self._build_mask(threshold)
        last = mask.rfind(_LOUD)
        gap = mask.rfind(_QUIET * self._max_gap_frames, 0, last)
        first = mask.find(_LOUD, max(gap, 0))
        return max(mask.rfind(_LOUD, 0, first), 0), first, last

    def _build_mask(self, threshold: float) -> bytes:
        """Return `_LOUD` or `_QUIET` for each frame. Searching bytes is faster than NumPy here."""
        return (self._levels > threshold).tobytes()


def _select_voiced(levels: np.ndarray) -> list[float]:
    return [level for level in levels.tolist() if level > SILENCE_DB]
