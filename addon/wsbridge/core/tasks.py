"""The life cycle of components and of their background tasks."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any


def add_signal_handler(signal_number: int, handler: Callable[[], None]) -> None:
    """Call `handler` on the running loop.

    `loop.add_signal_handler` loses a signal while capture threads have filled its wake-up socket.
    """
    loop = asyncio.get_running_loop()
    signal.signal(signal_number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(handler))


class Component:
    """Subscribes to the bus in its constructor. Components stop in reverse order of starting."""

    async def start(self) -> None:
        """Return promptly: long-running work belongs in `TaskSupervisor.spawn_task`."""

    async def stop(self) -> None:
        """Called after the last words were published, with a timeout of under a second."""


class TaskSupervisor:
    """A failed task requests shutdown, so that the service never runs without that task."""

    def __init__(self) -> None:
        self.shutdown_requested = asyncio.Event()
        self.failure: BaseException | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn_task(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._handle_done)
        return task

    async def cancel_all(self) -> None:
        """Cancel the remaining tasks, and raise the first failure of any task."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self.failure:
            raise self.failure

    def _handle_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self.failure = self.failure or task.exception()
            self.shutdown_requested.set()
