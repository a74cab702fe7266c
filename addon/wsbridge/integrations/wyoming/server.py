"""The Wyoming TCP server, with its connection and request limits."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wyoming.error import Error

from wsbridge.asr.settings import ModelConfig
from wsbridge.core.errors import ModelError, UserError
from wsbridge.core.network import describe_port_error
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.engine.settings import EngineConfig
from wsbridge.integrations.wyoming.address import describe_address
from wsbridge.integrations.wyoming.connection import EventConnection, RequestError
from wsbridge.integrations.wyoming.pool import RecognizerPool
from wsbridge.integrations.wyoming.request import Request
from wsbridge.integrations.wyoming.session import Session
from wsbridge.integrations.wyoming.settings import WyomingConfig

log = logging.getLogger(__name__)

_RESERVED_CONNECTION_COUNT = 16  # for `describe` requests while max_clients are transcribing
_LOG_INTERVAL_SECONDS = 60.0  # Minimum interval between log lines for one error code


class WyomingServer(Component):
    def __init__(
        self,
        config: WyomingConfig,
        model: ModelConfig,
        settings: EngineConfig,
        instance: str,
        pool: RecognizerPool,
        tasks: TaskSupervisor,
    ) -> None:
        self._config, self._model, self._settings = config, model, settings
        self._instance, self._pool, self._tasks = instance, pool, tasks
        self.listening = asyncio.Event()  # set once the port is open
        self._server: asyncio.Server | None = None
        self._connection_count = self._request_count = 0
        self._next_log_times: dict[str, float] = {}

    async def start(self) -> None:
        if not self._config.enabled:
            return
        host, port = self._config.host, self._config.port
        try:
            self._server = await asyncio.start_server(self._accept_connection, host, port)
        except OSError as error:
            message = describe_port_error("wyoming", host, port, error)
            raise UserError(f"Wyoming: {message}") from None
        log.info("Wyoming: listening on %s", describe_address(self._config))
        self.listening.set()
        if self._config.zeroconf:
            self._start_announcement(self._server)

    async def stop(self) -> None:
        if self._server:
            self._server.close()

    def _start_announcement(self, server: asyncio.Server) -> None:
        from wsbridge.integrations.wyoming.announcement import (  # zeroconf is slow to import
            announce_service,
            find_routable_address,
        )

        if address := find_routable_address(socket.getsockname()[0] for socket in server.sockets):
            self._tasks.spawn_task(announce_service(self._instance, address, self._config.port))

    def _accept_connection(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if self._connection_count >= self._config.max_clients + _RESERVED_CONNECTION_COUNT:
            self._log_error(RequestError("connections", "Too many connections are open."))
            writer.close()
        else:
            self._connection_count += 1
            self._tasks.spawn_task(self._serve_connection(reader, writer))

    async def _serve_connection(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        connection = EventConnection(reader, writer, self._config.idle_seconds)
        try:
            await Session(connection, self._config, self._model, self._admit_request).run()
        except Exception as error:  # a client must not crash the service
            if request_error := _convert_error(error):
                self._log_error(request_error)
                with suppress(OSError):
                    await connection.send_event(Error(str(request_error), request_error.code))
                    await connection.discard_input()
        finally:
            self._connection_count -= 1
            writer.transport.abort()  # `close` blocks if the client does not read

    @contextmanager
    def _admit_request(self, language: str) -> Iterator[Request]:
        if self._request_count >= (limit := self._config.max_clients):
            raise RequestError(
                "busy", f"Too many requests at once; wyoming.max_clients is {limit}."
            )
        self._request_count += 1
        try:
            yield Request(self._settings, language, self._pool)
        finally:
            self._request_count -= 1

    def _log_error(self, request_error: RequestError) -> None:
        if (now := time.monotonic()) >= self._next_log_times.get(request_error.code, 0):
            self._next_log_times[request_error.code] = now + _LOG_INTERVAL_SECONDS
            log.warning("Wyoming: a client was refused: %s", request_error)


def _convert_error(error: BaseException) -> RequestError | None:
    """Return the error to send to the client, or None if it has disconnected."""
    match error:
        case BaseExceptionGroup():
            return _convert_error(error.exceptions[0])
        case RequestError():
            return error
        case EOFError() | OSError():
            return None
        case ModelError():
            return RequestError("model", str(error))
        case _:  # the message might contain speech
            return RequestError("internal", f"Unexpected {type(error).__name__}.")
