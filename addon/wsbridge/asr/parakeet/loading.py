"""Converts a Parakeet checkpoint once, and loads it from the model cache."""

import logging
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError

from wsbridge.asr.cache import get_converted_model
from wsbridge.asr.int8_probe import get_safe_weight_range
from wsbridge.asr.parakeet.network import ParakeetNetwork
from wsbridge.asr.parakeet.recognizer import ParakeetRecognizer
from wsbridge.asr.parakeet.tokenizer import ParakeetTokenizer
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.errors import ModelError

log = logging.getLogger(__name__)

_FORMAT_VERSION = 3  # Increment when the export changes


def get_format_name() -> str:
    return f"onnx{get_safe_weight_range()}.v{_FORMAT_VERSION}"


def load_parakeet(
    location: str,
    config: ModelConfig,
    device: str,
    threads: int,
    on_download: Callable[[float], None],
) -> ParakeetRecognizer:
    """Load the model at `location`, which is a Hub id or an absolute path."""

    def convert_checkpoint(source_directory: Path, output_directory: Path) -> None:
        from wsbridge.asr.parakeet.export import export_model  # Imports Whisper's runtime

        log.info("Converting the model %s; this happens once", location)
        try:
            export_model(source_directory, output_directory)
        except (FileNotFoundError, KeyError, ValueError, SafetensorError) as error:
            raise ModelError(
                f"{location} is not a complete Parakeet TDT model in safetensors format: {error}"
            ) from None

    directory = get_converted_model(
        location,
        get_format_name(),
        convert_checkpoint,
        on_download,
        config_key="model.second_pass or model.name",
    )
    try:
        network = ParakeetNetwork(directory, threads, device)
        tokenizer = ParakeetTokenizer(directory)
    except Exception as error:  # Each runtime has its own exception types.
        if device == "cuda":
            raise RuntimeError(error) from None  # The caller falls back to the CPU.
        raise ModelError(f"The model {location} does not load from {directory}: {error}") from None
    return ParakeetRecognizer(network, tokenizer, config.vocabulary)
