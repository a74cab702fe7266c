"""Delivers the outbox to Slack, one call at a time and each message exactly once.

Slack has no idempotent post, so a post is marked unconfirmed on disk before it is sent. One that
is still unconfirmed after a lost response or a crash is looked up in Slack before any retry. So is
each queue from an earlier run, because the database may have been replaced by an old copy.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from wsbridge.integrations.slack.api import SlackApi
from wsbridge.integrations.slack.errors import SlackError
from wsbridge.integrations.slack.outbox import Outbox, RowDeletedError
from wsbridge.integrations.slack.queues import Message, Queue
from wsbridge.integrations.slack.rate_limiter import Call, RateLimiter
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.model import UnknownMeetingError
from wsbridge.meetings.repository import MeetingRepository

log = logging.getLogger(__name__)


class OutboxDispatcher:
    def __init__(
        self,
        api: SlackApi,
        outbox: Outbox,
        on_thread_checked: Callable[[str, bool], None] = lambda *_: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`on_thread_checked` gets a restored meeting's id, and whether it has ended in Slack."""
        self.rate_limiter = RateLimiter(clock)
        self._api = api
        self._outbox = outbox
        self._on_thread_checked = on_thread_checked
        self._served_queue_ids: list[int] = []  # Least recently served first
        self._reported_upload_errors: set[str] = set()

    def dispatch_next(self) -> float | None:
        """Make one call if any is due. Return the seconds until the next, or None if idle."""
        calls = {
            Call(self._select_action(queue, message), queue.channel, queue.id): (queue, message)
            for queue, message in self._outbox.list_queue_heads()
        }
        self.rate_limiter.prune_state(calls)
        delays = {call: self.rate_limiter.get_delay(call) for call in calls}
        due_calls = [call for call, delay_seconds in delays.items() if delay_seconds <= 0]
        if not due_calls:
            return min(delays.values(), default=None)

        ranks = {queue_id: rank for rank, queue_id in enumerate(self._served_queue_ids)}
        call = min(due_calls, key=lambda call: (ranks.get(call.queue_id, -1), call.queue_id))
        other_ids = {other.queue_id for other in calls} - {call.queue_id}
        self._served_queue_ids = [*(i for i in ranks if i in other_ids), call.queue_id]
        error = None
        self.rate_limiter.record_start(call)
        try:
            with suppress(RowDeletedError, UnknownMeetingError):
                self._execute_call(call, *calls[call])
        except SlackError as cause:
            error = cause
        finally:
            self.rate_limiter.record_result(call, error)
        return 0

    def _select_action(self, queue: Queue, message: Message | None) -> str:
        if not message or message.priority > 1 or not self._outbox.is_verified(queue):
            return "lookup"
        return "edit" if message.ts else "upload" if message.kind == "file" else "post"

    def _execute_call(self, call: Call, queue: Queue, message: Message | None) -> None:
        if call.action == "lookup" or not message:
            self._reconcile_queue(queue, message)
        elif call.action == "edit":
            self._edit_message(queue, message)
        else:
            self._send_message(queue, message)

    def _send_message(self, queue: Queue, message: Message) -> None:
        self._outbox.mark_posting(message)
        try:
            if message.kind == "file":
                channel_id, ts = queue.channel_id or "", None
                self._upload_file(queue, message)
            else:
                channel_id, ts = self._api.post_message(queue, message)
        except SlackError as error:
            if not error.may_have_succeeded:
                self._outbox.mark_unsent(message)
            raise
        self._outbox.mark_posted(message, channel_id, ts)

    def _upload_file(self, queue: Queue, message: Message) -> None:
        repository = MeetingRepository(self._outbox.database)
        try:
            text = export_meeting(repository, queue.meeting_id or "", "txt")
            self._api.upload_file(queue, message, text)
        except SlackError as error:
            if not error.is_upload_forbidden:
                raise
            if error.code not in self._reported_upload_errors:
                self._reported_upload_errors.add(error.code)
                log.warning(
                    "Slack: the workspace refuses the transcript's file (%s), so threads end "
                    "without it. 'wsbridge meetings export' writes the same text.",
                    error.code,
                )

    def _edit_message(self, queue: Queue, message: Message) -> None:
        """Update the post, or delete it if all of its text has been removed."""
        try:
            if message.visible_text:
                self._api.edit_message(queue, message)
                self._outbox.mark_edited(message)
            else:
                self._api.delete_message(queue, message)
                self._outbox.mark_unsent(message)
        except SlackError as error:
            if error.may_have_succeeded and message.visible_text:
                self._outbox.mark_unconfirmed(message)
            if not error.is_edit_forbidden:
                raise
            if message.kind == "parent":
                self._outbox.mark_edited(message)
            else:
                self._outbox.detach_post(message)

    def _reconcile_queue(self, queue: Queue, message: Message | None) -> None:
        try:
            channel_id = queue.channel_id or self._api.resolve_channel_id(queue.channel)
            posts = self._api.read_posts(channel_id, queue, message.created if message else 0)
        except SlackError as error:
            if not error.is_read_forbidden:
                raise
            self._outbox.handle_unreadable_queue(queue)
        else:
            self._outbox.reconcile_queue(queue, channel_id, posts)
        if queue.meeting_id and not self._outbox.is_verified(queue):
            is_ended = self._outbox.is_thread_ended(queue.meeting_id)
            if is_ended is not None:
                self._on_thread_checked(queue.meeting_id, is_ended)
