"""Slack's Web API methods implemented strictly as documented.

Whatever real Slack would refuse, throttle, or turn into a mention, link or formatting is also
recorded in `violations`.
"""

import html
import json
import math
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

SCOPES = {
    "chat:write",
    "files:write",
    "commands",
    "channels:read",
    "channels:history",
    "groups:read",
    "groups:history",
}
_CALLS_PER_MINUTE = {"files.getUploadURLExternal": 20, "files.completeUploadExternal": 20}
_TIER_3_CALLS_PER_MINUTE = 50
_PAGE_SIZE = 15


class ApiError(Exception):
    def __init__(self, error, status=200, retry_after=None, **fields):
        self.body = {"ok": False, "error": error, **fields}
        self.status, self.retry_after = status, retry_after


@dataclass
class Message:
    ts: str
    thread_ts: str | None
    text: str  # Unescaped
    metadata: dict | None = None
    file: dict | None = None  # name, title, content
    editable: bool = True


@dataclass
class Channel:
    id: str
    name: str
    private: bool = False
    member: bool = True
    archived: bool = False
    messages: dict = field(default_factory=dict)  # by ts

    @property
    def posts(self):
        """The messages outside threads."""
        return self.get_replies(None)

    def get_replies(self, thread_ts):
        return [sent for sent in list(self.messages.values()) if sent.thread_ts == thread_ts]

    def get_thread(self, index=0):
        """Return the replies to the post at `index`, or none if it does not exist yet."""
        posts = self.posts
        return self.get_replies(posts[index].ts) if len(posts) > index else []


