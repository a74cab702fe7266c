"""End-to-end tests of `wsbridge doctor`."""

import os
import re
import socket
import time
from pathlib import Path
from threading import Event

import pytest

from tests.support.camera import RtspServer
from tests.support.faults import inject_code
from tests.support.harness import run_wsbridge
from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, find_free_port
from tests.support.slack import FakeSlackServer
from tests.support.sound_server import SoundServer
from wsbridge.app.demo import CLIP
from wsbridge.app.doctor.checks import Check
from wsbridge.app.doctor.findings import create_success
from wsbridge.app.doctor.machine import check_data_directory

# Shortens the deadline of 25 s, while leaving time for start-up on a loaded machine.
SHORT_DEADLINE_PATCH = """
import sys
if "doctor" in sys.orig_argv:
    from wsbridge.app.doctor import report
    report._TIMEOUT_SECONDS = 8
"""


def run_doctor(service, **options):
    result = run_wsbridge("doctor", "-c", service.config_file, **options)
    print(result.stdout, result.stderr)
    assert "Traceback" not in result.stderr
    assert "s3cret" not in result.stdout + result.stderr
    return result


def has_line(result, pattern):
    return re.search(pattern, result.stdout, re.MULTILINE)


@pytest.fixture
def unresponsive_port(harness):
    """A port that accepts connections and never responds."""
    return harness.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1]


def test_does_not_affect_a_running_service(harness):
    slack = harness.register_resource(FakeSlackServer())
    service = harness.start_service(
        "kitchen",
        "bedroom",
        slack=slack.build_config(channels=[{"channel": "#standup"}]),
        wyoming={"enabled": True, "port": find_free_port()},
    )
    harness.mqtt.publish("wsbridge/bedroom/listening/set", "OFF")
    harness.mqtt.wait_for_latest("wsbridge/bedroom/state", state="muted")
    harness.players["kitchen"].play(1.5, "Is the front door open?", wait=False)
    result = run_doctor(service)
    assert result.returncode == 0
    assert has_line(result, r"^ok +config: .* 2 sources .* is running")
    assert has_line(result, r"^ok +config: Sources that accept commands: ")
    assert has_line(result, r"^skip +source kitchen: not opened")
    assert has_line(result, r"^warn +source bedroom: it is muted")
    assert has_line(
        result, r"broker: the running service reports kitchen as (listening|overloaded)"
    )
    assert has_line(result, r"^ok +model: openai/whisper-base.en loaded in .* on the CPU")
    assert has_line(result, r"model: a source uses [\d.]+% of the recognizer")
    assert has_line(result, r"^ok +Slack: .*standup")
    assert has_line(result, r"^ok +ports: Wyoming: .* this machine only.*wyoming.host")
    assert not has_line(result, rf"web UI|door|{slack.token}")
    assert harness.wait_for_phrases("kitchen") == ["is the front door open"]
    assert harness.mqtt.get_payloads("wsbridge/bridge/+/availability") == ["online"]


def test_sign_in_link_is_printed_on_request(tmp_path):
    (tmp_path / "config.yaml").write_text("sources: {name: a, pipe: '-'}\ndata_dir: .")
    assert "Start the service once" in run_wsbridge("doctor", "--sign-in-link").stderr
    (tmp_path / "web-token").write_text(token := "0123456789abcdef" * 2)
    result = run_wsbridge("doctor", "--sign-in-link")
    assert (result.returncode, result.stdout) == (0, f"http://127.0.0.1:8099/#token={token}\n")


def test_config_error_exits_with_status_2(harness):
    result = run_doctor(harness.create_service("kitchen", mqtt={"pasword": "s3cret"}))
    assert result.returncode == 2
    assert has_line(result, r"^FAIL +config: .*yaml:\d+: mqtt.pasword: .*Did you mean 'password'")


