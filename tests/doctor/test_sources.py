"""The source check against real servers and devices, for each failure mode."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.camera import RtspServer
from tests.support.harness import ServiceHarness
from tests.support.media import save_audio
from tests.support.processes import LOOPBACK, find_free_port
from tests.support.sound_server import SoundServer
from tests.support.speech import build_audio
from wsbridge.app.config.load import parse_config
from wsbridge.app.doctor.machine import LocalService
from wsbridge.app.doctor.sources import check_source

DOOR = "Is the front door open?"
MAX_SOURCE_OUTPUTS = 256  # PulseAudio's limit per source
STOPPED, RUNNING = LocalService(None), LocalService("house", is_running=True)


def run_check(service=STOPPED, **keys):
    [source] = parse_config({"sources": [{"name": "room", **keys}]}).sources
    [finding] = check_source(source, service)
    return finding


def run_checks(sources):
    with ThreadPoolExecutor(8) as pool:
        findings = pool.map(lambda keys: run_check(**keys), sources.values())
        return dict(zip(sources, findings, strict=True))


def create_camera_cases(harness):
    server = harness.register_resource(
        RtspServer(harness.directory, login=("viewer", "right-s3cret"))
    ).start()
    harness.register_resource(server.create_camera("porch", "alaw"))
    server.create_camera_without_audio("video")
    unresponsive = harness.enter_context(socket.create_server((LOOPBACK, 0)))
    return {
        "camera": {"url": server.get_url("porch", "viewer:right-s3cret")},
        "wrong password": {"url": server.get_url("porch", "viewer:wrong-s3cret")},
        "wrong path": {"url": server.get_url("s3cret", "viewer:right-s3cret")},
        "no audio track": {"url": server.get_url("video", "viewer:right-s3cret")},
        "camera off": {"url": f"rtsp://viewer:s3cret@{LOOPBACK}:{find_free_port()}/a"},
        "camera hangs": {
            "url": f"rtsp://viewer:s3cret@{LOOPBACK}:{unresponsive.getsockname()[1]}/a"
        },
    }


def create_file_and_pipe_cases(harness):
    def create_file_source(name, samples):
        return {
            "url": str(save_audio(samples, harness.directory / f"{name}.wav", "-c:a", "pcm_f32le"))
        }

    os.mkfifo(harness.directory / "idle")
    (harness.directory / "notes.wav").write_text("no audio")
    return {
        "speech": create_file_source("speech", build_audio(DOOR)),
        "faint": create_file_source("faint", build_audio(DOOR) / 120),
        "clipping": create_file_source("clipping", build_audio(DOOR) * 20),
        "offset": create_file_source("offset", np.full(16000, 0.1, np.float32)),
        "not audio": {"url": str(harness.directory / "notes.wav")},
        "pipe": {"pipe": harness.create_pipe_source("hall")["pipe"]},
        "idle pipe": {"pipe": str(harness.directory / "idle")},
        "missing pipe": {"pipe": str(harness.directory / "none")},
        "stdin": {"pipe": "-"},
    }


def create_microphone_cases(harness, sound_server):
    for name in ("Desk", "Muted", "Held"):
        sound_server.add_microphone(name, rate=8000, channels=1)
    sound_server._run_pactl("set-default-source", "Desk")
    harness.register_resource(sound_server.create_player("Desk"))
    return {
        "microphone": {"microphone": "Desk"},
        "silent": {"microphone": "Muted"},
        "missing": {"microphone": "Attic"},
    }


def create_busy_microphone_cases(sound_server):
    """Call this last: so many devices make every microphone slow to open."""
    for index in range(MAX_SOURCE_OUTPUTS):
        sound_server._run_pactl(
            "load-module", "module-remap-source", "master=Held", f"source_name=u{index}"
        )
    return {
        "busy": {"microphone": "Held"},
        "held by the service": {"microphone": "Held", "service": RUNNING},
    }


@pytest.fixture(scope="module")
def findings_by_case(tmp_path_factory):
    with (
        ServiceHarness(tmp_path_factory.mktemp("sources")) as harness,
        pytest.MonkeyPatch.context() as patch,
    ):
        sound_server = harness.register_resource(SoundServer(harness.directory)).start()
        for name, value in sound_server.environment.items():
            patch.setenv(name, value)
        findings_by_case = run_checks(
            create_microphone_cases(harness, sound_server)
            | create_camera_cases(harness)
            | create_file_and_pipe_cases(harness)
        )
        return findings_by_case | run_checks(create_busy_microphone_cases(sound_server))


EXPECTED = {
    "microphone": ("ok", "channels; peak", ""),
    "silent": ("FAIL", "silent", "Unmute"),
    "busy": ("FAIL", "is busy", "Close the program"),
    "missing": ("FAIL", "no microphone matches 'Attic'", "Plug it in"),
    "held by the service": ("warn", "is busy", "running service"),
    "camera": ("ok", "pcm_alaw, 8000 Hz, mono; peak", ""),
    "wrong password": ("FAIL", "login was refused", "username and password"),
    "wrong path": ("FAIL", "no stream at that path", "manual"),
    "no audio track": ("FAIL", "no audio track", "Turn on audio"),
    "camera off": ("FAIL", "refused", "host and port"),
    "camera hangs": ("FAIL", "no response", "host and port"),
    "speech": ("ok", "dBFS; speech", ""),
    "faint": ("warn", "faint speech", "Raise"),
    "clipping": ("FAIL", "clipping", "Lower"),
    "offset": ("FAIL", "silent", "Unmute"),
    "not audio": ("FAIL", "not audio", "media player"),
    "pipe": ("ok", "average -74 dBFS; no speech", ""),
    "idle pipe": ("warn", "nothing writes", "s16le"),
    "missing pipe": ("FAIL", "create it with mkfifo", ""),
    "stdin": ("skip", "standard input", ""),
}


@pytest.mark.parametrize("case", EXPECTED)
def test_finding_names_the_error_and_fix(findings_by_case, case):
    (level, text, fix), finding = EXPECTED[case], findings_by_case[case]
    assert finding.level == level, finding
    assert text in finding.text
    assert fix in finding.fix
    assert "s3cret" not in repr(finding)


def test_pipe_with_another_reader_is_skipped(tmp_path):
    os.mkfifo(path := tmp_path / "call")
    with os.fdopen(os.open(path, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as other:
        other.write(b"audio")
        assert run_check(pipe=str(path)).level == "skip"
        assert other.read(9) == b"audio"


def test_udp_source_of_running_service_is_skipped():
    assert run_check(RUNNING, url=f"udp://{LOOPBACK}:{find_free_port()}").level == "skip"
