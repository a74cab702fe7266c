"""The sources' MQTT interface: topic ownership, state, queued messages and incoming commands."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from paho.mqtt.client import MQTTMessage

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import Event, MessageExpired, Status
from wsbridge.core.health import HealthRegistry
from wsbridge.core.tasks import Component
from wsbridge.formats.payloads import build_state_payload
from wsbridge.integrations.mqtt.connection import Connection
from wsbridge.integrations.mqtt.events import BrokerConnected, SourceClaimed
from wsbridge.integrations.mqtt.ownership import SourceOwnership, parse_state_field
from wsbridge.integrations.mqtt.settings import MqttConfig
from wsbridge.integrations.mqtt.switch import parse_listening_switch
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.triggers.service import MAX_AGE_SECONDS

log = logging.getLogger(__name__)

MAX_COMMAND_BYTES = 4096
RETAINED_COMMAND_REASON = "the message is retained, so it may be stale"
_MAX_QUEUED_MESSAGES = 500

CommandHandler = Callable[[str, str], None]
Payload = str | dict[str, Any]


class _QueuedMessage(NamedTuple):
    deadline: float
    slug: str
    name: str
    payload: Payload
    expiry_event: Event | None
    expiry_timer: asyncio.TimerHandle


class MqttBridge(Component):
    def __init__(
        self,
        config: MqttConfig,
        instance: str,
        pipelines: Mapping[str, SourcePipeline],
        bus: EventBus,
        clock: Clock,
        health: HealthRegistry,
    ) -> None:
        self.config = config
        self.availability_topic = self.build_topic("bridge", instance, "availability")
        self.connection = connection = Connection(
            config, f"wsbridge-{instance}", self.availability_topic, self._handle_connection_change
        )
        # Called after each connection state change
        self.connection_callbacks: list[Callable[[], None]] = []
        self.subscriber_callbacks: list[Callable[[bool], None]] = []
        self._instance, self._pipelines = instance, pipelines
        self._bus, self._clock, self._health = bus, clock, health
        self._ownership = SourceOwnership(instance)
        self._other_owners: dict[str, str | None] = {}
        self._queue: list[_QueuedMessage] = []
        connection.subscribe(
            self.build_topic("bridge", "+", "availability"), self._handle_availability
        )
        connection.subscribe(self.build_topic("+", "state"), self._handle_state)
        self._foreign_slugs: set[str] = set()  # Other services' sources, from their states
        self._subscribe_source_topics("listening", self._handle_listening_command)
        self._retained_off: set[str] = set()  # The sources with a retained OFF on the broker
        bus.subscribe(Status, lambda status: self._publish_state(status.source))

    async def start(self) -> None:
        if self.config.enabled:
            self.connection.start()

    async def stop(self) -> None:
        self._flush_queue()
        await self.connection.stop()

    def build_topic(self, *levels: str) -> str:
        return "/".join((self.config.base_topic, *levels))

    def owns_source(self, slug: str) -> bool:
        """Whether the broker is connected, and no other service has a source with this slug."""
        return self.connection.error_message is None and self._other_owners.get(slug, "") is None

    def get_undeliverable_reason(self) -> str | None:
        """Return why a trigger that fires now cannot be published at once."""
        if not self.config.enabled:
            return "Not sent to Home Assistant: mqtt.enabled is off."
        if "trigger" not in self.config.publish:
            return "Not sent to Home Assistant: mqtt.publish lacks 'trigger'."
        if self.connection.error_message:
            return f"The broker was unreachable. A trigger waits {MAX_AGE_SECONDS:g} s for it."
        return None

    def publish(self, slug: str, name: str, payload: Payload, retain: bool = False) -> None:
        """Publish to the source's topic `name`, or drop `payload` unless the source is owned."""
        if self.owns_source(slug):
            text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
            self.connection.publish(self.build_topic(slug, name), text, retain=retain)

    def enqueue_message(
        self,
        slug: str,
        name: str,
        payload: Payload,
        age_seconds: float = 0.0,
        expiry_event: Event | None = None,
    ) -> None:
        """Publish once the broker responds, unless the message is `MAX_AGE_SECONDS` old by then."""
        if self.config.enabled:
            timeout = MAX_AGE_SECONDS - max(age_seconds, 0)
            deadline = self._clock.monotonic() + timeout
            timer = asyncio.get_running_loop().call_later(
                timeout + 0.1, self._drop_expired_messages
            )
            self._queue.append(_QueuedMessage(deadline, slug, name, payload, expiry_event, timer))
            self._drop_expired_messages()
            self.connection.call_when_responsive(self._flush_queue)

    def set_subscriber_online(self, is_online: bool) -> None:
        """Report the availability of a subscriber, such as Home Assistant."""
        for callback in self.subscriber_callbacks:
            callback(is_online)

    def subscribe_command(
        self, name: str, handler: CommandHandler, retained_handler: CommandHandler | None = None
    ) -> None:
        """Call `handler(slug, payload)` for `name/set`. It rejects a payload with `ValueError`.

        A retained command is ignored, unless `retained_handler` accepts it. It is then cleared.
        """
        self._subscribe_source_topics(
            name, partial(self._handle_command, handler, retained_handler)
        )

    def _subscribe_source_topics(
        self, name: str, handler: Callable[[str, MQTTMessage], None]
    ) -> None:
        """Call `handler(slug, message)` for `name/set`, and log a slug that no service has."""

        def dispatch_message(message: MQTTMessage) -> None:
            slug = message.topic.split("/")[-3]
            if slug in self._pipelines:
                handler(slug, message)
            elif message.payload and slug not in self._foreign_slugs:
                log.warning(
                    "Ignored a command on %.200r: no source has that slug. This service has: %s",
                    message.topic,
                    ", ".join(self._pipelines) or "none",
                )

        self.connection.subscribe(self.build_topic("+", name, "set"), dispatch_message)

    def _handle_command(
        self,
        handler: CommandHandler,
        retained_handler: CommandHandler | None,
        slug: str,
        message: MQTTMessage,
    ) -> None:
        if not message.payload:  # An empty payload only clears a retained command
            return
        try:
            if len(message.payload) > MAX_COMMAND_BYTES:
                raise ValueError(f"the payload is longer than {MAX_COMMAND_BYTES} bytes")
            payload = message.payload.decode().strip()
            if message.retain and retained_handler:
                retained_handler(slug, payload)
                self.connection.clear_retained(message.topic)
            elif message.retain:
                raise ValueError(RETAINED_COMMAND_REASON)
            elif self.owns_source(slug):
                handler(slug, payload)
        except ValueError as error:
            log.warning("Ignored a command on %s: %s", message.topic, error)

    def _handle_listening_command(self, slug: str, message: MQTTMessage) -> None:
        """Apply ON or OFF. OFF applies even if it is retained or arrives while connecting."""

        def unmute_source(_: str, payload: str) -> None:
            if not parse_listening_switch(payload):
                raise ValueError("the payload must be ON or OFF")
            self._pipelines[slug].set_listening(True)

        payload = message.payload[:MAX_COMMAND_BYTES].decode(errors="replace")
        if parse_listening_switch(payload) is False and not self._other_owners.get(slug):
            self._mute_source(slug)
            if message.retain:
                self._retained_off.add(slug)
        else:
            self._handle_command(unmute_source, None, slug, message)

    def _mute_source(self, slug: str, reason: str = "") -> None:
        self._pipelines[slug].set_listening(False, reason)
        # Queued text may have been spoken after the mute was sent
        if self.connection.error_message:
            self._queue = [message for message in self._queue if message.slug != slug]

    def _publish_state(self, slug: str) -> None:
        if (
            slug in self._retained_off
            and self.owns_source(slug)
            and not self._pipelines[slug].is_muted
        ):
            # The retained command would mute again on every reconnection.
            self._retained_off.remove(slug)
            self.connection.clear_retained(self.build_topic(slug, "listening", "set"))
        payload = build_state_payload(self._pipelines[slug].status) | {"instance": self._instance}
        self.publish(slug, "state", payload, retain=True)

    def _drop_expired_messages(self) -> None:
        messages, self._queue = self._queue, []
        for index, message in enumerate(messages, -len(messages)):
            if message.deadline >= self._clock.monotonic() and index >= -_MAX_QUEUED_MESSAGES:
                self._queue.append(message)
                continue
            source_name = self._pipelines[message.slug].config.name
            log.warning("%s: a %s message was too late to publish", source_name, message.name)
            self._bus.publish(MessageExpired(source=message.slug))
            if message.expiry_event:
                self._bus.publish(message.expiry_event)

    def _flush_queue(self) -> None:
        self._drop_expired_messages()
        while self._queue and self.connection.error_message is None:
            message = self._queue.pop(0)
            message.expiry_timer.cancel()
            self.publish(message.slug, message.name, message.payload)

    def _handle_connection_change(self, was_connected: bool) -> None:
        self._health.set_error("MQTT", self.connection.error_message)
        if self.connection.error_message is None:
            self._update_ownership(is_new_connection=True)
            self._flush_queue()
            self._bus.publish(BrokerConnected())
        elif was_connected:
            self._ownership.clear_availability()
        for callback in self.connection_callbacks:
            callback()

    def _handle_availability(self, message: MQTTMessage) -> None:
        instance = message.topic.split("/")[-2]
        if instance == self._instance and message.payload != b"online" and not message.retain:
            self.connection.publish_online()  # An earlier connection's last will can arrive late
        self._ownership.handle_availability(instance, message.payload)
        self._update_ownership()

    def _handle_state(self, message: MQTTMessage) -> None:
        slug = message.topic.split("/")[-2]
        if pipeline := self._pipelines.get(slug):
            # The retained state is a second record of a mute or pause that `data_dir` has lost.
            if message.retain and not pipeline.was_switched:
                if parse_state_field(message.payload, "state") == "muted":
                    self._mute_source(slug, "it was muted when it last reported to the broker")
                elif (
                    parse_state_field(message.payload, "meeting") == "paused"
                    and not pipeline.has_had_meeting
                ):
                    self._mute_source(
                        slug, "its meeting was paused when it last reported to the broker"
                    )
            if self._ownership.handle_state(slug, message.payload, message.retain):
                self._publish_state(slug)
            self._update_ownership()
        elif parse_state_field(message.payload, "instance") == self._instance:
            # The state of a removed source would keep other services from using its slug.
            self.connection.clear_retained(message.topic)
        elif message.payload:
            self._foreign_slugs.add(slug)
        else:
            self._foreign_slugs.discard(slug)

    def _update_ownership(self, is_new_connection: bool = False) -> None:
        for slug, pipeline in () if self.connection.error_message else self._pipelines.items():
            previous, owner = self._other_owners.get(slug), self._ownership.find_other_owner(slug)
            self._other_owners[slug] = owner
            if owner != previous:
                pipeline.set_block_reason(
                    owner and f"the running service '{owner}' already has a source named '{slug}'"
                )
            if owner is None and (is_new_connection or previous):
                self._publish_state(slug)
                self._bus.publish(SourceClaimed(source=slug))
