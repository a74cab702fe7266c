"""Reads and writes events on one client's socket, with size limits and timeouts."""

import asyncio
from contextlib import suppress
from typing import cast

from wyoming.event import Event, Eventable, async_read_event, async_write_event

MAX_PAYLOAD_BYTES = 16 * 2**20
_LINGER_SECONDS = 1.0


class RequestError(Exception):
    """Closes the connection with an `error` event. Logged, so it must not quote client data."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


def _create_bad_event_error() -> RequestError:
    return RequestError("bad-event", "This is not a Wyoming event.")


class _BoundedReader:
    """Limits the lengths that `async_read_event` reads, which it does not validate."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader

    async def readline(self) -> bytes:
        if (first_byte := await self._reader.readexactly(1)) != b"{":
            raise _create_bad_event_error()
        return first_byte + await self._reader.readline()

    async def readexactly(self, count: int) -> bytes:
        if count > MAX_PAYLOAD_BYTES:
            raise RequestError("too-large", f"An event may hold {MAX_PAYLOAD_BYTES // 2**20} MiB.")
        return await self._reader.readexactly(count)


class EventConnection:
    """Methods raise `EOFError` or `OSError` after the client disconnects."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, idle_seconds: float
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._idle_seconds = idle_seconds

    async def receive_event(self) -> Event:
        await asyncio.sleep(0)  # buffered reads never yield to the event loop
        try:
            async with asyncio.timeout(self._idle_seconds):
                event = await async_read_event(
                    cast(asyncio.StreamReader, _BoundedReader(self._reader))
                )
        except TimeoutError:
            raise RequestError(
                "idle",
                f"No event was received for {self._idle_seconds:g} s (wyoming.idle_seconds).",
            ) from None
        except (AttributeError, KeyError, RecursionError, TypeError):
            raise _create_bad_event_error() from None
        if event is None or not isinstance(event.type, str):
            raise _create_bad_event_error()
        if not isinstance(event.data, dict):
            event.data = {}
        return event

    async def send_event(self, message: Eventable) -> None:
        async with asyncio.timeout(self._idle_seconds):
            await async_write_event(message.event(), self._writer)

    async def discard_input(self) -> None:
        """Drain input before closing: unread input causes a TCP reset that drops our last event."""
        with suppress(OSError):
            self._writer.write_eof()
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self._reader.read(2**16):
                    pass
