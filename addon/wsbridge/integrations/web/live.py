"""The WebSocket endpoint. Each message is the difference from the client's previous snapshot.

Nothing is queued, so a stalled client uses no memory, blocks nothing and catches up in one message.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from wsbridge.integrations.web.access import SCOPE

MAX_CLIENT_COUNT = 64
MAX_MESSAGE_BYTES = 256
_REFRESH_SECONDS = 0.1
_COALESCE_SECONDS = 0.02  # Delay that batches changes, and limits the message rate
_HEARTBEAT_SECONDS = 2.0
_PING_SECONDS = 20.0


class _Client:
    def __init__(self, socket: web.WebSocketResponse, scope: str) -> None:
        self.socket, self.scope = socket, scope
        self.view = ""  # The client's only message is the name of its current view
        self.wakeup = asyncio.Event()


class LiveUpdates:
    def __init__(self, get_snapshot: Callable[[str, str], dict[str, Any]]) -> None:
        self._get_snapshot = get_snapshot
        self._clients: set[_Client] = set()

    def __len__(self) -> int:
        return len(self._clients)

    def notify_clients(self) -> None:
        for client in self._clients:
            client.wakeup.set()

    async def handle_websocket(self, request: web.Request) -> web.WebSocketResponse:
        if len(self) >= MAX_CLIENT_COUNT:
            raise web.HTTPServiceUnavailable(
                text=f"The limit of {MAX_CLIENT_COUNT} connections is reached."
            )
        socket = web.WebSocketResponse(
            protocols=["wsbridge"],
            heartbeat=_PING_SECONDS,
            max_msg_size=MAX_MESSAGE_BYTES,
            compress=False,
        )
        await socket.prepare(request)
        transport = request.transport
        self._clients.add(client := _Client(socket, request[SCOPE]))
        try:
            async with asyncio.TaskGroup() as tasks:
                send_task = tasks.create_task(self._send_changes(client))
                async for message in socket:
                    if message.type is WSMsgType.TEXT:
                        client.view = message.data
                        client.wakeup.set()
                send_task.cancel()
        finally:
            self._clients.discard(client)
            with suppress(AttributeError):  # Raised by a TLS transport that is already closed
                if transport and transport.get_write_buffer_size():
                    transport.abort()  # close() would wait indefinitely for a stalled client
        return socket

    async def _send_changes(self, client: _Client) -> None:
        sent_snapshot: dict[str, Any] = {}
        last_send_time = 0.0
        with suppress(ConnectionError):
            while True:
                client.wakeup.clear()
                snapshot = self._get_snapshot(client.view, client.scope)
                changes = {
                    key: value for key, value in snapshot.items() if value != sent_snapshot.get(key)
                }
                deleted_keys = sent_snapshot.keys() - snapshot.keys()
                changes |= dict.fromkeys(deleted_keys)  # The page deletes a key with a null value.
                if changes or time.monotonic() - last_send_time > _HEARTBEAT_SECONDS:
                    await client.socket.send_json(changes)
                    sent_snapshot, last_send_time = snapshot, time.monotonic()
                await asyncio.sleep(_COALESCE_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_REFRESH_SECONDS - _COALESCE_SECONDS):
                        await client.wakeup.wait()
