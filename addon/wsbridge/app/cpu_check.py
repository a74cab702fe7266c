"""Checks in a subprocess that the native libraries run on this CPU."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from wsbridge.core.errors import ModelError

_NUMPY_BASELINE_ERROR = b"baseline optimizations"


def is_below_baseline(cpuinfo_file: Path = Path("/proc/cpuinfo")) -> bool:
    """Return whether this is an x86 CPU without SSE4.2, as virtual machines often expose."""
    with suppress(OSError), cpuinfo_file.open() as lines:
        return any("sse4_2" not in line.split() for line in lines if line.startswith("flags"))
    return False


def check_cpu() -> None:
    """Raise `ModelError` if the imports fail. CPU flags alone cannot predict that."""
    command = [sys.executable, "-P", "-c", "import numpy, av, onnxruntime, ctranslate2"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode == -signal.SIGILL or (
        result.returncode and _NUMPY_BASELINE_ERROR in result.stderr
    ):
        raise ModelError(
            "This processor lacks instructions that wsbridge needs. In a virtual machine, set "
            "the CPU type to 'host' (or at least x86-64-v2), then shut it down and start it again."
        )
