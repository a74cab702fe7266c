"""Host faults: process suspension, wall clock jumps, disk errors and unsupported CPUs."""

import os
from datetime import datetime
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.support.camera import RtspServer
from tests.support.faults import (
    LIGHTS,
    TRIGGERS,
    assert_transcribed,
    inject_code,
    measure_time,
    wait_for_state,
)
from tests.support.harness import run_wsbridge
from tests.support.processes import find_program
from wsbridge.app.cpu_check import is_below_baseline

WALL_CLOCK_OFFSET_PATCH = """
import os, time
real = time.time
time.time = lambda: real() + os.stat("jump").st_mtime - 10**9
"""


def get_start_time(phrase):
    return datetime.fromisoformat(phrase["start"]).timestamp()


def test_audio_buffered_during_suspension_is_not_published_as_new(harness):
    server = harness.register_resource(RtspServer(harness.directory)).start()
    porch = harness.register_resource(server.create_camera("porch", "mulaw"))
    service = harness.start_service(
        {"name": "porch", "url": server.get_url("porch"), "accept_commands": True},
        "hall",
        triggers=TRIGGERS,
    )
    players = {"porch": porch, "hall": harness.players["hall"]}

    service.suspend()
    players["hall"].play(0.3, LIGHTS, wait=False)
    porch.play(0.3, LIGHTS, 12)
    with measure_time("service resumed: recovery"):
        service.resume()
        service.wait_for_log(": connected", 2)
        for slug in players:
            service.wait_for_log(f"{slug}: listening", 2)
    for slug, player in players.items():
        wait_for_state(harness, slug, "listening")
        phrase, start_time = assert_transcribed(harness, slug, player)
        assert get_start_time(phrase) == pytest.approx(start_time, abs=1)
        assert harness.wait_for_phrases(slug) == ["is the front door open"]
    assert not harness.mqtt.get_messages("wsbridge/+/trigger/+")


def test_timestamps_follow_wall_clock_jumps(harness):
    def set_clock_offset(seconds):
        (harness.directory / "jump").touch()
        os.utime(harness.directory / "jump", (0, 10**9 + seconds))

    set_clock_offset(0)
    harness.start_service(
        "kitchen", triggers=TRIGGERS, env=inject_code(harness, WALL_CLOCK_OFFSET_PATCH)
    )
    for count, seconds in enumerate((86400, -3600, 0), 1):
        set_clock_offset(seconds)
        phrase, start_time = assert_transcribed(
            harness, "kitchen", harness.players["kitchen"], LIGHTS
        )
        assert get_start_time(phrase) == pytest.approx(start_time + seconds, abs=1)
        assert (
            len(harness.mqtt.wait_for_messages("wsbridge/kitchen/trigger/lights", count)) == count
        )


@pytest.mark.parametrize(
    ("options", "message"), [("ro", "Read-only file system"), ("nr_inodes=1", "No space left")]
)
def test_unwritable_disk_starts_muted_and_recognizes_once_switched_on(harness, options, message):
    """`data_dir` is a tmpfs that is mounted in the service's own mount namespace."""
    (disk := harness.directory / "disk").mkdir()
    service = harness.create_service("kitchen", data_dir=str(disk))
    del service.config["instance"]
    service.save_config()
    mount = f'mount -t tmpfs -o {options} none disk && exec "$@"'
    service.start(find_program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh")
    wait_for_state(harness, "kitchen", "muted", "not writable")
    harness.mqtt.publish("wsbridge/kitchen/listening/set", "ON")
    wait_for_state(harness, "kitchen", "listening")
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    harness.mqtt.publish("wsbridge/kitchen/listening/set", "OFF")
    wait_for_state(harness, "kitchen", "muted", message)
    assert service.log.count(f"Listening switch: Cannot save to {disk}: {message}") == 1
    assert service.stop() == 0


def test_output_to_a_full_disk_prints_one_error(harness):
    config_file = harness.create_service("kitchen", triggers=TRIGGERS).config_file
    with Path("/dev/full").open("w") as full_device:
        streams = {"capture_output": False, "stdout": full_device, "stderr": PIPE}
        result = run_wsbridge("match", LIGHTS, "-c", config_file, **streams)
    assert result.returncode == 1
    assert result.stderr == "Cannot write the output: No space left on device.\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [("flags : fpu sse2 pni", True), ("flags : fpu sse4_2", False), ("Features : asimd", False)],
)
def test_only_x86_without_sse42_is_below_baseline(tmp_path, line, expected):
    (cpuinfo_file := tmp_path / "cpuinfo").write_text(f"processor : 0\n{line}\n")
    assert is_below_baseline(cpuinfo_file) == expected


def test_cpu_below_baseline_is_rejected_only_if_imports_fail(harness):
    env = inject_code(
        harness, "import wsbridge.app.cpu_check as cpu; cpu.is_below_baseline = lambda: True"
    )
    config = ("-c", harness.create_service("kitchen").config_file)
    assert run_wsbridge("meetings", "list", *config, env=env).returncode == 0
    (harness.directory / "injected/numpy.py").write_text(
        "import signal as s; s.raise_signal(s.SIGILL)"
    )
    result = run_wsbridge("run", *config, env=env)
    assert result.returncode == 1
    assert "set the CPU type to 'host'" in result.stderr
    assert len(result.stderr.splitlines()) == 1
