"""Writes a checkpoint in CTranslate2's format, without torch."""

from pathlib import Path
from typing import Any

from ctranslate2.specs import WhisperSpec
from tokenizers import Tokenizer

from wsbridge.asr.whisper.checkpoint import Checkpoint, fuse_layers


def export_model(checkpoint: Checkpoint, directory: Path) -> None:
    config, generation = checkpoint.config, checkpoint.generation
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )

    def set_linear(target: Any, *names: str) -> None:
        target.weight, target.bias = fuse_layers(*map(checkpoint.get_linear, names))

    def set_norm(target: Any, name: str) -> None:
        target.gamma, target.beta = checkpoint.get_linear(name)

    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = checkpoint[f"{side}.embed_positions.weight"]
        set_norm(stack.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(stack.layer):
            name = f"{side}.layers.{index}"
            set_norm(layer.self_attention.layer_norm, f"{name}.self_attn_layer_norm")
            set_linear(
                layer.self_attention.linear[0], *(f"{name}.self_attn.{x}_proj" for x in "qkv")
            )
            set_linear(layer.self_attention.linear[1], f"{name}.self_attn.out_proj")
            set_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            set_linear(layer.ffn.linear_0, f"{name}.fc1")
            set_linear(layer.ffn.linear_1, f"{name}.fc2")
    for index, layer in enumerate(spec.decoder.layer):
        name = f"decoder.layers.{index}.encoder_attn"
        set_norm(layer.attention.layer_norm, f"{name}_layer_norm")
        set_linear(layer.attention.linear[0], f"{name}.q_proj")
        set_linear(layer.attention.linear[1], f"{name}.k_proj", f"{name}.v_proj")
        set_linear(layer.attention.linear[2], f"{name}.out_proj")
    set_linear(spec.encoder.conv1, "encoder.conv1")
    set_linear(spec.encoder.conv2, "encoder.conv2")
    embeddings = checkpoint["decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings

    vocabulary = Tokenizer.from_file(str(checkpoint.directory / "tokenizer.json")).get_vocab()
    timestamps = [f"<|{step * 0.02:.2f}|>" for step in range(len(embeddings) - len(vocabulary))]
    spec.register_vocabulary([*sorted(vocabulary, key=vocabulary.__getitem__), *timestamps])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = checkpoint.alignment_heads
    spec.validate()
    spec.optimize(quantization="float16")
    spec.save(str(directory))
