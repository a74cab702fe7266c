"""Allocates the worker's slots to requests, by arrival time and urgency."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

_URGENT_PRIORITY_SECONDS = 3.0  # Priority of urgent requests; bounded to prevent starvation


class InferenceScheduler:
    def __init__(self, slot_count: int) -> None:
        self.slot_count = self._free_slot_count = slot_count
        self._waiters: dict[asyncio.Future[None], tuple[float, Callable[[], bool]]] = {}
        self.busy_seconds = 0.0  # Cumulative busy time, averaged over the slots

    def set_slot_count(self, slot_count: int) -> None:
        """Set the slot limit. Held slots stay valid, and count against a lower limit."""
        self._free_slot_count += slot_count - self.slot_count
        self.slot_count = slot_count
        self._allocate_slots()

    @asynccontextmanager
    async def acquire_slot(self, urgent: Callable[[], bool] = lambda: True) -> AsyncIterator[None]:
        """Hold a slot. `urgent` is re-evaluated at each allocation, since speech may have ended."""
        allocation = asyncio.get_running_loop().create_future()
        self._waiters[allocation] = (time.monotonic(), urgent)
        self._allocate_slots()
        start_time = None
        try:
            await allocation
            start_time = time.monotonic()
            yield
        finally:
            if self._waiters.pop(allocation, None) is None:
                self.busy_seconds += (
                    (time.monotonic() - start_time) / self.slot_count if start_time else 0
                )
                self._free_slot_count += 1
                self._allocate_slots()

    def _allocate_slots(self) -> None:
        def get_priority(waiter: asyncio.Future[None]) -> float:
            arrival_time, is_urgent = self._waiters[waiter]
            return arrival_time - _URGENT_PRIORITY_SECONDS * is_urgent()

        while self._free_slot_count > 0 and (
            pending := [waiter for waiter in self._waiters if not waiter.done()]
        ):
            first = min(pending, key=get_priority)
            del self._waiters[first]
            self._free_slot_count -= 1
            first.set_result(None)
