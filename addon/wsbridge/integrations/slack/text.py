"""Escapes text so that Slack never interprets it as markup."""

import html
from collections.abc import Sequence
from typing import Any


def escape_text(text: str) -> str:
    return html.escape(text, quote=False)


def unescape_text(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def get_escaped_size(text: str) -> int:
    """Return the size of `text` in UTF-8 bytes after escaping."""
    return len(escape_text(text).encode())


def _format_mention(name: str) -> str:
    if name in ("here", "channel"):
        return f"<!{name}>"
    return f"<!subteam^{name}>" if name.startswith("S") else f"<@{name}>"


def build_plain_text_message(text: str, mentions: Sequence[str] = ()) -> dict[str, Any]:
    """Return message arguments with a plain-text block, as `chat.update` cannot disable mrkdwn."""
    text = escape_text(text)
    # Without `expand`, Slack may hide a long section's newest words behind "see more".
    block = {
        "type": "section",
        "text": {"type": "plain_text", "text": text, "emoji": False},
        "expand": True,
    }
    if not mentions:
        return {"text": text, "blocks": [block]}
    markup = " ".join(map(_format_mention, mentions))  # Only a mrkdwn block can mention
    mention_block = {"type": "section", "text": {"type": "mrkdwn", "text": markup}}
    return {"text": f"{markup} {text}", "blocks": [mention_block, block]}
