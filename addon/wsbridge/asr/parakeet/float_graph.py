"""Converts an int8 graph to float32 products, for providers without dynamic int8 kernels."""

from pathlib import Path

import onnx
import onnxruntime
from onnx import TensorProto, helper

from wsbridge.core.onnx_session import create_session_options


def open_float_session(
    path: Path, provider: str, **provider_options: str
) -> onnxruntime.InferenceSession:
    """Open the int8 graph at `path` with float32 products, from the same weights file."""
    options = create_session_options()
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(path.parent)
    )
    model = onnx.load(path, load_external_data=False)
    nodes = [replacement for node in model.graph.node for replacement in _dequantize_node(node)]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, [(provider, provider_options)]
    )
    # A CUDA failure must raise, so that it is logged and the worker restarts.
    session.disable_fallback()
    return session


def _dequantize_node(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Return the float nodes that replace `node`. The runtime folds their weights at load time."""
    if node.op_type != "DynamicQuantizeMatMul":
        return [node]
    value, quantized, scale = node.input
    unscaled, weight = f"{quantized}_unscaled", f"{quantized}_float"
    return [
        helper.make_node("Cast", [quantized], [unscaled], to=TensorProto.FLOAT),
        helper.make_node("Mul", [unscaled, scale], [weight]),
        helper.make_node("MatMul", [value, weight], node.output),
    ]
