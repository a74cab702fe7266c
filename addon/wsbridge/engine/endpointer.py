"""Endpointing: where speech segments and phrases end, given per-frame speech probabilities."""

import math
from collections import deque
from dataclasses import dataclass, field
from heapq import heappushpop
from statistics import fmean

from wsbridge.asr.protocol import CLEAR_SPEECH_STRENGTH, VAD_HANGOVER_SECONDS
from wsbridge.core.events import Speech
from wsbridge.core.samples import FRAME_SECONDS
from wsbridge.core.speech_timing import ISOLATING_GAP_SECONDS, MAX_COMMAND_SECONDS
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import Word

_ONSET_THRESHOLD = 0.3  # Low for far-field speech; the speech confidence filters out noise
_STRENGTH_FRAME_COUNT = 5
_MIN_SPEECH_SECONDS = 0.09
_MIN_SILENCE_SECONDS = 0.15
_ROUNDING_SECONDS = 1e-3  # Exceeds the error of a time that is rounded to a sample
# The part of the hangover that counts as a command's pause
_COMMAND_HANGOVER_SECONDS = 0.6 * VAD_HANGOVER_SECONDS
_PRE_ROLL_SECONDS = 0.35
_POST_ROLL_SECONDS = 0.3
CLOSING_WINDOW_DELAY_SECONDS = 0.09  # Silence before the last inference, which overlaps the pause
MID_SENTENCE_PAUSE_SECONDS = 0.8  # A shorter silence does not end an unfinished sentence.
# In continuous speech, a period before a shorter pause often should be a comma.
_SENTENCE_PAUSE_SECONDS = 0.5
_MIN_SENTENCE_END_PROBABILITY = 0.7
_MIN_PAUSE_SECONDS = {"sliding": 0.0, "chunked": MID_SENTENCE_PAUSE_SECONDS, "longest": 2.0}

# Words that cannot end a sentence, although models emit a period wherever the audio ends
_CONTINUATION_WORDS = {
    "en": "a an the and or but of my your our their its because if than very",
    "de": "der die das den dem des ein eine einen einem einer und oder aber dass weil im vom zum",
    "es": "el la los las un una y o pero de del al en con que por para",
    "fr": "le la les un une des et ou mais de du au aux à dans que pour",
    "pt": "o a os as um uma e ou mas de do da em no na com que por",
}


@dataclass(eq=False)
class SpeechSegment:
    padded_start: float  # Start time including the pre-roll
    start: float
    end: float  # End time of the latest voiced frame
    is_isolated: bool  # No speech within `ISOLATING_GAP_SECONDS` before it
    voiced_seconds: float = 0.0
    closed_at: float | None = None
    is_interrupted: bool = False  # Closed by a discontinuity instead of a pause
    peak_probabilities: list[float] = field(default_factory=lambda: [0.0] * _STRENGTH_FRAME_COUNT)
    strength: float = 0.0  # The mean of `peak_probabilities`
    # The latest times at which a closing window became due
    closing_times: deque[float] = field(default_factory=lambda: deque(maxlen=4))

    @property
    def is_speech(self) -> bool:
        return self.voiced_seconds >= _MIN_SPEECH_SECONDS

    @property
    def is_clear(self) -> bool:
        """Whether `strength` reaches `CLEAR_SPEECH_STRENGTH`."""
        return self.strength >= CLEAR_SPEECH_STRENGTH

    def get_audio_end(self, now: float) -> float:
        """Return the end of its audio so far, including the post-roll."""
        return min(self.closed_at or now, self.end + _POST_ROLL_SECONDS)

    def is_decoded(self, decoded_until: float | None, by_closing_window: bool) -> bool:
        """Return whether a window that ends at `decoded_until` covers all its speech so far."""
        if self.is_interrupted and not by_closing_window:
            return False  # Only a closing window filters the word that the interruption cut.
        required_end = min(self.end + CLOSING_WINDOW_DELAY_SECONDS, self.closed_at or float("inf"))
        return decoded_until is not None and decoded_until >= required_end - _ROUNDING_SECONDS


def get_phrase_pause_seconds(
    word: Word, sentence_end_probability: float, language: str, speech_seconds: float
) -> float:
    """Return the silence after `word` that ends a phrase, following `speech_seconds` of speech."""
    if (
        word.ends_clause
        or word.text.endswith(("-", "...", "…"))
        or word.key in _CONTINUATION_WORDS.get(language, "").split()
    ):
        return MID_SENTENCE_PAUSE_SECONDS
    if speech_seconds <= MAX_COMMAND_SECONDS:
        return 0.0  # Commands often get no final punctuation, so it is not required.
    is_end = word.ends_sentence and sentence_end_probability >= _MIN_SENTENCE_END_PROBABILITY
    return _SENTENCE_PAUSE_SECONDS if is_end else MID_SENTENCE_PAUSE_SECONDS


