"""Tracks the speech of one source that trigger detection has yet to decide, in audio time."""

import math
from collections import deque

_DECISION_TIMEOUT_SECONDS = 3.5  # Timeout after which speech without an utterance counts as decided
_END_TOLERANCE_SECONDS = 0.1
_MAX_INTERVAL_COUNT = 16


class UndecidedSpeech:
    def __init__(self, long_pause_seconds: float) -> None:
        self._long_pause_seconds = long_pause_seconds
        # Start and end times. Verification can lag by several utterances.
        self._intervals = deque([(-math.inf, -math.inf)], _MAX_INTERVAL_COUNT)
        self._is_speaking = False
        self._decided_until = -math.inf

    def set_activity(self, is_speaking: bool, time: float) -> None:
        start, end = self._intervals[-1]
        if is_speaking and time - end >= self._long_pause_seconds:
            self._intervals.append((time, time))
        else:
            self._intervals[-1] = start, time
        self._is_speaking = is_speaking

    def mark_decided(self, end: float) -> None:
        self._decided_until = max(self._decided_until, end)

    def list_ended_starts(self, now: float, is_busy: bool, has_pending_match: bool) -> list[float]:
        """Return the start of each undecided interval that has ended.

        No interval times out while `is_busy`, since its utterance may still be queued.
        """
        *earlier, latest = self._intervals
        has_ended = has_pending_match or not self._is_speaking
        return [
            start
            for start, end in (self._intervals if has_ended else earlier)
            if (is_busy or now - end < _DECISION_TIMEOUT_SECONDS)
            and (
                end > self._decided_until + _END_TOLERANCE_SECONDS
                or (start == latest[0] and (is_busy or has_pending_match))
            )
        ]

    def list_ongoing_starts(self) -> list[float]:
        return [self._intervals[-1][0]] if self._is_speaking else []
