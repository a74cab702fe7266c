import subprocess
import sys

REPEATED_WARNINGS = """
import logging, wsbridge.core.logs
wsbridge.core.logs.start_logging()
for number in range(100):
    logging.getLogger("wsbridge").warning("%s: dropped %d s", "porch", number)
logging.getLogger("wsbridge").warning("%s: dropped %d s", "hall", 1)
"""


def test_repeated_warning_is_rate_limited():
    result = subprocess.run(
        [sys.executable, "-c", REPEATED_WARNINGS], capture_output=True, text=True
    )
    *porch, hall = result.stderr.splitlines()
    assert len(porch) == 6
    assert "repeats are suppressed" in porch[-1]
    assert "hall" in hall


def test_exception_message_is_not_logged():
    script = """
import logging, threading, wsbridge.core.logs
wsbridge.core.logs.start_logging()

def fail():
    raise ValueError("xylo" + "phone")

try:
    fail()
except ValueError:
    logging.exception("A handler failed")
threading.Thread(target=fail).start()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.count("\nValueError") == 2
    assert "xylophone" not in result.stderr
