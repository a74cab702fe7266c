"""Logging setup for every process. Log calls never block, and logs never contain speech."""

import logging
import sys
import threading
import time
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from queue import Full, Queue
from traceback import format_tb
from typing import Any

_MAX_REPEATS = 6
_MAX_VARIANTS = 60  # Distinct messages from one `log.warning` call site
_RATE_LIMIT_SECONDS = 600
_MAX_QUEUED_LINES = 1000
_FLUSH_TIMEOUT_SECONDS = 0.5


class _RateLimitFilter(logging.Filter):
    """Limits repeats per `_RATE_LIMIT_SECONDS`. Numeric arguments are ignored in the comparison."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._period_start = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._period_start > _RATE_LIMIT_SECONDS:
            self._counts.clear()
            self._period_start = time.monotonic()
        # asyncio's messages quote a callback's arguments and a task's exception.
        if record.name == "asyncio":
            record.msg, record.args = "Unhandled error in the event loop", ()
        texts = [str(part) for part in record.args or () if not isinstance(part, int | float)]
        return self._count_record(record, (str(record.msg), *texts), _MAX_REPEATS) and (
            record.levelno != logging.WARNING
            or self._count_record(record, (record.pathname, record.lineno), _MAX_VARIANTS)
        )

    def _count_record(self, record: logging.LogRecord, key: Hashable, limit: int) -> bool:
        """Return whether the number of records with `key` is within `limit`."""
        self._counts[hash(key)] += 1
        if self._counts[hash(key)] == limit:
            record.msg = f"{record.msg} (repeats are suppressed for up to ten minutes)"
        return self._counts[hash(key)] <= limit


class _RedactingFormatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        """Omit the exception's message, which may quote speech or a secret."""
        error_type, error, traceback = ei
        summary = ": ".join(filter(None, (error_type.__name__, getattr(error, "strerror", None))))
        return f"Traceback (most recent call last):\n{''.join(format_tb(traceback))}{summary}"


class _BackgroundHandler(logging.Handler):
    """Writes from a thread, and drops lines while a suspended terminal or a full pipe blocks it."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: Queue[str] = Queue(_MAX_QUEUED_LINES)
        threading.Thread(target=self._write_lines, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Full):
            self._lines.put_nowait(self.format(record))

    def flush(self) -> None:
        with self._lines.all_tasks_done:
            self._lines.all_tasks_done.wait_for(
                lambda: not self._lines.unfinished_tasks, _FLUSH_TIMEOUT_SECONDS
            )

    def _write_lines(self) -> None:
        while True:
            line = self._lines.get()
            with suppress(OSError, ValueError):  # Standard error is closed
                # Looked up each time, since the live view replaces `sys.stderr` while it is shown.
                print(f"{line}\n", end="", file=sys.stderr, flush=True)
            self._lines.task_done()


def start_logging() -> None:
    root = logging.getLogger()
    if not root.handlers:
        handler = _BackgroundHandler()
        handler.addFilter(_RateLimitFilter())
        handler.setFormatter(
            _RedactingFormatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
        )
        root.addHandler(handler)
        root.setLevel(logging.ERROR)  # Libraries log payloads and tokens at their lower levels
        threading.excepthook = lambda failure: root.error(
            "A thread failed", exc_info=failure.exc_value
        )
    logging.getLogger("wsbridge").setLevel(logging.INFO)


def flush_logs() -> None:
    """Wait up to `_FLUSH_TIMEOUT_SECONDS` for queued lines, before exiting or using stderr."""
    for handler in logging.getLogger().handlers:
        handler.flush()
