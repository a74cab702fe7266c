"""Converts a Parakeet TDT checkpoint in the `transformers` format to four int8 ONNX graphs.

Tensors are read, quantized and written one at a time, so memory use does not depend on model size.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray
from onnx import TensorProto
from safetensors import safe_open

from wsbridge.asr.int8_probe import get_safe_weight_range
from wsbridge.asr.onnx_graph import MAX_SLICE_END, StreamingGraphBuilder
from wsbridge.asr.parakeet.features import FFT_SAMPLES
from wsbridge.core.samples import SAMPLE_RATE, Floats

_MAX_RELATIVE_FRAMES = 500  # 40 s. Larger distances share the last positional key.
_BATCH_NORM_EPSILON = 1e-5
_HALF_STEP = np.float32(0.5)  # The residual weight of a Conformer's feed-forward blocks
# A feed-forward neuron is dead if its pre-activation, at this many standard deviations above its
# mean, is still below the threshold. SiLU then gives less than the int8 quantization step.
_DEAD_NEURON_DEVIATIONS = 4.0
_DEAD_NEURON_THRESHOLD = -4.0
_NEURON_GROUP_SIZE = 16  # The int8 kernels compute this many columns at once.


def export_model(source_directory: Path, output_directory: Path) -> None:
    checkpoint = _Checkpoint(source_directory)
    for name, builder in (
        ("subsampling", _Subsampling),
        ("encoder", _Encoder),
        ("predictor", _Predictor),
        ("joint", _Joint),
    ):
        graph = StreamingGraphBuilder(get_safe_weight_range(), output_directory / f"{name}.weights")
        builder(checkpoint, graph).build_graph()
        graph.save_model(output_directory / f"{name}.onnx")
    mel_bins = checkpoint.config["encoder_config"]["num_mel_bins"]
    mel_filters = FeatureExtractor.get_mel_filters(SAMPLE_RATE, FFT_SAMPLES, mel_bins)
    np.save(output_directory / "mel_filters.npy", mel_filters.T.astype(np.float32))
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(source_directory / name, output_directory / name)


def select_live_neurons(weight: Floats, norm_gain: Floats, norm_bias: Floats) -> NDArray[np.intp]:
    """Return the indices of the rows of `weight` that a layer-normalized input can activate.

    Training left 12% of Parakeet's feed-forward neurons with a pre-activation near -15 for all
    audio. The normalization's parameters give its mean and deviation, without calibration data.
    """
    deviations = np.linalg.norm(weight * norm_gain, axis=1)
    upper_bounds = weight @ norm_bias + _DEAD_NEURON_DEVIATIONS * deviations
    live_count = int(np.count_nonzero(upper_bounds >= _DEAD_NEURON_THRESHOLD))
    return np.sort(np.argsort(-upper_bounds)[: live_count + -live_count % _NEURON_GROUP_SIZE])


class _Checkpoint:
    def __init__(self, directory: Path) -> None:
        self.config: dict[str, Any] = json.loads((directory / "config.json").read_bytes())
        if self.config.get("model_type") != "parakeet_tdt":
            raise ValueError("model_type in config.json must be 'parakeet_tdt'")
        self._path = directory / "model.safetensors"

    def __getitem__(self, name: str) -> Floats:
        # Mapped pages count as resident memory until the file is closed, so it is reopened.
        with safe_open(self._path, "numpy") as file:
            return np.array(file.get_tensor(name), np.float32)


class _Builder:
    def __init__(self, checkpoint: _Checkpoint, graph: StreamingGraphBuilder) -> None:
        self.checkpoint = checkpoint
        self.graph = graph
        self.add_node = graph.add_node

    def get_parameters(self, name: str) -> tuple[Floats, Floats]:
        return self.checkpoint[f"{name}.weight"], self.checkpoint[f"{name}.bias"]

    def add_affine_layer(self, value: str, weight: Floats, bias: Floats) -> str:
        return self.add_node("Add", self.graph.add_linear(value, weight), bias)


class _Subsampling(_Builder):
    """`features` (frames, mel bins) to `rows` (frames / 8, channels * mel bins / 8)."""

    def build_graph(self) -> None:
        def add_convolution(value: str, index: int, **attributes: Any) -> str:
            parameters = self.get_parameters(f"encoder.subsampling.layers.{index}")
            return self.add_node("Conv", value, *parameters, **attributes)

        channel_count = self.checkpoint.config["encoder_config"]["subsampling_conv_channels"]
        halving = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
        features = self.graph.add_input("features")
        value = add_convolution(self.add_node("Unsqueeze", features, [0, 1]), 0, **halving)
        for index in (2, 5):
            value = add_convolution(
                self.add_node("Relu", value), index, group=channel_count, **halving
            )
            value = add_convolution(value, index + 1)
        by_frame = self.add_node("Transpose", self.add_node("Relu", value), perm=[2, 0, 1, 3])
        self.graph.add_output("rows", self.add_node("Reshape", by_frame, [0, -1]))


class _Encoder(_Builder):
    """The subsampled `rows` to `encoding` (rows, joint width)."""

    def build_graph(self) -> None:
        config = self.checkpoint.config["encoder_config"]
        self._width: int = config["hidden_size"]
        self._head_count: int = config["num_attention_heads"]
        self._layers = [f"encoder.layers.{index}" for index in range(config["num_hidden_layers"])]
        value = self.add_affine_layer(
            self.graph.add_input("rows"), *self.get_parameters("encoder.subsampling.linear")
        )
        self._add_position_indices(value)
        self._position_keys = self._add_position_keys()
        for layer in self._layers:
            value = self._add_layer(value, layer)
        projected = self.add_affine_layer(value, *self.get_parameters("encoder_projector"))
        self.graph.add_output("encoding", projected)

    def _add_position_indices(self, value: str) -> None:
        """Add the indices that all layers share for relative-position attention."""
        self._frame_count = self.add_node("Shape", value, end=1)
        frame_count = self.add_node("Squeeze", self._frame_count)
        # For T frames, the 2 T distances from T down to 1 - T
        distances = self.add_node("Range", frame_count, self.add_node("Neg", frame_count), -1)
        clipped = self.add_node("Clip", distances, -_MAX_RELATIVE_FRAMES, _MAX_RELATIVE_FRAMES)
        self._distance_indices = self.add_node("Add", clipped, _MAX_RELATIVE_FRAMES)
        self._shifted_shape = self.add_node("Concat", [0], self._frame_count, [-1], axis=0)

    def _add_position_keys(self) -> dict[str, str]:
        """Add each layer's keys for the input's distances, by the name of its attention block.

        The table is memory-mapped. Its rows are ordered by distance and then by layer, so that a
        short input makes only one short range of it resident.
        """
        names = [f"{layer}.self_attn" for layer in self._layers]
        keys = np.stack([self._compute_position_keys(name) for name in names], axis=1)
        table = self.graph.add_constant(keys.reshape(-1, self._width))
        first_rows = self.add_node("Mul", self._distance_indices, len(names))
        return {
            name: self.add_node("Gather", table, self.add_node("Add", first_rows, index))
            for index, name in enumerate(names)
        }

    def _add_relative_shift(self, scores: str) -> str:
        """Convert `scores` from (head, query, distance) to (head, query, key).

        Without a head's first T scores, rows of 2 T - 1 start at each query's distance to key 0.
        """
        flat = self.add_node("Reshape", scores, [0, -1])
        shifted = self.add_node("Slice", flat, self._frame_count, MAX_SLICE_END, [1])
        rows = self.add_node("Reshape", shifted, self._shifted_shape)
        return self.add_node("Slice", rows, [0], self._frame_count, [2])

    def _add_layer(self, value: str, layer: str) -> str:
        for add_block, name, norm in (
            (self._add_feed_forward, "feed_forward1", "norm_feed_forward1"),
            (self._add_attention, "self_attn", "norm_self_att"),
            (self._add_convolution, "conv", "norm_conv"),
            (self._add_feed_forward, "feed_forward2", "norm_feed_forward2"),
        ):
            update = add_block(self._add_norm(value, f"{layer}.{norm}"), f"{layer}.{name}")
            value = self.add_node("Add", value, update)
        return self._add_norm(value, f"{layer}.norm_out")

    def _add_norm(self, value: str, name: str) -> str:
        return self.add_node("LayerNormalization", value, *self.get_parameters(name))

    def _add_silu(self, value: str) -> str:
        return self.add_node("Mul", value, self.add_node("Sigmoid", value))

    def _add_feed_forward(self, value: str, name: str) -> str:
        layer, _, block = name.rpartition(".")
        expansion, projection = (self.checkpoint[f"{name}.linear{n}.weight"] for n in (1, 2))
        neurons = select_live_neurons(expansion, *self.get_parameters(f"{layer}.norm_{block}"))
        hidden = self._add_silu(self.graph.add_linear(value, expansion[neurons]))
        return self.graph.add_linear(hidden, projection[:, neurons] * _HALF_STEP)

    def _add_attention(self, value: str, name: str) -> str:
        def split_heads(rows: str, order: list[int]) -> str:
            by_head = self.add_node("Reshape", rows, [0, self._head_count, -1])
            return self.add_node("Transpose", by_head, perm=order)

        scale = np.float32((self._width / self._head_count) ** -0.5)
        weights = [self.checkpoint[f"{name}.{part}_proj.weight"] for part in "qkv"]
        weights[0] *= scale
        fused = self.graph.add_linear(value, np.concatenate(weights))
        queries, keys, values = self.graph.add_split(fused, [self._width] * 3)
        queries = split_heads(queries, [1, 0, 2])

        def add_scores(bias_name: str, key_rows: str) -> str:
            bias = self.checkpoint[f"{name}.{bias_name}"][:, None] * scale
            return self.add_node(
                "MatMul", self.add_node("Add", queries, bias), split_heads(key_rows, [1, 2, 0])
            )

        by_distance = add_scores(
            "bias_v", self.add_node("Cast", self._position_keys[name], to=TensorProto.FLOAT)
        )
        by_pair = self._add_relative_shift(by_distance)
        attention = self.add_node(
            "Softmax", self.add_node("Add", add_scores("bias_u", keys), by_pair)
        )
        heads = self.add_node("MatMul", attention, split_heads(values, [1, 0, 2]))
        merged = self.add_node(
            "Reshape", self.add_node("Transpose", heads, perm=[1, 0, 2]), [0, -1]
        )
        return self.graph.add_linear(merged, self.checkpoint[f"{name}.o_proj.weight"])

    def _compute_position_keys(self, name: str) -> np.ndarray:
        """Return the key of every distance. These do not depend on the audio."""
        distances = np.arange(-_MAX_RELATIVE_FRAMES, _MAX_RELATIVE_FRAMES + 1)
        angles = np.outer(distances, 10000.0 ** (-np.arange(0, self._width, 2) / self._width))
        embedding = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(distances), -1)
        weight = self.checkpoint[f"{name}.relative_k_proj.weight"]
        return np.asarray(embedding.astype(np.float32) @ weight.T, np.float16)

    def _add_convolution(self, value: str, name: str) -> str:
        doubled = self.graph.add_linear(
            value, self.checkpoint[f"{name}.pointwise_conv1.weight"][..., 0]
        )
        signal, gate = self.graph.add_split(doubled, [self._width] * 2)
        gated = self.add_node("Mul", signal, self.add_node("Sigmoid", gate))
        # The batch normalization is folded into the depthwise convolution.
        gain, bias = self.get_parameters(f"{name}.norm")
        gain /= np.sqrt(self.checkpoint[f"{name}.norm.running_var"] + _BATCH_NORM_EPSILON)
        bias -= gain * self.checkpoint[f"{name}.norm.running_mean"]
        kernel = self.checkpoint[f"{name}.depthwise_conv.weight"] * gain[:, None, None]
        # ONNX Runtime has a fast depthwise kernel for two dimensions only.
        image = self.add_node("Unsqueeze", self.add_node("Transpose", gated), [0, 2])
        pads = [0, kernel.shape[-1] // 2] * 2
        filtered = self.add_node(
            "Conv", image, kernel[:, :, None], bias, group=self._width, pads=pads
        )
        rows = self._add_silu(
            self.add_node("Transpose", self.add_node("Squeeze", filtered, [0, 2]))
        )
        return self.graph.add_linear(
            rows, self.checkpoint[f"{name}.pointwise_conv2.weight"][..., 0]
        )


class _Predictor(_Builder):
    """One batched LSTM step: `tokens` and `state` to `prediction` and `next_state`."""

    def build_graph(self) -> None:
        width = self.checkpoint.config["decoder_hidden_size"]
        layer_count = self.checkpoint.config["num_decoder_layers"]
        embedding = self.checkpoint["decoder.embedding.weight"].astype(np.float16)
        value = self.add_node(
            "Gather", embedding, self.graph.add_input("tokens", TensorProto.INT64)
        )
        value = self.add_node("Cast", value, to=TensorProto.FLOAT)
        state = self.graph.add_split(self.graph.add_input("state"), [width] * 2 * layer_count)
        next_state = []
        for index in range(layer_count):
            hidden, cell = state[2 * index : 2 * index + 2]
            gates = self.add_node(
                "Add", self._add_gates(value, "ih", index), self._add_gates(hidden, "hh", index)
            )
            input_gate, forget_gate, candidate, output_gate = self.graph.add_split(
                gates, [width] * 4
            )
            update = self._apply_gate(input_gate, self.add_node("Tanh", candidate))
            cell = self.add_node("Add", self._apply_gate(forget_gate, cell), update)
            value = self._apply_gate(output_gate, self.add_node("Tanh", cell))
            next_state += [value, cell]
        projector = self.get_parameters("decoder.decoder_projector")
        self.graph.add_output("prediction", self.add_affine_layer(value, *projector))
        self.graph.add_output("next_state", self.add_node("Concat", *next_state, axis=-1))

    def _add_gates(self, value: str, kind: str, index: int) -> str:
        weight, bias = (
            self.checkpoint[f"decoder.lstm.{part}_{kind}_l{index}"] for part in ("weight", "bias")
        )
        return self.add_affine_layer(value, weight, bias)

    def _apply_gate(self, gate: str, value: str) -> str:
        return self.add_node("Mul", self.add_node("Sigmoid", gate), value)


class _Joint(_Builder):
    """`encoding` and `prediction`, broadcast, to log-probabilities of `tokens` and `durations`."""

    def build_graph(self) -> None:
        config = self.checkpoint.config
        summed = self.add_node(
            "Add", self.graph.add_input("encoding"), self.graph.add_input("prediction")
        )
        hidden = self.add_node("Relu", summed)
        weight, bias = self.get_parameters("joint.head")
        boundary = config["vocab_size"]
        for name, rows in (("tokens", slice(boundary)), ("durations", slice(boundary, None))):
            logits = self.add_affine_layer(hidden, weight[rows], bias[rows])
            self.graph.add_output(name, self.add_node("LogSoftmax", logits))