class Endpointer:
    def __init__(self, settings: EngineConfig) -> None:
        self._pause_seconds = max(settings.pause_seconds, _MIN_PAUSE_SECONDS[settings.mode])
        self.segments: deque[SpeechSegment] = deque()  # Segments that are not fully transcribed yet
        self._gaps: deque[tuple[float, float]] = deque()  # Unvoiced intervals of any length
        self._open_segment: SpeechSegment | None = None
        self._last_speech_end = self._last_discontinuity = 0.0
        self.is_voiced = False

    @property
    def silences(self) -> list[tuple[float, float]]:
        """The (start, end) of each silence that speech has ended."""
        return [gap for gap in self._gaps if gap[1] - gap[0] >= _MIN_SILENCE_SECONDS]

    def get_deadline(self, now: float) -> float:
        """Return when the open segment's closing window or else its end is due, in a pause."""
        if self._open_segment is None or self.is_voiced:
            return math.inf
        pause_seconds = self._pause_seconds - self._hangover_seconds
        if now < self._last_speech_end + CLOSING_WINDOW_DELAY_SECONDS:
            pause_seconds = min(pause_seconds, CLOSING_WINDOW_DELAY_SECONDS)
        return self._last_speech_end + pause_seconds

    def process_frame(self, probability: float, now: float) -> Speech | None:
        """Process the frame that ends at `now`, and return any change in speech activity."""
        self.is_voiced = probability >= self._threshold
        if not self.is_voiced:
            closing_time = self._last_speech_end + CLOSING_WINDOW_DELAY_SECONDS
            if self._open_segment and now - FRAME_SECONDS < closing_time <= now:
                self._open_segment.closing_times.append(now)
            is_pause = now - self._last_speech_end + self._hangover_seconds >= self._pause_seconds
            return self._close_segment(now) if is_pause else None

        start = max(now - FRAME_SECONDS, self._last_discontinuity)
        if start - self._last_speech_end >= _ROUNDING_SECONDS:
            self._gaps.append((self._last_speech_end, start))
        if self._open_segment is None:
            padded_start = max(
                start - _PRE_ROLL_SECONDS, self._last_speech_end, self._last_discontinuity
            )
            is_isolated = (
                not self._last_speech_end or start - self._last_speech_end >= ISOLATING_GAP_SECONDS
            )
            self._open_segment = SpeechSegment(padded_start, start, now, is_isolated)
            self.segments.append(self._open_segment)
        segment, was_speech = self._open_segment, self._open_segment.is_speech
        segment.end = self._last_speech_end = now
        segment.voiced_seconds += FRAME_SECONDS
        heappushpop(segment.peak_probabilities, probability)
        segment.strength = fmean(segment.peak_probabilities)
        return Speech(True, segment.start) if segment.is_speech and not was_speech else None

    def interrupt_stream(self, now: float) -> Speech | None:
        self.is_voiced, self._last_discontinuity = False, now
        if self._open_segment:
            self._open_segment.is_interrupted = True
        return self._close_segment(now)

    def get_silences(self, start: float, end: float) -> tuple[tuple[float, float], ...]:
        """Return the silences after `start` as of the time `end`, whatever audio has followed.

        One that is ongoing at that time may have any length, and ends at exactly `end`.
        """
        cutoff = end - _ROUNDING_SECONDS
        gaps = [*self._gaps, *([] if self.is_voiced else [(self._last_speech_end, math.inf)])]
        return (
            *((since, until) for since, until in self.silences if start < until < cutoff),
            *((since, end) for since, until in gaps if since < cutoff <= until),
        )

    def discard_before(self, time: float) -> None:
        while self._gaps and self._gaps[0][1] < time:
            self._gaps.popleft()

    @property
    def _hangover_seconds(self) -> float:
        """The VAD hangover to count as silence: only for commands, where latency matters most."""
        segment = self._open_segment
        is_command = (
            segment
            and segment.is_clear
            and segment.is_isolated
            and segment.voiced_seconds < MAX_COMMAND_SECONDS
        )
        return _COMMAND_HANGOVER_SECONDS if is_command else 0

    @property
    def _threshold(self) -> float:
        """The speech threshold, scaled by strength so that dips do not split faint speech."""
        if self._open_segment is None:
            return _ONSET_THRESHOLD
        return max(0.45 * self._open_segment.strength**2, 0.15) + 0.1 * (not self.is_voiced)

    def _close_segment(self, now: float) -> Speech | None:
        segment, self._open_segment = self._open_segment, None
        if segment is None:
            return None
        segment.closed_at = now
        if segment.is_speech:
            return Speech(False, segment.end)
        self.segments.pop()
        return None
