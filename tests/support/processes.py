"""Subprocess management and polling."""

import asyncio
import errno
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
LOOPBACK = "127.0.0.1"
TIMEOUT_SECONDS = 60  # Only a failing test reaches this timeout
_PORTS = range(11_000, 32_000)  # Chromium blocks some lower ports
_MAX_PORT_RESERVATIONS = 100
_port_reservations = []


def find_program(name):
    path = shutil.which(name, path=f"{TOOLS}/programs/bin:{os.environ['PATH']}:/usr/sbin")
    assert path, f"{name} is missing; script/test installs it"
    return path


def find_free_port():
    """Return an unused port, reserved against concurrent test processes.

    It is below the ephemeral range, so the kernel does not assign it to another socket before its
    server starts, or while a test has that server stopped.
    """
    while True:
        port = random.SystemRandom().choice(_PORTS)
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0wsbridge-test-port-{port}")
            socket.create_server((LOOPBACK, port)).close()
        except OSError as error:
            reservation.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _port_reservations.append(reservation)
            if len(_port_reservations) > _MAX_PORT_RESERVATIONS:
                _port_reservations.pop(0).close()
            return port


def wait_until(condition, description, timeout_seconds=TIMEOUT_SECONDS):
    """Poll `condition` and return its first true value. `description` may be a callable."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"timed out waiting for {description() if callable(description) else description}"
        )
        time.sleep(0.02)
    return value


async def wait_until_async(condition):
    """Poll `condition` without blocking the event loop, and return its first true value."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return value


def accepts_connections(port):
    with suppress(OSError), closing(socket.create_connection((LOOPBACK, port), 1)):
        return True
    return False


class Process:
    """A subprocess that can be stopped, suspended and restarted, with output in `log_file`."""

    def __init__(self, command, log_file, **options):
        self._command = [str(part) for part in command]
        self._options = {"stdin": subprocess.DEVNULL, **options}
        self._log_file = log_file
        self.process = None

    def start(self, *wrapper):
        """Start the process. `wrapper` is a command prefix, such as `unshare`."""
        command = [*wrapper, *self._command]
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        return self

    @property
    def log(self):
        return self._log_file.read_text(errors="replace")

    def stop(self, signal_number=signal.SIGTERM):
        """Send `signal_number`, and return the exit status."""
        self.process.send_signal(signal_number)
        return self.process.wait(TIMEOUT_SECONDS)

    def suspend(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def close(self):
        if self.process:
            self.stop(signal.SIGKILL)
