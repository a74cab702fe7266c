"""Delivers durable messages at least once, across outages and restarts of any party.

A broker discards a message that has no subscriber, so a message has two stages:

1. It is pending until the broker has confirmed a copy that was sent after subscribers had time to
   reconnect. An alert is also sent immediately, so it can be duplicated but is never delayed.
2. It is then stored until `expiry_time`, and becomes pending again if Home Assistant turns out to
   have been absent. Home Assistant's status is not retained and cannot be requested, so only its
   next status message shows that.

A receipt from an automation ends either stage.
"""

import asyncio
import json
import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

from paho.mqtt.client import MQTTMessage

from wsbridge.core.clock import Clock
from wsbridge.core.health import HealthRegistry
from wsbridge.core.storage import DataDirectory
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.integrations.mqtt.bridge import MqttBridge
from wsbridge.integrations.mqtt.connection import CONNECTING
from wsbridge.integrations.mqtt.outbox_store import DurableMessage, OutboxStore

RESUBSCRIBE_SECONDS = 15.0  # Home Assistant tries to reconnect every 10 s.
BIRTH_DELAY_SECONDS = 5.0  # Covers the rediscovery of devices after Home Assistant's `online`
WILL_DELAY_SECONDS = 120.0  # A broker reports a dead client after 1.5 keepalive intervals of 60 s.
# The time after connecting at which Home Assistant, without any status, is assumed online or absent
STATUS_TIMEOUT_SECONDS = 86_400.0
_OFFLINE_STATUS_TIMEOUT_SECONDS = 30 * 86_400.0  # The same, if its last status was `offline`
_DISK_RETRY_SECONDS = 2.0
_HEALTH_PART = "Outbox"


