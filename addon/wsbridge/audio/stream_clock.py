"""Maps a stream's audio time to monotonic time."""

import math

from wsbridge.core.clock import Clock

_MAX_DRIFT = 1e-3  # Relative clock drift; ten times that of a typical sound card
_MAX_LOOP_DELAY_SECONDS = 0.05  # A chunk that waits longer for the event loop indicates starvation
_STABLE_SECONDS = 3.0
_MAX_STEP_SECONDS = 0.5


class StreamClock:
    """Audio can arrive late but never early, so the earliest chunk determines `origin`.

    Audio that stays late was either lost in transit, which moves `origin`, or is queued behind a
    starved process, which is lag. It counts as lost after `_STABLE_SECONDS` without starvation.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.reset_origin(0.0, clock.monotonic())

    def reset_origin(self, audio_time: float, arrival_time: float) -> None:
        """Synchronize to a chunk that is known not to have been queued."""
        self.origin = arrival_time - audio_time  # The monotonic time of audio time 0
        self.lead_seconds = 0.0  # Audio received in excess of real time
        self._last_arrival, self._stable_seconds, self._min_origin = arrival_time, 0.0, math.inf

    def record_arrival(self, audio_time: float, arrival_time: float) -> None:
        origin, step = arrival_time - audio_time, arrival_time - self._last_arrival
        self._last_arrival = arrival_time
        self.lead_seconds += max(self.origin - origin, 0)
        self.origin = min(self.origin + _MAX_DRIFT * step, origin)
        self._stable_seconds += min(step, _MAX_STEP_SECONDS)
        self._min_origin = min(self._min_origin, origin)
        if self._clock.monotonic() - arrival_time > _MAX_LOOP_DELAY_SECONDS:
            self._stable_seconds, self._min_origin = 0.0, math.inf
        elif self._stable_seconds >= _STABLE_SECONDS:
            self.reset_origin(arrival_time - self._min_origin, arrival_time)

    @property
    def now(self) -> float:
        """The current monotonic time, converted to audio time."""
        return self._clock.monotonic() - self.origin
