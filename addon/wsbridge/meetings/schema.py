"""The tables for meetings and their entries."""

from collections.abc import Callable
from dataclasses import dataclass
from sqlite3 import Connection

from wsbridge.meetings.migration import migrate_meetings

SCHEMA_VERSION = 2
PAGE_BYTES = 4096
PADDING_COLUMN = f"padding BLOB DEFAULT (zeroblob({PAGE_BYTES}))"


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The tables of one component."""

    statements: str
    table: str  # Exists once `statements` have run
    legacy_table: str = ""  # Exists until `migrate` has run, which follows `statements`
    migrate: Callable[[Connection], None] = lambda _: None
    expiring_rows: str = ""  # FROM clause of the rows that expired before its parameter


MEETINGS_SCHEMA = Schema(
    statements=f"""
CREATE TABLE IF NOT EXISTS meetings (id TEXT PRIMARY KEY, {PADDING_COLUMN}, record BLOB);

-- Repeats part of each record, to tell whether a damaged meeting may still be running.
CREATE TABLE unfinished_meetings (id TEXT PRIMARY KEY REFERENCES meetings ON DELETE CASCADE);

-- Consecutive entries share a row and its padding, with one line each in the last three columns.
CREATE TABLE entry_batches (
    meeting TEXT NOT NULL REFERENCES meetings ON DELETE CASCADE, number INTEGER NOT NULL,
    {PADDING_COLUMN}, search_text BLOB, entries BLOB, words BLOB,
    PRIMARY KEY (meeting, number)
)
""",
    table="entry_batches",
    legacy_table="batches",
    migrate=migrate_meetings,
)

# Its records hold no words, so they need no padding.
ACTIVITY_SCHEMA = Schema(
    statements="""
CREATE TABLE voice_activity (
    meeting TEXT NOT NULL REFERENCES meetings ON DELETE CASCADE, record BLOB
);
CREATE INDEX voice_activity_by_meeting ON voice_activity (meeting)
""",
    table="voice_activity",
)
