"""A Whisper model as its authors publish it: safetensors weights and two JSON files."""

import json
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open

from wsbridge.core.errors import ModelError
from wsbridge.core.samples import Floats

Linear: TypeAlias = tuple[Floats, Floats]  # weight and bias


def fuse_layers(*parts: Linear) -> Linear:
    """Concatenate linear layers that share an input."""
    weight, bias = map(np.concatenate, zip(*parts, strict=True))
    return weight, bias


class Checkpoint:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        try:
            self.config: dict[str, Any] = json.loads((directory / "config.json").read_bytes())
            self.generation: dict[str, Any] = json.loads(
                (directory / "generation_config.json").read_bytes()
            )
            files = [safe_open(path, "numpy") for path in directory.glob("model*.safetensors")]
        except (OSError, ValueError, SafetensorError) as error:
            raise ModelError(f"{directory} contains an incomplete Whisper model: {error}") from None
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118
        if self.config.get("model_type") != "whisper" or not self._files:
            raise ModelError(
                f"{directory} has no Whisper model in safetensors or CTranslate2 format."
            )

    def __getitem__(self, name: str) -> Floats:
        name = f"model.{name}"
        return np.asarray(self._files[name].get_tensor(name), np.float32)

    def get_linear(self, name: str) -> Linear:
        weight = self[f"{name}.weight"]
        has_bias = not name.endswith("k_proj")
        return weight, self[f"{name}.bias"] if has_bias else np.zeros(len(weight), np.float32)

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs whose cross-attention tracks the audio."""
        layers, heads = self.config["decoder_layers"], self.config["decoder_attention_heads"]
        upper_half = [
            (layer, head) for layer in range(layers // 2, layers) for head in range(heads)
        ]
        pairs = self.generation.get("alignment_heads") or upper_half
        return [(layer, head) for layer, head in pairs]
