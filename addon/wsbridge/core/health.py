"""The current error of each component, readable without importing that component."""

import logging

from wsbridge.core.bus import EventBus
from wsbridge.core.events import HealthChanged

log = logging.getLogger(__name__)


class HealthRegistry:
    """Part names are shown in the web UI and, in lower case, label `wsbridge_part_up`."""

    def __init__(self, bus: EventBus) -> None:
        self.parts: dict[str, str | None] = {}  # The error message, or None while the part works
        self.progress: dict[str, str] = {}  # Progress text by part, such as of a download
        self._bus = bus

    @property
    def errors(self) -> dict[str, str]:
        return {part: message for part, message in self.parts.items() if message}

    def set_error(self, part: str, error_message: str | None) -> None:
        """Register `part`, or update it. `error_message` names the fix and never quotes speech."""
        if self.parts.get(part, "") != error_message:
            self.parts[part] = error_message
            self._bus.publish(HealthChanged())

    def report_save_result(self, part: str, error_message: str | None) -> None:
        """Set and log a changed `error_message`. `part` is registered at its first error."""
        if error_message != self.parts.get(part):
            level = logging.ERROR if error_message else logging.INFO
            log.log(level, "%s: %s", part, error_message or "saved")
            self.set_error(part, error_message)

    def set_progress(self, part: str, text: str | None) -> None:
        """Set the progress `text` of a long-running operation of `part`. None clears it."""
        previous = self.progress.pop(part, None)
        if text:
            self.progress[part] = text
        if text != previous:
            self._bus.publish(HealthChanged())
