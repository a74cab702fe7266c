"""Prometheus metrics. Labels contain names from the config, never transcribed text."""

from collections.abc import Iterator, Mapping
from typing import get_args

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from wsbridge import __version__
from wsbridge.core.bus import EventBus
from wsbridge.core.events import (
    AudioLost,
    Event,
    Finalized,
    MessageExpired,
    Phrase,
    State,
    Stitched,
)
from wsbridge.core.health import HealthRegistry
from wsbridge.core.privacy import LOCAL
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.triggers.events import NearMiss, TriggerDropped, Triggered

_DELAY_BUCKETS_SECONDS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)


class Metrics(Collector):
    """Counts bus events, and reads gauges at scrape time."""

    def __init__(
        self, pipelines: Mapping[str, SourcePipeline], bus: EventBus, health: HealthRegistry
    ) -> None:
        self._pipelines, self._health = pipelines, health
        self._registry = registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)

        def create_counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(f"wsbridge_{name}", description, ["source", *labels], registry=registry)

        self._words = create_counter("words", "Words finalized")
        self._phrases = create_counter("phrases", "Phrases completed")
        self._windows = create_counter("windows", "Windows transcribed")
        self._lost = create_counter("lost_speech_seconds", "Speech dropped without transcription")
        self._fired = create_counter("triggers_fired", "Triggers fired", "trigger")
        self._missed = create_counter("triggers_missed", "Triggers that nearly fired", "trigger")
        self._expired = Counter(
            "wsbridge_mqtt_expired", "Messages dropped as too late", registry=registry
        )
        self._dropped = Counter(
            "wsbridge_triggers_dropped", "Triggers that were too old to send", registry=registry
        )
        self._delay = Histogram(
            "wsbridge_word_delay_seconds",
            "Time from the end of the latest word to its finalization",
            ["source"],
            buckets=_DELAY_BUCKETS_SECONDS,
            registry=registry,
        )
        for metric in (self._words, self._phrases, self._windows, self._lost, self._delay):
            for slug in pipelines:
                metric.labels(slug)  # Start at 0, so that rate() includes the first increment
        bus.subscribe(Event, self._count_event, LOCAL)

    async def handle_request(self, _: web.Request) -> web.Response:
        body = generate_latest(self._registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    def collect(self) -> Iterator[Metric]:
        info = GaugeMetricFamily("wsbridge_info", "The running version", labels=["version"])
        info.add_metric([__version__], 1)
        states = GaugeMetricFamily(
            "wsbridge_source_state", "1 for the source's current state", labels=["source", "state"]
        )
        levels = GaugeMetricFamily(
            "wsbridge_source_level", "The latest peak, where 1 is full scale", labels=["source"]
        )
        for slug, source in self._pipelines.items():
            levels.add_metric([slug], source.level)
            for state in get_args(State):
                states.add_metric([slug, state], source.status.state == state)
        part_up = GaugeMetricFamily(
            "wsbridge_part_up", "1 while the component has no error", labels=["part"]
        )
        for part, error_message in self._health.parts.items():
            part_up.add_metric([part.lower()], error_message is None)
        yield from (info, states, levels, part_up)

    def _count_event(self, event: Event) -> None:
        match event:
            case Finalized():
                self._words.labels(event.source).inc(len(event.words))
                self._delay.labels(event.source).observe(
                    max(self._pipelines[event.source].word_delay_seconds, 0)
                )
            case Phrase():
                self._phrases.labels(event.source).inc()
            case Stitched():
                self._windows.labels(event.source).inc()
            case AudioLost():
                self._lost.labels(event.source).inc(max(event.end - event.start, 0))
            case Triggered():
                self._fired.labels(event.source, event.trigger.id).inc()
            case TriggerDropped():
                self._dropped.inc()
            case MessageExpired():
                self._expired.inc()
            case NearMiss():
                self._missed.labels(event.source, event.trigger.id).inc()
