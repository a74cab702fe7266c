"""Writes to the database off the event loop, and retries writes that fail."""

import asyncio
import logging
from collections.abc import Callable
from sqlite3 import Connection
from threading import Lock
from typing import Concatenate, ParamSpec

from wsbridge.meetings.database import Database
from wsbridge.meetings.model import StoreError

log = logging.getLogger(__name__)

P = ParamSpec("P")
Change = Callable[[Connection], None]

MAX_PENDING_WRITES = 100_000  # Holds the writes for several hours of speech
_RETRY_SECONDS = 2.0


class WriteQueue:
    """Queues database changes. Those of one event loop iteration commit atomically."""

    def __init__(self, database: Database, on_flush: Callable[[], None] = lambda: None) -> None:
        """`on_flush` is called when changes were saved, or `error_message` changed."""
        self.database = database
        self.error_message: str | None = None
        self._on_flush = on_flush
        self._pending_changes: list[Change] = []
        self._fallbacks: dict[Change, Callable[[], None]] = {}
        self._change_event = asyncio.Event()
        self._flush_lock = asyncio.Lock()
        self._commit_lock = Lock()

    @property
    def is_full(self) -> bool:
        return len(self._pending_changes) >= MAX_PENDING_WRITES

    def enqueue_write(
        self, change: Callable[Concatenate[Connection, P], None], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """`change` runs on another thread, and again if its transaction fails."""
        self._pending_changes.append(lambda db: change(db, *args, **kwargs))
        self._change_event.set()

    def enqueue_with_fallback(self, change: Change, fallback: Callable[[], None]) -> None:
        """Call `fallback` instead of retrying `change`, or at once if writes are failing."""
        if self.error_message:
            fallback()
        else:
            self.enqueue_write(change)
            self._fallbacks[self._pending_changes[-1]] = fallback

    async def process_writes(self) -> None:
        while True:
            await self._change_event.wait()
            await self.flush()
            if self.error_message:
                await asyncio.sleep(_RETRY_SECONDS)

    async def flush(self) -> None:
        """Make one attempt to commit all pending changes."""
        async with self._flush_lock:
            self._change_event.clear()
            if not self._pending_changes:
                return
            try:
                await asyncio.to_thread(self.commit_writes, len(self._pending_changes))
            except StoreError as error:
                self._change_event.set()
                self._call_fallbacks()
                consequence = (
                    "is lost: the write queue is full" if self.is_full else "waits in memory"
                )
                if self.error_message and consequence in self.error_message:
                    return
                self.error_message = f"{error} Until then, new text {consequence}."
                log.error("%s", self.error_message)
            else:
                if self.error_message:
                    log.info("Database writes succeed again, and all pending text is saved")
                self.error_message = None
                self._fallbacks = {
                    change: self._fallbacks[change]
                    for change in self._pending_changes
                    if change in self._fallbacks
                }
        self._on_flush()

    async def close(self) -> None:
        await self.flush()
        if any(change is not _write_nothing for change in self._pending_changes):
            log.error("Text that could not be saved to %s is lost", self.database.path)

    def commit_writes(self, count: int | None = None) -> None:
        """Commit the oldest `count` changes, blocking."""
        with self._commit_lock:  # The thread of a cancelled `flush` keeps running
            if changes := self._pending_changes[:count]:
                with self.database.begin_write() as db:
                    for change in changes:
                        change(db)
                del self._pending_changes[: len(changes)]

    def _call_fallbacks(self) -> None:
        fallbacks, self._fallbacks = self._fallbacks, {}
        for index, change in enumerate(self._pending_changes if fallbacks else ()):
            if change in fallbacks:
                self._pending_changes[index] = _write_nothing
                fallbacks[change]()


def _write_nothing(_: Connection) -> None:
    """Replaces a withdrawn change, so that a retry still runs and clears `error_message`."""
