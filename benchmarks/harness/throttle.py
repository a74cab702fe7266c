"""Simulates a slow machine: one core, with processes suspended for part of the time."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil

from benchmarks.harness.resources import list_process_tree

PERIOD_SECONDS = 0.02
_PERIODS_PER_PROCESS_SCAN = 25


@contextmanager
def pin_to_one_core() -> Iterator[None]:
    """Processes that are started in the block stay on one core. Linux only."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class DutyCycle:
    """Lets a process and its descendants run for a share of each period, by SIGSTOP and SIGCONT."""

    def __init__(self, pid: int, share: float) -> None:
        self._pid, self._share = pid, share
        self._start_time, self._suspended_seconds = time.monotonic(), 0.0
        self._closed = Event()
        self._thread = Thread(target=self._run_duty_cycle, daemon=True)
        self._thread.start()

    @property
    def measured_share(self) -> float:
        return 1 - self._suspended_seconds / (time.monotonic() - self._start_time)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run_duty_cycle(self) -> None:
        while not self._closed.is_set():
            processes = list_process_tree(self._pid)
            for _ in range(_PERIODS_PER_PROCESS_SCAN):
                time.sleep(self._share * PERIOD_SECONDS)
                self._suspend_processes(processes)

    def _suspend_processes(self, processes: list[psutil.Process]) -> None:
        """Suspend until the cumulative duty cycle is `share`, compensating for late wake-ups."""
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        suspend_time = time.monotonic()
        running_seconds = suspend_time - self._start_time - self._suspended_seconds
        time.sleep(max(running_seconds * (1 / self._share - 1) - self._suspended_seconds, 0))
        self._suspended_seconds += time.monotonic() - suspend_time
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()
