"""Receives slash commands over Socket Mode, on a thread of its own."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient

from wsbridge.integrations.slack.api import NULL_LOGGER, SlackApi
from wsbridge.integrations.slack.errors import UNREACHABLE, SlackError
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.integrations.slack.slash import SlashCommand
from wsbridge.integrations.slack.text import build_plain_text_message, unescape_text
from wsbridge.meetings.commands import normalize_channel

_MIN_BACKOFF_SECONDS = 1.0
_MAX_BACKOFF_SECONDS = 60.0  # Slack allows about one new connection per minute
_REPORT_BACKOFF_SECONDS = 4.0
_CONNECT_TIMEOUT_SECONDS = 10.0
_PRIVATE_CHANNEL_PLACEHOLDER = "privategroup"


def receive_slash_commands(
    config: SlackConfig,
    handle_command: Callable[[SlashCommand], str],
    stop_event: Event,
    report_errors: Callable[[list[str]], None],
) -> None:
    """Maintain a Socket Mode connection until `stop_event` is set."""
    api = SlackApi(config)
    backoff_seconds = _MIN_BACKOFF_SECONDS
    while not stop_event.is_set():
        try:
            url = api.call_method("apps_connections_open", app_token=config.app_token)["url"]
            asyncio.run(
                _Connection(config, api, handle_command).serve_requests(
                    url, stop_event, lambda: report_errors([])
                )
            )
            backoff_seconds = _MIN_BACKOFF_SECONDS
        except SlackError as error:
            if not error.is_transient or backoff_seconds >= _REPORT_BACKOFF_SECONDS:
                report_errors([" ".join(error.describe_error(key="app_token"))])
            stop_event.wait(max(backoff_seconds, error.retry_after_seconds))
            backoff_seconds = min(2 * backoff_seconds, _MAX_BACKOFF_SECONDS)


@dataclass
class _Connection:
    """Uses the SDK's aiohttp client, because the default client busy-loops on a lost connection."""

    config: SlackConfig
    api: SlackApi
    handle_command: Callable[[SlashCommand], str]

    async def serve_requests(
        self, url: str, stop_event: Event, on_connected: Callable[[], None]
    ) -> None:
        assert self.config.app_token
        web_client = AsyncWebClient(base_url=self.config.base_url, logger=NULL_LOGGER)
        client = SocketModeClient(
            self.config.app_token, NULL_LOGGER, web_client=web_client, auto_reconnect_enabled=False
        )
        client.socket_mode_request_listeners.append(self._handle_request)
        client.wss_uri = url
        try:
            await asyncio.wait_for(client.connect(), _CONNECT_TIMEOUT_SECONDS)
            on_connected()
            while True:
                await asyncio.sleep(_MIN_BACKOFF_SECONDS)
                if stop_event.is_set() or not await client.is_connected():
                    return
        except TimeoutError:
            raise SlackError(UNREACHABLE, "its WebSocket did not open") from None
        finally:
            await client.close()

    async def _handle_request(
        self, client: AsyncBaseSocketModeClient, request: SocketModeRequest
    ) -> None:
        reply = None
        if request.type == "slash_commands":
            text = await asyncio.to_thread(self._build_reply, request)
            reply = {"response_type": "ephemeral", **build_plain_text_message(text)}
        await client.send_socket_mode_response(SocketModeResponse(request.envelope_id, reply))

    def _build_reply(self, request: SocketModeRequest) -> str:
        received = time.monotonic()
        user, text, channel_id, name = (
            str(request.payload.get(key) or "")
            for key in ("user_id", "text", "channel_id", "channel_name")
        )
        keys = {channel_id}
        if name != _PRIVATE_CHANNEL_PLACEHOLDER:
            keys.add(normalize_channel(name))
        elif user in self.config.allowed_users:
            try:
                private_channels = self.api.list_channels("private") or {}
            except SlackError as error:
                return " ".join(error.describe_error())
            keys.update(key for key in private_channels if private_channels[key].id == channel_id)
        return self.handle_command(SlashCommand(user, unescape_text(text), keys, received))
