"""Admission control for optional inference, whose result is useless after a deadline."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from wsbridge.core.errors import RecognitionError

log = logging.getLogger(__name__)

T = TypeVar("T")

_SMOOTHING_FACTOR = 0.5  # Weight of the latest measurement in the real-time factor
# Scales the real-time factor per rejection, so that rejections stop after an overload
_REJECTION_DECAY = 0.9
_WARNING_INTERVAL_SECONDS = 600.0


class DeadlineQueue:
    """Runs one request at a time, and immediately rejects those that would miss their deadline."""

    def __init__(self, machine_name: str = "this machine") -> None:
        """`machine_name` names where the requests run, in the overload warning."""
        self._machine_name = machine_name
        self._lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[object]] = set()
        self._queued_audio_seconds = 0.0
        self._real_time_factor = 0.0  # Measured wall time per second of audio
        self._next_warning_time = -math.inf

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    async def execute_request(
        self, request: Callable[[], Awaitable[T]], audio_seconds: float, deadline: float
    ) -> T | None:
        """Return the result of `request`, or None if it fails or misses `deadline` (loop time)."""
        timeout = deadline - asyncio.get_running_loop().time()
        if (self._queued_audio_seconds + audio_seconds) * self._real_time_factor < timeout:
            self._queued_audio_seconds += audio_seconds
            # A worker cannot cancel a request, so the task keeps the lock beyond the deadline.
            task = asyncio.create_task(
                self._execute_queued_request(request, audio_seconds, deadline)
            )
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            if (await asyncio.wait([task], timeout=timeout))[0]:
                return task.result()
        else:
            self._real_time_factor *= _REJECTION_DECAY
        self._log_overload()
        return None

    async def _execute_queued_request(
        self, request: Callable[[], Awaitable[T]], audio_seconds: float, deadline: float
    ) -> T | None:
        get_time = asyncio.get_running_loop().time
        try:
            async with self._lock:
                with suppress(RecognitionError):
                    if (start_time := get_time()) < deadline:
                        result = await request()
                        # The fixed cost of a request equals about one second of audio.
                        factor = (get_time() - start_time) / (audio_seconds + 1)
                        self._real_time_factor += _SMOOTHING_FACTOR * (
                            factor - self._real_time_factor
                        )
                        return result
            return None
        finally:
            self._queued_audio_seconds -= audio_seconds

    def _log_overload(self) -> None:
        if (now := asyncio.get_running_loop().time()) >= self._next_warning_time:
            self._next_warning_time = now + _WARNING_INTERVAL_SECONDS
            log.warning(
                "Second pass: %s is too busy, so some phrases keep their live words",
                self._machine_name,
            )
