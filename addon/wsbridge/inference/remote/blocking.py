"""An inference server's models for commands that read files. An outage has a timeout."""

import asyncio
import atexit
import logging
import math
import time
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from threading import Thread
from typing import Any

from wsbridge.asr.settings import OFF, ModelConfig
from wsbridge.inference.deadline_queue import DeadlineQueue
from wsbridge.inference.messages import Request, T
from wsbridge.inference.remote.connection import (
    ServerConnection,
    ServerError,
    ServerUnavailableError,
    describe_ignored_vocabulary,
)
from wsbridge.inference.remote.protocol import Role, ServerStatus
from wsbridge.inference.supervisor import WorkerSupervisor

log = logging.getLogger(__name__)

_MAX_OUTAGE_SECONDS = 30.0
_POLL_SECONDS = 0.5
_STATUS_POLL_SECONDS = 1.0


class BlockingConnection:
    """Runs I/O on a dedicated thread, since an event loop with a simulated clock has no I/O."""

    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self._connection = ServerConnection(config)
        self.name = self._connection.name
        self._outage_start_time = math.inf  # Shared, so that queued requests add no timeout
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, name="inference", daemon=True).start()
        atexit.register(lambda: self._run_coroutine(self._connection.aclose()))

    def wait_for_status(
        self, languages: Collection[str], get_progress: Callable[[ServerStatus], str | None]
    ) -> ServerStatus:
        """Poll until `get_progress` returns None. Raise `ServerError` at the first failure."""
        previous = None
        while True:
            status = self._run_coroutine(self._connection.get_status(languages))
            if not (progress := get_progress(status)):
                return status
            if progress != previous:
                log.info("Waiting for the inference server: %s", previous := progress)
            time.sleep(_POLL_SECONDS)

    def execute_request(
        self, role: Role, request: Request[T], max_outage_seconds: float = _MAX_OUTAGE_SECONDS
    ) -> T:
        """Raise `ServerUnavailableError` once an outage has lasted for `max_outage_seconds`."""
        while True:
            try:
                result = self._run_coroutine(self._execute_with_polling(role, request))
            except ServerUnavailableError:
                now = time.monotonic()
                self._outage_start_time = min(self._outage_start_time, now)
                if now - self._outage_start_time >= max_outage_seconds:
                    raise
                time.sleep(_POLL_SECONDS)
            else:
                self._outage_start_time = math.inf
                return result

    async def _execute_with_polling(self, role: Role, request: Request[T]) -> T:
        """A failed status poll aborts a request to a server that has stopped responding."""

        async def poll_status() -> None:
            while True:
                await asyncio.sleep(_STATUS_POLL_SECONDS)
                with suppress(ServerError):
                    await self._connection.get_status(())

        poll_task = asyncio.create_task(poll_status())
        try:
            return await self._connection.execute_request(role, request)
        finally:
            poll_task.cancel()

    def _run_coroutine(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


class BlockingClient(WorkerSupervisor):
    """One of the server's models, which is already loaded."""

    def __init__(
        self, connection: BlockingConnection, role: Role, languages: Collection[str]
    ) -> None:
        super().__init__(connection.config, languages)
        self.phrase_queue = DeadlineQueue(connection.name)
        self._connection = connection
        self._role = role
        self._set_error_message(None)

    def is_available(self, language: str) -> bool:
        return language in self._languages

    async def execute_request(self, request: Request[T]) -> T:
        return await asyncio.to_thread(self._connection.execute_request, self._role, request)


def connect_first_pass(config: ModelConfig, language: str) -> BlockingClient:
    """Wait until the server has loaded its model for `language`."""
    connection = BlockingConnection(config)
    status = connection.wait_for_status([language], lambda status: status.error_message)
    if warning := describe_ignored_vocabulary(config, status):
        log.warning("%s", warning)
    return BlockingClient(connection, "first_pass", [language])


def connect_second_pass(config: ModelConfig) -> BlockingClient | None:
    """Wait until the server has loaded its second-pass model, if it has one."""
    if config.second_pass == OFF:
        return None
    connection = BlockingConnection(config)

    def get_progress(status: ServerStatus) -> str | None:
        return status.second_pass.error_message if status.second_pass.is_preparing else None

    status = connection.wait_for_status((), get_progress).second_pass
    if status.error_message:
        log.warning("Continuing without the second pass: %s", status.error_message)
    if status.error_message or not status.languages:
        return None
    return BlockingClient(connection, "second_pass", status.languages)
