"""The outbox's records. A queue is a meeting's thread, or one channel's phrases or triggers.

All functions block. They skip damaged records, which `list_damaged_rows` finds.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Literal
from uuid import uuid4

from rapidfuzz.distance import Postfix, Prefix

from wsbridge.meetings.records import decode_record, encode_record, verify_checksum

DUPLICATE_PREFIX = "(possible repeat) "


def _create_key() -> str:
    return uuid4().hex


@dataclass(kw_only=True)
class Queue:
    id: int = 0
    instance: str
    post: str
    meeting_id: str | None = None
    channel: str
    routes: list[list[str]] | None  # The configured routes at last use; None for a manual send
    channel_id: str | None = None
    thread_ts: str | None = None
    latest_ts: str | None = None  # Slack timestamp of the last post
    # The file may be an old copy, so each run compares a queue with Slack before it sends.
    run_id: str  # Id of the last run that compared this queue with Slack
    status: Literal["current", "unreadable", "superseded"] = "current"  # The comparison's result
    revision: int = 1  # The upper bound of the sent revisions
    is_ended: bool = False  # Whether the parent may have been sent as ended


@dataclass(kw_only=True)
class Message:
    id: int = 0
    queue_id: int
    kind: str  # parent, words, file, lines or alert
    key: str = field(default_factory=_create_key)  # Idempotency key, in the post's metadata
    created: float = field(default_factory=lambda: time.time())
    text: str = field(default="", repr=False)
    mentions: list[str] = field(default_factory=list)
    revision: int = 1
    first_entry: int = 0  # With `last_entry`, the entries from which `text` was built
    last_entry: int = 0
    ts: str | None = None
    is_synced: bool = True  # The post equals `text`, assuming that an unconfirmed call succeeded
    is_unconfirmed: bool = False  # The outcome of the last call is unknown
    is_repeat: bool = False
    sent_length: int = 0  # Length of the prefix of `text` that was sent, in any revision
    skipped_length: int = 0  # This prefix is in an earlier post that cannot be edited

    @property
    def visible_text(self) -> str:
        text = self.text[self.skipped_length :].lstrip()
        return text and DUPLICATE_PREFIX * self.is_repeat + text

    @property
    def priority(self) -> int:
        """The send priority: 2 for an unconfirmed post, 1 for unsent text, otherwise 0."""
        if self.is_unconfirmed and not self.ts:
            return 2
        return int(not self.is_synced and bool(self.ts or self.visible_text))

    def set_text(self, text: str, revision: int) -> None:
        """Replace the text. No copy of the previous text is kept."""
        self.sent_length = _map_offset(self.sent_length, self.text, text)
        self.skipped_length = _map_offset(self.skipped_length, self.text, text)
        self.text, self.revision, self.is_synced = text, revision, False

    def mark_unsent(self) -> None:
        self.ts, self.sent_length = None, self.skipped_length
        self.is_synced = self.is_unconfirmed = False

    def detach_post(self, skipped_length: int) -> None:
        """Keep any existing post, and send the text from `skipped_length` as a new post."""
        self.key = self.key if self.kind == "file" else _create_key()
        self.skipped_length, self.is_repeat = skipped_length, self.is_unconfirmed
        self.mark_unsent()


def save_queue(db: Connection, queue: Queue) -> None:
    if not queue.id:
        insert = "INSERT INTO slack_queues (meeting) VALUES (?)"
        queue.id = db.execute(insert, (queue.meeting_id,)).lastrowid or 0
    record = encode_record(str(queue.id), vars(queue))
    db.execute("UPDATE slack_queues SET record = ? WHERE id = ?", (record, queue.id))


def save_message(db: Connection, message: Message) -> None:
    if not message.id:
        insert = "INSERT INTO slack_messages (queue, created, first_entry) VALUES (?, ?, ?)"
        values = (message.queue_id, message.created, message.first_entry)
        message.id = db.execute(insert, values).lastrowid or 0
    record = encode_record(f"{message.queue_id} {message.id}", vars(message))
    db.execute(
        "UPDATE slack_messages SET priority = ?, record = ? WHERE id = ?",
        (message.priority, record, message.id),
    )


def delete_queue(db: Connection, queue_id: int) -> None:
    db.execute("DELETE FROM slack_queues WHERE id = ?", (queue_id,))


def set_queue_finished(db: Connection, queue_id: int, *, is_finished: bool) -> None:
    db.execute("UPDATE slack_queues SET is_finished = ? WHERE id = ?", (is_finished, queue_id))


def select_queues(
    db: Connection, condition: str = "1", *parameters: object, is_finished: bool = False
) -> Iterator[Queue]:
    query = f"SELECT id, record FROM slack_queues WHERE (is_finished IS 1) = ? AND {condition}"
    for queue_id, record in db.execute(query, (is_finished, *parameters)).fetchall():
        if values := decode_record(str(queue_id), record):
            yield Queue(**values)


def select_messages(
    db: Connection, queue_id: int, condition: str = "1", *parameters: object
) -> Iterator[Message]:
    query = f"SELECT id, record FROM slack_messages WHERE queue = ? AND {condition}"
    for message_id, record in db.execute(query, (queue_id, *parameters)).fetchall():
        if values := decode_record(f"{queue_id} {message_id}", record):
            yield Message(**values)


def list_damaged_rows(db: Connection) -> list[tuple[str, int]]:
    """Return the table and id of each damaged row of the unfinished queues."""
    keys = {"slack_queues": ("id", "id"), "slack_messages": ("queue || ' ' || id", "queue")}
    queue_ids = "SELECT id FROM slack_queues WHERE is_finished IS NOT 1"
    return [
        (table, row_id)
        for table, (key, queue_column) in keys.items()
        for row_id, row_key, record in db.execute(
            f"SELECT id, {key}, record FROM {table} WHERE {queue_column} IN ({queue_ids})"
        )
        if not verify_checksum(str(row_key), record)
    ]


def _map_offset(offset: int, old_text: str, new_text: str) -> int:
    """Return the offset in `new_text` that corresponds to `offset` in `old_text`."""
    prefix_length = Prefix.similarity(old_text, new_text)
    if offset <= prefix_length:
        return offset
    suffix_length = Postfix.similarity(old_text[prefix_length:], new_text[prefix_length:])
    if offset >= len(old_text) - suffix_length:
        return offset + len(new_text) - len(old_text)
    return new_text.rfind(" ", 0, prefix_length) + 1
