"""Helpers for fault injection tests."""

import os
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.harness import normalize_text
from tests.support.processes import wait_until

LIGHTS, DOOR = "Turn on the kitchen lights.", "Is the front door open?"
TRIGGERS = [{"id": "lights", "sentences": ["turn on the kitchen lights"]}]


@contextmanager
def measure_time(label):
    """Print the duration of the block, for `pytest -s`. No assertion depends on it."""
    start_time = time.monotonic()
    yield
    print(f"\n{label}: {time.monotonic() - start_time:.1f} s")


def wait_for_state(harness, slug, expected, reason=""):
    """Wait until the source's state is `expected` and its reason contains `reason`."""
    harness.mqtt.wait_for_match(
        f"wsbridge/{slug}/state",
        lambda status: status["state"] == expected and reason in status["reason"],
        f"{expected} ({reason})",
    )


def assert_transcribed(harness, slug, player, sentence=DOOR):
    """Play `sentence`, assert that it is the next phrase, and return (phrase, start time)."""
    topic = f"wsbridge/{slug}/phrase"
    previous_count = len(harness.mqtt.get_messages(topic))
    start_time = player.play(1, sentence) + 1  # 1 s of silence closes any open phrase
    [phrase] = harness.mqtt.wait_for_messages(topic, previous_count + 1)[previous_count:]
    assert normalize_text(phrase["text"]) == normalize_text(sentence)
    return phrase, start_time


def inject_code(harness, code):
    """Return environment variables that make every Python process run `code` at start-up."""
    (directory := harness.directory / "injected").mkdir(exist_ok=True)
    (directory / "sitecustomize.py").write_text(code)
    paths = [str(directory), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {"PYTHONPATH": os.pathsep.join(paths), "PYTHONDONTWRITEBYTECODE": "1"}


def list_child_processes(service):
    return psutil.Process(service.process.pid).children(recursive=True)


def assert_children_exit_with_service(service):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    children = list_child_processes(service)
    assert children
    service.close()
    wait_until(lambda: not any(map(is_alive, children)), lambda: f"the exit of {children}")
