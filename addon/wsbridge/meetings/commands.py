"""Meeting commands and their validation. Each `ValueError` message is shown to the user."""

import json
from dataclasses import dataclass, field, fields

import regex

ACTIONS = ("start", "pause", "resume", "stop")
MAX_TITLE_LENGTH = 200
NO_CHANNEL = "none"
CHANNEL_ID = regex.compile(r"[CGD][A-Z0-9]{8,}")

_USAGE = "A command is START, PAUSE, RESUME, STOP, or JSON with 'action', 'title' and 'channel'."
_WHITESPACE_OR_CONTROL = regex.compile(r"[\s\p{Cc}\p{Cs}\p{Bidi_Control}]+")


@dataclass(frozen=True)
class MeetingCommand:
    action: str
    title: str | None = field(default=None, repr=False)
    channel: str | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(value, str | None) for value in vars(self).values()):
            raise ValueError("'action', 'title' and 'channel' must be strings.")
        for name, value in vars(self).items():
            object.__setattr__(self, name, collapse_whitespace(value or "") or None)
        object.__setattr__(self, "action", (self.action or "").lower())
        if self.action not in ACTIONS:
            raise ValueError(_USAGE)
        if len(self.title or "") > MAX_TITLE_LENGTH:
            raise ValueError(f"'title' must have at most {MAX_TITLE_LENGTH} characters.")


def parse_command(payload: str) -> MeetingCommand:
    if not payload.lstrip().startswith("{"):
        return MeetingCommand(payload)
    try:
        values = json.loads(payload)
    except (ValueError, RecursionError):
        raise ValueError(f"The command is not valid JSON. {_USAGE}") from None
    # Reject unknown keys: a misspelled 'channel' would select the default channels.
    if "action" not in values or values.keys() - {item.name for item in fields(MeetingCommand)}:
        raise ValueError(_USAGE)
    return MeetingCommand(**values)


def normalize_channel(channel: str) -> str:
    """Return the canonical form of `channel`: its id, or `#name` in lower case."""
    channel = channel.strip()
    return channel if CHANNEL_ID.fullmatch(channel) else f"#{channel.removeprefix('#').lower()}"


def collapse_whitespace(text: str) -> str:
    return _WHITESPACE_OR_CONTROL.sub(" ", text).strip()
