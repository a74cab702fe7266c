"""Records the delivery state of each queued message. All methods block.

The composer changes records concurrently, so each method reloads them in its own transaction.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from sqlite3 import Connection
from uuid import uuid4

from rapidfuzz.distance import Prefix

from wsbridge.integrations.slack.queues import (
    Message,
    Queue,
    list_damaged_rows,
    save_message,
    save_queue,
    select_messages,
    select_queues,
    set_queue_finished,
)
from wsbridge.integrations.slack.schema import OUTBOX_SCHEMA
from wsbridge.meetings.database import Database
from wsbridge.meetings.headers import read_meeting

log = logging.getLogger(__name__)

_PENDING = "priority > 0 ORDER BY priority DESC, id"


@dataclass(frozen=True)
class Post:
    """One of wsbridge's messages, as read back from Slack."""

    ts: str
    revision: int  # 0 for a file, or for a post of format version 1
    shows_ended: bool = False


class Outbox:
    def __init__(self, database: Database, instance: str) -> None:
        self.database = database
        self.instance = instance
        self.run_id = uuid4().hex
        database.schemas.add(OUTBOX_SCHEMA)

    def list_queues(self, db: Connection) -> list[Queue]:
        return [queue for queue in select_queues(db) if queue.instance == self.instance]

    def is_verified(self, queue: Queue) -> bool:
        """Return whether this run created `queue`, or has compared it with Slack."""
        return queue.run_id == self.run_id

    def list_queue_heads(self) -> list[tuple[Queue, Message | None]]:
        """Return each queue that needs a call, with its next message if it has one."""
        with self.database.begin_read(OUTBOX_SCHEMA) as db:
            heads = [
                (queue, next(select_messages(db, queue.id, _PENDING + " LIMIT 1"), None))
                for queue in self.list_queues(db)
            ]
        return [
            (q, head) for q, head in heads if head or (q.meeting_id and not self.is_verified(q))
        ]

    def is_thread_ended(self, meeting_id: str) -> bool | None:
        """Return whether the thread has ended or is newer than the meeting; None if unknown."""
        with self.database.begin_read(OUTBOX_SCHEMA) as db:
            queues = list(select_queues(db, "meeting = ?", meeting_id))
        if any(queue.status == "superseded" for queue in queues):
            return True
        is_known = queues and all(self.is_verified(q) and q.status == "current" for q in queues)
        return False if is_known else None

    def discard_damaged_rows(self) -> None:
        with self.database.begin_read(OUTBOX_SCHEMA) as db:
            rows = list_damaged_rows(db)
        if rows:
            with self.database.begin_write() as db:
                for table, row_id in rows:
                    db.execute(f"DELETE FROM {table} WHERE id = ?", (row_id,))
            log.error("Slack: discarded %d damaged outbox row(s) of meetings.db", len(rows))

    def discard_all_queues(self) -> list[str]:
        """Empty the outbox of every instance, and return the ids of the affected meetings."""
        with self.database.begin_write() as db:
            meeting_ids = {queue.meeting_id for queue in select_queues(db)}
            db.execute("DELETE FROM slack_queues")
        return sorted(filter(None, meeting_ids))

    def mark_posting(self, message: Message) -> None:
        """Call before posting `message`, so that a crash leaves it unconfirmed."""
        with self._update_message(message) as (_, stored):
            _record_sent_text(stored, message)
            stored.is_unconfirmed = True

    def mark_posted(self, message: Message, channel_id: str, ts: str | None) -> None:
        with self._update_message(message) as (queue, stored):
            _record_post(queue, stored, channel_id, ts)

    def mark_unsent(self, message: Message) -> None:
        with self._update_message(message) as (_, stored):
            stored.mark_unsent()

    def mark_edited(self, message: Message) -> None:
        with self._update_message(message) as (_, stored):
            _record_sent_text(stored, message)
            stored.is_unconfirmed = False

    def mark_unconfirmed(self, message: Message) -> None:
        with self._update_message(message) as (_, stored):
            stored.is_unconfirmed = True

    def detach_post(self, message: Message) -> None:
        """Move the text that a deleted or uneditable post lacks to a new post."""
        with self._update_message(message) as (_, stored):
            stored.detach_post(stored.sent_length)

    def reconcile_queue(self, queue: Queue, channel_id: str, posts: Mapping[str, Post]) -> None:
        """Update `queue` from its recent `posts` in Slack, by key.

        A thread with a newer revision, or one that has ended only in Slack, was written from a
        later state of the file. It is superseded, and is never written to again.
        """
        with self._update_queue(queue.id) as (db, stored):
            if stored.thread_ts and any(
                post.revision > stored.revision or post.shows_ended > stored.is_ended
                for post in posts.values()
            ):
                log.warning("Slack: the thread in %s is newer than meetings.db", stored.channel)
                db.execute("DELETE FROM slack_messages WHERE queue = ?", (stored.id,))
                stored.status, stored.run_id = "superseded", self.run_id
                return
            thread_ts = stored.thread_ts
            for message in select_messages(db, stored.id, "priority > 0 ORDER BY id"):
                if post := posts.get(message.key):
                    message.is_synced |= post.revision >= message.revision or message.kind == "file"
                    _record_post(stored, message, channel_id, post.ts)
                elif message.is_unconfirmed and not message.ts:
                    message.mark_unsent()
                save_message(db, message)
            if stored.thread_ts == thread_ts:  # A newly found thread is verified by the next lookup
                self._mark_verified(db, stored)

    def handle_unreadable_queue(self, queue: Queue) -> None:
        """Without read access, repeat unconfirmed posts, and never edit an unverified thread."""
        with self._update_queue(queue.id) as (db, stored):
            needs_new_thread = stored.meeting_id and not self.is_verified(stored)
            for message in select_messages(db, stored.id, "1" if needs_new_thread else _PENDING):
                if message.priority > 1:
                    message.detach_post(message.skipped_length)
                elif needs_new_thread:
                    message.detach_post(0 if message.kind == "parent" else message.sent_length)
                save_message(db, message)
            if needs_new_thread:
                stored.status, stored.thread_ts, stored.latest_ts = "unreadable", None, None
            self._mark_verified(db, stored)

    def _mark_verified(self, db: Connection, queue: Queue) -> None:
        if not self.is_verified(queue):
            meeting = read_meeting(db, queue.meeting_id or "")
            queue.run_id, queue.is_ended = self.run_id, bool(meeting and meeting.ending)
            queue.revision += 1  # Covers the changes that were made while it was unverified

    @contextmanager
    def _update_queue(self, queue_id: int) -> Iterator[tuple[Connection, Queue]]:
        """Yield the stored queue, then save it and delete the rows that are no longer needed."""
        with self.database.begin_write() as db:
            if not (queue := next(select_queues(db, "id = ?", queue_id), None)):
                raise RowDeletedError
            yield db, queue
            save_queue(db, queue)
            if not queue.meeting_id:
                db.execute(
                    "DELETE FROM slack_messages WHERE (queue, priority) = (?, 0)", (queue_id,)
                )
            elif not any(select_messages(db, queue_id, "priority > 0 LIMIT 1")):
                meeting = read_meeting(db, queue.meeting_id)
                if meeting and meeting.state == "off" and self.is_verified(queue):
                    set_queue_finished(db, queue_id, is_finished=True)

    @contextmanager
    def _update_message(self, message: Message) -> Iterator[tuple[Queue, Message]]:
        with self._update_queue(message.queue_id) as (db, queue):
            if not (stored := next(select_messages(db, queue.id, "id = ?", message.id), None)):
                raise RowDeletedError
            yield queue, stored
            save_message(db, stored)


class RowDeletedError(Exception):
    """The queue or message was deleted concurrently, for example with its meeting."""


def _record_sent_text(stored: Message, sent: Message) -> None:
    stored.is_synced = stored.text == sent.text
    stored.sent_length = max(Prefix.similarity(stored.text, sent.text), stored.skipped_length)


def _record_post(queue: Queue, message: Message, channel_id: str, ts: str | None) -> None:
    if not message.ts:
        message.is_unconfirmed = False
        queue.channel_id, queue.latest_ts = channel_id, ts or queue.latest_ts
    if message.kind == "parent":
        queue.thread_ts = ts
    message.ts = ts
