"""Slack Web API client. Calls block, never retry, and raise only `SlackError`."""

import logging
import re
import ssl
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web import SlackResponse

from wsbridge.integrations.slack.errors import NO_RESPONSE, RATE_LIMITED, UNREACHABLE, SlackError
from wsbridge.integrations.slack.outbox import Post
from wsbridge.integrations.slack.queues import Message, Queue
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.integrations.slack.text import build_plain_text_message
from wsbridge.meetings.layout import END_REASON_TEXTS, format_duration

# The SDK's logger would log request bodies, and one line per failed attempt.
NULL_LOGGER = logging.Logger("slack", logging.CRITICAL + 1)

_get_ssl_context = cache(ssl.create_default_context)  # Loading the certificates is slow

_TIMEOUT_SECONDS = 15
_DEFAULT_RETRY_AFTER_SECONDS = 5.0
_PAGE_SIZE = 200
_MAX_PAGES = 10
_MIN_POSTS_READ = 100
_MAX_CLOCK_SKEW_SECONDS = 3600.0
_EVENT_TYPE = "wsbridge_message"
_ENDED = re.compile(rf"\s(?:{'|'.join(END_REASON_TEXTS.values())}) · [\d hmins]+ · \d{{4}}-")


@dataclass(frozen=True)
class ChannelInfo:
    id: str
    is_archived: bool


