"""Opens ONNX Runtime sessions without importing `onnx`, which takes 12 MB."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import onnxruntime


def create_session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.enable_mem_pattern = False  # The pattern would be recomputed for every input length.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    return options


def create_shrinking_run_options() -> onnxruntime.RunOptions:
    """Return options that release the CPU arena after a run, which otherwise keeps its peak size.

    Without an arena, page faults for every large tensor add a third to the time of a long input.
    """
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    return options


def open_session(
    model: Path | bytes,
    threads: int,
    *,
    use_arena: bool = True,
    disabled_optimizers: Sequence[str] = (),
) -> onnxruntime.InferenceSession:
    options = create_session_options()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = use_arena  # An arena never releases its peak allocation
    if use_arena:
        _register_shared_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], disabled_optimizers=disabled_optimizers
    )


@cache
def _register_shared_arena() -> None:
    """Create one arena for the process, which is smaller than the sum of each session's peak."""
    allocator_type = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory_info = onnxruntime.OrtMemoryInfo(
        "Cpu", allocator_type, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory_info, onnxruntime.OrtArenaCfg({}))
