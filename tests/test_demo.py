"""The `demo` command, run as a subprocess."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from tests.support.harness import WSBRIDGE, normalize_text, run_wsbridge
from tests.support.media import save_audio
from tests.support.processes import TIMEOUT_SECONDS, find_free_port
from tests.support.speech import build_audio

pytestmark = pytest.mark.real_time


def test_demo_publishes_phrases_and_triggers_then_exits():
    port = find_free_port()
    demo = run_wsbridge("demo", "--port", port)
    assert demo.returncode == 0, demo.stderr
    assert f"Open http://127.0.0.1:{port}/ " in demo.stdout
    assert "--sign-in-link" not in demo.stderr

    def get_payloads(topic):
        lines = re.findall(rf"^MQTT wsbridge/demo/{topic} (.*)", demo.stdout, re.MULTILINE)
        return [json.loads(line) for line in lines]

    transcript = normalize_text(" ".join(phrase["text"] for phrase in get_payloads("phrase")))
    assert transcript.startswith("turn on the kitchen lights everything")
    assert "written down on this computer" in transcript
    assert [trigger["slots"] for trigger in get_payloads("trigger/lights")] == [
        {"state": "on", "room": "kitchen"}
    ]
    assert len(get_payloads("trigger/good_night")) == 1
    assert demo.stdout.endswith("availability offline\n")


def test_messages_fit_a_terminal(tmp_path):
    save_audio(build_audio(0.7, "Good night.", 1.4), tmp_path / "night.wav")
    primary_fd, secondary_fd = pty.openpty()
    command = [*WSBRIDGE, "demo", "--source", "night.wav", "--port", str(find_free_port())]
    environment = os.environ | {"COLUMNS": "200", "TERM": "xterm"}
    raw_output = b""
    with subprocess.Popen(command, stdout=secondary_fd, env=environment) as demo:
        os.close(secondary_fd)
        with suppress(OSError), os.fdopen(primary_fd, "rb", buffering=0) as output:
            while data := output.read(4096):
                raw_output += data
        assert demo.wait(TIMEOUT_SECONDS) == 0

    text = re.sub(r"\x1b\[[\d;?]*\w", "", raw_output.decode())
    message_lines = re.findall(r"MQTT wsbridge/demo/(?:phrase|trigger)[^\r\n]*", text)
    assert len(message_lines) == 2
    assert all("night" in line and len(line) <= 80 for line in message_lines)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("no such microphone", "no such microphone"), ("tlak.wav", "No such file")],
)
def test_missing_source_prints_one_error(source, cause):
    demo = run_wsbridge("demo", "--source", source, "--port", find_free_port())
    assert demo.returncode == 1
    assert cause in demo.stderr.splitlines()[-1]
    assert "Traceback" not in demo.stderr


def test_invalid_port_error_names_option():
    demo = run_wsbridge("demo", "--port", "eighty")
    assert (demo.returncode, demo.stderr.split(":")[0]) == (2, "--port")
