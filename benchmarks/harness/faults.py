"""Faults to inject into a running service, as context managers."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

from benchmarks.harness.resources import list_process_tree
from tests.support.processes import Process


@dataclass(frozen=True)
class Fault:
    name: str
    sources: tuple[str, ...]  # the sources that it may interrupt
    inject: Callable[[], AbstractContextManager[None]]


@contextmanager
def inject_kill(process: Process) -> Iterator[None]:
    process.close()
    yield
    process.start()


@contextmanager
def inject_suspension(process: Process) -> Iterator[None]:
    process.suspend()
    yield
    process.resume()


@contextmanager
def signal_workers(signal_number: signal.Signals, service_pid: int) -> Iterator[None]:
    """Signal the worker processes. The service must recover by itself."""
    for worker in list_process_tree(service_pid)[1:]:
        worker.send_signal(signal_number)
    yield


def create_faults(
    service_pid: int, broker: Process, cameras: Process, camera_source: str, other_source: str
) -> list[Fault]:
    all_sources = (camera_source, other_source)
    return [
        Fault("camera killed", (camera_source,), partial(inject_kill, cameras)),
        Fault("broker killed", all_sources, partial(inject_kill, broker)),
        Fault(
            "recognizer killed", all_sources, partial(signal_workers, signal.SIGKILL, service_pid)
        ),
        Fault("camera suspended", (camera_source,), partial(inject_suspension, cameras)),
        Fault("broker suspended", all_sources, partial(inject_suspension, broker)),
        Fault(
            "recognizer suspended",
            all_sources,
            partial(signal_workers, signal.SIGSTOP, service_pid),
        ),
    ]
