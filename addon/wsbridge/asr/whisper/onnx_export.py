"""Writes a checkpoint as two ONNX graphs, for the CPU.

Unlike the usual exports, the encoder takes audio of any length, and the decoder takes any number
of tokens under any mask and returns its attention. So a window's prefix and draft cost one
step, and word timestamps need no second pass.
"""

import json
from pathlib import Path

import numpy as np
from onnx import TensorProto

from wsbridge.asr.int8_probe import get_safe_weight_range
from wsbridge.asr.onnx_graph import MAX_SLICE_END, GraphBuilder
from wsbridge.asr.whisper.checkpoint import Checkpoint, Linear, fuse_layers
from wsbridge.asr.whisper.onnx_encoder import save_padding_cache
from wsbridge.core.samples import Floats

# Attention reads keys as (head, channel, position) and the rest as (head, position, channel).
_BY_HEAD = [1, 0, 2]
_KEYS_BY_HEAD = [1, 2, 0]


def export_model(checkpoint: Checkpoint, directory: Path) -> None:
    _Encoder(checkpoint).build_graph().save_model(directory / "encoder.onnx")
    _Decoder(checkpoint).build_graph().save_model(directory / "decoder.onnx")
    for name in ("tokens", "positions"):
        table = checkpoint[f"decoder.embed_{name}.weight"]
        np.save(directory / f"{name}.npy", table.astype(np.float16))
    metadata = {
        "mel_bins": checkpoint.config["num_mel_bins"],
        "layers": checkpoint.config["decoder_layers"],
        "heads": checkpoint.config["decoder_attention_heads"],
        "languages": checkpoint.generation.get("lang_to_id", {}),
    }
    (directory / "network.json").write_text(json.dumps(metadata))
    save_padding_cache(checkpoint, directory)


