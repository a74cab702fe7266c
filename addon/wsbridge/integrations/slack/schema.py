"""The outbox tables, and their migration from format version 1."""

import json
from contextlib import suppress
from sqlite3 import Connection, Row

from wsbridge.integrations.slack.queues import Message, Queue, save_message, save_queue
from wsbridge.meetings.headers import read_meeting
from wsbridge.meetings.migration import INVALID_VALUE_ERRORS
from wsbridge.meetings.schema import PADDING_COLUMN, Schema


def _migrate_version_1(db: Connection) -> None:
    cursor = db.cursor()
    cursor.row_factory = Row
    for lane in cursor.execute("SELECT * FROM lanes ORDER BY id").fetchall():
        meeting = read_meeting(db, lane["meeting"])
        with suppress(*INVALID_VALUE_ERRORS):  # Skips a damaged row
            queue = Queue(
                meeting_id=lane["meeting"],
                routes=json.loads(lane["configured"]),
                run_id="",
                is_ended=bool(meeting and meeting.ending),
                **{name: lane[name] for name in _UNCHANGED_QUEUE_COLUMNS},
            )
            save_queue(db, queue)
            query = "SELECT * FROM messages WHERE lane = ? ORDER BY id"
            for row in cursor.execute(query, (lane["id"],)).fetchall():
                save_message(db, _convert_message(row, queue))
    db.execute("DROP TABLE messages")
    db.execute("DROP TABLE lanes")


def _convert_message(row: Row, queue: Queue) -> Message:
    is_unconfirmed = row["unsure"] is not None
    sent_text = row["unsure"] if is_unconfirmed and not row["ts"] else row["sent"]
    return Message(
        queue_id=queue.id,
        is_synced=row["text"] == sent_text,
        is_unconfirmed=is_unconfirmed,
        is_repeat=bool(row["repeat"]),
        sent_length=len(sent_text),
        skipped_length=row["skip"],
        **{name: row[name] for name in ("kind", "key", "created", "text", "ts")},
    )


_UNCHANGED_QUEUE_COLUMNS = ("instance", "post", "channel", "channel_id", "thread_ts", "latest_ts")

OUTBOX_SCHEMA = Schema(
    statements=f"""
CREATE TABLE slack_queues (
    id INTEGER PRIMARY KEY AUTOINCREMENT, meeting TEXT REFERENCES meetings ON DELETE CASCADE,
    is_finished INTEGER NOT NULL DEFAULT 0, -- Delivered, and kept only for later corrections
    record BLOB
);
CREATE TABLE slack_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue INTEGER NOT NULL REFERENCES slack_queues ON DELETE CASCADE,
    created REAL NOT NULL, first_entry INTEGER NOT NULL, priority INTEGER,
    {PADDING_COLUMN}, record BLOB
);
CREATE INDEX slack_messages_by_entry ON slack_messages (queue, first_entry);
CREATE INDEX slack_messages_by_priority ON slack_messages (queue, priority DESC)
""",
    table="slack_queues",
    legacy_table="lanes",
    migrate=_migrate_version_1,
    expiring_rows=(
        "FROM slack_messages WHERE queue IN (SELECT id FROM slack_queues WHERE meeting IS NULL) "
        "AND created < ?"
    ),
)
