"""A client for Home Assistant's WebSocket API. It never queues or repeats a request."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any, TypeAlias

import aiohttp

from wsbridge.integrations.homeassistant.settings import TOKEN_SOURCE, HomeAssistantConfig

EventHandler: TypeAlias = Callable[[dict[str, Any]], None]

_CONNECT_TIMEOUT_SECONDS = 10.0
_REQUEST_TIMEOUT_SECONDS = 20.0
_HEARTBEAT_SECONDS = 10.0
_MAX_MESSAGE_BYTES = 128 * 2**20  # `get_states` returns all states in one message
_CLOSED_MESSAGE = "The connection to Home Assistant was lost."


class HomeAssistantError(Exception):
    """An error with a user-facing message that contains neither speech nor the token."""


class AuthorizationError(HomeAssistantError):
    pass


class Client:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket, self._ids = socket, count(1)
        self._pending: dict[int, asyncio.Future[dict[str, Any] | None]] = {}
        self._handlers: dict[int, EventHandler] = {}
        self.reader = asyncio.create_task(self._read_messages())  # Completes on disconnection

    async def send_request(self, kind: str, **fields: Any) -> Any:
        """Return the result of the command `kind`."""
        return await self._send_request(next(self._ids), kind, fields)

    async def subscribe(self, kind: str, handler: EventHandler, **fields: Any) -> int:
        """Return the subscription's id."""
        self._handlers[subscription_id := next(self._ids)] = handler
        await self._send_request(subscription_id, kind, fields)
        return subscription_id

    async def unsubscribe(self, subscription_id: int) -> None:
        del self._handlers[subscription_id]
        await self.send_request("unsubscribe_events", subscription=subscription_id)

    async def _send_request(self, request_id: int, kind: str, fields: dict[str, Any]) -> Any:
        self._pending[request_id] = future = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(_REQUEST_TIMEOUT_SECONDS):
                await self._socket.send_json({"id": request_id, "type": kind, **fields})
                reply = await future
        except TimeoutError:
            raise HomeAssistantError(f"Home Assistant did not answer {kind} in time.") from None
        except (aiohttp.ClientError, ConnectionError):
            reply = None
        finally:
            del self._pending[request_id]
        if reply is None:
            raise HomeAssistantError(_CLOSED_MESSAGE)
        if reply["success"]:
            return reply.get("result")
        if (code := reply["error"]["code"]) == "unauthorized":
            raise AuthorizationError(f"The token may not call {kind}. Use {TOKEN_SOURCE}.")
        hint = " Is its Conversation integration loaded?" * (code == "unknown_command")
        raise HomeAssistantError(f"Home Assistant answered {kind} with the error {code}.{hint}")

    async def _read_messages(self) -> None:
        # The socket closed, or a message is malformed
        with suppress(TypeError, ValueError, KeyError, aiohttp.ClientError):
            while True:
                message = await self._socket.receive_json()
                if message["type"] == "event":
                    if handler := self._handlers.get(message["id"]):
                        handler(message["event"])
                elif (future := self._pending.get(message["id"])) and not future.done():
                    future.set_result(message)
        for future in self._pending.values():
            if not future.done():
                future.set_result(None)


@asynccontextmanager
async def connect(config: HomeAssistantConfig) -> AsyncIterator[Client]:
    """Raise `HomeAssistantError` if the connection or the authentication fails."""
    async with aiohttp.ClientSession() as session:
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                socket = await session.ws_connect(
                    f"{config.url.rstrip('/')}/api/websocket",
                    heartbeat=_HEARTBEAT_SECONDS,
                    max_msg_size=_MAX_MESSAGE_BYTES,
                )
                await socket.receive_json()
                await socket.send_json({"type": "auth", "access_token": config.token})
                is_authenticated = (await socket.receive_json())["type"] == "auth_ok"
        except (aiohttp.ClientError, OSError, TypeError, ValueError, KeyError) as error:
            raise HomeAssistantError(
                f"Home Assistant is unreachable at {config.url}: {_describe_error(error)}. "
                "Check that it runs, and homeassistant.url."
            ) from None
        if not is_authenticated:
            raise AuthorizationError(
                f"Home Assistant rejected homeassistant.token. Use {TOKEN_SOURCE}, and restart."
            )
        client = Client(socket)
        try:
            yield client
        finally:
            await socket.close()
            await client.reader


def _describe_error(error: Exception) -> str:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not trusted"
        case aiohttp.ClientResponseError():
            return f"HTTP status {error.status}"
        case TimeoutError():
            return f"no response within {_CONNECT_TIMEOUT_SECONDS:g} s"
        case OSError():
            return "the connection failed"
    return "the response is not that of its WebSocket API"