class MqttOutbox(Component):
    def __init__(
        self,
        mqtt: MqttBridge,
        data: DataDirectory,
        clock: Clock,
        health: HealthRegistry,
        tasks: TaskSupervisor,
    ) -> None:
        self._mqtt, self._clock, self._health, self._tasks = mqtt, clock, health, tasks
        self._is_enabled = mqtt.config.enabled and "trigger" in mqtt.config.publish
        self._store = OutboxStore(data.path / f"outbox-{data.instance}")
        self._messages: dict[str, DurableMessage] = {}  # By id
        self._send_times: dict[str, float] = {}  # By id, for the current connection
        self._unsent_ids: set[str] = set()  # A stored message may have been sent before a crash.
        # Monotonic times from which subscribers, and Home Assistant, are assumed subscribed
        self._resubscription_time = self._birth_time = -math.inf
        # Monotonic start of the connection, or -inf once Home Assistant has sent a status on it
        self._unknown_status_time = -math.inf
        self._was_offline = False  # Home Assistant's last status, on any connection
        self._is_loaded = False
        self._changed, self._disk_lock = asyncio.Event(), asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        mqtt.connection_callbacks.append(self._handle_connection_change)
        mqtt.subscriber_callbacks.append(self._handle_home_assistant_status)
        mqtt.connection.subscribe(mqtt.build_topic("bridge", "receipt"), self._handle_receipt)

    async def start(self) -> None:
        await self._sync_store()
        self._tasks.spawn_task(self._run_sync_loop())

    async def stop(self) -> None:
        await self._sync_store()

    def add_message(self, message_id: str, message: DurableMessage) -> None:
        if self._is_enabled:
            self._messages[message_id] = message
            self._unsent_ids.add(message_id)
            self._changed.set()
            self._send_due_messages()

    @property
    def _subscribed_time(self) -> float:
        return max(self._resubscription_time, self._birth_time)

    def _handle_connection_change(self) -> None:
        self._send_times.clear()
        error_message, now = self._mqtt.connection.error_message, self._clock.monotonic()
        if error_message is None:
            self._birth_time, self._unknown_status_time = -math.inf, now
            self._resubscription_time = min(self._resubscription_time, now + RESUBSCRIBE_SECONDS)
        elif error_message != CONNECTING:
            self._resubscription_time = math.inf
        self._schedule_sending()

    def _handle_home_assistant_status(self, is_online: bool) -> None:
        """Erase each confirmed message that Home Assistant received, and resend the others."""
        now = self._clock.time()
        self._erase_expired_messages()
        # A change to `offline` shows that it was online, until up to `WILL_DELAY_SECONDS` ago.
        received_until = -math.inf if is_online or self._was_offline else now - WILL_DELAY_SECONDS
        for message_id, message in list(self._messages.items()):
            if message.confirmation_time is None:
                continue
            if message.confirmation_time < received_until:
                self._erase_message(message_id)
            else:
                self._messages[message_id] = replace(
                    message, confirmation_time=None, expiry_time=math.inf
                )
                self._send_times[message_id] = -math.inf  # Suppresses an alert's immediate copy
        self._birth_time = self._clock.monotonic() + BIRTH_DELAY_SECONDS if is_online else math.inf
        self._was_offline, self._unknown_status_time = not is_online, -math.inf
        self._changed.set()
        self._schedule_sending()

    def _handle_receipt(self, message: MQTTMessage) -> None:
        self._erase_message(message.payload.decode(errors="replace"))

    def _schedule_sending(self) -> None:
        """Send the due messages now, and again at `_subscribed_time`."""
        if self._timer:
            self._timer.cancel()
        if 0 <= (delay_seconds := self._subscribed_time - self._clock.monotonic()) < math.inf:
            self._timer = asyncio.get_running_loop().call_later(
                delay_seconds + 0.01, self._send_due_messages
            )
        self._send_due_messages()

    def _send_due_messages(self) -> None:
        connection, now = self._mqtt.connection, self._clock.monotonic()
        for message_id, message in list(self._messages.items()):
            if message.confirmation_time is not None:
                continue
            send_time = self._send_times.get(message_id)
            is_due = send_time is None or send_time < self._subscribed_time <= now
            must_wait = now < self._subscribed_time and not message.payload.get("alert")
            if is_due and not must_wait and connection.error_message is None:
                self._send_times[message_id] = now
                age_seconds = round(max(self._clock.time() - message.spoken_time, 0), 1)
                is_redelivered = message_id not in self._unsent_ids
                self._unsent_ids.discard(message_id)
                fields = {"age_seconds": age_seconds, "redelivered": is_redelivered}
                connection.publish_with_confirmation(
                    self._mqtt.build_topic(message.topic),
                    json.dumps(message.payload | fields, ensure_ascii=False),
                    partial(self._handle_confirmation, message_id, now),
                )

    def _handle_confirmation(self, message_id: str, send_time: float) -> None:
        if send_time >= self._subscribed_time and (message := self._messages.get(message_id)):
            timeout = (
                _OFFLINE_STATUS_TIMEOUT_SECONDS if self._was_offline else STATUS_TIMEOUT_SECONDS
            )
            seconds = max(self._unknown_status_time + timeout - send_time, WILL_DELAY_SECONDS)
            now = self._clock.time()
            self._messages[message_id] = replace(
                message, confirmation_time=now, expiry_time=now + seconds
            )
            self._changed.set()

    def _erase_message(self, message_id: str) -> None:
        if self._messages.pop(message_id, None):
            self._send_times.pop(message_id, None)
            self._changed.set()

    def _erase_expired_messages(self) -> None:
        for message_id, message in list(self._messages.items()):
            if message.expiry_time <= self._clock.time():
                self._erase_message(message_id)

    async def _run_sync_loop(self) -> None:
        while True:
            expiry_time = min((x.expiry_time for x in self._messages.values()), default=math.inf)
            timeout = expiry_time - self._clock.time() + 0.01 if expiry_time < math.inf else None
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), timeout)
            self._erase_expired_messages()
            if not await self._sync_store():
                await asyncio.sleep(_DISK_RETRY_SECONDS)

    async def _sync_store(self) -> bool:
        """Load the stored messages once, and save any change. Return whether that succeeded."""
        error_message = None
        async with self._disk_lock:
            self._changed.clear()
            try:
                if self._is_enabled and not self._is_loaded:
                    stored = await asyncio.to_thread(self._store.load_messages)
                    self._was_offline = await asyncio.to_thread(self._store.load_offline_flag)
                    self._messages, self._is_loaded = stored | self._messages, True
                    # After a power failure, subscribers may not have reconnected yet.
                    if any(message.confirmation_time is None for message in stored.values()):
                        self._resubscription_time = math.inf
                        self._handle_connection_change()
                await asyncio.to_thread(self._store.save_messages, dict(self._messages))
                await asyncio.to_thread(self._store.save_offline_flag, self._was_offline)
            except OSError as error:
                self._changed.set()
                error_message = (
                    f"Cannot use {self._store.directory}: {error.strerror}. "
                    "Undelivered messages would not survive a restart."
                )
        self._health.report_save_result(_HEALTH_PART, error_message)
        return error_message is None
