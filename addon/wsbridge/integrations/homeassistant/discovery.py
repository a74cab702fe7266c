"""Synchronizes Home Assistant's discovered devices with the sources that this service owns."""

import asyncio
import json
import time
from collections.abc import Iterable
from contextlib import suppress

import voluptuous as vol
from paho.mqtt.client import MQTTMessage

from wsbridge.core.bus import EventBus
from wsbridge.core.health import HealthRegistry
from wsbridge.core.storage import DataDirectory
from wsbridge.integrations.homeassistant.discovery_store import DEVICE_SCHEMA, DiscoveryStore
from wsbridge.integrations.homeassistant.entities import (
    Component,
    Device,
    build_device,
    build_discovery_topic,
)
from wsbridge.integrations.mqtt.bridge import MqttBridge
from wsbridge.integrations.mqtt.events import BrokerConnected, SourceClaimed
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.events import TriggersReloaded
from wsbridge.triggers.service import TriggerService

_REDISCOVERY_SECONDS = 2.0  # Delay in which Home Assistant loads entities before their removal
# Removals are republished if Home Assistant starts within this time
_REMOVAL_REPLAY_SECONDS = 900.0


class Discovery:
    def __init__(
        self,
        mqtt: MqttBridge,
        sources: Iterable[SourceConfig],
        triggers: TriggerService,
        data_directory: DataDirectory,
        bus: EventBus,
        health: HealthRegistry,
    ) -> None:
        self._config = config = mqtt.config
        self._mqtt, self._triggers, self._health = mqtt, triggers, health
        self._sources = {
            build_discovery_topic(config, source): source for source in sources if config.discovery
        }
        self._store = DiscoveryStore(
            data_directory.path / f"{data_directory.instance}.discovery.json"
        )
        self._announced = dict(self._store.devices)  # devices announced by any instance
        self._own_availability_topics = {  # the stored topic differs if base_topic has changed
            self._mqtt.availability_topic,
            *(device["availability_topic"] for device in self._announced.values()),
        }
        self._removed: dict[str, Device] = {}  # Device payloads from before their removal
        self._removal_time = 0.0
        self._home_assistant_started = False
        self._update_requested = asyncio.Event()

        for event_type in (BrokerConnected, SourceClaimed, TriggersReloaded):
            bus.subscribe(event_type, lambda _: self._update_requested.set())
        if config.discovery:
            mqtt.connection.subscribe(
                f"{config.discovery_prefix}/device/+/config", self._handle_device
            )

    def republish_devices(self) -> None:
        """Publish all devices and recent removals again, after Home Assistant has connected."""
        self._home_assistant_started = True
        self._update_requested.set()

    async def run(self) -> None:
        while await self._update_requested.wait():
            self._update_requested.clear()
            await self._update_devices()

    def _handle_device(self, message: MQTTMessage) -> None:
        with suppress(ValueError, RecursionError, vol.Invalid):
            device = DEVICE_SCHEMA(json.loads(message.payload))
            if not self._is_own_device(device):
                self._removed.pop(message.topic, None)
                self._announced[message.topic] = device
            elif message.retain:  # A message that is not retained is an echo of our own
                self._merge_announced_device(message.topic, device)

    async def _update_devices(self) -> None:
        is_republish, self._home_assistant_started = self._home_assistant_started, False
        if is_republish:
            if time.monotonic() - self._removal_time < _REMOVAL_REPLAY_SECONDS:
                for topic, device in self._removed.items():
                    self._merge_announced_device(topic, device)
            self._removed.clear()

        # Home Assistant only removes entities that it has discovered since it last started.
        if reduced_devices := self._find_devices_with_stale_entities(self._build_target_devices()):
            for topic, device in reduced_devices.items():
                self._publish_device(topic, device, retain=False)
            await asyncio.sleep(_REDISCOVERY_SECONDS)
        if self._mqtt.connection.error_message:
            return

        targets = self._build_target_devices()
        if not is_republish and (
            reduced_devices := self._find_devices_with_stale_entities(targets)
        ):
            self._removed |= reduced_devices
            self._removal_time = time.monotonic()
        # Removals are published first, to release their entity ids.
        for topic, target in sorted(targets.items(), key=lambda item: item[1] is not None):
            if target:
                self._announce_device(topic, target)
            else:
                self._remove_device(topic)
        self._store.save_devices(
            {
                topic: device
                for topic, device in self._announced.items()
                if self._is_own_device(device)
            }
        )

    def _build_target_devices(self) -> dict[str, Device | None]:
        """Map each discovery topic that this service owns to its payload, or None to remove it."""
        removed: dict[str, Device | None] = {
            topic: None
            for topic, device in self._announced.items()
            if self._is_own_device(device) and topic not in self._sources
        }
        availability = self._mqtt.availability_topic
        return removed | {
            topic: build_device(
                self._config,
                source,
                self._triggers.config_triggers,
                availability,
                "Slack" in self._health.parts,
            )
            for topic, source in self._sources.items()
            if self._mqtt.owns_source(source.slug)
        }

    def _find_devices_with_stale_entities(
        self, targets: dict[str, Device | None]
    ) -> dict[str, Device]:
        """Return the announced devices that have an entity which `targets` lacks."""
        return {
            topic: self._announced[topic]
            for topic, target in targets.items()
            if any(
                "unique_id" in component
                for component in self._find_stale_components(topic, target).values()
            )
        }

    def _find_stale_components(self, topic: str, target: Device | None) -> dict[str, Component]:
        kept = target["components"] if target else {}
        announced = self._announced.get(topic, {}).get("components", {})
        return {key: component for key, component in announced.items() if key not in kept}

    def _announce_device(self, topic: str, device: Device) -> None:
        if stale := self._find_stale_components(topic, device):
            blanks = {key: {"platform": item["platform"]} for key, item in stale.items()}
            self._publish_device(topic, device | {"components": device["components"] | blanks})
        self._publish_device(topic, device)
        self._announced[topic] = device

    def _remove_device(self, topic: str) -> None:
        (root,) = self._announced.pop(topic)["device"]["identifiers"]
        self._mqtt.connection.publish(topic, "", retain=True)
        if all(root != self._mqtt.build_topic(source.slug) for source in self._sources.values()):
            self._mqtt.connection.publish(f"{root}/readings", "", retain=True)

    def _merge_announced_device(self, topic: str, device: Device) -> None:
        known = self._announced.get(topic, device)
        self._announced[topic] = device | {"components": device["components"] | known["components"]}

    def _is_own_device(self, device: Device) -> bool:
        return device["availability_topic"] in self._own_availability_topics

    def _publish_device(self, topic: str, device: Device, retain: bool = True) -> None:
        self._mqtt.connection.publish(topic, json.dumps(device), retain=retain)
