"""The events of the Home Assistant integration."""

from dataclasses import dataclass

from wsbridge.core.events import Event


@dataclass(frozen=True)
class AutomationsChanged(Event):
    entity_ids: frozenset[str]  # The automations that exist and are turned on
