"""Tracks which instance owns each source's topics, from the retained messages."""

import json
from contextlib import suppress


def parse_state_field(state: bytes | bytearray, name: str) -> str | None:
    """Return a field of a `state` payload, or None if the payload is invalid."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return str(json.loads(state)[name])
    return None


class SourceOwnership:
    def __init__(self, instance: str) -> None:
        self._instance = instance
        self._online_instances: set[str] = set()
        self._owners: dict[str, str] = {}
        self._owned_slugs: set[str] = set()

    def clear_availability(self) -> None:
        """Clear availability: a restarted broker may have lost an `offline` message."""
        self._online_instances.clear()

    def handle_availability(self, instance: str, payload: bytes | bytearray) -> None:
        if payload == b"online":
            self._online_instances.add(instance)
        else:
            self._online_instances.discard(instance)

    def handle_state(self, slug: str, payload: bytes | bytearray, retained: bool) -> bool:
        """Record the owner of `slug`. Return whether a conflict requires republishing our state."""
        owner = parse_state_field(payload, "instance") or self._instance
        # If two instances claim a slug concurrently, the lower instance name takes precedence.
        if not retained and slug in self._owned_slugs and self._instance <= owner:
            return owner != self._instance
        if retained or owner != self._instance:
            self._owners[slug] = owner
            self._owned_slugs.discard(slug)
        return False

    def find_other_owner(self, slug: str) -> str | None:
        """Return the other online instance that owns `slug`, or claim it and return None."""
        owner = self._owners.get(slug, self._instance)
        if owner != self._instance and owner in self._online_instances:
            return owner
        self._owners[slug] = self._instance
        self._owned_slugs.add(slug)
        return None
