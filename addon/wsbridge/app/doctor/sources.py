"""Captures a few seconds from a source, unless that would take audio from another reader."""

import asyncio
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from wsbridge.app.doctor.findings import Finding, create_failure, create_skip, create_warning
from wsbridge.app.doctor.level import LevelMeter
from wsbridge.app.doctor.machine import LocalService
from wsbridge.audio.batching import AudioChunk
from wsbridge.audio.capture import Capture, Closed
from wsbridge.audio.sources.base import OPEN_TIMEOUT_SECONDS
from wsbridge.audio.urls import is_file
from wsbridge.pipeline.settings import SourceConfig

_CAPTURE_SECONDS = 3.0
_SILENT_CAPTURE_SECONDS = 8.0  # Exceeds the runs of zeros that a noise gate outputs
_TIMEOUT_SECONDS = OPEN_TIMEOUT_SECONDS + _CAPTURE_SECONDS + 3
_WRITER_TIMEOUT_SECONDS = 4.0

# Keyed by a substring of the source's error message.
_FIXES = {
    "login was refused": "Correct the source's username and password.",
    "no stream at that path": "Look up the stream's path in the camera's manual or app.",
    "no audio track": "Turn on audio in the camera's settings, or use another of its streams.",
    "codec is not supported": "Set the camera's audio to AAC or G.711.",
    "no microphone matches": "Plug it in, or correct the name. A device that another program "
    "uses is not listed: close that program.",
    "several microphones": "Write more of the name.",
    "is busy": "Close the program that uses it, or name it as PulseAudio or PipeWire lists it.",
    "channel_index": "Correct channel_index, which counts from 0.",
    "does not exist; choose": "Correct audio_track, which counts from 0.",
    "Protocol not supported": "Set transport to the other one of tcp and udp.",
    "audio has stopped": "Restart the camera, or use another of its streams.",
    "TLS": "",
    "PortAudio": "",
    "mkfifo": "",
}


def check_source(config: SourceConfig, service: LocalService) -> Iterator[Finding]:
    if config.slug in service.muted_slugs:
        yield create_warning(
            "it is muted, so it was not opened",
            f"Turn on its listening switch, or publish ON to {config.slug}/listening/set "
            "under the base topic.",
        )
    elif reason := _get_skip_reason(config, service):
        yield create_skip(f"not opened, since {reason}")
    else:
        yield asyncio.run(_measure_source(config, service))


def _get_skip_reason(config: SourceConfig, service: LocalService) -> str | None:
    if config.browser:
        return "a browser sends its audio to the web UI"
    if config.pipe == "-":
        return "standard input belongs to the service"
    is_fifo = bool(config.pipe) and Path(config.pipe or "").is_fifo()
    is_exclusive = is_fifo or config.pcm or (config.url or "").startswith(("udp:", "rtp:", "tcp:"))
    if is_exclusive and service.is_running:
        return "that would take audio from the running service"
    if config.pipe and is_fifo and _has_reader(Path(config.pipe)):
        return "that would take audio from the program that reads this pipe"
    return None


def _has_reader(fifo: Path) -> bool:
    """Return True as well if write permission is missing, since the test needs it."""
    try:
        os.close(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
    except OSError as error:
        return error.errno != errno.ENXIO and os.access(fifo, os.R_OK)
    return True


async def _measure_source(config: SourceConfig, service: LocalService) -> Finding:
    capture, meter = Capture(config.create_source()), LevelMeter()
    try:
        async with asyncio.timeout(
            _WRITER_TIMEOUT_SECONDS if config.pipe else _TIMEOUT_SECONDS
        ) as limit:
            deadline = asyncio.get_running_loop().time() + _TIMEOUT_SECONDS
            while meter.duration_seconds < (
                _SILENT_CAPTURE_SECONDS if meter.is_silent else _CAPTURE_SECONDS
            ):
                item = await capture.get_item()
                if isinstance(item, AudioChunk):
                    meter.add_chunk(item)
                    limit.reschedule(deadline)
                elif isinstance(item, Closed) and (item.is_failure or not meter.duration_seconds):
                    return _report_source_error(config, item.reason, service)
                elif isinstance(item, Closed) or (config.pipe and meter.duration_seconds):
                    break  # The file ended, or the writer closed the pipe
    except TimeoutError:
        if config.pipe and not meter.duration_seconds:
            return create_warning("nothing writes to this pipe", _get_default_fix(config))
        return _report_source_error(config, "timed out waiting for audio", service)
    finally:
        capture.close()
    return meter.assess_level(capture.source.description)


def _report_source_error(config: SourceConfig, reason: str, service: LocalService) -> Finding:
    fix = next(
        (fix for substring, fix in _FIXES.items() if substring in reason), _get_default_fix(config)
    )
    if config.microphone and service.is_running:
        return create_warning(reason, f"None, if the running service uses it. Otherwise: {fix}")
    return create_failure(reason, fix)


def _get_default_fix(config: SourceConfig) -> str:
    if config.microphone:
        return "Plug it in again, or restart the sound server (PulseAudio or PipeWire)."
    if config.pipe:
        return "Check the path, and start a program that writes s16le at 16 kHz, mono, to it."
    if is_file(config.url or ""):
        return "Check the file's path, and that a media player plays it."
    return (
        "Check the URL's host and port, that the camera is on, and that it has a free connection."
    )
