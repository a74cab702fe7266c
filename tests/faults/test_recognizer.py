"""Worker process faults: crash, suspension and a hung inference."""

from datetime import datetime

import pytest

from tests.support.faults import (
    DOOR,
    LIGHTS,
    TRIGGERS,
    assert_children_exit_with_service,
    assert_transcribed,
    inject_code,
    list_child_processes,
    measure_time,
    wait_for_state,
)

# While the file `hang` exists, inference blocks but the worker still answers pings.
HANG_PATCH = """
import os, sys, time
if "wsbridge.inference.worker" in sys.orig_argv:
    from wsbridge.asr.local import LocalRecognizer as Local
    original = Local.transcribe_window
    Local.transcribe_window = lambda *args: (
        time.sleep(999) if os.path.exists("hang") else original(*args)
    )
"""


def test_worker_restarts_without_duplicate_or_late_phrases(harness):
    service = harness.start_service(
        "kitchen", triggers=TRIGGERS, env=inject_code(harness, HANG_PATCH)
    )
    kitchen = harness.players["kitchen"]

    with measure_time("recognizer killed: detection"):
        list_child_processes(service)[0].kill()
        wait_for_state(harness, "kitchen", "disconnected", "SIGKILL")
    with measure_time("recognizer killed: recovery"):
        wait_for_state(harness, "kitchen", "listening")
    assert_transcribed(harness, "kitchen", kitchen)

    with measure_time("recognizer suspended in a quiet room: detection"):
        list_child_processes(service)[0].suspend()
        wait_for_state(harness, "kitchen", "disconnected", "did not answer")
    with measure_time("recognizer suspended: recovery"):
        wait_for_state(harness, "kitchen", "listening")

    (hang_file := harness.directory / "hang").touch()
    with measure_time("recognizer hung: detection"):
        kitchen.play(LIGHTS, wait=False)
        wait_for_state(harness, "kitchen", "overloaded")
    service.wait_for_log("did not answer", 3)
    with measure_time("recognizer restored: recovery"):
        hang_file.unlink()
        wait_for_state(harness, "kitchen", "listening")
    phrase, start_time = assert_transcribed(harness, "kitchen", kitchen, DOOR)

    assert datetime.fromisoformat(phrase["start"]).timestamp() == pytest.approx(start_time, abs=1)
    assert harness.wait_for_phrases("kitchen") == ["is the front door open"] * 2
    assert not harness.mqtt.get_messages("wsbridge/kitchen/trigger/+")
    assert "too late to publish" in service.log or "untranscribed audio" in service.log
    assert service.log.count("SIGKILL") == 1
    assert_children_exit_with_service(service)
