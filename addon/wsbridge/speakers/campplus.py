"""Builds the ONNX graph of CAM++ (Wang et al., Interspeech 2023) from 3D-Speaker's weights."""

from collections.abc import Mapping

import numpy as np
import onnx

from wsbridge.asr.onnx_graph import GraphBuilder
from wsbridge.core.samples import Floats

_DENSE_BLOCKS = ((12, 1), (24, 2), (16, 2))  # Layer count, dilation
_SEGMENT_FRAMES = 100  # Pooling length of the context-aware mask
_BATCH_NORM_EPSILON = 1e-5


class _CamPlusPlusBuilder(GraphBuilder):
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        super().__init__(weight_range=0)  # Nothing is quantized
        self._weights = weights

    def add_front_end(self, features: str) -> str:
        """Add the 2-D residual network: from (batch, frames, bins) to (batch, 320, frames)."""
        value = self.add_node(
            "Unsqueeze", self.add_node("Transpose", features, perm=[0, 2, 1]), [1]
        )
        value = self._add_activation(self._add_convolution(value, "head.conv1"), "head.bn1")
        for layer, index in np.ndindex(2, 2):
            name, strides = f"head.layer{layer + 1}.{index}", (1 if index else 2, 1)
            hidden = self._add_convolution(value, f"{name}.conv1", strides)
            hidden = self._add_convolution(
                self._add_activation(hidden, f"{name}.bn1"), f"{name}.conv2"
            )
            if not index:
                value = self._add_convolution(value, f"{name}.shortcut.0", strides)
                value = self._add_batch_norm(value, f"{name}.shortcut.1")
            hidden = self._add_batch_norm(hidden, f"{name}.bn2")
            value = self.add_node("Relu", self.add_node("Add", hidden, value))
        value = self._add_activation(self._add_convolution(value, "head.conv2", (2, 1)), "head.bn2")
        return self.add_node("Reshape", value, [0, 320, -1])

    def add_backbone(self, value: str) -> str:
        value = self._add_convolution(value, "xvector.tdnn.linear", (2,))
        value = self._add_activation(value, "xvector.tdnn.nonlinear.batchnorm")
        frame_count = self.add_node("Squeeze", self.add_node("Shape", value, start=2))
        segments = self.add_node("Div", self.add_node("Range", 0, frame_count, 1), _SEGMENT_FRAMES)
        for block, (layer_count, dilation) in enumerate(_DENSE_BLOCKS, 1):
            for layer in range(1, layer_count + 1):
                name = f"xvector.block{block}.tdnnd{layer}"
                output = self._add_dense_layer(value, name, dilation, segments)
                value = self.add_node("Concat", value, output, axis=1)
            value = self._add_activation(value, f"xvector.transit{block}.nonlinear.batchnorm")
            value = self._add_convolution(value, f"xvector.transit{block}.linear")
        value = self._add_activation(value, "xvector.out_nonlinear.batchnorm")
        return self._add_embedding(value, self.add_node("Cast", frame_count, to=1))

    def _add_embedding(self, value: str, frame_count: str) -> str:
        mean = self.add_node("ReduceMean", value, [2])
        squares = self.add_node("ReduceSumSquare", self.add_node("Sub", value, mean), [2])
        variance = self.add_node("Div", squares, self.add_node("Sub", frame_count, np.float32(1)))
        value = self.add_node("Concat", mean, self.add_node("Sqrt", variance), axis=1)
        value = self._add_convolution(value, "xvector.dense.linear")
        value = self._add_batch_norm(value, "xvector.dense.nonlinear.batchnorm")
        return self.add_node("Squeeze", value, [2])

    def _add_dense_layer(self, value: str, name: str, dilation: int, segments: str) -> str:
        """`segments` holds each frame's segment index. The mask is computed once per segment."""
        value = self._add_activation(value, f"{name}.nonlinear1.batchnorm")
        value = self._add_convolution(value, f"{name}.linear1")
        value = self._add_activation(value, f"{name}.nonlinear2.batchnorm")
        size = [_SEGMENT_FRAMES]
        pooled = self.add_node("AveragePool", value, kernel_shape=size, strides=size, ceil_mode=1)
        mask = self.add_node("Add", pooled, self.add_node("GlobalAveragePool", value))
        mask = self.add_node("Relu", self._add_convolution(mask, f"{name}.cam_layer.linear1"))
        mask = self.add_node("Sigmoid", self._add_convolution(mask, f"{name}.cam_layer.linear2"))
        local = self._add_convolution(value, f"{name}.cam_layer.linear_local", dilation=dilation)
        return self.add_node("Mul", local, self.add_node("Gather", mask, segments, axis=2))

    def _add_convolution(
        self, value: str, name: str, strides: tuple[int, ...] = (), dilation: int = 1
    ) -> str:
        weight, bias = self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")
        kernel = weight.shape[2:]
        return self.add_node(
            "Conv",
            value,
            weight,
            *([] if bias is None else [bias]),
            strides=strides or [1] * len(kernel),
            dilations=[dilation] * len(kernel),
            pads=[size // 2 * dilation for size in kernel] * 2,
        )

    def _add_batch_norm(self, value: str, name: str) -> str:
        mean, variance = (self._weights[f"{name}.running_{key}"] for key in ("mean", "var"))
        scale = self._weights.get(f"{name}.weight", np.ones_like(mean))
        bias = self._weights.get(f"{name}.bias", np.zeros_like(mean))
        return self.add_node(
            "BatchNormalization", value, scale, bias, mean, variance, epsilon=_BATCH_NORM_EPSILON
        )

    def _add_activation(self, value: str, batch_norm_name: str) -> str:
        return self.add_node("Relu", self._add_batch_norm(value, batch_norm_name))


def build_campplus(weights: Mapping[str, Floats]) -> onnx.ModelProto:
    graph = _CamPlusPlusBuilder(weights)
    graph.add_output("embedding", graph.add_backbone(graph.add_front_end(graph.add_input("x"))))
    return graph.build_model()
