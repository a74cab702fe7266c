"""Checksummed records. SQLite does not detect damage within a value, so each value has a CRC-32.

The checksum also covers a `key` that names the record's owner, so that damage to an index cannot
attribute a record to another meeting or channel.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from sqlite3 import Connection, DatabaseError
from typing import Any
from zlib import crc32

_CHECKSUM_BYTES = 8  # Hexadecimal, so that a record never contains a newline

_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def encode_json(value: object) -> bytes:
    return _JSON_ENCODER.encode(value).encode(errors="replace")


def add_checksum(key: str, data: bytes) -> bytes:
    return _compute_checksum(key, data) + data


def verify_checksum(key: str, record: object) -> bytes | None:
    """Return the data of `record`, or None if it is damaged."""
    if not isinstance(record, bytes):
        return None
    data = record[_CHECKSUM_BYTES:]
    return data if record.startswith(_compute_checksum(key, data)) else None


def encode_record(key: str, value: object) -> bytes:
    return add_checksum(key, encode_json(value))


def decode_record(key: str, record: object) -> Any:
    """Return the value of `record`, or None if it is damaged."""
    data = verify_checksum(key, record)
    return json.loads(data) if data else None


def select_readable_rows(db: Connection, query: str, *parameters: object) -> Iterator[Any]:
    """Yield the rows of `query` up to the first damaged page. The caller detects missing rows."""
    with suppress(DatabaseError):
        yield from db.execute(query, parameters)


def _compute_checksum(key: str, data: bytes) -> bytes:
    return b"%08x" % crc32(data, crc32(key.encode(errors="replace")))
