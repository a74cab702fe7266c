"""The add-on's entry point with real Mosquitto and PulseAudio, and a fake Supervisor."""

import asyncio
import os
import socket
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support.broker import Mosquitto
from tests.support.harness import normalize_text
from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, wait_until
from tests.support.speech import build_audio, encode_pcm
from tests.support.supervisor import MANIFEST, TOKEN, Addon, Supervisor
from tests.support.wyoming_client import request_transcript

LIGHTS, DOOR = "Turn on the kitchen lights.", "Is the front door open?"
LOGIN = ("addons", "p@ss word#7")
STATE = "wsbridge/microphone/state"


@pytest.fixture
def supervisor(harness):
    return harness.register_resource(Supervisor())


@pytest.fixture
def broker(harness):
    harness.broker = harness.register_resource(Mosquitto(harness.directory, login=LOGIN)).start()
    return harness.broker


@pytest.fixture
def start_addon(harness, supervisor):
    def start_addon(**settings):
        harness.services.append(
            harness.register_resource(Addon(harness.directory, supervisor, **settings))
        )
        return harness.services[-1].start()

    return start_addon


def fetch_page(addon, path, peer=LOOPBACK):
    connection = HTTPConnection(LOOPBACK, addon.web_port, TIMEOUT_SECONDS, source_address=(peer, 0))
    connection.request("GET", path, headers={"Host": "homeassistant.local:8123"})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def iterate_backup_files(directory):
    """Yield the files that the Supervisor backs up: it matches patterns from the right."""
    for path in directory.iterdir():
        if not any(path.match(pattern) for pattern in MANIFEST["backup_exclude"]):
            yield from iterate_backup_files(path) if path.is_dir() else [path]


def test_default_options_work_end_to_end(harness, supervisor, sound_server, broker, start_addon):
    for name in ("Hall", "Desk"):
        sound_server.add_microphone(name)
    hall, desk = (
        harness.register_resource(sound_server.create_player("Hall")),
        harness.register_resource(sound_server.create_player("Desk")),
    )
    supervisor.provide_broker(broker, LOGIN)
    supervisor.discoveries_to_refuse = 1
    mqtt, addon = harness.mqtt, start_addon(audio_input="Desk", env=sound_server.environment)

    mqtt.wait_for_latest(STATE, state="listening")
    hall.play(DOOR, wait=False)
    desk.play(LIGHTS)
    assert harness.wait_for_phrases("microphone") == [normalize_text(LIGHTS)]
    wait_until(
        lambda: "Microphone" in str(mqtt.get_payloads("homeassistant/device/#")), "the device"
    )

    assert fetch_page(addon, "/")[0] == 200
    assert fetch_page(addon, "/", peer="127.0.0.2")[0] == 403

    uri = f"tcp://{socket.gethostname()}:{addon.wyoming_port}"
    discoveries = wait_until(lambda: supervisor.discoveries, "the Wyoming discovery message")
    assert discoveries == [{"service": "wyoming", "config": {"uri": uri}}]
    assert normalize_text(
        asyncio.run(request_transcript(addon.wyoming_port, encode_pcm(build_audio(DOOR)))).text
    ) == normalize_text(DOOR)

    sound_server.remove_device("Desk")  # must not fall back to the hall microphone
    mqtt.wait_for_latest(STATE, state="disconnected")
    assert addon.stop() == 0
    assert TOKEN not in addon.log and LOGIN[1] not in addon.log

    tree = os.walk(addon.data, followlinks=True)
    stored = [Path(directory, name) for directory, _, names in tree for name in names]
    assert sum(path.stat().st_size for path in stored) > 20_000_000
    assert sum(path.stat().st_size for path in iterate_backup_files(addon.data)) < 1_000_000
    assert addon.data / "state/instance" in iterate_backup_files(addon.data)


def test_waits_for_broker_and_microphone(harness, supervisor, sound_server, broker, start_addon):
    camera = {"name": "Porch", "url": f"rtsp://{LOOPBACK}:{broker.port}/dead"}
    sources = [*MANIFEST["options"]["sources"], camera]
    mqtt, addon = (
        harness.mqtt,
        start_addon(audio_input="Desk", env=sound_server.environment, sources=sources),
    )
    addon.wait_for_log("Install and start the Mosquitto broker add-on")
    addon.wait_for_log("pick it under Configuration > Audio > Input")
    assert fetch_page(addon, MANIFEST["watchdog"].rpartition("]")[2])[0] == 200
    assert "Mosquitto broker add-on" in fetch_page(addon, "/readyz")[1]

    supervisor.provide_broker(broker, (LOGIN[0], "from an earlier installation"))
    addon.wait_for_log("the login was refused")
    supervisor.provide_broker(broker, LOGIN)
    mqtt.wait_for_latest(STATE, state="disconnected")

    sound_server.add_microphone("Desk")
    desk = harness.register_resource(sound_server.create_player("Desk"))
    mqtt.wait_for_latest(STATE, state="listening")
    desk.play(LIGHTS)
    assert harness.wait_for_phrases("microphone") == [normalize_text(LIGHTS)]
    assert fetch_page(addon, "/")[0] == 200
    assert addon.stop() == 0


def test_configured_broker_overrides_supervisor_broker(harness, supervisor, broker, start_addon):
    supervisor.provide_broker(broker, (LOGIN[0], "wrong"))
    mqtt = harness.mqtt
    start_addon(sources=[], mqtt={"host": LOOPBACK, "port": broker.port})
    mqtt.wait_for_latest("wsbridge/bridge/+/availability", "online")


def test_invalid_option_prints_one_error(start_addon):
    addon = start_addon(model={"language": "klingon"})
    assert addon.process.wait(TIMEOUT_SECONDS) == 2
    [message] = addon.log.splitlines()
    assert message.startswith("Configuration tab: model.language: must be")


ILLEGAL_INSTRUCTION = "import os, signal; os.kill(os.getpid(), signal.SIGILL)"
FAULTS = {
    "numpy baseline error": (
        "numpy",
        "raise RuntimeError('NumPy was built with baseline optimizations')",
    ),
    "import crashes": ("av", ILLEGAL_INSTRUCTION),
    "worker crashes": (
        "sitecustomize",
        f"import sys\nif 'wsbridge.inference.worker' in sys.orig_argv: {ILLEGAL_INSTRUCTION}",
    ),
}


@pytest.mark.parametrize(("module", "code"), FAULTS.values(), ids=FAULTS)
def test_unsupported_cpu_prints_one_error_and_delays_exit(harness, start_addon, module, code):
    (harness.directory / "fault").mkdir()
    (harness.directory / f"fault/{module}.py").write_text(code)
    path = [str(harness.directory / "fault"), *os.getenv("PYTHONPATH", "").split()]
    addon = start_addon(sources=[], env={"PYTHONPATH": os.pathsep.join(path)})
    addon.wait_for_log("stops in 5 minutes")
    assert addon.log.count("set the CPU type to 'host'") == 1
    assert addon.process.poll() is None
    assert addon.stop() == 1
