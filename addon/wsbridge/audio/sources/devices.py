"""Enumeration of input devices, and selection by name."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import ModuleType
from unicodedata import normalize

from wsbridge.core.errors import SourceError

_MAX_CHANNEL_COUNT = 8  # Sound servers report dozens of virtual channels
_ENGLISH_LOCALE = {"LC_ALL": "C"}
# pactl's JSON output has "(null)" in place of any text that is not ASCII.
_PULSE_SOURCE = re.compile(
    r"^\tName: (.*)\n\tDescription: (.*)\n(?:\t.*\n)*?\tSample Specification: \S+ (\d+)ch (\d+)Hz",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Device:
    name: str
    sample_rate: int
    channel_count: int
    index: int | None  # PortAudio device index, which changes on replug
    pulse_source: str | None = None
    resolved_name: str | None = None  # the device that "default" refers to

    @property
    def processed_channel_index(self) -> int | None:
        """The beamformed channel of a ReSpeaker USB array; the others are raw input or playback."""
        is_respeaker = "respeaker" in (self.resolved_name or self.name).casefold()
        return 0 if is_respeaker and self.channel_count == 6 else None


def import_sounddevice() -> ModuleType:
    try:
        import sounddevice
    except OSError:
        raise SourceError(
            "microphones need PortAudio: install libportaudio2 (Debian, Ubuntu) or portaudio"
        ) from None
    module: ModuleType = sounddevice
    return module


def list_input_devices() -> list[Device]:
    sounddevice = import_sounddevice()
    devices = []
    for info in sounddevice.query_devices():
        if channel_count := info["max_input_channels"]:
            channel_count = channel_count if channel_count <= _MAX_CHANNEL_COUNT else 2
            sample_rate = int(info["default_samplerate"])
            devices.append(Device(info["name"], sample_rate, channel_count, info["index"]))
            if info["index"] == sounddevice.default.device[0] and info["name"] != "default":
                devices.append(replace(devices[-1], name="default", resolved_name=info["name"]))
    # PortAudio exposes a sound server as one device; PULSE_SOURCE selects its source.
    if server := next((device for device in devices if device.name == "pulse"), None):
        sources = list_pulse_sources()
        if sources:
            devices = [device for device in devices if device.name not in ("default", "pulse")]
        if (default := get_pulse_default()) in sources and not _is_monitor(default):
            source = sources[default]
            devices.append(
                replace(source, name="default", index=server.index, resolved_name=source.name)
            )
        devices += [replace(source, index=server.index) for source in sources.values()]
    elif any(device.name == "pipewire" for device in devices) and _is_monitor(get_pulse_default()):
        devices = [device for device in devices if device.name != "default"]
    return devices


def list_pulse_sources() -> dict[str, Device]:
    """Return each PulseAudio or PipeWire source in its native format, by source name."""
    return {
        name: Device(f"{description} [{name}]", int(sample_rate), int(channel_count), None, name)
        for name, description, channel_count, sample_rate in _PULSE_SOURCE.findall(
            _run_pactl("list", "sources")
        )
    }


def get_pulse_default() -> str:
    """Return the default source's name. Without a microphone, it is an output's monitor."""
    return _run_pactl("get-default-source").strip()


def watch_pulse_changes() -> Iterator[None]:
    """Yield immediately, then whenever a source is removed or the default may have changed."""
    environment = os.environ | _ENGLISH_LOCALE
    with subprocess.Popen(["pactl", "subscribe"], stdout=subprocess.PIPE, env=environment) as pactl:
        assert pactl.stdout
        try:
            yield
            for line in pactl.stdout:
                if b"'remove' on source #" in line or b" on server" in line:
                    yield
        finally:
            pactl.kill()


def _is_monitor(source: str | None) -> bool:
    return (source or "").endswith(".monitor")


def _run_pactl(*arguments: str) -> str:
    """Return pactl's output, or "" if it is not installed or times out."""
    try:
        return subprocess.run(
            ["pactl", *arguments],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _ENGLISH_LOCALE,
            timeout=3,
        ).stdout
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return ""


def _normalize_name(name: str) -> str:
    return normalize("NFKC", name).casefold()


def select_device(name: str, devices: list[Device]) -> Device:
    """Return the only device that matches `name`. There is no fallback to another device."""
    requested = _normalize_name(name)
    names = {device: _normalize_name(device.name) for device in devices}
    exact = [d for d in devices if requested in (names[d], _normalize_name(d.pulse_source or ""))]
    partial = [] if requested == "default" else [d for d in devices if requested in names[d]]
    # A monitor source captures playback, and shares its sound card's name.
    non_monitors = [d for d in partial if not _is_monitor(d.pulse_source)]
    matches = exact[:1] or (partial if "monitor" in requested else non_monitors)
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = "; ".join(device.name for device in matches)
        raise SourceError(f"several microphones match '{name}': {choices}")
    raise SourceError(f"no microphone matches '{name}'; `wsbridge devices` lists them")
