"""Checks, before the download, whether this machine can run Parakeet beside the live model."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from wsbridge.asr.cache import get_cache_directory, get_downloaded_bytes, is_converted
from wsbridge.asr.int8_probe import measure_multiplications_per_second
from wsbridge.asr.parakeet.loading import get_format_name
from wsbridge.asr.settings import PARAKEET
from wsbridge.core.cpu import get_core_count

_MIN_AVAILABLE_MEMORY_BYTES = 1.2e9  # 0.8 GB for the model, and a reserve for other programs
# Minimum cgroup limit (container or systemd unit) for the whole service
_MIN_MEMORY_LIMIT_BYTES = 1.5e9
_MIN_FREE_DISK_BYTES = 4.2e9  # The download, the converted model and a reserve of 1 GB
_MULTIPLICATIONS_PER_AUDIO_SECOND = 9e9  # The encoder's 7.3e9, and its other operators
_MAX_REAL_TIME_FACTOR = 0.2  # Above this factor, a typical phrase with its context takes over 1.4 s
_MAX_EFFECTIVE_CORE_COUNT = 3  # The effective speed-up of the encoder's four threads


def check_resources() -> str | None:
    """Describe the insufficient resource (memory, disk or CPU), or return None."""
    if (limit := _get_memory_limit()) < _MIN_MEMORY_LIMIT_BYTES:
        return _describe_shortage("as a memory limit", _MIN_MEMORY_LIMIT_BYTES, limit)
    if (available := psutil.virtual_memory().available) < _MIN_AVAILABLE_MEMORY_BYTES:
        return _describe_shortage("of available memory", _MIN_AVAILABLE_MEMORY_BYTES, available)
    if not is_converted(PARAKEET, get_format_name()):
        directory = get_cache_directory()
        existing = next(path for path in (directory, *directory.parents) if path.exists())
        free_bytes = shutil.disk_usage(existing).free + get_downloaded_bytes(PARAKEET)
        if free_bytes < _MIN_FREE_DISK_BYTES:
            return _describe_shortage(f"free in {directory}", _MIN_FREE_DISK_BYTES, free_bytes)
    if (factor := _estimate_real_time_factor()) > _MAX_REAL_TIME_FACTOR:
        return (
            f"Parakeet would take {factor:.2f} s per second of audio on this processor, "
            f"and the limit is {_MAX_REAL_TIME_FACTOR} s"
        )
    return None


def _describe_shortage(resource: str, required_bytes: float, actual_bytes: float) -> str:
    required, actual = required_bytes / 1e9, actual_bytes / 1e9
    return f"Parakeet needs {required:.1f} GB {resource}, and there are {actual:.1f} GB"


def _get_memory_limit() -> float:
    """Return the memory limit of this process's control group, in bytes."""
    with suppress(OSError, ValueError):  # No cgroup v2, or the value "max"
        group = Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip()
        return int(Path(f"/sys/fs/cgroup{group}/memory.max").read_text())
    return float("inf")


def _estimate_real_time_factor() -> float:
    seconds = _MULTIPLICATIONS_PER_AUDIO_SECOND / measure_multiplications_per_second()
    return seconds / min(get_core_count(), _MAX_EFFECTIVE_CORE_COUNT)
