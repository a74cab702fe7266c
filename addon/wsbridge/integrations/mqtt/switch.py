"""Parses the payloads of switch-like command topics."""

import json
from contextlib import suppress

# Home Assistant's templates render `True` for a boolean, `on` for a state and `1.0` for a number.
_ON_PAYLOADS = ("on", "true", "yes", "1", "1.0")
_OFF_PAYLOADS = ("off", "false", "no", "0", "0.0")
_SWITCH_VALUES = dict.fromkeys(_ON_PAYLOADS, True) | dict.fromkeys(_OFF_PAYLOADS, False)
_LISTENING_VALUES = _SWITCH_VALUES | {
    **dict.fromkeys(("unmute", "listening"), True),
    **dict.fromkeys(("mute", "muted"), False),
}


def unwrap_payload(payload: str) -> str:
    """Return `payload` without quotes, or the value of `{"state": VALUE}`."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(payload), dict) and value.keys() == {"state"}:
            payload = str(value["state"])
    return payload.strip().strip("\"'")


def parse_switch(payload: str) -> bool | None:
    """Return whether `payload` means on, or None if it means neither on nor off."""
    return _SWITCH_VALUES.get(unwrap_payload(payload).lower())


def parse_listening_switch(payload: str) -> bool | None:
    """Like `parse_switch`, but also accept `mute`, `unmute` and the source's own states."""
    return _LISTENING_VALUES.get(unwrap_payload(payload).lower())
