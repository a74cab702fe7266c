"""Device names and channel selection, on a real PulseAudio server."""

import subprocess
import unicodedata
from threading import Event

import numpy as np
import pytest

from tests.support.processes import find_program
from wsbridge.audio.sources.devices import list_pulse_sources, select_device
from wsbridge.audio.sources.microphone import Microphone
from wsbridge.core.errors import SourceError

# The channel map of a six-channel USB device
CHANNEL_MAP = "front-left,front-right,front-center,lfe,rear-left,rear-right"
CHANNEL_LEVELS = [1000, 2000, 4000, 8000, 12_000, 16_000]


@pytest.fixture
def add_microphone_array(harness, sound_server, monkeypatch):
    """Return a function that adds a six-channel source with a constant level on each channel."""
    for name, value in sound_server.environment.items():
        monkeypatch.setenv(name, value)
    (raw_file := harness.directory / "levels.raw").write_bytes(
        np.tile(np.array(CHANNEL_LEVELS, "<i2"), 60 * 16000).tobytes()
    )

    def add_microphone_array(description):
        audio_format = f"rate=16000 channels=6 channel_map={CHANNEL_MAP}"
        for module in (
            f"module-null-sink sink_name=room norewinds=1 {audio_format}",
            f"module-remap-source master=room.monitor source_name=array {audio_format} "
            f"source_properties=device.description={description}",
        ):
            subprocess.run([find_program("pactl"), "load-module", *module.split()], check=True)
        options = f"--device=room --rate=16000 --channels=6 --channel-map={CHANNEL_MAP}"
        player = harness.enter_context(
            subprocess.Popen([find_program("pacat"), *options.split(), raw_file])
        )
        harness.callback(player.kill)

    return add_microphone_array


def measure_level(microphone):
    """Return the level of the first chunk that is constant and not silent."""
    for chunk in microphone.read(Event()):
        if len(chunk) and chunk[0] and np.ptp(chunk) == 0:
            return round(chunk[0] * 32768)
    return None


@pytest.mark.parametrize(
    ("description", "channel_index", "expected_level"),
    [
        ("ReSpeaker_4_Mic_Array", None, 1000),
        ("ReSpeaker_4_Mic_Array", 3, 8000),
        ("Mixer", 4, 12_000),
    ],
)
def test_selected_channel_is_recorded_alone(
    add_microphone_array, description, channel_index, expected_level
):
    add_microphone_array(description)
    assert measure_level(Microphone(description, channel_index)) == expected_level


def test_channel_index_out_of_range_is_reported(add_microphone_array):
    add_microphone_array("Mixer")
    with pytest.raises(SourceError, match="channel_index must be from 0 to 5, got 6"):
        measure_level(Microphone("Mixer", 6))


def test_non_ascii_name_is_listed_and_selectable(add_microphone_array):
    add_microphone_array("Stéréo")
    devices = list(list_pulse_sources().values())
    device = select_device(unicodedata.normalize("NFD", "stéréo"), devices)
    assert device.name == "Stéréo [array]"
