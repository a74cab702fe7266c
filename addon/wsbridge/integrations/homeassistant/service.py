"""The Home Assistant integration: discovery, sensor values and automations' sentences."""

from collections.abc import Mapping

from paho.mqtt.client import MQTTMessage

from wsbridge.core.bus import EventBus
from wsbridge.core.events import Draft, Finalized
from wsbridge.core.health import HealthRegistry
from wsbridge.core.privacy import LOCAL
from wsbridge.core.storage import DataDirectory
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.integrations.homeassistant.captions import Caption
from wsbridge.integrations.homeassistant.discovery import Discovery
from wsbridge.integrations.homeassistant.readings import Readings
from wsbridge.integrations.homeassistant.sentences import AutomationSentences
from wsbridge.integrations.mqtt.bridge import MqttBridge
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.triggers.service import TriggerService


class HomeAssistant(Component):
    def __init__(
        self,
        mqtt: MqttBridge,
        pipelines: Mapping[str, SourcePipeline],
        triggers: TriggerService,
        scheduler: InferenceScheduler,
        data_directory: DataDirectory,
        bus: EventBus,
        health: HealthRegistry,
        tasks: TaskSupervisor,
    ) -> None:
        self._mqtt, self._config, self._tasks = mqtt, mqtt.config, tasks
        sources = [pipeline.config for pipeline in pipelines.values()]
        # With discovery off, this still removes the devices that were announced earlier.
        self._discovery = Discovery(mqtt, sources, triggers, data_directory, bus, health)
        self._readings = (
            Readings(mqtt, pipelines, scheduler, bus, health) if mqtt.config.discovery else None
        )
        self.sentences = AutomationSentences(mqtt, sources, triggers, bus)
        # The status topic is a separate setting, often left unchanged when the prefix changes.
        for prefix in {"homeassistant", mqtt.config.discovery_prefix}:
            mqtt.connection.subscribe(f"{prefix}/status", self._handle_status)
        if mqtt.config.discovery and "draft" in mqtt.config.publish:
            captions = {slug: Caption(mqtt, slug) for slug in pipelines}
            bus.subscribe(Draft, lambda e: captions[e.source].handle_event(e), LOCAL)
            bus.subscribe(Finalized, lambda e: captions[e.source].handle_event(e), LOCAL)

    async def start(self) -> None:
        if self._config.enabled:
            self._tasks.spawn_task(self._discovery.run())
            if self._readings:
                self._tasks.spawn_task(self._readings.run())

    def _handle_status(self, message: MQTTMessage) -> None:
        if message.payload in (b"online", b"offline") and not message.retain:
            self._mqtt.set_subscriber_online(message.payload == b"online")
        if message.payload == b"online" and not message.retain:
            self._discovery.republish_devices()
            self.sentences.request_sentences()
