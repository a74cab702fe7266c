"""Blocks writes to meetings.db while the Supervisor copies the add-on's files for a backup.

Arguments: the data directory and a marker file. The command returns once it holds the write lock,
which it releases when the marker is deleted or after a timeout. Meanwhile the service queues new
text in memory.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from wsbridge.meetings.database import Database
from wsbridge.meetings.model import StoreError

_TIMEOUT_SECONDS = 600
_POLL_SECONDS = 0.1


def freeze_database(database: Database, marker_file: Path) -> None:
    """Fork a process that holds the write lock, and return once it does or has failed to."""
    read_end, write_end = os.pipe()
    if os.fork():
        os.close(write_end)
        os.read(read_end, 1)  # Returns when the child closes its end
        return
    os.setsid()
    for descriptor in range(3):  # The caller waits until these are closed
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with suppress(StoreError), database.begin_write():
        marker_file.touch()
        os.close(write_end)
        while marker_file.exists() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


if __name__ == "__main__" and (stored := Database(Path(sys.argv[1]))).exists():
    freeze_database(stored, Path(sys.argv[2]))
