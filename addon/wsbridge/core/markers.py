"""Privacy switches that must survive a crash, each stored in the name of an empty file.

A change is a rename. That is atomic, needs no free space, and is independent of the database.
"""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

from wsbridge.core.health import HealthRegistry
from wsbridge.core.storage import sync_directory

_RETRY_SECONDS = 2.0


class MarkerStore:
    """Holds one file `SLUG.STATE` for each source, where STATE matches `state_pattern`."""

    def __init__(
        self, directory: Path, state_pattern: str, health_part: str, health: HealthRegistry
    ) -> None:
        self.directory = directory
        self.error_message: str | None = None
        self._pattern = re.compile(rf"(.+?)\.({state_pattern})")  # A slug may have periods
        self._health_part, self._health = health_part, health
        self._unsaved: dict[str, str | None] = {}
        self._retry_timer: asyncio.TimerHandle | None = None

    @property
    def is_writable(self) -> bool:
        """Whether `directory` is writable. If not, the last run may have lost a change."""
        return os.access(self.directory, os.R_OK | os.W_OK | os.X_OK)

    def list_markers(self) -> list[tuple[str, str]]:
        """Return each slug and state. The list is empty if `directory` is unreadable."""
        with suppress(OSError):
            matches = (self._pattern.fullmatch(path.name) for path in self.directory.iterdir())
            return sorted((match[1], match[2]) for match in matches if match)
        return []

    def get_change_time(self, slug: str, state: str) -> float:
        """Return the Unix time at which a marker was set or, in a copied directory, copied."""
        return (self.directory / f"{slug}.{state}").stat().st_ctime

    def set_state(self, slug: str, state: str | None) -> None:
        """Save `state` before returning, or report the failure and retry. None removes it."""
        self._unsaved[slug] = state
        self.flush()

    def flush(self) -> None:
        if self._retry_timer:
            self._retry_timer.cancel()
        self.error_message = None
        for slug, state in list(self._unsaved.items()):
            try:
                self._write_marker(slug, state)
                del self._unsaved[slug]
            except OSError as error:
                self.error_message = f"Cannot save to {self.directory}: {error.strerror}."
        if self.error_message:
            self._retry_timer = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self.flush)
        self._health.report_save_result(self._health_part, self.error_message)

    def _write_marker(self, slug: str, state: str | None) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        old = [
            self.directory / f"{slug}.{name}" for key, name in self.list_markers() if key == slug
        ]
        new = self.directory / f"{slug}.{state}"
        if state and new in old:
            old.remove(new)
        elif state and old:
            old.pop().rename(new)
        elif state:
            new.touch(0o600)
        for path in old:
            path.unlink()
        sync_directory(self.directory)
