"""Measures this processor's int8 matrix products on the one-layer graph `int8_probe.onnx`.

The graph is a file, since building it would import `onnx` in every worker. Its source text is in
tests/asr/test_int8_probe.py.
"""

import time
from functools import cache
from pathlib import Path

import numpy as np

from wsbridge.core.onnx_session import open_session

GRAPH_PATH = Path(__file__).with_suffix(".onnx")
INT8_MAX = 127
_ROW_COUNT, _WIDTH = 64, 1024  # The graph multiplies by a square matrix of ones.
_TIMED_RUN_COUNT = 10


@cache
def get_safe_weight_range() -> int:
    """Return 127, or 63 without VNNI, where int8 kernels saturate on large products."""
    session = open_session(GRAPH_PATH, threads=1)
    [sums] = session.run(None, {"rows": np.ones((_ROW_COUNT, _WIDTH), np.float32)})
    return INT8_MAX if np.allclose(sums, _WIDTH, rtol=0.01) else INT8_MAX // 2


def measure_multiplications_per_second() -> float:
    """Return one core's throughput in CPU time, which other load does not inflate."""
    session, rows = open_session(GRAPH_PATH, threads=1), np.ones((_ROW_COUNT, _WIDTH), np.float32)
    durations = []
    for _ in range(_TIMED_RUN_COUNT):
        start_time = time.thread_time()
        session.run(None, {"rows": rows})
        durations.append(time.thread_time() - start_time)
    return _ROW_COUNT * _WIDTH**2 / min(durations)
