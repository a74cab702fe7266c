"""The `readings` topic: the sensor values that a source's state does not contain.

It is retained, so that an entity has a value whenever Home Assistant subscribes.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

from wsbridge.core.bus import EventBus
from wsbridge.core.events import HealthChanged, Speech
from wsbridge.core.health import HealthRegistry
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.integrations.mqtt.bridge import MqttBridge
from wsbridge.integrations.mqtt.events import SourceClaimed
from wsbridge.pipeline.source import SourcePipeline

_MEASUREMENT_SECONDS = 30.0  # Each new value is a row in Home Assistant's database


class Readings:
    def __init__(
        self,
        mqtt: MqttBridge,
        pipelines: Mapping[str, SourcePipeline],
        scheduler: InferenceScheduler,
        bus: EventBus,
        health: HealthRegistry,
    ) -> None:
        self._mqtt, self._pipelines = mqtt, pipelines
        self._scheduler, self._health = scheduler, health
        self._delays: dict[str, float] = {}
        self._load_percent: int | None = None
        self._published: dict[str, dict[str, Any]] = {}
        bus.subscribe(SourceClaimed, lambda event: self._publish_readings(event.source, True))
        bus.subscribe(Speech, lambda event: self._publish_readings(event.source))
        bus.subscribe(HealthChanged, lambda _: self._publish_all_readings())

    async def run(self) -> None:
        while True:
            busy_before = self._scheduler.busy_seconds
            await asyncio.sleep(_MEASUREMENT_SECONDS)
            load = (self._scheduler.busy_seconds - busy_before) / _MEASUREMENT_SECONDS
            self._load_percent = min(round(100 * load), 100)
            self._delays = {
                slug: round(pipeline.word_delay_seconds, 1)
                for slug, pipeline in self._pipelines.items()
                if pipeline.word_delay_seconds
            }
            self._publish_all_readings()

    def _publish_all_readings(self) -> None:
        for slug in self._pipelines:
            self._publish_readings(slug)

    def _publish_readings(self, slug: str, force: bool = False) -> None:
        has_speech = "speech" in self._mqtt.config.publish
        readings = {
            "speech": self._pipelines[slug].is_speaking if has_speech else None,
            "delay": self._delays.get(slug),
            "load": self._load_percent,
            "trigger_problem": self._health.parts.get("Triggers"),
            "meeting_problem": self._health.parts.get("Meetings"),
            "slack_problem": self._health.parts.get("Slack"),
        }
        if self._mqtt.owns_source(slug) and (force or readings != self._published.get(slug)):
            self._published[slug] = readings
            self._mqtt.publish(slug, "readings", readings, retain=True)
