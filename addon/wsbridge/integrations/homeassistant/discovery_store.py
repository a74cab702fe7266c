"""Persists the announced devices, so that they can be removed after a restart."""

import json
import logging
from pathlib import Path

import voluptuous as vol

from wsbridge.core.storage import write_file_atomically
from wsbridge.integrations.homeassistant.entities import MANUFACTURER, Device

log = logging.getLogger(__name__)

DEVICE_SCHEMA = vol.Schema(
    {
        "device": {"identifiers": vol.All([str], vol.Length(1, 1)), "manufacturer": MANUFACTURER},
        "availability_topic": str,
        "components": {str: {"platform": str}},
    },
    required=True,
    extra=vol.ALLOW_EXTRA,
)
_VERSION = 1
_FILE_SCHEMA = vol.Schema({"version": _VERSION, "devices": {str: DEVICE_SCHEMA}}, required=True)


class DiscoveryStore:
    """Complements the retained discovery messages, which the broker may have lost."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.devices: dict[str, Device] = {}  # by discovery topic
        try:
            self.devices = _FILE_SCHEMA(json.loads(file.read_bytes()))["devices"]
        except FileNotFoundError:
            pass
        except (OSError, ValueError, vol.Invalid):
            log.warning("Could not read %s; removed sources may stay in Home Assistant", file)

    def save_devices(self, devices: dict[str, Device]) -> None:
        if devices == self.devices:
            return
        self.devices = dict(devices)
        text = json.dumps({"version": _VERSION, "devices": devices})
        try:
            write_file_atomically(self._file, text.encode())
        except OSError as error:
            log.error("Could not save %s: %s", self._file, error.strerror)
