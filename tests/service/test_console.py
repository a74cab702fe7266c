"""The service on a terminal."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Thread

from tests.support.harness import WSBRIDGE
from tests.support.processes import TIMEOUT_SECONDS, wait_until

LONG_SENTENCE = (
    "Early in the morning we walked down to the river and waited there for the boat to come."
)
DIM = "\x1b[2m"
# The live view's thread can restore `sys.stdout`, and so free its proxy, during a `print`.
PRINT_DURING_RESTORE = """
import sys
from rich.text import Text
from wsbridge.core.bus import EventBus
from wsbridge.integrations.console import Console

class Proxy:
    def write(self, text):
        sys.stdout = sys.__stdout__
        sys.stdout.write(text)

    def flush(self):
        pass

console = Console([], None, EventBus(), None)
for _ in range(100):
    sys.stdout = Proxy()
    console.print_line(Text("line"))
"""


def test_line_is_printed_while_stdout_is_restored():
    result = subprocess.run([sys.executable, "-c", PRINT_DURING_RESTORE], capture_output=True)
    assert (result.returncode, result.stdout) == (0, b"line\n" * 100)


def test_draft_is_dimmed_and_word_count_is_printed_at_exit(harness):
    config_file, output = harness.create_service("kitchen").config_file, bytearray()
    primary_fd, secondary_fd = pty.openpty()
    harness.callback(os.close, primary_fd)
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    terminal = {"TERM": "xterm", "COLUMNS": "200"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), secondary_fd)
    process = subprocess.Popen([*WSBRIDGE, "run", "-c", config_file], env=env | terminal, **streams)
    harness.callback(process.kill)
    os.close(secondary_fd)

    def read_output():
        with suppress(OSError):  # EIO signals that the terminal has closed
            while data := os.read(primary_fd, 4096):
                output.extend(data)

    (reader := Thread(target=read_output, daemon=True)).start()
    harness.mqtt.wait_for_latest("wsbridge/kitchen/state", state="listening")
    harness.players["kitchen"].play(LONG_SENTENCE)
    wait_until(lambda: "come" in " ".join(harness.wait_for_phrases("kitchen")), "the last word")
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT_SECONDS) == 0
    reader.join(TIMEOUT_SECONDS)

    screen = output.decode()
    assert "stitching boundary_weighted, window" in screen
    assert re.search(rf"{re.escape(DIM)} ?\w", screen)
    for phrase in harness.mqtt.get_payloads("wsbridge/kitchen/phrase"):
        assert f"kitchen  {phrase['text']}" in re.sub(r"\x1b\[[0-9;]*m", "", screen)
    assert (
        f"Total words finalized: {len(' '.join(harness.wait_for_phrases('kitchen')).split())}"
        in screen
    )
    assert screen.rindex("\x1b[?25h") > screen.rindex("\x1b[?25l")  # the cursor is visible again
