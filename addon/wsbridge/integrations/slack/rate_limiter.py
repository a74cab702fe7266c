"""Rate limits and error backoff for Slack calls, across all channels and meetings."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from wsbridge.integrations.slack.errors import SlackError

_POST_INTERVAL_SECONDS = 1.0  # Minimum interval between posts in one channel
# Slack allows 50, 50 and 20 per minute.
_WORKSPACE_INTERVAL_SECONDS = {"edit": 1.25, "lookup": 1.25, "upload": 3.1}
_MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 1.0, 8.0
_FAILURES_TO_REPORT, _RATE_LIMITS_TO_REPORT = 3, 8


class Call(NamedTuple):
    """Identifies a call. With empty trailing fields, it is the scope of all matching calls."""

    action: str
    channel: str = ""
    queue_id: int = 0

    @property
    def scopes(self) -> tuple["Call", "Call", "Call"]:
        return Call(self.action), Call(self.action, self.channel), self


class RateLimiter:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._next_allowed_times: dict[Call, float] = {}
        self._failure_counts: dict[Call, int] = {}
        self._error_messages: dict[Call, str] = {}

    @property
    def error_messages(self) -> list[str]:
        return list(self._error_messages.values())

    def get_delay(self, call: Call) -> float:
        return max(self._next_allowed_times.get(scope, 0) for scope in call.scopes) - self._clock()

    def record_start(self, call: Call) -> None:
        self._delay_scope(Call(call.action), _WORKSPACE_INTERVAL_SECONDS.get(call.action, 0))

    def record_result(self, call: Call, error: SlackError | None) -> None:
        global_scope, channel_scope, queue_scope = call.scopes
        if call.action in ("post", "upload"):
            for action in ("post", "upload"):
                self._delay_scope(Call(action, call.channel), _POST_INTERVAL_SECONDS)
        if error is None:
            self._clear_errors(call.scopes)
            return
        local_scope = channel_scope if error.is_channel_error else queue_scope
        scope = global_scope if error.is_global else local_scope
        count = self._failure_counts[scope] = self._failure_counts.get(scope, 0) + 1
        backoff_seconds = min(_MIN_BACKOFF_SECONDS * 2 ** min(count - 1, 10), _MAX_BACKOFF_SECONDS)
        self._delay_scope(scope, error.retry_after_seconds or backoff_seconds)
        if error.may_have_succeeded:
            # Slack may still be processing the call, so an early lookup could miss the post.
            self._delay_scope(call._replace(action="lookup"), 2 * backoff_seconds)
        if not error.is_transient:
            self._error_messages[scope] = " ".join(error.describe_error(call.channel))
        elif count >= (
            _RATE_LIMITS_TO_REPORT if error.retry_after_seconds else _FAILURES_TO_REPORT
        ):
            # `setdefault` keeps the first message of an outage.
            self._error_messages.setdefault(scope, " ".join(error.describe_error()))

    def prune_state(self, pending_calls: Iterable[Call]) -> None:
        """Drop expired delays, and the errors of queues without `pending_calls`."""
        active_scopes = {scope[1:] for call in pending_calls for scope in call.scopes}
        self._clear_errors(
            [scope for scope in self._failure_counts if scope[1:] not in active_scopes]
        )
        self._next_allowed_times = {
            scope: time for scope, time in self._next_allowed_times.items() if time > self._clock()
        }

    def _delay_scope(self, scope: Call, seconds: float) -> None:
        self._next_allowed_times[scope] = max(
            self._next_allowed_times.get(scope, 0), self._clock() + seconds
        )

    def _clear_errors(self, scopes: Iterable[Call]) -> None:
        for scope in scopes:
            self._failure_counts.pop(scope, None)
            self._error_messages.pop(scope, None)
