"""Connects to the MQTT broker with a separate client id, and tests a round trip."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from uuid import uuid4

from paho.mqtt.client import MQTT_ERR_SUCCESS
from paho.mqtt.reasoncodes import ReasonCode

from wsbridge.app.config.root import Config
from wsbridge.app.doctor.findings import (
    Finding,
    create_failure,
    create_skip,
    create_success,
    create_warning,
)
from wsbridge.app.doctor.machine import LocalService
from wsbridge.integrations.mqtt.client import create_client, describe_failure
from wsbridge.integrations.mqtt.ownership import SourceOwnership
from wsbridge.integrations.mqtt.settings import MqttConfig

_STEP_TIMEOUT_SECONDS = 5


class _ProbeClient:
    """An MQTT client with no will, no persistent session and no retained messages."""

    def __init__(self, config: MqttConfig) -> None:
        self.received: dict[str, bytes] = {}
        self._client_id = f"wsbridge-dr{uuid4().hex[:12]}"
        self._address = config.address
        self._reason_codes: list[ReasonCode] = []
        self._client = client = create_client(config, self._client_id)
        client.connect_timeout = _STEP_TIMEOUT_SECONDS
        client.on_connect = lambda _, __, ___, code, ____: self._reason_codes.append(code)
        client.on_message = lambda _, __, message: self.received.update(
            {message.topic: bytes(message.payload)}
        )

    def connect(self) -> str | None:
        """Return an error message, or None on success."""
        try:
            self._client.connect(*self._address, keepalive=2 * _STEP_TIMEOUT_SECONDS)
        except OSError as error:
            return describe_failure(error)
        if not self._wait_until(lambda: self._reason_codes):
            return "connection closed or timed out; check mqtt.port and mqtt.tls, or restart it"
        return describe_failure(self._reason_codes[0]) if self._reason_codes[0].is_failure else None

    def subscribe(self, topic_filter: str) -> None:
        self._client.subscribe(topic_filter)

    def measure_round_trip(self, prefix: str) -> float | None:
        """Return the round-trip time in seconds. Retained messages arrive before it returns."""
        topic, start_time = f"{prefix}/{self._client_id}", time.monotonic()
        self._client.subscribe(topic)
        self._client.publish(topic, "test")
        return (
            time.monotonic() - start_time
            if self._wait_until(lambda: topic in self.received)
            else None
        )

    def disconnect(self) -> None:
        self._client.disconnect()

    def _wait_until(self, condition: Callable[[], object]) -> bool:
        deadline = time.monotonic() + _STEP_TIMEOUT_SECONDS
        while not condition() and time.monotonic() < deadline:
            if self._client.loop(0.1) != MQTT_ERR_SUCCESS:
                break
        return bool(condition())


def check_broker(config: Config, service: LocalService) -> Iterator[Finding]:
    mqtt = config.mqtt
    if not mqtt.enabled:
        yield create_skip("mqtt.enabled is off, so no phrase or trigger reaches Home Assistant")
        return
    if "trigger" not in mqtt.publish and any(not trigger.meeting for trigger in config.triggers):
        yield create_warning("triggers fire, but are not published", "Add trigger to mqtt.publish.")
    probe, (host, port) = _ProbeClient(mqtt), mqtt.address
    address = f"{host}:{port}{' over TLS' * mqtt.encrypted}"
    if error_message := probe.connect():
        yield create_failure(f"{address}: {error_message}")
        return
    probe.subscribe(f"{mqtt.base_topic}/bridge/+/availability")
    probe.subscribe(f"{mqtt.base_topic}/+/state")
    if (seconds := probe.measure_round_trip(f"{mqtt.base_topic}/bridge")) is None:
        yield create_failure(
            f"{address}: connected, but a test message was not delivered",
            f"Let this user read and write {mqtt.base_topic}/# in the broker's ACL.",
        )
    else:
        yield create_success(f"{address}: connected, round trip {1000 * seconds:.0f} ms")
        yield from _check_source_states(config, service, probe.received)
        if mqtt.discovery and probe.measure_round_trip(mqtt.discovery_prefix) is None:
            yield create_warning(
                f"a message under {mqtt.discovery_prefix}/ was not delivered, "
                "so Home Assistant may not discover the sources",
                f"Let this user read and write {mqtt.discovery_prefix}/# too.",
            )
    probe.disconnect()


def _check_source_states(
    config: Config, service: LocalService, retained: dict[str, bytes]
) -> Iterator[Finding]:
    """Check the states that running instances have published for `config.sources`."""
    base, ownership = config.mqtt.base_topic, SourceOwnership(service.instance or "")
    for topic, payload in retained.items():
        if topic.endswith("/availability"):
            ownership.handle_availability(topic.split("/")[-2], payload)
    is_online = retained.get(f"{base}/bridge/{service.instance}/availability") == b"online"
    if service.is_running and not is_online:
        yield create_warning(
            "the running service is not connected to this broker",
            "Restart it if the mqtt section has changed. Otherwise see its log.",
        )
    for source in config.sources:
        payload = retained.get(f"{base}/{source.slug}/state", b"")
        ownership.handle_state(source.slug, payload, retained=True)
        if other_instance := ownership.find_other_owner(source.slug):
            yield create_failure(
                f"the running instance '{other_instance}' also has a source '{source.slug}'",
                "Stop that one, or give this source another name or id.",
            )
        elif is_online:
            with suppress(ValueError, KeyError, TypeError):
                yield _check_reported_state(source.name, json.loads(payload))


def _check_reported_state(name: str, status: dict[str, str]) -> Finding:
    text = f"the running service reports {name} as {status['state']}"
    text += f" ({status['reason']})" if status["reason"] else ""
    if status["state"] in ("listening", "muted"):
        return create_success(text)
    return create_warning(
        text, "See the findings for this source and for the model. Restart after a config change."
    )
