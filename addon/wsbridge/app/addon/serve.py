"""Runs the service with the Supervisor's broker, and announces its Wyoming server."""

import asyncio
import logging
import socket
from dataclasses import replace

from wsbridge.app.addon.audio import MicrophoneHintLogger
from wsbridge.app.addon.supervisor import Broker, Supervisor
from wsbridge.app.config.root import Config
from wsbridge.app.service import Service

log = logging.getLogger(__name__)

_POLL_SECONDS = 3.0
_NO_BROKER_MESSAGE = (
    "Home Assistant has none. Install and start the Mosquitto broker add-on, which is then used "
    "at once, or enter a host under Configuration > MQTT"
)


async def serve_addon(config: Config, supervisor: Supervisor, *, has_custom_broker: bool) -> None:
    if has_custom_broker or not config.mqtt.enabled:
        await _create_service(config, supervisor).run()
        return
    broker = await supervisor.fetch_broker()
    while broker := await _run_until_broker_changes(config, supervisor, broker):
        log.info("Restarting with the broker %s", broker.host)


async def _run_until_broker_changes(
    config: Config, supervisor: Supervisor, broker: Broker | None
) -> Broker | None:
    mqtt = broker.merge_config(config.mqtt) if broker else replace(config.mqtt, enabled=False)
    service = _create_service(replace(config, mqtt=mqtt), supervisor)
    if not broker:
        # The bridge is not started, but the web UI must show an error, not MQTT as disabled.
        service.components.remove(service.mqtt)
        service.mqtt.config = config.mqtt
        service.health.set_error("MQTT", _NO_BROKER_MESSAGE)
        log.warning("MQTT broker: %s", _NO_BROKER_MESSAGE)
    watch_task = service.tasks.spawn_task(_stop_on_broker_change(service, supervisor, broker))
    await service.run()
    new_broker: Broker | None = None if watch_task.cancelled() else watch_task.result()
    return new_broker


async def _stop_on_broker_change(
    service: Service, supervisor: Supervisor, current: Broker | None
) -> Broker:
    """Stop `service` and return the new broker. A reinstalled broker has new credentials."""
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        broker = service.mqtt.connection.error_message and await supervisor.fetch_broker()
        if broker and broker != current:
            service.stop()
            return broker


def _create_service(config: Config, supervisor: Supervisor) -> Service:
    service = Service(config)
    MicrophoneHintLogger(service.pipelines, service.bus)
    if config.wyoming.enabled:
        service.tasks.spawn_task(_announce_wyoming(service, supervisor))
    return service


async def _announce_wyoming(service: Service, supervisor: Supervisor) -> None:
    await service.wyoming.listening.wait()
    uri = f"tcp://{socket.gethostname()}:{service.config.wyoming.port}"
    while not await supervisor.announce_wyoming(uri):  # noqa: ASYNC110
        await asyncio.sleep(_POLL_SECONDS)
    log.info("Offered to Assist: add it under Settings > Devices & services")
