"""Schedules the searches of continuous speech for an enrolled speaker's commands."""

import math

from wsbridge.core.events import RecentSpeech

CONTINUATION_SECONDS = 2.0  # Speech before a shorter pause, such as "don't", may negate a command.


class SearchSchedule:
    def __init__(self, interval_seconds: float, min_speech_seconds: float = 0.0) -> None:
        self.previous_end = -math.inf  # End of the speech before the latest long pause
        self._interval_seconds, self._min_speech_seconds = interval_seconds, min_speech_seconds
        self._searched_until = self._latest_end = -math.inf

    def register_speech(self, speech: RecentSpeech) -> bool:
        """Return whether to search `speech`: once per interval, and when it has ended."""
        if speech.start > self._latest_end:
            self.previous_end = self._latest_end
        self._latest_end = speech.end
        is_due = speech.is_final or speech.end >= self._searched_until + self._interval_seconds
        if not is_due or speech.end - speech.start < self._min_speech_seconds:
            return False
        self._searched_until = speech.end
        return True
