"""The graph that Parakeet runs on CUDA, and its fallback, on the CPU."""

import numpy as np
import onnxruntime
import pytest

from wsbridge.asr.local import select_device
from wsbridge.asr.onnx_graph import StreamingGraphBuilder
from wsbridge.asr.parakeet.cuda import CUDA_PROVIDER, open_cuda_session
from wsbridge.asr.parakeet.float_graph import open_float_session
from wsbridge.asr.settings import PARAKEET, ModelConfig

WEIGHT = np.random.default_rng(0).normal(size=(48, 64)).astype(np.float32)


@pytest.fixture
def graph_file(tmp_path):
    graph = StreamingGraphBuilder(127, tmp_path / "layer.weights")
    graph.add_output("product", graph.add_linear(graph.add_input("rows"), WEIGHT))
    graph.save_model(tmp_path / "layer.onnx")
    return tmp_path / "layer.onnx"


def test_float_graph_has_no_activation_rounding(graph_file):
    rows = np.random.default_rng(1).normal(size=(5, 64)).astype(np.float32)
    scales = np.abs(WEIGHT).max(axis=1) / 127
    expected = rows @ (np.round(WEIGHT.T / scales) * scales)
    [product] = open_float_session(graph_file, "CPUExecutionProvider").run(None, {"rows": rows})
    assert product == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_silent_fallback_of_the_runtime_is_an_error(graph_file):
    with pytest.raises(RuntimeError, match="CUDA provider"):
        open_cuda_session(graph_file)


@pytest.mark.parametrize(
    ("providers", "device", "expected"),
    [([], "cuda", "cpu"), ([CUDA_PROVIDER], "cuda", "cuda"), ([CUDA_PROVIDER], "cpu", "cpu")],
)
def test_parakeet_uses_cuda_only_with_its_provider(monkeypatch, providers, device, expected):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    assert select_device(ModelConfig(name=PARAKEET, device=device)) == expected
