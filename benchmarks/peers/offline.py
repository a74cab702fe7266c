"""The accuracy reference: faster-whisper on whole recordings, with its defaults (beam 5), int8."""

import hashlib
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpus import Clip
from benchmarks.peers.environments import (
    PEER_DIRECTORY,
    PROGRAMS,
    STOCK,
    get_environment_variables,
    prepare_ctranslate2_model,
)
from wsbridge.core.cpu import get_core_count


def build_command(
    files: Sequence[Path], language: str, model: str, *options: str
) -> list[str | Path]:
    """Return a command that prints one transcript line per file."""
    program = (STOCK.get_executable(), PROGRAMS / "transcribe.py", f"--threads={get_core_count()}")
    return [*program, *options, prepare_ctranslate2_model(model), language, *files]


def get_transcripts(clips: Sequence[Clip], language: str = "en", model: str = "base") -> list[str]:
    """Return each clip's transcript. As in our config, English uses the `.en` model variant."""
    if language == "en" and model in ("tiny", "base", "small", "medium"):
        model += ".en"
    cached = {clip.path: _get_cache_file(clip, language, model) for clip in clips}
    if missing := [path for path, file in cached.items() if not file.exists()]:
        arguments = build_command(missing, language, model)
        with subprocess.Popen(
            arguments, stdout=subprocess.PIPE, env=get_environment_variables()
        ) as peer:
            for path, line in zip(missing, peer.stdout, strict=True):
                cached[path].write_bytes(line.strip())
    return [cached[clip.path].read_text() for clip in clips]


def _get_cache_file(clip: Clip, language: str, model: str) -> Path:
    digest = hashlib.sha256(repr(STOCK).encode() + clip.path.read_bytes()).hexdigest()[:16]
    directory = PEER_DIRECTORY / "transcripts"
    directory.mkdir(parents=True, exist_ok=True)
    return directory / f"{model}-{language}-{digest}.txt"
