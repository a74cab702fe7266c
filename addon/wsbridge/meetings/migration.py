"""Migrates meetings and entries from format version 1, which has no checksums."""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from sqlite3 import Connection

import voluptuous as vol

from wsbridge.meetings.entries import BATCH_SIZE, save_entries
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.layout import END_REASON_TEXTS
from wsbridge.meetings.model import Entry, Meeting
from wsbridge.meetings.search import normalize_search_text
from wsbridge.words import Word, get_text

log = logging.getLogger(__name__)

# Raised when a damaged row is parsed
INVALID_VALUE_ERRORS = (ValueError, TypeError, AttributeError, vol.Invalid)

_SECONDS = vol.All(float, vol.Range(0, 1e10))
_MEETING_COLUMNS = {
    "instance": str,
    "sources": vol.All(json.loads, {str: str}, vol.Length(min=1)),
    "areas": vol.All(json.loads, {str: vol.Maybe(str)}),
    "channels": vol.All(json.loads, [str], vol.Coerce(tuple)),
    "confined": vol.Coerce(bool),
    "started": _SECONDS,
    "updated": _SECONDS,
    "seconds": _SECONDS,
    "state": vol.In(("on", "paused", "off")),
    "ending": vol.Maybe(vol.In(END_REASON_TEXTS)),
    "title": str,
}
_ENTRY_TYPES = (int, str | None, int | float, int | float, str, bool, str, str)


def read_legacy_meetings(db: Connection) -> dict[str, Meeting | None]:
    """Return the meetings of a version 1 file by id, with None for a damaged one."""
    meetings: dict[str, Meeting | None] = {}
    validate_columns = vol.Schema(_MEETING_COLUMNS)
    for meeting_id, *values in db.execute(
        f"SELECT id, {', '.join(_MEETING_COLUMNS)} FROM meetings"
    ):
        meetings[meeting_id] = None
        with suppress(*INVALID_VALUE_ERRORS):
            columns = validate_columns(dict(zip(_MEETING_COLUMNS, values, strict=True)))
            entry_count = _count_entries(db, meeting_id)
            meetings[meeting_id] = Meeting(id=meeting_id, entry_count=entry_count, **columns)
    return meetings


def migrate_meetings(db: Connection) -> None:
    """Alter `meetings` in place, because dropping it would cascade to other components' rows."""
    meetings = read_legacy_meetings(db)
    log.info("Migrating %d stored meeting(s) to the current format", len(meetings))
    db.execute("DROP INDEX newest_meetings")
    for column in _MEETING_COLUMNS:
        db.execute(f"ALTER TABLE meetings DROP COLUMN {column}")
    db.execute("ALTER TABLE meetings ADD COLUMN record BLOB")
    for meeting_id, meeting in meetings.items():
        _migrate_batches(db, meeting_id)
        if meeting:  # Otherwise the record stays NULL, which reads as damaged.
            save_meeting(db, meeting)
    db.execute("DROP TABLE batches")


def _count_entries(db: Connection, meeting_id: str) -> int:
    query = "SELECT number, folded, entries, words FROM batches WHERE meeting = ?"
    last_row = db.execute(f"{query} ORDER BY number DESC LIMIT 1", (meeting_id,)).fetchone()
    if not last_row:
        return 0
    batch, *columns = last_row
    return int(batch * BATCH_SIZE) + max(str(column).count("\n") + 1 for column in columns)


def _migrate_batches(db: Connection, meeting_id: str) -> None:
    """Move one row at a time, so that the new rows reuse the pages of the old ones."""
    query = "SELECT rowid, number FROM batches WHERE meeting = ? ORDER BY number"
    for row_id, batch in db.execute(query, (meeting_id,)).fetchall():
        row = db.execute("SELECT folded, entries, words FROM batches WHERE rowid = ?", (row_id,))
        columns = [str(column).split("\n") for column in row.fetchone() or ()]
        db.execute("DELETE FROM batches WHERE rowid = ?", (row_id,))
        entries = []
        for lines in zip_longest(*columns, fillvalue=""):
            with suppress(*INVALID_VALUE_ERRORS):
                if ((entry := _parse_entry(*lines)).number - 1) // BATCH_SIZE == batch:
                    entries.append(entry)
        save_entries(db, meeting_id, entries)


def _parse_entry(search_text: str, entry_line: str, word_line: str) -> Entry:
    """Version 1 stores each phrase three times. Raise `ValueError` unless two copies agree."""
    values = json.loads(entry_line)
    if not all(isinstance(*pair) for pair in zip(values, _ENTRY_TYPES, strict=True)):
        raise ValueError
    entry, words = Entry(*values), []
    with suppress(*INVALID_VALUE_ERRORS):
        words = [Word(str(text), *map(float, numbers)) for text, *numbers in json.loads(word_line)]
    text = get_text(words) if entry.source else entry.text
    if text == entry.text or normalize_search_text(text) == search_text != "":
        return replace(entry, text=text, words=tuple(words))
    if normalize_search_text(entry.text) == search_text:
        return entry
    raise ValueError