class SlackApi:
    def __init__(self, config: SlackConfig, clock: Callable[[], float] = time.monotonic) -> None:
        self.client = WebClient(
            config.token,
            config.base_url,
            _TIMEOUT_SECONDS,
            ssl=_get_ssl_context(),
            logger=NULL_LOGGER,
            retry_handlers=[],  # The default handler can post a message twice
        )
        self._clock = clock
        self._limited_until: dict[str, float] = {}

    def post_message(self, queue: Queue, message: Message) -> tuple[str, str]:
        """Return the channel id and the `ts` of the new post."""
        response = self.call_method(
            "chat_postMessage",
            # Outside a thread, post by name: the name may now belong to another channel.
            channel=(queue.thread_ts and queue.channel_id) or queue.channel,
            thread_ts=queue.thread_ts,
            mrkdwn=False,
            unfurl_links=False,
            unfurl_media=False,
            **_build_content(message),
        )
        return response["channel"], response["ts"]

    def edit_message(self, queue: Queue, message: Message) -> None:
        content = _build_content(message)
        self.call_method("chat_update", channel=queue.channel_id, ts=message.ts, **content)

    def delete_message(self, queue: Queue, message: Message) -> None:
        self.call_method("chat_delete", channel=queue.channel_id, ts=message.ts)

    def upload_file(self, queue: Queue, message: Message, content: str) -> None:
        self.call_method(
            "files_upload_v2",
            channel=queue.channel_id,
            thread_ts=queue.thread_ts,
            filename=message.key,
            title=message.text,
            content=content,
        )

    def read_posts(self, channel_id: str, queue: Queue, oldest_time: float) -> dict[str, Post]:
        """Return the queue's parent and its posts from `latest_ts` on, by key or file name.

        Outside a thread, stop well before the Unix time `oldest_time`.
        """
        thread = {"ts": queue.thread_ts} if queue.thread_ts else {}
        items = self._iterate_pages(
            "conversations_replies" if thread else "conversations_history",
            "messages",
            channel=channel_id,
            oldest=queue.latest_ts,
            inclusive=True,
            include_all_metadata=True,
            **thread,
        )
        posts: dict[str, Post] = {}
        for count, item in enumerate(items):
            ts, metadata = item["ts"], item.get("metadata") or {}
            posts |= {file.get("name"): Post(ts, 0) for file in item.get("files", ())}
            payload = metadata["event_payload"] if metadata.get("event_type") == _EVENT_TYPE else {}
            if payload or ts == queue.thread_ts:
                shows_ended = ts == queue.thread_ts and bool(_ENDED.search(item.get("text", "")))
                posts[payload.get("key", ts)] = Post(ts, payload.get("revision", 0), shows_ended)
            # Channel history is sorted newest first, and the local clock may be skewed.
            is_too_old = float(ts) < oldest_time - _MAX_CLOCK_SKEW_SECONDS
            if is_too_old and not thread and count >= _MIN_POSTS_READ:
                break
        return posts

    def list_channels(self, kind: str) -> dict[str, ChannelInfo] | None:
        """Return the bot's `public` or `private` channels, keyed by id and by `#name`.

        Return None if the app lacks the scope for `kind`.
        """
        try:
            joined = list(
                self._iterate_pages("users_conversations", "channels", types=f"{kind}_channel")
            )
        except SlackError as error:
            if not error.is_read_forbidden:
                raise
            return None
        return {
            key: ChannelInfo(channel["id"], channel.get("is_archived", False))
            for channel in joined
            for key in (channel["id"], f"#{channel['name']}")
        }

    def resolve_channel_id(self, key: str) -> str:
        if not key.startswith("#"):
            return key
        for kind in ("public", "private"):
            if channel := (self.list_channels(kind) or {}).get(key):
                return channel.id
        raise SlackError("channel_not_found")

    def call_method(self, method: str, **arguments: Any) -> SlackResponse:
        """Call `method` of the SDK client, unless its Retry-After period is still running."""
        if (wait_seconds := self._limited_until.get(method, 0) - self._clock()) > 0:
            raise SlackError(RATE_LIMITED, retry_after_seconds=wait_seconds)
        try:
            response: SlackResponse = getattr(self.client, method)(**arguments)
        except SlackApiError as cause:
            error = _parse_error_response(cause.response)
        except URLError as cause:
            # urllib raises URLError only for failures before the request is sent.
            code = NO_RESPONSE if isinstance(cause, HTTPError) else UNREACHABLE
            error = SlackError(code, str(getattr(cause.reason, "strerror", None) or cause.reason))
        except (OSError, HTTPException, SlackClientError, ValueError) as cause:
            error = SlackError(NO_RESPONSE, type(cause).__name__)
        else:
            return response
        self._limited_until[method] = self._clock() + error.retry_after_seconds
        raise error

    def _iterate_pages(self, method: str, name: str, **arguments: Any) -> Iterator[dict[str, Any]]:
        cursor = None
        for _ in range(_MAX_PAGES):
            page = self.call_method(method, limit=_PAGE_SIZE, cursor=cursor, **arguments)
            yield from page[name] or ()
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                return
        raise SlackError("too_many_to_read")


def _build_content(message: Message) -> dict[str, Any]:
    payload = {"key": message.key, "revision": message.revision}
    metadata = {"event_type": _EVENT_TYPE, "event_payload": payload}
    text = message.visible_text
    if message.kind == "alert":
        text += f" · {format_duration(time.time() - message.created)} ago"
    content = build_plain_text_message(text, message.mentions)
    return {"parse": "none", "metadata": metadata, **content}


def get_header(response: SlackResponse, name: str) -> str | None:
    return next((value for key, value in response.headers.items() if key.lower() == name), None)


def _parse_error_response(response: SlackResponse) -> SlackError:
    data = response.data if isinstance(response.data, dict) else {}
    code = str(data.get("error"))
    if response.status_code == 429 or code in (RATE_LIMITED, "rate_limited"):
        seconds = get_header(response, "retry-after") or ""
        wait_seconds = float(seconds) if seconds.isdecimal() else _DEFAULT_RETRY_AFTER_SECONDS
        return SlackError(RATE_LIMITED, retry_after_seconds=wait_seconds)
    if code != "service_unavailable" and not (response.status_code < 500 and code.isidentifier()):
        # A proxy may have sent this response
        return SlackError(NO_RESPONSE, f"HTTP {response.status_code}")
    return SlackError(code, str(data.get("needed", "")))