class Workspace:
    def __init__(self, clock):
        self.clock = clock
        self.token, self.app_token = "xoxb-stand-in", "xapp-stand-in"
        self.scopes = set(SCOPES)
        self.channels = {
            name: Channel(f"C0000000{number}", name, private=name == "board")
            for number, name in enumerate(("standup", "general", "log", "board"))
        }
        self.violations = []
        self.on_change = []  # called with each message that was posted or edited
        self.uploads = {}
        self.url = ""
        self._calls = defaultdict(deque)
        self._retry_times = {}
        self.sequence = 0

    def authorize_call(self, method, token):
        """Check the token and the rate limit of `method`."""
        if token != (self.app_token if method == "apps.connections.open" else self.token):
            raise ApiError("invalid_auth")
        if (wait := self._retry_times.get(method, 0) - self.clock()) > 0.01:
            self.violations.append(f"{method} ignored Retry-After")
            raise ApiError("ratelimited", 429, math.ceil(wait))
        if method != "chat.postMessage":
            self._enforce_rate(method, _CALLS_PER_MINUTE.get(method, _TIER_3_CALLS_PER_MINUTE), 60)

    def throttle_method(self, method, seconds):
        self._retry_times[method] = self.clock() + seconds
        raise ApiError("ratelimited", 429, seconds)

    def auth_test(self, _):
        return {"team": "Stand-in", "user": "wsbridge", "user_id": "U0BOT", "bot_id": "B0BOT"}

    def apps_connections_open(self, _):
        return {"url": f"{self.url.replace('http', 'ws')}socket?ticket=1"}

    def users_conversations(self, arguments):
        private = arguments.get("types") == "private_channel"
        self._require_scope("groups:read" if private else "channels:read")
        joined = [
            {"id": channel.id, "name": channel.name, "is_archived": channel.archived}
            for channel in self.channels.values()
            if channel.member and channel.private == private
        ]
        return _build_page("channels", joined, arguments)

    def chat_postMessage(self, arguments):
        self._require_scope("chat:write")
        channel = self._get_writable_channel(arguments["channel"], by_name=True)
        self._enforce_rate(f"posts in {channel.name}", 1, 0.99)
        if any(
            arguments.get(key) is not False for key in ("mrkdwn", "unfurl_links", "unfurl_media")
        ):
            self.violations.append("a post may be formatted or unfurled")
        if "metadata" in arguments and arguments["metadata"].keys() != {
            "event_type",
            "event_payload",
        }:
            self._raise_violation("invalid_metadata_format")
        message = self._add_message(
            channel, arguments, self._validate_text(arguments), metadata=arguments.get("metadata")
        )
        return {"channel": channel.id, "ts": message.ts}

    def chat_update(self, arguments):
        self._require_scope("chat:write")
        message = self._get_writable_channel(arguments["channel"]).messages.get(arguments["ts"])
        if not message or not message.editable:
            raise ApiError("edit_window_closed" if message else "message_not_found")
        message.text = self._validate_text(arguments)
        message.metadata = arguments.get("metadata", message.metadata)
        self._notify_change(message)
        return {"channel": arguments["channel"], "ts": message.ts}

    def chat_delete(self, arguments):
        self._require_scope("chat:write")
        messages = self._get_writable_channel(arguments["channel"]).messages
        if not messages.pop(arguments["ts"], None):
            raise ApiError("message_not_found")
        return {"channel": arguments["channel"], "ts": arguments["ts"]}

    def conversations_history(self, arguments):
        return self._read_messages(arguments, lambda channel: channel.posts[::-1])

    def conversations_replies(self, arguments):
        def select_thread(channel):
            if arguments["ts"] not in channel.messages:
                raise ApiError("thread_not_found")
            return [channel.messages[arguments["ts"]], *channel.get_replies(arguments["ts"])]

        return self._read_messages(arguments, select_thread)

    def files_getUploadURLExternal(self, arguments):
        self._require_scope("files:write")
        file_id = f"F{len(self.uploads):08}"
        self.uploads[file_id] = {"name": arguments["filename"], "length": int(arguments["length"])}
        return {"file_id": file_id, "upload_url": f"{self.url}upload/{file_id}"}

    def files_completeUploadExternal(self, arguments):
        self._require_scope("files:write")
        channel = self._get_writable_channel(arguments["channel_id"])
        (named,) = json.loads(arguments["files"])
        upload = self.uploads[named["id"]]
        content = upload.pop("content", b"")
        if len(content) != upload["length"]:
            self._raise_violation("file_not_found")
        file = {"name": upload["name"], "title": named["title"], "content": content.decode()}
        self._add_message(channel, arguments, "", file=file)
        return {"files": [{"id": named["id"]}]}

    def add_user_messages(self, name, count, thread_ts=None):
        """Add `count` empty messages from other users."""
        for _ in range(count):
            self._add_message(self.channels[name], {"thread_ts": thread_ts}, "")

    def _add_message(self, channel, arguments, text, **extras):
        thread_ts = arguments.get("thread_ts")
        parent = channel.messages.get(thread_ts)
        if thread_ts and (not parent or parent.thread_ts):
            self._raise_violation("invalid_thread_ts")
        self.sequence += 1
        message = Message(f"1700000000.{self.sequence:06}", thread_ts, text, **extras)
        channel.messages[message.ts] = message
        self._notify_change(message)
        return message

    def _notify_change(self, message):
        for callback in self.on_change:
            callback(message)

    def _validate_text(self, arguments):
        *mention_blocks, block = arguments["blocks"]
        prefix = "".join(f"{item['text']['text']} " for item in mention_blocks)
        if not re.fullmatch(r"(<[!@][\w^]+> )*", prefix) or any(
            item["text"]["type"] != "mrkdwn" for item in mention_blocks
        ):
            self.violations.append("a mention is malformed")
        text = block["text"]
        if not arguments["text"] or not text["text"]:
            self._raise_violation("no_text")
        if len(arguments["text"].encode()) > 4000:
            self._raise_violation("msg_too_long")
        if len(text["text"]) > 3000:
            self._raise_violation("invalid_blocks")
        if block.get("expand") is not True:
            self.violations.append("a section may be collapsed")
        is_plain = (text["type"], text.get("emoji"), arguments.get("parse")) == (
            "plain_text",
            False,
            "none",
        )
        markup = re.search(
            r"[<>]|&(?!amp;|lt;|gt;)", arguments["text"].removeprefix(prefix) + text["text"]
        )
        if not is_plain or markup or arguments.get("link_names"):
            self.violations.append("text may become a mention, a link or formatting")
        return prefix + html.unescape(text["text"])

    def _read_messages(self, arguments, select):
        channel = self._get_visible_channel(arguments["channel"])
        self._require_scope("groups:history" if channel.private else "channels:history")
        if not channel.member:
            raise ApiError("not_in_channel")
        oldest = arguments.get("oldest", "")
        messages = [
            {"ts": message.ts, "text": html.escape(message.text, quote=False)}
            | ({"files": [{"name": message.file["name"]}]} if message.file else {})
            | (
                {"metadata": message.metadata}
                if message.metadata and arguments.get("include_all_metadata") == "1"
                else {}
            )
            for message in select(channel)
            if message.ts > oldest
            or message.ts == arguments.get("ts")
            or (message.ts == oldest and arguments.get("inclusive") == "1")
        ]
        return _build_page("messages", messages, arguments)

    def _get_visible_channel(self, key, by_name=False):
        for channel in self.channels.values():
            named = key == channel.id or (by_name and key.removeprefix("#") == channel.name)
            if named and (channel.member or not channel.private):
                return channel
        raise ApiError("channel_not_found")

    def _get_writable_channel(self, key, by_name=False):
        channel = self._get_visible_channel(key, by_name)
        if channel.archived or not channel.member:
            raise ApiError("is_archived" if channel.archived else "not_in_channel")
        return channel

    def _require_scope(self, scope):
        if scope not in self.scopes:
            raise ApiError("missing_scope", needed=scope, provided=",".join(self.scopes))

    def _enforce_rate(self, bucket, count, seconds):
        calls, now = self._calls[bucket], self.clock()
        while calls and calls[0] <= now - seconds:
            calls.popleft()
        if len(calls) >= count:
            self.violations.append(f"too many of {bucket}")
            raise ApiError("ratelimited", 429, math.ceil(calls[0] + seconds - now))
        calls.append(now)

    def _raise_violation(self, error):
        self.violations.append(error)
        raise ApiError(error)


def _build_page(name, items, arguments):
    start = int(arguments.get("cursor") or 0)
    end = start + min(int(arguments.get("limit", 100)), _PAGE_SIZE)
    cursor = str(end) if end < len(items) else ""
    return {name: items[start:end], "response_metadata": {"next_cursor": cursor}}
