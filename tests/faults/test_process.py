"""Signals, terminals and a blocked event loop, in the real service."""

import os
import pty
import signal
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import yaml

from tests.support.faults import assert_transcribed, inject_code, wait_for_state
from tests.support.harness import WSBRIDGE
from tests.support.processes import TIMEOUT_SECONDS, wait_until

AVAILABILITY = "wsbridge/bridge/service0/availability"
# While the file `block` exists, a `hold/set` command blocks the event loop.
BLOCKING_PATCH = """
import os, sys, time
if "run" in sys.orig_argv:
    from wsbridge.triggers.questions import QuestionHandler

    def set_hold(*_):
        while os.path.exists("block"):
            time.sleep(0.1)

    QuestionHandler.set_hold = set_hold
"""


def test_recognition_and_exit_work_while_the_terminal_is_suspended(harness):
    config_file = harness.create_service("kitchen").config_file
    primary_fd, secondary_fd = pty.openpty()
    harness.callback(os.close, primary_fd)
    harness.callback(os.close, secondary_fd)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), secondary_fd)
    command = [*WSBRIDGE, "run", "-c", config_file]
    process = subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams)
    harness.callback(process.kill)

    def discard_output():
        with suppress(OSError):
            while os.read(primary_fd, 4096):
                pass

    Thread(target=discard_output, daemon=True).start()
    wait_for_state(harness, "kitchen", "listening")
    termios.tcflow(secondary_fd, termios.TCOOFF)  # Suspends output, like Ctrl-S
    harness.mqtt.publish("wsbridge/kitchen/listening/set", "this is logged as invalid")
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    process.terminate()
    assert process.wait(TIMEOUT_SECONDS) == 0


def test_blocked_event_loop_is_reported_as_offline(harness):
    harness.start_service("kitchen", env=inject_code(harness, BLOCKING_PATCH))
    (harness.directory / "block").touch()
    harness.mqtt.publish("wsbridge/kitchen/hold/set", "1")
    harness.mqtt.wait_for_latest(AVAILABILITY, "offline")
    (harness.directory / "block").unlink()
    harness.mqtt.wait_for_latest(AVAILABILITY, "online")


def test_service_survives_early_sighup_and_closed_stdout_and_exits_with_many_sources(harness):
    slugs = [f"room{number}" for number in range(30)]
    service = harness.create_service(*slugs).start("sh", "-c", 'exec "$@" >&-', "sh")

    def has_signal_handlers():
        status = Path(f"/proc/{service.process.pid}/status").read_text()
        return int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGTERM - 1) & 1

    wait_until(has_signal_handlers, "the first signal handlers")
    service.process.send_signal(signal.SIGHUP)
    for slug in slugs:
        wait_for_state(harness, slug, "listening")
    assert service.stop() == 0


def test_partly_written_config_is_not_loaded(harness):
    service = harness.start_service("kitchen")
    text = yaml.safe_dump(service.config) + "triggers:\n- id: night\n  sentences:\n  - good"
    with service.config_file.open("w") as file:
        file.write(text)
        file.flush()
        time.sleep(4)  # Exceeds the debounce time of `ConfigWatcher`
        assert "Reloaded" not in service.log
        file.write(" night\n")
    service.wait_for_log("Reloaded 1 triggers")