def test_reports_port_directory_download_and_token_errors(harness, unresponsive_port, tmp_path):
    slack = harness.register_resource(FakeSlackServer())
    (tmp_path / "file").touch()
    service = harness.create_service(
        web={"port": unresponsive_port, "token": "s3cret"},
        wyoming={"enabled": True, "port": unresponsive_port},
        data_dir=str(tmp_path / "file" / "data"),
        model={"speaker_embedding": "auto"},
        slack=slack.build_config(channels=[{"channel": "#standup"}]) | {"token": "xoxb-s3cret"},
    )
    offline = {"HF_ENDPOINT": f"http://{LOOPBACK}:{find_free_port()}", "WSBRIDGE_MODELS": "empty"}
    result = run_doctor(service, env=offline)
    assert result.returncode == 1
    assert has_line(result, r"^FAIL +data directory: .*\n +Fix: .*data_dir")
    assert has_line(result, r"^warn +ports: web UI: .* is in use.*web.port")
    assert has_line(result, r"^warn +ports: web.token is short")
    assert has_line(result, r"^FAIL +ports: Wyoming: .* is in use.*wyoming.port")
    assert has_line(result, r"^FAIL +model: .* could not be downloaded .* needs huggingface.co")
    assert has_line(result, r"^warn +speakers: .* could not be downloaded .*speaker_embedding")
    assert has_line(result, r"^FAIL +Slack: .*\n +Fix: .*Token")


def test_reports_a_damaged_database_and_leaves_it_unchanged(tmp_path):
    (tmp_path / "meetings.db").write_bytes(content := b"not SQLite" * 1000)
    check = Check("data directory", lambda: check_data_directory(tmp_path), "")
    finding = list(check.iterate_findings(time.monotonic() + 30))[-1]
    assert finding.level == "FAIL"
    assert "meetings.db is damaged" in finding.text
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_reports_corrupt_model_and_missing_channel_membership(harness, tmp_path):
    slack = harness.register_resource(FakeSlackServer())
    slack.scopes -= {"chat:write.public", "files:write"}
    slack.channels["standup"].member = False
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.bin").write_text("half a download")
    service = harness.create_service(
        {"name": "clip", "url": str(CLIP)},
        model={"name": str(tmp_path / "model")},
        slack=slack.build_config(channels=[{"channel": "#standup"}]),
    )
    result = run_doctor(service)
    assert has_line(result, r"^FAIL +model: .* does not load .*\n +Fix: Check model.name")
    assert has_line(result, r"^FAIL +Slack: .*standup.*\n +Fix: .*/invite")
    assert has_line(result, r"^FAIL +Slack: scopes: .*files:write")
    assert has_line(result, r"^ok +source clip: opus.* speech$")
    assert not has_line(result, "kitchen lights")
    assert not Path(service.config["data_dir"]).exists()


def test_exits_when_every_check_hangs(harness, unresponsive_port):
    camera, sound_server = RtspServer(harness.directory), SoundServer(harness.directory)
    for server in (
        harness.register_resource(camera).start(),
        harness.register_resource(sound_server).start(),
        harness.broker,
    ):
        server.suspend()
    unresponsive_url = f"http://{LOOPBACK}:{unresponsive_port}"
    (model := harness.directory / "model").mkdir()
    for name in ("model.bin", "tokenizer.json"):
        os.mkfifo(model / name)  # reads block, as on an unresponsive disk
    service = harness.create_service(
        {"name": "porch", "url": camera.get_url("porch", "viewer:s3cret")},
        {"name": "desk", "microphone": "default"},
        model={"name": str(model)},
        slack={
            "token": "xoxb-s3cret",
            "base_url": f"{unresponsive_url}/",
            "channels": [{"channel": "#a"}],
        },
    )
    env = sound_server.environment | inject_code(harness, SHORT_DEADLINE_PATCH)
    result = run_doctor(service, env=env)
    assert result.returncode == 1
    for subject in ("source porch", "source desk", "broker", "model", "Slack"):
        assert has_line(result, rf"^FAIL +{subject}: ")
    assert has_line(result, "^5 failures")
    assert has_line(result, r"model: timed out\n +Fix: ")


def test_hung_check_times_out_and_crash_omits_exception_message():
    def block_forever():
        yield create_success("so far")
        released.wait()

    def raise_error():
        raise ValueError("s3cret")

    released = Event()
    *_, last = Check("disk", block_forever, "Replace the disk.").iterate_findings(
        time.monotonic() + 0.1
    )
    released.set()
    assert (last.level, last.fix) == ("FAIL", "Replace the disk.")
    [crash] = Check("disk", raise_error, "").iterate_findings(time.monotonic() + TIMEOUT_SECONDS)
    assert (crash.level, crash.text) == ("FAIL", "unexpected ValueError")


def test_output_omits_user_name_and_control_characters():
    [line] = create_success(f"{Path.home()}/config.yaml \x1b[2J").format_lines("config")
    assert line == "ok    config: ~/config.yaml  [2J"
