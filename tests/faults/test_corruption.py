"""Corrupt stored data and corrupt audio, through the running service."""

import random
import signal
import subprocess
from pathlib import Path

import numpy as np

from tests.support.faults import DOOR, LIGHTS, TRIGGERS
from tests.support.harness import normalize_text
from tests.support.media import build_ffmpeg_command
from tests.support.speech import build_audio

STATE = "wsbridge/kitchen/state"
SECTOR_BYTES = 512


def test_kill_and_corrupt_database_keep_pause_and_triggers(harness):
    service, mqtt = harness.start_service("kitchen", triggers=TRIGGERS), harness.mqtt
    for command, state in (("START", "on"), ("PAUSE", "paused")):
        mqtt.publish("wsbridge/kitchen/meeting/set", command)
        mqtt.wait_for_latest(STATE, meeting=state)
    service.stop(signal.SIGKILL)
    rng = random.Random(0)
    for path in sorted(Path(service.config["data_dir"]).glob("meetings.db*")):
        with path.open("r+b") as file:
            for offset in (0, rng.randrange(path.stat().st_size + 1)):
                file.seek(offset)
                file.write(bytes(SECTOR_BYTES))

    mqtt.wait_for_latest("wsbridge/bridge/service0/availability", "offline")
    mqtt.messages.clear()
    service.start()
    mqtt.wait_for_latest(STATE, state="listening")
    harness.players["kitchen"].play(0.5, DOOR, 2.5, LIGHTS)
    mqtt.wait_for_messages("wsbridge/kitchen/trigger/lights")
    assert {state["meeting"] for state in mqtt.get_payloads(STATE)} == {"paused"}
    assert service.stop() == 0
    assert not mqtt.get_messages("wsbridge/kitchen/phrase")
    assert "meetings.db is damaged" in service.log


def test_outlier_sample_does_not_stop_recognition(harness):
    audio = build_audio(1.5, DOOR, 1).astype("<f4")
    audio[4000] = np.float32(1e30)
    path = harness.directory / "outlier.wav"
    raw_input = ("-f", "f32le", "-ar", 16000, "-ac", 1, "-i", "pipe:")
    command = build_ffmpeg_command(*raw_input, "-c:a", "pcm_f32le", path)
    subprocess.run(command, input=audio.tobytes(), check=True)
    harness.start_service({"name": "file", "url": str(path)})
    assert harness.wait_for_phrases("file") == [normalize_text(DOOR)]
