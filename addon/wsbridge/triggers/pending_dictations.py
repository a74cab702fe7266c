"""Stores the text of each unfinished dictation, so that a crash cannot lose it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec import DecodeError, json

from wsbridge.core.health import HealthRegistry
from wsbridge.core.privacy import Audiences
from wsbridge.core.storage import DataDirectory

log = logging.getLogger(__name__)

_HEALTH_PART = "Dictation"


@dataclass(frozen=True)
class PendingDictation:
    source: str
    trigger_id: str
    event_id: str
    text: str = field(repr=False)
    slots: dict[str, Any] = field(repr=False)
    speaker: str | None = field(repr=False)
    unix_time: float  # Time at which the dictation was stored
    audiences: Audiences  # The audiences that may receive all of its speech


class PendingDictationStore:
    """Holds one owner-only file per source.

    Files are not synced, since that would block the event loop. After a power failure, the text
    that the kernel had yet to write is therefore missing.
    """

    def __init__(self, data: DataDirectory, health: HealthRegistry) -> None:
        self._directory = data.path / f"outbox-{data.instance}.dictations.pending"
        self._health = health

    def take_dictations(self) -> list[PendingDictation]:
        """Return the dictations that the previous run left, and delete their files."""
        dictations = []
        with self._report_errors():
            for path in sorted(self._directory.glob("*")):
                try:
                    if path.suffix == ".json":
                        dictations.append(json.decode(path.read_bytes(), type=PendingDictation))
                except DecodeError:
                    log.error("Discarded the damaged file %s", path)
                path.unlink()
        return dictations

    def save_dictation(self, dictation: PendingDictation) -> None:
        path = self._directory / f"{dictation.source}.tmp"
        with self._report_errors():
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            path.write_bytes(json.encode(dictation))
            path.replace(path.with_suffix(".json"))

    def delete_dictation(self, slug: str) -> None:
        with self._report_errors():
            for path in self._directory.glob(f"{slug}.*"):
                path.unlink()

    @contextmanager
    def _report_errors(self) -> Iterator[None]:
        message = None
        try:
            yield
        except OSError as error:
            message = (
                f"Cannot use {self._directory}: {error.strerror}. "
                "An unfinished dictation would not survive a crash."
            )
        self._health.report_save_result(_HEALTH_PART, message)
