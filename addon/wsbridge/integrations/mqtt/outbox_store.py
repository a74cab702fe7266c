"""The files of the MQTT outbox: one owner-only file per message. All methods block."""

import json
import logging
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wsbridge.core.storage import sync_directory, write_file_atomically

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DurableMessage:
    topic: str  # Relative to `base_topic`
    payload: dict[str, Any] = field(repr=False)
    spoken_time: float  # Unix time
    # Unix times, set once the broker has confirmed the message
    confirmation_time: float | None = None
    expiry_time: float = math.inf


class OutboxStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._offline_marker = directory.with_name(f"{directory.name}.offline")
        self._saved: dict[Path, DurableMessage] = {}

    def load_offline_flag(self) -> bool:
        """Return whether Home Assistant's last status was `offline`."""
        return self._offline_marker.exists()

    def save_offline_flag(self, is_offline: bool) -> None:
        if is_offline != self.load_offline_flag():
            if is_offline:
                self._offline_marker.touch()
            else:
                self._offline_marker.unlink()
            sync_directory(self.directory.parent)

    def load_messages(self) -> dict[str, DurableMessage]:
        """Return the messages by id, oldest first. `save_messages` deletes damaged files."""
        messages = {}
        for path in self.directory.glob("*.json"):
            try:
                fields = json.loads(path.read_bytes())
                confirmation_time = fields.get("confirmation_time")
                messages[path.stem] = self._saved[path] = DurableMessage(
                    *(str(fields["topic"]), dict(fields["payload"]), float(fields["spoken_time"])),
                    None if confirmation_time is None else float(confirmation_time),
                    float(fields.get("expiry_time", math.inf)),
                )
            except (ValueError, KeyError, TypeError, AttributeError):
                log.error("Discarded the damaged file %s", path)
        return dict(sorted(messages.items(), key=lambda item: item[1].spoken_time))

    def save_messages(self, messages: Mapping[str, DurableMessage]) -> None:
        """Make the directory hold exactly `messages`, or raise `OSError`."""
        if not (messages or self.directory.exists()):
            return
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        targets = {self.directory / f"{key}.json": message for key, message in messages.items()}
        existing = set(self.directory.iterdir())
        for path in existing - targets.keys():
            path.unlink()
        for path, message in targets.items():
            if path not in existing or message != self._saved.get(path):
                write_file_atomically(path, json.dumps(asdict(message)).encode())
        sync_directory(self.directory)
        self._saved = targets