class _Transformer:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.graph = GraphBuilder(get_safe_weight_range())
        self.op = self.graph.add_node
        self.width: int = checkpoint.config["d_model"]
        self.heads: int = checkpoint.config["decoder_attention_heads"]

    def add_projection(self, value: str, *parts: Linear) -> str:
        weight, bias = fuse_layers(*parts)
        return self.op("Add", self.graph.add_linear(value, weight), bias)

    def get_query_layer(self, attention: str) -> Linear:
        """Return the scaled query layer, with a channel of ones that adds a key's log-weight."""
        weight, bias = self.checkpoint.get_linear(f"{attention}.q_proj")
        scale = np.float32((self.width / self.heads) ** -0.5)
        return self._insert_head_channel(weight * scale, 0), self._insert_head_channel(
            bias * scale, 1
        )

    def get_key_value_layers(self, attention: str) -> tuple[Linear, Linear]:
        """Return both layers; each key head has an extra log-weight channel, zero here."""
        weight, bias = self.checkpoint.get_linear(f"{attention}.k_proj")
        key = self._insert_head_channel(weight, 0), self._insert_head_channel(bias, 0)
        return key, self.checkpoint.get_linear(f"{attention}.v_proj")

    def add_norm(self, value: str, name: str) -> str:
        return self.op("LayerNormalization", value, *self.checkpoint.get_linear(name))

    def add_residual(self, value: str, update: str, name: str) -> str:
        return self.op("Add", value, self.add_projection(update, self.checkpoint.get_linear(name)))

    def add_feed_forward(self, value: str, layer: str) -> str:
        weight, bias = self.checkpoint.get_linear(f"{layer}.fc1")
        hidden = self.graph.add_linear(self.add_norm(value, f"{layer}.final_layer_norm"), weight)
        return self.add_residual(value, self.op("BiasGelu", hidden, bias), f"{layer}.fc2")

    def add_qkv_projection(self, value: str, layer: str) -> list[str]:
        name, key_width = f"{layer}.self_attn", self.width + self.heads
        normed = self.add_norm(value, f"{name}_layer_norm")
        fused = self.add_projection(
            normed, self.get_query_layer(name), *self.get_key_value_layers(name)
        )
        return self.graph.add_split(fused, [key_width, key_width, self.width])

    def split_heads(self, value: str, order: list[int] = _BY_HEAD) -> str:
        return self.op("Transpose", self.op("Reshape", value, [0, self.heads, -1]), perm=order)

    def _insert_head_channel(self, rows: Floats, fill: float) -> Floats:
        ends = np.arange(1, self.heads + 1) * (self.width // self.heads)
        return np.insert(rows, ends, fill, axis=0)


class _Encoder(_Transformer):
    """Build the encoder graph, from mel features to each decoder layer's keys and values."""

    def build_graph(self) -> GraphBuilder:
        config = self.checkpoint.config
        self._cached_count = self.graph.add_input("cached_count", TensorProto.INT64)
        value = self._add_embedding(self.graph.add_input("features"))
        for index in range(config["encoder_layers"]):
            value = self._add_layer(value, f"encoder.layers.{index}")
        value = self.add_norm(value, "encoder.layer_norm")
        for index in range(config["decoder_layers"]):
            name = f"decoder.layers.{index}.encoder_attn"
            new_rows = [
                self.add_projection(value, part) for part in self.get_key_value_layers(name)
            ]
            keys, values = self._add_cached_rows(name, *new_rows)
            self.graph.add_output(f"audio_keys{index}", self.split_heads(keys, _KEYS_BY_HEAD))
            self.graph.add_output(f"audio_values{index}", self.split_heads(values))
        return self.graph

    def _add_embedding(self, value: str) -> str:
        for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            weight, bias = self.checkpoint.get_linear(name)
            value = self.op("Conv", value, weight, bias, pads=[1, 1], strides=[stride])
            value = self.op("Gelu", value)
        value = self.op("Transpose", self.op("Squeeze", value, [0]))
        # After cached positions, the first one is only left context for the convolutions.
        value = self.op("Slice", value, self.op("Min", self._cached_count, [1]), MAX_SLICE_END)
        end = self.op("Add", self._cached_count, self.op("Shape", value, end=1))
        table = self.checkpoint["encoder.embed_positions.weight"]
        return self.op("Add", value, self.op("Slice", table, self._cached_count, end))

    def _add_layer(self, value: str, layer: str) -> str:
        query, *new_rows = self.add_qkv_projection(value, layer)
        inputs = [query, *self._add_cached_rows(layer, *new_rows)]
        batched = [self.op("Unsqueeze", part, [0]) for part in inputs]
        attended = self.op("MultiHeadAttention", *batched, num_heads=self.heads, scale=1.0)
        attended = self.op("Squeeze", attended, [0])
        return self.add_feed_forward(
            self.add_residual(value, attended, f"{layer}.self_attn.out_proj"), layer
        )

    def _add_cached_rows(self, name: str, keys: str, values: str) -> list[str]:
        """Insert `keys` and `values` between the cached rows of earlier audio and of padding."""
        joined = []
        for kind, new_rows in (("keys", keys), ("values", values)):
            cached = self.graph.add_input(f"{name}.{kind}")
            previous_rows = self.op("Slice", cached, [0], self._cached_count)
            padding = self.op("Slice", cached, self._cached_count, MAX_SLICE_END)
            joined.append(self.op("Concat", previous_rows, new_rows, padding, axis=0))
            self.graph.add_output(f"all.{name}.{kind}", joined[-1])
        return joined


class _Decoder(_Transformer):
    """Build the decoder graph, from token embeddings to logits, cross-attention and cache.

    Logits are computed only for the rows in the graph input `wanted`.
    """

    def build_graph(self) -> GraphBuilder:
        value, mask = self.graph.add_input("embedded"), self.graph.add_input("mask")
        output_rows = self.graph.add_input("wanted", TensorProto.INT64)
        aligned = []
        for index in range(self.checkpoint.config["decoder_layers"]):
            value = self._add_self_attention(value, index, mask)
            value, attention = self._add_cross_attention(value, index)
            value = self.add_feed_forward(value, f"decoder.layers.{index}")
            if heads := [head for layer, head in self.checkpoint.alignment_heads if layer == index]:
                aligned.append(self.op("Gather", attention, heads))
        final = self.add_norm(self.op("Gather", value, output_rows), "decoder.layer_norm")
        vocabulary: Floats = self.checkpoint["decoder.embed_tokens.weight"]
        self.graph.add_output("logits", self.graph.add_linear(final, vocabulary))
        self.graph.add_output("attention", self.op("Concat", *aligned, axis=0))
        return self.graph

    def _add_self_attention(self, value: str, index: int, mask: str) -> str:
        layer = f"decoder.layers.{index}"
        query, *new_rows = map(self.split_heads, self.add_qkv_projection(value, layer))
        cached = []
        for name, new in zip(("keys", "values"), new_rows, strict=True):
            cached.append(
                self.op("Concat", self.graph.add_input(f"past_{name}{index}"), new, axis=1)
            )
            self.graph.add_output(f"{name}{index}", cached[-1])
        scores = self.op("MatMul", query, self.op("Transpose", cached[0], perm=[0, 2, 1]))
        attention = self.op("Softmax", self.op("Add", scores, mask))
        return self._add_attention_output(value, attention, cached[1], f"{layer}.self_attn")

    def _add_cross_attention(self, value: str, index: int) -> tuple[str, str]:
        name = f"decoder.layers.{index}.encoder_attn"
        query = self.split_heads(
            self.add_projection(
                self.add_norm(value, f"{name}_layer_norm"), self.get_query_layer(name)
            )
        )
        keys, values = (self.graph.add_input(f"audio_{kind}{index}") for kind in ("keys", "values"))
        attention = self.op("Softmax", self.op("MatMul", query, keys))
        return self._add_attention_output(value, attention, values, name), attention

    def _add_attention_output(self, value: str, attention: str, values: str, name: str) -> str:
        heads = self.op("Transpose", self.op("MatMul", attention, values), perm=_BY_HEAD)
        return self.add_residual(value, self.op("Reshape", heads, [0, -1]), f"{name}.out_proj")
