"""Opens Parakeet's encoder on CUDA, for which ONNX Runtime has no dynamic int8 kernels."""

from pathlib import Path

import onnxruntime

CUDA_PROVIDER = "CUDAExecutionProvider"


def has_cuda_provider() -> bool:
    """Return whether `onnxruntime-gpu` is installed. Its libraries may still fail to load."""
    return CUDA_PROVIDER in onnxruntime.get_available_providers()


def open_cuda_session(path: Path) -> onnxruntime.InferenceSession:
    """Raise `RuntimeError` if the graph at `path` does not load on the GPU."""
    from wsbridge.asr.parakeet.float_graph import open_float_session  # Imports `onnx`

    onnxruntime.preload_dlls()
    # The default, exhaustive search for convolution algorithms repeats for every input length.
    session = open_float_session(path, CUDA_PROVIDER, cudnn_conv_algo_search="HEURISTIC")
    if CUDA_PROVIDER not in session.get_providers():
        raise RuntimeError("ONNX Runtime cannot load its CUDA provider, which requires CUDA 13")
    return session
