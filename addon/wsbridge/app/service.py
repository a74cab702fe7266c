"""The composition root: creates every component, injects its dependencies, and runs them."""

import asyncio
import logging
import signal
from contextlib import suppress
from dataclasses import replace

from wsbridge.app.config.root import Config
from wsbridge.app.reload import ConfigWatcher
from wsbridge.asr.settings import OFF
from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.health import HealthRegistry
from wsbridge.core.storage import DataDirectory
from wsbridge.core.tasks import Component, TaskSupervisor, add_signal_handler
from wsbridge.inference.factory import create_recognizer, create_second_pass, create_speaker_model
from wsbridge.inference.speaker_client import SpeakerClient
from wsbridge.inference.supervisor import WorkerSupervisor
from wsbridge.integrations.console import Console
from wsbridge.integrations.homeassistant.assist.service import AssistService
from wsbridge.integrations.homeassistant.service import HomeAssistant
from wsbridge.integrations.mqtt.bridge import MqttBridge
from wsbridge.integrations.mqtt.outbox import MqttOutbox
from wsbridge.integrations.mqtt.topics import MqttTopics
from wsbridge.integrations.slack.service import SlackService
from wsbridge.integrations.web.access import AccessControl
from wsbridge.integrations.web.app import create_app
from wsbridge.integrations.web.dashboard import DashboardState
from wsbridge.integrations.web.meetings import MeetingRoutes
from wsbridge.integrations.web.metrics import Metrics
from wsbridge.integrations.web.server import WebServer
from wsbridge.integrations.web.speakers import create_speaker_routes
from wsbridge.integrations.web.token import AccessToken
from wsbridge.integrations.wyoming.pool import RecognizerPool
from wsbridge.integrations.wyoming.server import WyomingServer
from wsbridge.meetings.service import MeetingService
from wsbridge.meetings.settings import RoomConfig
from wsbridge.pipeline.browser_meetings import CALL_ROOM_NAME, CALL_SLUGS, create_meeting_sources
from wsbridge.pipeline.connection import SourceConnection
from wsbridge.pipeline.mute import MuteStore
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.enrollment import EnrollmentStore
from wsbridge.triggers.pending_alerts import PendingAlertStore
from wsbridge.triggers.pending_dictations import PendingDictationStore
from wsbridge.triggers.service import TriggerService

log = logging.getLogger(__name__)

_FLUSH_TIMEOUT_SECONDS = 1.2
_DELIVERY_TIMEOUT_SECONDS = 120.0  # Timeout for Slack delivery after the last file has ended
_STOP_TIMEOUT_SECONDS = 0.7  # Timeout for each component


