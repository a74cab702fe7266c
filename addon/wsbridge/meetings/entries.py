"""Transcript entries in the database, stored in batches. All functions block.

Entries are numbered without gaps, and a removed entry stays as one with no text. A missing number
therefore always means damage, and is read as a note that says so.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby
from sqlite3 import Connection
from typing import Any

from wsbridge.meetings.model import Entry, Meeting
from wsbridge.meetings.records import (
    add_checksum,
    encode_json,
    select_readable_rows,
    verify_checksum,
)
from wsbridge.meetings.search import build_search_text
from wsbridge.words import Word

BATCH_SIZE = 32  # Entries per row; part of the file format

_FIELDS = ("number", "source", "start", "end", "text", "opens_paragraph", "phrase_id", "language")


def save_entries(db: Connection, meeting_id: str, entries: Sequence[Entry]) -> None:
    """Add `entries`, or replace those with the same numbers and erase their text."""
    for batch, group in groupby(entries, lambda entry: (entry.number - 1) // BATCH_SIZE):
        key = f"{meeting_id} {batch}"
        row = db.execute(
            "SELECT search_text, entries, words FROM entry_batches "
            "WHERE (meeting, number) = (?, ?)",
            (meeting_id, batch),
        ).fetchone() or (None, None, None)
        entry_lines = _verify_lines(f"{key} entries", row[1])
        word_lines = _verify_lines(f"{key} words", row[2])
        search_lines = _read_search_lines(key, row[0]) or {
            number: _build_search_line(_create_entry(json.loads(line)))
            for number, line in entry_lines.items()
        }
        for entry in group:
            values = [*(getattr(entry, name) for name in _FIELDS), entry.speaker]
            words = [
                (word.text, round(word.start, 3), round(word.end, 3), round(word.probability, 3))
                for word in entry.words
            ]
            entry_lines[entry.number] = encode_json(values)
            word_lines[entry.number] = encode_json((entry.number, words))
            search_lines[entry.number] = _build_search_line(entry)
        languages = " ".join({line.split("\t")[1] for line in search_lines.values()})
        search_text = "\n".join((languages, *search_lines.values())).encode(errors="replace")
        db.execute(
            "REPLACE INTO entry_batches (meeting, number, search_text, entries, words) "
            "VALUES (?, ?, ?, ?, ?)",
            (
                meeting_id,
                batch,
                add_checksum(key, search_text),
                b"\n".join(add_checksum(f"{key} entries", line) for line in entry_lines.values()),
                b"\n".join(add_checksum(f"{key} words", line) for line in word_lines.values()),
            ),
        )


def read_entries(
    db: Connection, meeting: Meeting, after: int = 0, *, words: bool = False
) -> Iterator[Entry]:
    """Yield the entries whose number is greater than `after`, omitting removed ones."""
    last_number, last_end = after, 0.0
    for batch in count(after // BATCH_SIZE):
        row = _select_batch(db, meeting, batch, "entries, words" if words else "entries, NULL")
        if row is None and batch * BATCH_SIZE >= meeting.entry_count:
            break
        entry_column, word_column = row or (None, None)
        entry_values = _parse_lines(f"{meeting.id} {batch} entries", entry_column)
        word_values = _parse_lines(f"{meeting.id} {batch} words", word_column)
        for number in sorted(number for number in entry_values if number > after):
            entry = _create_entry(entry_values[number], word_values.get(number, (0, ()))[1])
            if words and entry.source and entry.text and not entry.words:
                entry = _estimate_word_times(entry)
            if number > last_number + 1:
                yield _create_damage_note(last_number + 1, number - 1, last_end)
            last_number, last_end = number, entry.end
            if entry.text:
                yield entry
    if last_number < meeting.entry_count:
        yield _create_damage_note(last_number + 1, meeting.entry_count, last_end)


def read_search_texts(db: Connection, meeting: Meeting) -> list[str] | None:
    """Return the search column of each batch, or None if any is damaged.

    Its first line lists the languages. Each other is an entry's number, language and search text.
    """
    query = "SELECT search_text FROM entry_batches WHERE meeting = ? ORDER BY number"
    texts = []
    for batch, (column,) in enumerate(select_readable_rows(db, query, meeting.id)):
        if (data := verify_checksum(f"{meeting.id} {batch}", column)) is None:
            return None
        texts.append(data.decode())
    return texts if len(texts) * BATCH_SIZE >= meeting.entry_count else None


def verify_entries(db: Connection, meeting: Meeting) -> bool:
    """Return whether each entry of `meeting` and its words are present and intact."""
    query = "SELECT number, entries, words FROM entry_batches WHERE meeting = ?"
    numbers: set[int] = set()
    for batch, entries, words in db.execute(query, (meeting.id,)):
        key = f"{meeting.id} {batch}"
        numbers |= _verify_lines(f"{key} entries", entries).keys() & _verify_lines(
            f"{key} words", words
        )
    return numbers.issuperset(range(1, meeting.entry_count + 1))


def _select_batch(db: Connection, meeting: Meeting, batch: int, columns: str) -> Any:
    """Return the batch's row. If the index lacks one that must exist, scan the table."""
    for hint in ("", "NOT INDEXED") if batch * BATCH_SIZE < meeting.entry_count else ("",):
        query = f"SELECT {columns} FROM entry_batches {hint} WHERE (meeting, number) = (?, ?)"
        if row := next(select_readable_rows(db, query, meeting.id, batch), None):
            return row
    return None


def _verify_lines(key: str, column: object) -> dict[int, bytes]:
    """Return the intact lines of `column` by entry number, which each line's array starts with."""
    return {
        int(line[1 : line.index(b",")]): line
        for record in (column.split(b"\n") if isinstance(column, bytes) else ())
        if (line := verify_checksum(key, record))
    }


def _parse_lines(key: str, column: object) -> dict[int, Any]:
    lines = _verify_lines(key, column)
    return dict(zip(lines, json.loads(b"[%s]" % b",".join(lines.values())), strict=True))


def _read_search_lines(key: str, column: object) -> dict[int, str]:
    lines = (verify_checksum(key, column) or b"").decode().split("\n")[1:]
    return {int(line.partition("\t")[0]): line for line in lines}


def _build_search_line(entry: Entry) -> str:
    text = (
        build_search_text(entry.text, entry.language) if entry.source or entry.is_user_note else ""
    )
    return f"{entry.number}\t{entry.language}\t{text}"


def _create_entry(values: list[Any], words: Sequence[list[Any]] = ()) -> Entry:
    values.insert(len(_FIELDS), tuple(Word(*word) for word in words))
    return Entry(*values)


def _estimate_word_times(entry: Entry) -> Entry:
    """Replace damaged word timestamps by spreading the intact text evenly over the entry."""
    texts = entry.text.split()
    step = (entry.end - entry.start) / len(texts)
    words = tuple(
        Word(f" {text}", entry.start + index * step, entry.start + (index + 1) * step, 0.0)
        for index, text in enumerate(texts)
    )
    return replace(entry, words=words, is_damaged=True)


def _create_damage_note(first_number: int, last_number: int, time: float) -> Entry:
    text = f"Unreadable: {last_number - first_number + 1} damaged phrase(s) in the database"
    return Entry(first_number, None, time, time, text, is_damaged=True)
