"""Time is monotonic inside the program, and converted to Unix time only for output."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from selectors import DefaultSelector, SelectorKey
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def get_poll_delay(interval_seconds: float) -> float:
    """Return the delay until a multiple of `interval_seconds`, 0.5 to 1.5 intervals from now.

    Periodic tasks then share their wake-ups, which cost more CPU time than their work.
    """
    now = asyncio.get_running_loop().time()
    return (round(now / interval_seconds) + 1) * interval_seconds - now


class Clock:
    """The system's clock. `monotonic` agrees with the event loop's timers."""

    def monotonic(self) -> float:
        return time.monotonic()

    def time(self) -> float:
        return time.time()

    @property
    def wall_offset(self) -> float:
        """Unix time minus monotonic time. It changes whenever the wall clock is set."""
        return self.time() - self.monotonic()


class SimulatedClock(Clock):
    """Starts at 0, and jumps to the next timer whenever every task is waiting."""

    now = 0.0

    def monotonic(self) -> float:
        return self.now

    def time(self) -> float:
        return self.now

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Like `asyncio.run`, but deterministic: computation takes no simulated time."""
        with asyncio.Runner(loop_factory=lambda: _SimulatedLoop(self)) as runner:
            return runner.run(coroutine)


class _SkippingSelector(DefaultSelector):
    clock: SimulatedClock

    def select(self, timeout: float | None = None) -> list[tuple[SelectorKey, int]]:
        self.clock.now += timeout or 0
        return super().select(None) if timeout is None else []


class _SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self, clock: SimulatedClock) -> None:
        selector = _SkippingSelector()
        selector.clock = self._clock = clock
        super().__init__(selector)

    def time(self) -> float:
        return self._clock.now

    def run_in_executor(
        self, executor: Any, func: Callable[[*Ts], T], *args: *Ts
    ) -> asyncio.Future[T]:
        """Run `func` inline, since simulated time would advance while a thread works."""
        future: asyncio.Future[T] = self.create_future()
        future.set_result(func(*args))
        return future
