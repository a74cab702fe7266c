"""Converts a Whisper checkpoint for a device, and loads it on the matching backend."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import tokenizers
from faster_whisper.tokenizer import Tokenizer

from wsbridge.asr.cache import get_converted_model
from wsbridge.asr.int8_probe import get_safe_weight_range
from wsbridge.asr.settings import ModelConfig
from wsbridge.asr.whisper.checkpoint import Checkpoint
from wsbridge.asr.whisper.ct2_backend import PROMPT_STEP_TOKENS, Ct2Backend
from wsbridge.asr.whisper.onnx_backend import OnnxBackend
from wsbridge.asr.whisper.recognizer import WhisperRecognizer
from wsbridge.core.errors import ModelError

log = logging.getLogger(__name__)

# Increment when an export changes.
_CT2_FORMAT_VERSION = 2
_ONNX_FORMAT_VERSION = 3


def load_whisper(
    location: str,
    config: ModelConfig,
    device: str,
    threads: int,
    on_download: Callable[[float], None],
) -> WhisperRecognizer:
    """Load the model at `location`, which is a Hub id or an absolute path."""
    directory = prepare_model(location, device, on_download)
    try:
        vocabulary = tokenizers.Tokenizer.from_file(str(directory / "tokenizer.json"))
        tokenizer = Tokenizer(vocabulary, multilingual=False)
        backend = (
            Ct2Backend(directory, tokenizer, threads, device)
            if _is_ct2_model(directory)
            else OnnxBackend(directory, tokenizer, threads)
        )
    except Exception as error:  # Each runtime has its own exception types.
        if device == "cuda":
            raise RuntimeError(error) from None  # The caller falls back to the CPU.
        raise ModelError(f"The model {location} does not load from {directory}: {error}") from None
    prompt_step_tokens = PROMPT_STEP_TOKENS if isinstance(backend, Ct2Backend) else 1
    return WhisperRecognizer(backend, vocabulary, config, prompt_step_tokens)


def prepare_model(
    location: str, device: str, on_download: Callable[[float], None] = lambda _: None
) -> Path:
    """Return the directory that holds the model in the format that `device` runs."""
    if Path(location).is_absolute() and _is_ct2_model(Path(location)):
        return Path(location)

    def convert_checkpoint(source_directory: Path, output_directory: Path) -> None:
        if _is_ct2_model(source_directory):
            source_directory.rename(output_directory)
            return
        from wsbridge.asr.whisper import ct2_export, onnx_export  # Imports `onnx`

        log.info("Converting the model; this happens once")
        exporter = ct2_export if device == "cuda" else onnx_export
        exporter.export_model(Checkpoint(source_directory), output_directory)
        shutil.copyfile(source_directory / "tokenizer.json", output_directory / "tokenizer.json")

    format_name = (
        f"ct2.v{_CT2_FORMAT_VERSION}"
        if device == "cuda"
        else f"onnx{get_safe_weight_range()}.v{_ONNX_FORMAT_VERSION}"
    )
    return get_converted_model(location, format_name, convert_checkpoint, on_download)


def _is_ct2_model(directory: Path) -> bool:
    return (directory / "model.bin").exists()
