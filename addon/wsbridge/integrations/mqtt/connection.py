"""One broker connection that reconnects automatically, with its callbacks on the event loop.

Everything is sent at QoS 0. Paho would resend QoS 1 after any outage, however old, and a
phrase must arrive neither twice nor late. `MqttOutbox` resends the messages that are durable.
"""

import asyncio
import logging
import socket
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from wsbridge.integrations.mqtt.client import create_client, describe_failure
from wsbridge.integrations.mqtt.settings import MqttConfig

log = logging.getLogger(__name__)

_KEEPALIVE_SECONDS = 4  # An unresponsive broker is detected within two keepalive intervals
_MAX_RETRY_SECONDS = 4
_DISCONNECT_TIMEOUT_SECONDS = 0.5
_EVENT_LOOP_TIMEOUT_SECONDS = 6
CONNECTING = "connecting"
_STOPPED = "stopped"


class Connection:
    def __init__(
        self,
        config: MqttConfig,
        client_id: str,
        availability_topic: str,
        on_change: Callable[[bool], None],
    ) -> None:
        """`on_change(was_connected)` follows each update of `error_message`."""
        self.error_message: str | None = CONNECTING  # None once retained messages are received
        self._on_change = on_change
        self._address = config.address
        self._availability_topic = availability_topic
        self._filters: list[str] = []
        self._last_subscription_id: int | None = None
        self._probe: tuple[int | None, Callable[[], object]] | None = None
        self._confirmations: dict[int | None, Callable[[], object]] = {}  # By the probe's id
        self._loop, call = asyncio.get_running_loop(), self._call_soon
        self._client = client = create_client(config, client_id)
        client.will_set(availability_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, _MAX_RETRY_SECONDS)
        client.suppress_exceptions = True
        client.on_connect = self._handle_connect
        client.on_subscribe = lambda _, __, mid, *___: call(self._handle_suback, mid)
        client.on_unsubscribe = lambda _, __, mid, *___: call(self._handle_unsuback, mid)
        client.on_connect_fail = lambda *_: call(self._set_error, describe_failure(sys.exception()))
        client.on_disconnect = lambda *_: call(self._handle_disconnect)

    def subscribe(self, topic_filter: str, handler: Callable[[MQTTMessage], None]) -> None:
        """Call before `start`, once for each filter."""
        self._filters.append(topic_filter)
        self._client.message_callback_add(
            topic_filter, lambda _, __, message: self._call_soon(handler, message)
        )

    def start(self) -> None:
        self._on_change(False)
        self._client.connect_async(*self._address, keepalive=_KEEPALIVE_SECONDS)
        self._client.loop_start()
        Thread(target=self._watch_event_loop, name="watchdog", daemon=True).start()

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> None:
        """Send `payload` if connected, and otherwise drop it."""
        if self.error_message is None:
            self._client.publish(topic, payload, retain=retain)

    def publish_with_confirmation(
        self, topic: str, payload: str, on_received: Callable[[], object]
    ) -> None:
        """Call `on_received` once the broker has answered a probe that follows the message."""
        self.publish(topic, payload)
        _, mid = self._client.unsubscribe(f"{self._availability_topic}/probe")
        self._confirmations[mid] = on_received

    def call_when_responsive(self, callback: Callable[[], None]) -> None:
        """Call `callback` after a round trip to the broker, unless one is pending already.

        Data written to a suspended broker cannot be recalled, and is delivered when it resumes.
        """
        if self.error_message is None and self._probe is None:
            _, mid = self._client.unsubscribe(f"{self._availability_topic}/probe")
            self._probe = (mid, callback)

    def publish_online(self) -> None:
        self.publish(self._availability_topic, "online", retain=True)

    def clear_retained(self, topic: str) -> None:
        """Remove a retained message, also while the other retained messages are arriving."""
        self._client.publish(topic, "", retain=True)

    async def stop(self) -> None:
        was_connected = self.error_message is None
        self.publish(self._availability_topic, "offline", retain=True)
        self.error_message = _STOPPED
        self._set_abortive_close(False)
        closed = asyncio.Event()
        self._client.on_disconnect = lambda *_: self._call_soon(closed.set)
        if was_connected:
            # A broker that is still writing treats the close as a crash, and sends the last will.
            _, mid = self._client.unsubscribe([*self._filters, self._availability_topic])
            self._probe = (mid, self._client.disconnect)
            with suppress(TimeoutError):
                await asyncio.wait_for(closed.wait(), _DISCONNECT_TIMEOUT_SECONDS)
        self._client.disconnect()

    def _watch_event_loop(self) -> None:
        """Publish `offline` while the event loop is blocked, since paho keeps the connection up.

        The bridge receives that message once the loop runs again, and replaces it with `online`.
        """
        with suppress(RuntimeError):  # The loop is closed
            while self.error_message != _STOPPED:
                responded = Event()
                self._call_soon(responded.set)
                # Wait in 1 s steps, so that a process suspension consumes only one step.
                if not any(responded.wait(1) for _ in range(_EVENT_LOOP_TIMEOUT_SECONDS)):
                    log.error("The event loop is blocked, so no speech is being processed")
                    self._client.publish(self._availability_topic, "offline", retain=True)
                    responded.wait()
                time.sleep(2)

    def _call_soon(self, function: Callable[..., object], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(function, *arguments)

    def _set_abortive_close(self, is_abortive: bool) -> None:
        """Set SO_LINGER to 0, so that closing discards unsent data instead of sending it late."""
        if isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):  # The socket was closed concurrently
                linger = struct.pack("ii", is_abortive, 0)
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)

    def _handle_unsuback(self, mid: int) -> None:
        if on_received := self._confirmations.pop(mid, None):
            on_received()
        if self._probe and self._probe[0] == mid:
            (_, callback), self._probe = self._probe, None
            callback()

    def _handle_connect(self, client: Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code.is_failure:
            self._call_soon(self._set_error, describe_failure(code))
            return
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._set_abortive_close(True)
        client.subscribe([(topic_filter, 1) for topic_filter in self._filters])
        # Brokers answer in order, so this SUBACK follows the other filters' retained messages.
        _, self._last_subscription_id = client.subscribe(self._availability_topic)

    def _handle_suback(self, mid: int) -> None:
        if mid == self._last_subscription_id:
            self._set_error(None)

    def _handle_disconnect(self) -> None:
        self._probe = None
        self._confirmations.clear()
        if self.error_message is None:
            self._set_error("the connection was lost")
        elif self.error_message == CONNECTING:
            self._set_error(
                "it closed the connection or did not answer; check mqtt.port and mqtt.tls"
            )

    def _set_error(self, error_message: str | None) -> None:
        if error_message != self.error_message:
            level = logging.WARNING if error_message else logging.INFO
            log.log(level, "MQTT broker %s:%d: %s", *self._address, error_message or "connected")
        was_connected, self.error_message = self.error_message is None, error_message
        self.publish_online()
        self._on_change(was_connected)
