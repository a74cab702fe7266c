"""Slack in the running service. The SDK is loaded only if there is a token, off the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from threading import Event, Thread
from traceback import format_tb

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import Phrase
from wsbridge.core.health import HealthRegistry
from wsbridge.core.tasks import Component
from wsbridge.integrations.slack.compose import MessageComposer
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.routing import apply_routes
from wsbridge.integrations.slack.send import enqueue_meeting
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.integrations.slack.slash import SlashCommand, execute_slash_command
from wsbridge.integrations.slack.status import StatusReporter
from wsbridge.integrations.slack.urgent import UrgentLines
from wsbridge.meetings import layout
from wsbridge.meetings.events import StoreChanged
from wsbridge.meetings.model import StoreError
from wsbridge.meetings.service import MeetingService
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.events import Triggered

log = logging.getLogger(__name__)

_SHUTDOWN_TIMEOUT_SECONDS = 0.4
_STOP_NOTICE_TIMEOUT_SECONDS = 3.0
_REPLY_TIMEOUT_SECONDS = 2.5  # Slack's timeout is 3 s
_POLL_SECONDS = 0.1
_MEMORY_DELIVERY = "delivery from memory"
_TIMESTAMP_FORMAT = "%b %d %H:%M:%S %Z"

ErrorReporter = Callable[[list[str]], None]


class SlackService(Component):
    def __init__(
        self,
        config: SlackConfig,
        sources: Iterable[SourceConfig],
        instance: str,
        meetings: MeetingService,
        bus: EventBus,
        clock: Clock,
        health: HealthRegistry,
    ) -> None:
        self.error_message: str | None = None  # Why delivery is delayed, and the fix
        self._config, self._meetings, self._clock, self._health = config, meetings, clock, health
        self._source_names = {source.slug: source.name for source in sources}
        self._outbox = Outbox(meetings.write_queue.database, instance)
        self._composer = MessageComposer(meetings.write_queue, self._outbox, config)
        self._urgent_lines = UrgentLines(meetings.write_queue, self._outbox, config)
        self._error_messages: dict[str, list[str]] = {}
        self._wake_event, self._stop_event = Event(), Event()
        self._delivery_thread: Thread | None = None
        self._status_reporter = StatusReporter(self._source_names, self._add_status, bus, clock)

        meetings.observers.append(self._composer)
        if self._config.token:
            health.set_error("Slack", None)
            bus.subscribe(StoreChanged, self._handle_store_change)
            bus.subscribe(Phrase, self._handle_phrase)
            bus.subscribe(Triggered, self._handle_trigger)

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._status_reporter.report_start()
        if self._config.token:
            self._delivery_thread = self._start_thread("delivery", self._run_delivery)
        else:  # Queued text would otherwise stay on disk indefinitely
            self._start_thread("outbox cleanup", self._discard_queues)

    async def stop(self) -> None:
        """Stop delivery. Unsent messages stay in the outbox for the next start."""
        if self._delivery_thread:
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    asyncio.shield(self._meetings.flush()), _SHUTDOWN_TIMEOUT_SECONDS
                )
            self._stop_event.set()
            self._wake_event.set()
            self._urgent_lines.wake_event.set()
            await asyncio.to_thread(self._delivery_thread.join, _SHUTDOWN_TIMEOUT_SECONDS / 2)

    async def announce_stop(self) -> None:
        """Post to the channels with `post_status`. This can exceed the timeout of `stop`."""
        self._status_reporter.report_stop()
        if any(entry.post_status for entry in self._config.channels):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.wait_until_delivered(), _STOP_NOTICE_TIMEOUT_SECONDS)

    async def wait_until_delivered(self) -> None:
        """Return once the outbox is empty, or an error delays its delivery."""
        await self._meetings.flush()
        while self._delivery_thread and not self._error_messages.get(_MEMORY_DELIVERY):
            if not self._urgent_lines.memory_outbox.list_queue_heads():
                break
            await asyncio.sleep(_POLL_SECONDS)
        with suppress(StoreError):
            while self._delivery_thread and not self.error_message:
                if not await asyncio.to_thread(self._outbox.list_queue_heads):
                    return
                await asyncio.sleep(_POLL_SECONDS)

    async def send_meeting(self, meeting_id: str, channel: str) -> None:
        """Queue a finished meeting for one of `channel_names`, or raise `UserError`."""
        await asyncio.to_thread(enqueue_meeting, self._outbox, self._config, meeting_id, channel)
        self._wake_event.set()

    def _handle_store_change(self, _: StoreChanged) -> None:
        self._wake_event.set()
        self._set_errors("disk", list(filter(None, [self._meetings.error_message])))

    def _handle_phrase(self, phrase: Phrase) -> None:
        if not self._meetings.write_queue.is_full:
            for channel in self._config.get_channels("phrases", [phrase.source]):
                line = self._format_line(phrase.source, phrase.start, phrase.text)
                self._composer.add_line("phrases", channel, line)

    def _handle_trigger(self, event: Triggered) -> None:
        slug, trigger = event.source, event.trigger
        text = f"{trigger.id} ({event.text})" if event.text else trigger.id
        line = self._format_line(slug, event.time, text)
        for channel, mentions in self._config.get_trigger_channels(slug, trigger.id).items():
            if trigger.alert:
                spoken_time = event.time + self._clock.wall_offset
                self._urgent_lines.add_line("triggers", channel, line, mentions, spoken_time)
            elif not self._meetings.write_queue.is_full:
                self._composer.add_line("triggers", channel, line, mentions)

    def _add_status(self, slug: str | None, text: str, is_fault: bool) -> None:
        entries = {
            entry.channel: entry
            for entry in self._config.channels
            if entry.post_status and (slug is None or entry.applies_to(slug))
        }
        for channel, entry in entries.items():
            mentions = [entry.mention] if entry.mention and is_fault else []
            line = self._format_line(slug, self._clock.monotonic(), text)
            self._urgent_lines.add_line(entry.post, channel, line, mentions)

    def _format_line(self, slug: str | None, monotonic_time: float, text: str) -> str:
        unix_time = monotonic_time + self._clock.wall_offset
        timestamp = layout.format_local_time(unix_time, _TIMESTAMP_FORMAT)
        return f"[{timestamp}] {self._source_names[slug] if slug else 'wsbridge'}: {text}"

    def _discard_queues(self, _: ErrorReporter) -> None:
        """Runs in a thread, since the first read of a version 1 file waits for its migration."""
        with suppress(StoreError):  # `MeetingService` reports it
            apply_routes(self._outbox, self._config)

    def _run_delivery(self, report_errors: ErrorReporter) -> None:
        from wsbridge.integrations.slack.delivery import deliver_memory_outbox, deliver_messages

        # The other threads are started here, so that two never import the SDK at once.
        outbox, wake_event = self._urgent_lines.memory_outbox, self._urgent_lines.wake_event
        self._start_thread(
            _MEMORY_DELIVERY,
            partial(deliver_memory_outbox, self._config, outbox, wake_event, self._stop_event),
        )
        if self._config.app_token:
            self._start_thread("slash command", self._run_socket_mode)
        deliver_messages(
            self._config,
            self._outbox,
            self._wake_event,
            self._stop_event,
            report_errors,
            self._handle_thread_check,
        )

    def _handle_thread_check(self, meeting_id: str, is_ended: bool) -> None:
        if not self._stop_event.is_set():
            self._loop.call_soon_threadsafe(
                lambda: self._meetings.resolve_restored_meeting(meeting_id, is_ended=is_ended)
            )

    def _run_socket_mode(self, report_errors: ErrorReporter) -> None:
        from wsbridge.integrations.slack.socket_mode import receive_slash_commands

        receive_slash_commands(
            self._config, self._handle_slash_command, self._stop_event, report_errors
        )

    def _handle_slash_command(self, command: SlashCommand) -> str:
        """Run `command` on the event loop, from another thread, unless its reply has timed out."""
        reply: Future[str] = Future()
        deadline = command.received_time + _REPLY_TIMEOUT_SECONDS

        def execute_before_deadline() -> None:
            is_before_deadline = time.monotonic() < deadline and not self._stop_event.is_set()
            if is_before_deadline and reply.set_running_or_notify_cancel():
                reply.set_result(execute_slash_command(self._config, self._meetings, command))

        self._loop.call_soon_threadsafe(execute_before_deadline)
        with suppress(TimeoutError):
            return reply.result(deadline - time.monotonic())
        return (
            "wsbridge is busy. Try again."
            if reply.cancel()
            else reply.result(_REPLY_TIMEOUT_SECONDS)
        )

    def _start_thread(self, name: str, target: Callable[[ErrorReporter], None]) -> Thread:
        def report_errors(error_messages: list[str]) -> None:
            if not self._stop_event.is_set():
                self._loop.call_soon_threadsafe(self._set_errors, name, error_messages)

        def run_target() -> None:
            try:
                target(report_errors)
            except Exception as error:
                # Omit the exception's message, which may quote a request.
                log.error("Traceback:\n%s", "".join(format_tb(error.__traceback__)))
                report_errors(
                    [f"Slack's {name} failed ({type(error).__name__}). Restart wsbridge."]
                )

        thread = Thread(target=run_target, name=f"slack {name}", daemon=True)  # A call may hang
        thread.start()
        return thread

    def _set_errors(self, origin: str, error_messages: list[str]) -> None:
        self._error_messages[origin] = error_messages
        texts = dict.fromkeys(text for texts in self._error_messages.values() for text in texts)
        # The write queue's message contains the `StoreError` that delivery also reports.
        unique_texts = [text for text in texts if sum(text in other for other in texts) == 1]
        error_message = " ".join(unique_texts) or None
        if error_message == self.error_message:
            return
        self.error_message = error_message
        if origin != "disk":  # The write queue has logged it
            log.log(
                logging.ERROR if error_message else logging.INFO,
                "Slack: %s",
                error_message or "working",
            )
        self._health.set_error("Slack", error_message)
