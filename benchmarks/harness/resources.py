"""The CPU time and memory of processes, with all their descendants."""

import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Lock, Thread
from typing import Self

import psutil


def list_process_tree(pid: int) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


@dataclass(frozen=True)
class ResourceSample:
    time: float
    cpu_seconds: float
    megabytes: float  # RSS: shared libraries count once per process
    threads: int
    descriptor_count: int

    def get_cores_since(self, earlier: "ResourceSample") -> float:
        return (self.cpu_seconds - earlier.cpu_seconds) / (self.time - earlier.time)


class ResourceMonitor:
    """Samples resource usage for the duration of a `with` block."""

    def __init__(self, *pids: int, interval: float = 0.5) -> None:
        self.samples: list[ResourceSample] = []
        self._pids = pids
        self._interval = interval
        self._cpu_seconds: dict[psutil.Process, float] = {}  # includes exited processes
        self._lock = Lock()
        self._stopped = Event()
        self._thread = Thread(target=self._sample_periodically, daemon=True)

    def __enter__(self) -> Self:
        self.take_sample()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()
        self.take_sample()

    @property
    def cores(self) -> float:
        return self.samples[-1].get_cores_since(self.samples[0])

    @property
    def peak_megabytes(self) -> float:
        return max(sample.megabytes for sample in self.samples)

    def take_sample(self) -> ResourceSample:
        memory = threads = descriptor_count = 0
        with self._lock:
            for process in {member for pid in self._pids for member in list_process_tree(pid)}:
                with suppress(psutil.Error), process.oneshot():
                    self._cpu_seconds[process] = sum(process.cpu_times()[:2])
                    memory += process.memory_info().rss
                    threads += process.num_threads()
                    descriptor_count += process.num_fds()
            total_cpu_seconds = sum(self._cpu_seconds.values())
            self.samples.append(
                ResourceSample(
                    time.time(), total_cpu_seconds, memory / 1e6, threads, descriptor_count
                )
            )
            return self.samples[-1]

    def _sample_periodically(self) -> None:
        while not self._stopped.wait(self._interval):
            self.take_sample()
