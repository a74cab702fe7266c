"""A small builder for ONNX graphs with int8 linear layers."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from wsbridge.asr.int8_probe import INT8_MAX
from wsbridge.core.samples import Floats

MAX_SLICE_END = [2**31]  # End index of a slice that extends to the end of its axis
_RUNTIME_OPS = {"DynamicQuantizeMatMul", "MultiHeadAttention", "BiasGelu"}
_MIN_EXTERNAL_BYTES = 1024  # Shapes and axes stay inline, where shape inference reads them
_ALIGNMENT_BYTES = 64


class GraphBuilder:
    """Values are named by strings; any other argument of an operator becomes a constant."""

    def __init__(self, weight_range: int) -> None:
        self._weight_range = weight_range
        self._graph = onnx.GraphProto(name="model")
        self._names = (f"v{number}" for number in count())

    def add_input(self, name: str, kind: int = TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def add_output(self, name: str, value: str) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def add_constant(self, value: ArrayLike) -> str:
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add_node(self, kind: str, *arguments: ArrayLike, **attributes: Any) -> str:
        return self._add_node(kind, arguments, 1, attributes)[0]

    def add_split(self, value: str, widths: list[int]) -> list[str]:
        return self._add_node("Split", (value, widths), len(widths), {"axis": -1})

    def add_linear(self, value: str, weight: Floats) -> str:
        scale = self._compute_scales(weight)
        quantized = np.round(weight.T / scale).astype(np.int8)
        # The runtime quantizes all rows with one scale, and Whisper has outlier rows.
        peak = self.add_node(
            "Max", self.add_node("ReduceMax", self.add_node("Abs", value), [-1]), np.float32(1e-6)
        )
        product = self.add_node(
            "DynamicQuantizeMatMul", self.add_node("Div", value, peak), quantized, scale
        )
        return self.add_node("Mul", product, peak)

    def build_model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self._graph, opset_imports=opsets, ir_version=10)

    def save_model(self, path: Path) -> None:
        onnx.save(
            self.build_model(), path, save_as_external_data=True, location=f"{path.stem}.weights"
        )

    def _compute_scales(self, weight: Floats) -> Floats:
        scales: Floats = np.maximum(np.abs(weight).max(axis=1), 1e-12) / self._weight_range
        return scales

    def _add_node(
        self, kind: str, arguments: tuple[ArrayLike, ...], outputs: int, attributes: dict[str, Any]
    ) -> list[str]:
        inputs = [
            value if isinstance(value, str) else self.add_constant(value) for value in arguments
        ]
        names = [next(self._names) for _ in range(outputs)]
        domain = "com.microsoft" if kind in _RUNTIME_OPS else None
        self._graph.node.append(helper.make_node(kind, inputs, names, domain=domain, **attributes))
        return names


class StreamingGraphBuilder(GraphBuilder):
    """Appends large constants to `weights_path` at once, so that a model is never in memory."""

    def __init__(self, weight_range: int, weights_path: Path) -> None:
        super().__init__(weight_range)
        self._weights_path = weights_path

    def save_model(self, path: Path) -> None:
        """Write the graph to `path`, which must be in the directory of `weights_path`."""
        path.write_bytes(self.build_model().SerializeToString())

    def _compute_scales(self, weight: Floats) -> Floats:
        """Return the quantization scales of `weight`.

        Without VNNI, only the sum of two adjacent weights must fit in 8 bits, not each weight in 7.
        """
        if self._weight_range == INT8_MAX:
            return super()._compute_scales(weight)
        pair_sums = weight[:, 0::2] + weight[:, 1::2]
        peaks = np.maximum(np.abs(weight).max(axis=1), np.abs(pair_sums).max(axis=1))
        scales: Floats = np.maximum(peaks, 1e-12) / INT8_MAX
        return scales

    def add_constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        if array.nbytes < _MIN_EXTERNAL_BYTES:
            return super().add_constant(array)
        with self._weights_path.open("ab") as file:
            file.write(bytes(-file.tell() % _ALIGNMENT_BYTES))
            entries = {"location": self._weights_path.name, "offset": file.tell()}
            entries["length"] = file.write(array.tobytes())
        tensor = self._graph.initializer.add(
            name=next(self._names),
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, entry in entries.items():
            tensor.external_data.add(key=key, value=str(entry))
        return str(tensor.name)
