"""The delivery loop. It runs on its own thread, so Slack and disk I/O never delay a trigger."""

import math
import time
from collections.abc import Callable
from threading import Event

from wsbridge.core.errors import UserError
from wsbridge.integrations.slack.api import SlackApi
from wsbridge.integrations.slack.check import check_posting
from wsbridge.integrations.slack.dispatcher import OutboxDispatcher
from wsbridge.integrations.slack.errors import SlackError
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.routing import apply_routes
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.meetings.model import StoreError

_CHECK_INTERVAL_SECONDS = 15.0
_DISK_RETRY_SECONDS = 2.0


def deliver_messages(
    config: SlackConfig,
    outbox: Outbox,
    wake_event: Event,
    stop_event: Event,
    report_errors: Callable[[list[str]], None],
    on_thread_checked: Callable[[str, bool], None],
) -> None:
    """Run until `stop_event` is set and no call is due. `wake_event` signals an outbox change."""
    api = SlackApi(config)
    dispatcher = OutboxDispatcher(api, outbox, on_thread_checked)
    check = _SetupCheck(api, config)
    is_outbox_prepared = False
    while True:
        wake_event.clear()
        store_errors: list[str] = []
        try:
            if not is_outbox_prepared:
                outbox.discard_damaged_rows()
                apply_routes(outbox, config)
                is_outbox_prepared = True
            delay_seconds = dispatcher.dispatch_next()
        except StoreError as error:
            delay_seconds, store_errors = _DISK_RETRY_SECONDS, [str(error)]
        if delay_seconds != 0 and stop_event.is_set():
            return
        if delay_seconds is None:
            check.run_if_due()
        report_errors(
            store_errors + (dispatcher.rate_limiter.error_messages or check.error_messages)
        )
        if delay_seconds is None:
            # After an idle timeout, the outbox is validated again
            is_outbox_prepared = wake_event.wait(_CHECK_INTERVAL_SECONDS)
        else:
            (stop_event if store_errors else wake_event).wait(delay_seconds)


def deliver_memory_outbox(
    config: SlackConfig,
    outbox: Outbox,
    wake_event: Event,
    stop_event: Event,
    report_errors: Callable[[list[str]], None],
) -> None:
    """Like `deliver_messages`, for an outbox that has only lines and no storage errors."""
    dispatcher = OutboxDispatcher(SlackApi(config), outbox)
    while True:
        wake_event.clear()
        delay_seconds = dispatcher.dispatch_next()
        if delay_seconds != 0 and stop_event.is_set():
            return
        report_errors(dispatcher.rate_limiter.error_messages)
        wake_event.wait(delay_seconds)


def drain_outbox(config: SlackConfig, outbox: Outbox) -> None:
    """Deliver all of `outbox`, blocking. Raise `UserError` once an error persists."""
    dispatcher = OutboxDispatcher(SlackApi(config), outbox)
    while (delay_seconds := dispatcher.dispatch_next()) is not None:
        if error_messages := dispatcher.rate_limiter.error_messages:
            raise UserError(f"{' '.join(error_messages)} Repeat the command to continue.")
        time.sleep(delay_seconds)


class _SetupCheck:
    """Checks the Slack setup at start, and repeats the check until it passes."""

    def __init__(self, api: SlackApi, config: SlackConfig) -> None:
        self.error_messages: list[str] = []
        self._api, self._config = api, config
        self._next_check_time = 0.0

    def run_if_due(self) -> None:
        if time.monotonic() < self._next_check_time:
            return
        self._next_check_time = time.monotonic() + _CHECK_INTERVAL_SECONDS
        try:
            findings = list(check_posting(self._api, self._config))
        except SlackError as error:
            self.error_messages = (
                [] if error.retry_after_seconds else [" ".join(error.describe_error())]
            )
            return
        self.error_messages = [
            f"{finding.detail} {finding.fix}" for finding in findings if not finding.ok
        ]
        if not self.error_messages:
            self._next_check_time = math.inf
