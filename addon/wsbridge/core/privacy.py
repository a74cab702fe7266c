"""The audiences that may receive a source's speech, indexed by audio time.

The event bus applies the timeline to every delivery, so subscribers need no check of their own.
"""

import math
from bisect import bisect_left, bisect_right
from typing import TypeAlias

Audiences: TypeAlias = frozenset[str]  # The constants below, and the id of a recording meeting

TRIGGERS = "triggers"  # Trigger detection, and the payloads of triggers on MQTT
LOCAL = "local"  # The other MQTT topics, the web UI and the terminal
EXTERNAL = "external"  # All other outputs, such as Slack's phrase channels. The default.
UNRESTRICTED: Audiences = frozenset({TRIGGERS, LOCAL, EXTERNAL})
PAUSED: Audiences = frozenset({TRIGGERS})

_TIMESTAMP_TOLERANCE_SECONDS = 0.02  # Timestamps this close to a boundary belong to both intervals


class PrivacyTimeline:
    """Consecutive intervals of audio time, each with its audiences."""

    def __init__(self) -> None:
        self._starts = [-math.inf]
        self._audiences = [UNRESTRICTED]

    def set_audiences(self, start: float, audiences: Audiences) -> None:
        """Apply `audiences` from `start` on, or from the latest boundary if that is later."""
        if start > self._starts[-1]:
            self._starts.append(start)
            self._audiences.append(audiences)
        self._audiences[-1] = audiences

    def restrict_audiences(self, start: float, audiences: Audiences) -> None:
        """Retroactively remove all but `audiences` from `start` on. This never adds one."""
        index = bisect_right(self._starts, start)
        self._starts.insert(index, start)
        self._audiences[index:] = [
            previous & audiences for previous in self._audiences[index - 1 :]
        ]

    def restrict_before(self, end: float, audiences: Audiences) -> None:
        """Remove all but `audiences` before `end`, which must precede every boundary."""
        self._starts.insert(1, end)
        self._audiences.insert(0, self._audiences[0] & audiences)

    def is_allowed(self, audience: str, start: float, end: float) -> bool:
        """Whether `audience` may receive all audio from `start` to `end`."""
        first = bisect_left(self._starts, start - _TIMESTAMP_TOLERANCE_SECONDS) - 1
        last = bisect_right(self._starts, end + _TIMESTAMP_TOLERANCE_SECONDS)
        return all(audience in audiences for audiences in self._audiences[first:last])

    def is_always_allowed(self, audience: str) -> bool:
        """Whether no interval excludes `audience`."""
        return audience in frozenset.intersection(*self._audiences)

    def is_in_meeting(self, time: float = math.inf) -> bool:
        """Whether a meeting records the audio at `time`, or is paused then."""
        return self._audiences[bisect_right(self._starts, time) - 1] != UNRESTRICTED

    def discard_before(self, time: float) -> None:
        """Merge the intervals that end before `time` into one with their common audiences."""
        count = max(bisect_left(self._starts, time) - 1, 1)
        del self._starts[1:count]
        self._audiences[:count] = [frozenset.intersection(*self._audiences[:count])]