class Service:
    def __init__(
        self,
        config: Config,
        *,
        wait_online: bool = True,
        clock: Clock | None = None,
        recognizer: WorkerSupervisor | None = None,
        speaker_model: SpeakerClient | None = None,
    ) -> None:
        self.config = config
        self.clock = clock = clock or Clock()
        self.bus, self.tasks = bus, tasks = EventBus(), TaskSupervisor()
        self.health = health = HealthRegistry(bus)
        self.data_directory = data = DataDirectory(config.data_dir, config.instance)
        self.recognizer = recognizer = recognizer or create_recognizer(
            config.model, config.languages, wait_online=wait_online
        )
        recognizer.callbacks.append(lambda: health.set_error("Model", recognizer.error_message))
        health.set_error("Model", recognizer.error_message)
        self.second_pass = create_second_pass(config.model, config.languages)
        self.second_pass.report_health(health)
        second_pass = self.second_pass if self.second_pass.selection.config else None
        health.set_error("Triggers", None)
        if not speaker_model and config.model.speaker_embedding != OFF:
            speaker_model = create_speaker_model(config.model)
        enrollments = EnrollmentStore(data.path)
        self.speakers = speakers = SpeakerService(speaker_model, enrollments, health)
        self._mute_store = mutes = MuteStore(data, config.sources, health)
        is_remote = bool(config.model.server_url)

        def create_pipeline(source: SourceConfig) -> SourcePipeline:
            return SourcePipeline(
                source, recognizer, bus, clock, second_pass, mutes, speakers, is_remote=is_remote
            )

        self.pipelines = pipelines = {item.slug: create_pipeline(item) for item in config.sources}
        self.meeting_pipelines = {
            source.slug: create_pipeline(source)
            for source in create_meeting_sources(config.model.language, config.settings)
            if config.web.enabled
        }
        bus.meeting_only_sources.update(self.meeting_pipelines)
        self.all_pipelines = all_pipelines = pipelines | self.meeting_pipelines
        call_room = RoomConfig(name=CALL_ROOM_NAME, sources=CALL_SLUGS)

        self.triggers = triggers = TriggerService(
            *(config.triggers, config.lists, config.sources, config.model),
            *(recognizer, bus, clock, tasks),
            second_pass=second_pass,
            speakers=speakers,
            pending_dictations=PendingDictationStore(data, health),
            pending_alerts=PendingAlertStore(data, clock, health),
        )
        self.meetings = meetings = MeetingService(
            replace(config.meetings, rooms=(*config.meetings.rooms, call_room)),
            config.slack,
            all_pipelines,
            speakers,
            lambda slug: slug in pipelines and triggers.has_pending_meeting_command(slug),
            data,
            bus,
            clock,
            health,
            tasks,
        )
        self.mqtt = mqtt = MqttBridge(config.mqtt, data.instance, pipelines, bus, clock, health)
        self.mqtt_outbox = MqttOutbox(mqtt, data, clock, health, tasks)
        self.console = Console(config.sources, recognizer, bus, tasks)
        self.slack = SlackService(
            config.slack, config.sources, data.instance, meetings, bus, clock, health
        )
        homeassistant = HomeAssistant(
            mqtt, pipelines, triggers, recognizer.scheduler, data, bus, health, tasks
        )
        MqttTopics(
            *(mqtt, self.mqtt_outbox, pipelines, triggers.questions, meetings, bus, clock),
            homeassistant.sentences.forward_trigger,
        )
        self.assist = AssistService(
            config.homeassistant,
            config.sources,
            config.model,
            config.mqtt.base_topic,
            *(triggers, bus, clock, health, tasks),
        )
        pool = RecognizerPool(config.model, config.languages, recognizer, bus, tasks, second_pass)
        self.wyoming = WyomingServer(
            config.wyoming, config.model, config.settings, data.instance, pool, tasks
        )
        dashboard = DashboardState(
            all_pipelines, triggers, meetings, mqtt.get_undeliverable_reason, bus, clock, health
        )
        metrics = Metrics(pipelines, bus, health)
        token = AccessToken(config.web, data.path, health)
        access = AccessControl(token, config.web.ingress_peer, config.sources)
        routes = MeetingRoutes(
            meetings, dashboard.discard_meeting, config.slack.channel_names, self.slack.send_meeting
        )
        app = create_app(
            access, all_pipelines, triggers, meetings, routes, dashboard, metrics, bus, health
        )
        app.add_routes(create_speaker_routes(speakers, enrollments, pipelines))
        self.web = WebServer(config.web, token, app, dashboard, tasks, config.path is not None)
        self.components: list[Component] = [
            *(self.mqtt_outbox, mqtt, self.console, meetings),
            *(self.slack, homeassistant, self.assist, self.wyoming, self.web, triggers),
        ]

    def stop(self) -> None:
        self.tasks.shutdown_requested.set()

    def restore_mutes(self) -> None:
        for slug, reason in self._mute_store.load_mutes().items():
            if pipeline := self.all_pipelines.get(slug):
                pipeline.set_listening(False, reason)

    async def run(self) -> None:
        """Run until a signal, a failure, or the end of every source."""
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            add_signal_handler(signal_number, self.stop)
        with self.data_directory.acquire_lock():
            if message := self.config.describe_unreachable_triggers():
                log.warning("%s", message)
            elif self.pipelines:
                log.info("%s", self.config.describe_command_sources())
            try:
                self.restore_mutes()
                self.tasks.spawn_task(self.recognizer.run())
                self.tasks.spawn_task(self._run_second_pass())
                self.tasks.spawn_task(self.speakers.run())
                if path := self.config.path:
                    models = (self.recognizer, self.second_pass)
                    watcher = ConfigWatcher(path, self.config, self.triggers, models, self.health)
                    self.tasks.spawn_task(watcher.watch_files())
                # Meetings are restored before MQTT publishes a state or receives a command.
                for component in dict.fromkeys([self.meetings, *self.components]):
                    await component.start()
                for pipeline in self.meeting_pipelines.values():
                    self.tasks.spawn_task(pipeline.run())
                if self.pipelines:
                    self.tasks.spawn_task(self._run_sources())
                await self.tasks.shutdown_requested.wait()
            finally:
                await self.shut_down()

    async def shut_down(self) -> None:
        await asyncio.gather(
            *(item.stop(_FLUSH_TIMEOUT_SECONDS) for item in self.all_pipelines.values())
        )
        await self.slack.announce_stop()
        for component in reversed(self.components):
            try:
                await asyncio.wait_for(component.stop(), _STOP_TIMEOUT_SECONDS)
            except TimeoutError:
                name = type(component).__name__
                log.warning("%s did not stop within %g s", name, _STOP_TIMEOUT_SECONDS)
            except Exception:
                log.exception("%s did not stop cleanly", type(component).__name__)
        self._mute_store.markers.flush()
        await self.tasks.cancel_all()

    async def _run_second_pass(self) -> None:
        # Load the first-pass model first, without contention for network and CPU.
        await self.recognizer.wait_until_ready()
        await self.second_pass.run()

    async def _run_sources(self) -> None:
        for pipeline in self.pipelines.values():
            self.tasks.spawn_task(pipeline.run())
        await self.recognizer.wait_until_ready()
        await asyncio.gather(
            *(self.tasks.spawn_task(self._read_source(slug)) for slug in self.pipelines)
        )
        with suppress(TimeoutError):  # Undelivered outbox messages are sent after the next start
            await asyncio.wait_for(self.slack.wait_until_delivered(), _DELIVERY_TIMEOUT_SECONDS)
        self.stop()

    async def _read_source(self, slug: str) -> None:
        if self.pipelines[slug].config.browser:  # A browser source pushes its audio, and has no end
            await asyncio.Future()
        await SourceConnection(self.pipelines[slug], self.clock).run()
        await self.meetings.handle_source_end(slug)
