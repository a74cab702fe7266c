"""An embedded MQTT broker, and a subscriber that prints its messages."""

import asyncio
import json
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from amqtt.broker import Broker
from paho.mqtt.client import MQTTMessage
from rich.text import Text

from wsbridge.integrations.console import Console
from wsbridge.integrations.mqtt.client import create_client
from wsbridge.integrations.mqtt.settings import MqttConfig

LOOPBACK = "127.0.0.1"
_TERMINAL_FIELDS = ("state", "reason", "text", "slots")


@asynccontextmanager
async def run_embedded_broker() -> AsyncIterator[int]:
    with socket.create_server((LOOPBACK, 0)) as probe:
        port: int = probe.getsockname()[1]
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    await broker.start()
    try:
        yield port
    finally:
        await broker.shutdown()


@asynccontextmanager
async def print_messages(config: MqttConfig, console: Console) -> AsyncIterator[None]:
    loop, subscribed = asyncio.get_running_loop(), asyncio.Event()
    client = create_client(config, "demo-subscriber")

    @client.connect_callback()
    def handle_connect(*_: object) -> None:
        client.subscribe(f"{config.base_topic}/#")

    @client.subscribe_callback()
    def handle_subscribe(*_: object) -> None:
        loop.call_soon_threadsafe(subscribed.set)

    @client.message_callback()
    def handle_message(_: object, __: object, message: MQTTMessage) -> None:
        payload = message.payload.decode(errors="replace")
        displayed = _abbreviate_payload(payload) if sys.stdout.isatty() else payload
        style = "bold yellow" if "/trigger/" in message.topic else "green"
        line = Text.assemble((f"MQTT {message.topic} ", style), (displayed, "dim"))
        loop.call_soon_threadsafe(console.print_line, line)

    client.connect_async(*config.address)
    client.loop_start()
    try:
        await subscribed.wait()
        yield
        await asyncio.sleep(0.2)  # Lets the service's last messages arrive
    finally:
        client.disconnect()
        await asyncio.to_thread(client.loop_stop)


def _abbreviate_payload(payload: str) -> str:
    """Omit ids, timestamps and per-word details, which would fill the terminal."""
    if not payload.startswith("{"):
        return payload
    fields = json.loads(payload)
    displayed = {name: fields[name] for name in _TERMINAL_FIELDS if fields.get(name)}
    return json.dumps(displayed, ensure_ascii=False).removesuffix("}") + ", …}"
