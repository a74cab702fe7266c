"""Finds, reads and deletes stored meetings. All methods block, and raise `StoreError`."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from sqlite3 import Connection

from wsbridge.core.errors import UserError
from wsbridge.meetings.commands import collapse_whitespace
from wsbridge.meetings.database import Database
from wsbridge.meetings.editing import Edit
from wsbridge.meetings.entries import read_entries, verify_entries
from wsbridge.meetings.headers import read_meeting, read_meetings, save_meeting
from wsbridge.meetings.layout import describe_running_meeting
from wsbridge.meetings.matches import find_matches
from wsbridge.meetings.model import (
    DamagedStoreError,
    Meeting,
    SearchResult,
    Transcript,
    UnknownMeetingError,
)
from wsbridge.meetings.search import SearchQuery
from wsbridge.meetings.settings import MAX_HOURS


class MeetingRepository:
    def __init__(self, database: Database) -> None:
        self.database = database

    def list_meetings(self, limit: int | None = None) -> list[Meeting]:
        with self.database.begin_read() as db:
            return read_meetings(db)[:limit]

    def list_unfinished_meetings(self, instance: str) -> list[Meeting]:
        """Return the unfinished meetings of `instance`, newest first, without a migration.

        Raise `DamagedStoreError` if a meeting that may be unfinished is unreadable.
        """
        if (legacy_meetings := self.database.read_legacy_meetings()) is not None:
            meetings = sorted(filter(None, legacy_meetings.values()), key=lambda m: -m.started)
        else:
            with self.database.begin_read() as db:
                meetings = read_meetings(db)
                if damaged_ids := {meeting.id for meeting in meetings if meeting.is_damaged}:
                    rows = db.execute("SELECT id FROM unfinished_meetings")
                    if damaged_ids.intersection(meeting_id for (meeting_id,) in rows):
                        raise DamagedStoreError(self.database.path)
        return [m for m in meetings if m.state != "off" and m.instance == instance]

    def get_meeting(self, meeting_id: str) -> Meeting:
        with self.database.begin_read() as db:
            return _get_meeting(db, meeting_id)

    def read_transcript(
        self, meeting_id: str, after: int = 0, *, words: bool = False
    ) -> Transcript:
        """Return the meeting with the entries whose number is greater than `after`."""
        with self.database.begin_read() as db:
            meeting = _get_meeting(db, meeting_id)
            return Transcript(meeting, list(read_entries(db, meeting, after, words=words)))

    def search_text(
        self, text: str, limit: int = 100, *, since: float = 0.0, context: int = 0
    ) -> list[SearchResult]:
        """Return up to `limit` matches of `text`, newest meeting first.

        Skip meetings that ended before the Unix time `since`. Add the `context` entries before and
        after each match, which do not count towards `limit`.
        """
        query = SearchQuery(text)
        results: list[SearchResult] = []
        with self.database.begin_read() as db:
            for meeting in read_meetings(db):
                if limit and (meeting.updated >= since or meeting.is_damaged):
                    matches = list(islice(find_matches(db, meeting, query), limit))
                    limit -= len(matches)
                    found = [SearchResult(meeting, entry) for entry in matches]
                    results += _add_context(db, found, context) if context and found else found
        return results

    def is_intact(self) -> bool:
        """Return whether the file's structure and every meeting's checksums are valid."""
        with suppress(DamagedStoreError), self.database.begin_read() as db:
            return db.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",) and all(
                not meeting.is_damaged and verify_entries(db, meeting)
                for meeting in read_meetings(db)
            )
        return False

    def end_unfinished_meetings(self) -> None:
        """End the unfinished meetings of all instances."""
        with self.database.begin_write() as db:
            for meeting in read_meetings(db):
                if meeting.state != "off":
                    ending = meeting.ending or "interrupted"
                    save_meeting(db, replace(meeting, state="off", ending=ending))

    def edit_meeting(
        self, meeting_id: str, edit: Edit, *listeners: Callable[[Connection, Meeting], None]
    ) -> None:
        """Apply `edit` to a finished meeting, and call `listeners` in the same transaction."""
        with self.database.begin_write() as db:
            meeting = _get_meeting(db, meeting_id)
            if meeting.is_damaged:
                raise DamagedStoreError(self.database.path)
            if meeting.state != "off":
                raise UserError(describe_running_meeting(meeting))
            meeting = replace(edit(db, meeting), edit_count=meeting.edit_count + 1)
            save_meeting(db, meeting)
            for listener in listeners:
                listener(db, meeting)

    def delete_meeting(self, meeting_id: str) -> None:
        """Securely delete the meeting and all rows that reference it."""
        with self.database.begin_write() as db:
            db.execute("DELETE FROM meetings WHERE id = ?", (meeting_id,))

    def delete_expired_meetings(self, before: float) -> int:
        """Delete the meetings that ended before the Unix time `before`, and return their count."""
        for schema in self.database.schemas:
            with self.database.begin_read(schema) as db:
                has_expired = db.execute(f"SELECT 1 {schema.expiring_rows}", (before,)).fetchone()
            if has_expired:
                with self.database.begin_write() as db:
                    db.execute(f"DELETE {schema.expiring_rows}", (before,))
        # An abandoned meeting counts as ended `MAX_HOURS` after its last update.
        expired = [
            meeting
            for meeting in self.list_meetings()
            if meeting.updated + (meeting.state != "off") * MAX_HOURS * 3600 < before
            and not meeting.is_damaged
        ]
        for meeting in expired:
            self.delete_meeting(meeting.id)
        return len(expired)


def _get_meeting(db: Connection, meeting_id: str) -> Meeting:
    meeting_id = collapse_whitespace(meeting_id)
    if meeting := read_meeting(db, meeting_id):
        return meeting
    for meeting in read_meetings(db):
        if meeting.id == meeting_id:
            return meeting
    raise UnknownMeetingError(
        f"There is no meeting '{meeting_id[:40]}'. 'wsbridge meetings list' shows their ids."
    )


def _add_context(db: Connection, results: list[SearchResult], count: int) -> Iterator[SearchResult]:
    meeting, numbers = results[0].meeting, {result.entry.number for result in results}
    entries = list(read_entries(db, meeting))
    indices = [index for index, entry in enumerate(entries) if entry.number in numbers]
    yield from (
        SearchResult(meeting, entry, is_context=entry.number not in numbers)
        for index, entry in enumerate(entries)
        if bisect_left(indices, index - count) < bisect_right(indices, index + count)
    )
