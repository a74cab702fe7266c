"""The child process that captures one microphone.

PortAudio enumerates devices only at initialization, and reinitializing closes every stream in the
process. A process per device also isolates ALSA's hangs and crashes. It writes one JSON line with
the format or an error, then s16 samples, and exits when its standard input closes.
"""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from threading import Thread
from typing import NoReturn

from wsbridge.audio.sources.devices import (
    Device,
    get_pulse_default,
    import_sounddevice,
    list_input_devices,
    list_pulse_sources,
    select_device,
    watch_pulse_changes,
)
from wsbridge.core.errors import SourceError

_BLOCK_SECONDS = 0.032


def record_microphone(name: str, channel_index: int | None) -> None:
    device = select_device(name, list_input_devices())
    if channel_index is None:
        channel_index = device.processed_channel_index
    if not device.pulse_source:
        _record_with_portaudio(device, channel_index)
    Thread(target=_exit_on_device_removal, args=[device], daemon=True).start()
    if channel_index is not None:
        _record_with_parec(device, channel_index)
    else:
        os.environ["PULSE_SOURCE"] = str(device.pulse_source)
        _record_with_portaudio(replace(device, channel_count=min(device.channel_count, 2)), None)


def _record_with_parec(device: Device, channel_index: int) -> None:
    """Keep the channels in order. ALSA's PulseAudio plug-in remixes them by speaker position."""
    _write_format(device, channel_index)
    subprocess.run(
        [
            *("parec", f"--device={device.pulse_source}", "--no-remap", "--format=s16le"),
            *(f"--rate={device.sample_rate}", f"--channels={device.channel_count}"),
            f"--latency-msec={round(1000 * _BLOCK_SECONDS)}",
        ]
    )


def _record_with_portaudio(device: Device, channel_index: int | None) -> NoReturn:
    sounddevice = import_sounddevice()
    block_size = round(device.sample_rate * _BLOCK_SECONDS)
    try:
        stream = sounddevice.RawInputStream(
            device.sample_rate,
            block_size,
            device.index,
            device.channel_count,
            "int16",
            latency=_BLOCK_SECONDS,
        )
        stream.start()
    except sounddevice.PortAudioError as error:
        raise SourceError(f"'{device.name}' is busy or cannot be opened: {error.args[0]}") from None
    _write_format(device, channel_index)
    while True:
        sys.stdout.buffer.write(stream.read(block_size)[0])
        sys.stdout.buffer.flush()


def _exit_on_device_removal(device: Device) -> None:
    """Exit rather than let the sound server move the stream to another source or a monitor."""
    for _ in watch_pulse_changes():
        expected_sources = (
            [get_pulse_default()] if device.name == "default" else list_pulse_sources()
        )
        if device.pulse_source not in expected_sources:
            break
    _exit_process()


def _exit_with_parent() -> None:
    os.read(0, 1)
    _exit_process()


def _exit_process() -> None:
    """Kill this process group, which includes `pactl subscribe` and `parec`."""
    os.killpg(os.getpid(), signal.SIGKILL)


def _write_format(device: Device, channel_index: int | None) -> None:
    _write_header(
        name=device.resolved_name or device.name,
        sample_rate=device.sample_rate,
        channel_count=device.channel_count,
        channel_index=channel_index,
    )


def _write_header(**fields: str | int | None) -> None:
    print(json.dumps(fields), flush=True)


def main() -> None:
    Thread(target=_exit_with_parent, daemon=True).start()
    try:
        record_microphone(*json.loads(sys.argv[1]))
    except SourceError as error:
        _write_header(error=str(error))
    finally:
        _exit_process()


if __name__ == "__main__":
    main()
