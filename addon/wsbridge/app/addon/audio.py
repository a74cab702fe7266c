"""The audio input that is selected in Home Assistant."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path

from wsbridge.core.bus import EventBus
from wsbridge.core.events import Status
from wsbridge.pipeline.source import SourcePipeline

log = logging.getLogger(__name__)


def get_selected_input() -> str | None:
    """Return the name of the PulseAudio source that is selected under Audio > Input."""
    path = Path(os.environ.get("PULSE_CLIENTCONFIG", "/etc/pulse/client.conf"))
    text = path.read_text() if path.is_file() else ""
    match = re.search(r"^default-source *= *(\S+)", text, re.MULTILINE)
    return match[1] if match else None


class MicrophoneHintLogger:
    """Logs how to select a microphone in Home Assistant, once per outage."""

    def __init__(self, pipelines: Mapping[str, SourcePipeline], bus: EventBus) -> None:
        self._pipelines = pipelines
        self._logged_slugs: set[str] = set()
        bus.subscribe(Status, self._handle_status)

    def _handle_status(self, status: Status) -> None:
        source = self._pipelines[status.source]
        has_no_audio = status.state == "silent" or (
            status.state == "disconnected" and source.failure
        )
        if status.state == "listening":
            self._logged_slugs.discard(source.slug)
        elif has_no_audio and source.config.microphone and source.slug not in self._logged_slugs:
            self._logged_slugs.add(source.slug)
            log.warning(
                "%s has no audio. Plug a microphone into the Home Assistant machine (a virtual "
                "machine needs it passed through), and pick it under Configuration > Audio > "
                "Input. To use only cameras, remove this source.",
                source.config.name,
            )
