"""Builds the `info` event."""

from pathlib import Path

from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from wsbridge import __version__
from wsbridge.asr.settings import LANGUAGES, PARAKEET_LANGUAGES, ModelConfig, is_parakeet
from wsbridge.asr.whisper.chinese import CHINESE_SCRIPTS

_WHISPER = Attribution(name="OpenAI", url="https://github.com/openai/whisper")
_PARAKEET = Attribution(name="NVIDIA", url="https://huggingface.co/nvidia/parakeet-tdt-0.6b-v3")


def list_languages(model: ModelConfig) -> list[str]:
    if is_parakeet(model.name):
        return list(PARAKEET_LANGUAGES)
    if model.name.endswith(".en"):
        return ["en"]
    # Whisper supports Cantonese (yue) from large-v3 on.
    codes = [code for code in LANGUAGES if code != "yue" or "v3" in model.name]
    return [*codes, *CHINESE_SCRIPTS]


def build_info(model: ModelConfig) -> Info:
    name = Path(model.name).name  # omit the local directory path
    attribution = _PARAKEET if is_parakeet(model.name) else _WHISPER
    asr_model = AsrModel(
        name=name,
        description=name if is_parakeet(model.name) else f"Whisper {name}",
        attribution=attribution,
        installed=True,
        version=None,
        languages=list_languages(model),
    )
    program = AsrProgram(
        name="wsbridge",
        description="Transcribes while you speak",
        attribution=attribution,
        installed=True,
        version=__version__,
        models=[asr_model],
        supports_transcript_streaming=True,
    )
    return Info(asr=[program])
