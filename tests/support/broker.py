"""A Mosquitto broker, and a subscriber that records every message."""

import getpass
import json
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from threading import Event

from paho.mqtt.client import CallbackAPIVersion, Client, topic_matches_sub

from tests.support.processes import (
    LOOPBACK,
    TIMEOUT_SECONDS,
    Process,
    accepts_connections,
    find_free_port,
    find_program,
    wait_until,
)

_is_topic_match = cache(topic_matches_sub)  # called for every message at every poll


class Mosquitto(Process):
    """`port` allows anonymous clients; `authenticated_port` requires `login` and `tls`."""

    def __init__(self, directory, *, login=None, tls=None):
        self.port, self.authenticated_port = find_free_port(), find_free_port()
        lines = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            "set_tcp_nodelay true",
            f"listener {self.port} {LOOPBACK}",
            "allow_anonymous true",
            f"listener {self.authenticated_port} {LOOPBACK}",
            f"allow_anonymous {'false' if login else 'true'}",
            *(f"{key} {value}" for key, value in (tls or {}).items()),
        ]
        if login:
            self._password_file = directory / f"passwords-{self.port}"
            self._save_login(*login)
            lines.append(f"password_file {self._password_file}")
        config_file = directory / f"mosquitto-{self.port}.conf"
        config_file.write_text("\n".join(lines) + "\n")
        super().__init__(
            [find_program("mosquitto"), "-c", config_file], config_file.with_suffix(".log")
        )

    def start(self):
        super().start()
        wait_until(lambda: accepts_connections(self.port), lambda: f"Mosquitto:\n{self.log}")
        return self

    def set_login(self, *login):
        self._save_login(*login)
        self.process.send_signal(signal.SIGHUP)

    def _save_login(self, *login):
        self._password_file.unlink(missing_ok=True)
        subprocess.run(
            [find_program("mosquitto_passwd"), "-c", "-b", self._password_file, *login], check=True
        )


@dataclass(frozen=True)
class Message:
    topic: str
    payload: object  # parsed, if it is a JSON object
    retained: bool
    time: float


class Subscriber:
    def __init__(self, port):
        self.messages = []
        self.subscribed = Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.reconnect_delay_set(0.05, 0.05)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: self.subscribed.set()
        client.on_disconnect = lambda *_: self.subscribed.clear()
        client.on_message = self._record_message
        client.connect(LOOPBACK, port)
        client.loop_start()
        assert self.subscribed.wait(TIMEOUT_SECONDS)

    def get_messages(self, topic):
        """Return the recorded messages that match the filter `topic`."""
        return [message for message in list(self.messages) if _is_topic_match(topic, message.topic)]

    def get_payloads(self, topic):
        return [message.payload for message in self.get_messages(topic)]

    def wait_for_messages(self, topic, count=1):
        """Wait for at least `count` messages on `topic`, and return all their payloads."""
        wait_until(
            lambda: len(self.get_messages(topic)) >= count, lambda: self._describe_topic(topic)
        )
        return self.get_payloads(topic)

    def wait_for_latest(self, topic, expected=None, **fields):
        """Wait until the latest payload on `topic` equals `expected` or contains `fields`."""

        def is_expected(payload):
            if fields:
                return isinstance(payload, dict) and fields.items() <= payload.items()
            return payload == expected

        return self.wait_for_match(topic, is_expected, fields or expected)

    def wait_for_match(self, topic, predicate, description):
        """Return the first payload, from the current one on, that satisfies `predicate`.

        A payload that is superseded between two polls is not missed.
        """
        start_index = max(len(self.get_messages(topic)) - 1, 0)
        return wait_until(
            lambda: list(filter(predicate, self.get_payloads(topic)[start_index:])),
            lambda: f"{description!r} on {self._describe_topic(topic)}",
        )[0]

    def publish(self, topic, payload, retain=False):
        text = json.dumps(payload) if isinstance(payload, dict) else payload
        self._client.publish(topic, text, qos=1, retain=retain).wait_for_publish(TIMEOUT_SECONDS)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def _describe_topic(self, topic):
        return f"{topic} (received: {self.get_payloads(topic)})"

    def _record_message(self, _, __, message):
        payload = message.payload.decode(errors="replace")
        if payload.startswith("{"):
            with suppress(ValueError):
                payload = json.loads(payload)
        self.messages.append(Message(message.topic, payload, message.retain, time.time()))
