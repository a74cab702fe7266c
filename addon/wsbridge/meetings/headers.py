"""Each meeting's header record: everything but its entries. All functions block."""

from sqlite3 import Connection

from wsbridge.meetings.commands import collapse_whitespace
from wsbridge.meetings.model import Meeting
from wsbridge.meetings.records import decode_record, encode_record, select_readable_rows

_RECORD_KEY = "meeting"  # The record contains its own id
_MAX_ID_LENGTH = 40


def save_meeting(db: Connection, meeting: Meeting) -> None:
    db.execute(
        "INSERT INTO meetings (id, record) VALUES (?, ?) "
        "ON CONFLICT (id) DO UPDATE SET record = excluded.record",
        (meeting.id, encode_record(_RECORD_KEY, vars(meeting))),
    )
    if meeting.state == "off":
        db.execute("DELETE FROM unfinished_meetings WHERE id = ?", (meeting.id,))
    else:
        db.execute("INSERT OR IGNORE INTO unfinished_meetings VALUES (?)", (meeting.id,))


def read_meeting(db: Connection, meeting_id: str) -> Meeting | None:
    """Return the meeting, or None if it is missing or damaged."""
    for (record,) in select_readable_rows(
        db, "SELECT record FROM meetings WHERE id = ?", meeting_id
    ):
        if (meeting := _decode_meeting(record)) and meeting.id == meeting_id:
            return meeting
    return None


def read_meetings(db: Connection) -> list[Meeting]:
    """Return all meetings, newest first, with a placeholder for each damaged one.

    The table and its index are both read, because damage can silently hide rows of either.
    """
    rows = list(select_readable_rows(db, "SELECT id, record FROM meetings NOT INDEXED"))
    meetings = {m.id: m for _, record in rows if (m := _decode_meeting(record))}
    index_query = "SELECT id FROM meetings ORDER BY id"
    index_rows = select_readable_rows(db, index_query) if rows else db.execute(index_query)
    for meeting_id in {str(row[0]) for row in (*rows, *index_rows)} - meetings.keys():
        meetings[meeting_id] = read_meeting(db, meeting_id) or _create_placeholder(meeting_id)
    return sorted(meetings.values(), key=lambda meeting: meeting.started, reverse=True)


def _decode_meeting(record: object) -> Meeting | None:
    if values := decode_record(_RECORD_KEY, record):
        commands = tuple(map(tuple, values.get("spoken_commands", ())))
        return Meeting(
            **values | {"channels": tuple(values["channels"]), "spoken_commands": commands}
        )
    return None


def _create_placeholder(meeting_id: str) -> Meeting:
    return Meeting(
        id=collapse_whitespace(meeting_id)[:_MAX_ID_LENGTH],
        title="(Damaged meeting)",
        instance="",
        sources={},
        areas={},
        started=0,
        updated=0,
        state="off",
        is_damaged=True,
    )
