"""The voice activity of a meeting's speakers, from which its turns are built. All functions block.

A record is a line of JSON with the window's source, times and shape, and then its quantized
probabilities, compressed with zlib.
"""

import json
import zlib
from sqlite3 import Connection

import numpy as np

from wsbridge.core.events import VoiceActivity
from wsbridge.meetings.records import (
    add_checksum,
    encode_json,
    select_readable_rows,
    verify_checksum,
)

_MAX_LEVEL = 63  # Encodes the probability 1; part of the file format


def save_activity(db: Connection, meeting_id: str, window: VoiceActivity) -> None:
    levels = np.rint(window.probabilities.T * _MAX_LEVEL).astype(np.uint8)
    header = encode_json((window.source, window.start, window.end, levels.shape))
    record = add_checksum(meeting_id, header + b"\n" + zlib.compress(levels.tobytes()))
    db.execute("INSERT INTO voice_activity VALUES (?, ?)", (meeting_id, record))


def read_activity(db: Connection, meeting_id: str) -> list[VoiceActivity]:
    """Return the intact windows, in the order in which they were saved."""
    query = "SELECT record FROM voice_activity WHERE meeting = ? ORDER BY rowid"
    rows = select_readable_rows(db, query, meeting_id)
    records = (verify_checksum(meeting_id, record) for (record,) in rows)
    return [_decode_window(data) for data in records if data]


def _decode_window(data: bytes) -> VoiceActivity:
    header, _, compressed = data.partition(b"\n")
    source, start, end, shape = json.loads(header)
    levels = np.frombuffer(zlib.decompress(compressed), np.uint8).reshape(shape)
    return VoiceActivity(start, end, levels.T / np.float32(_MAX_LEVEL), source=source)
