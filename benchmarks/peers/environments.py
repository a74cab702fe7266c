"""A virtual environment for each peer, under .tools/peers, installed from PyPI on first use."""

import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tests.support.processes import TOOLS
from wsbridge.asr.download import download_model
from wsbridge.asr.whisper.loading import prepare_model
from wsbridge.core.cpu import get_core_count

PEER_DIRECTORY = TOOLS / "peers"
PROGRAMS = Path(__file__).parent / "programs"
# PyAV 19 breaks faster-whisper's own decoding of files.
FASTER_WHISPER = ("faster-whisper==1.2.1", "ctranslate2==4.9.5", "av<19")


@dataclass(frozen=True)
class Environment:
    name: str
    packages: tuple[str, ...]
    # Installed without their own requirements, where those bring gigabytes of GPU libraries.
    bare_packages: tuple[str, ...] = ()

    def get_executable(self, name: str = "python") -> Path:
        """Return the path of the executable `name`, installing the environment if necessary."""
        directory = PEER_DIRECTORY / self.name
        marker_file = directory / "installed"
        PEER_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with FileLock(PEER_DIRECTORY / f"{self.name}.lock"):
            if not marker_file.exists() or marker_file.read_text() != repr(self):
                self._install_packages(directory)
                marker_file.write_text(repr(self))
        return directory / "bin" / name

    def _install_packages(self, directory: Path) -> None:
        print(f"Installing {self.name} into {directory}; this happens once.", file=sys.stderr)
        venv.create(directory.resolve(), with_pip=True, symlinks=True)
        pip = [directory / "bin" / "python", "-m", "pip", "install", "--quiet"]
        for arguments in (self.packages, self.bare_packages and ("--no-deps", *self.bare_packages)):
            if arguments:
                subprocess.run(
                    [*pip, *arguments],
                    check=True,
                    env=get_environment_variables(),
                    stdout=sys.stderr,
                )


def get_environment_variables() -> dict[str, str]:
    """Return a peer's environment: one thread per core, offline, without our PYTHONPATH."""
    excluded = ("PYTHONPATH", "OPENBLAS_NUM_THREADS")
    inherited = {name: value for name, value in os.environ.items() if name not in excluded}
    return {"OMP_NUM_THREADS": str(get_core_count()), **inherited, "HF_HUB_OFFLINE": "1"}


def prepare_ctranslate2_model(model: str) -> Path:
    """OpenAI's weights for a size such as `base.en`, in the form that faster-whisper loads."""
    return prepare_model(f"openai/whisper-{model}", "cuda")


def prepare_original_model(model: str) -> Path:
    """Return the directory of OpenAI's original PyTorch weights for `model`."""
    directory = PEER_DIRECTORY / "models" / model
    if not all((directory / name).exists() for name in ("config.json", "model.safetensors")):
        directory.parent.mkdir(parents=True, exist_ok=True)
        download_model(f"openai/whisper-{model}", directory, on_progress=lambda _: None)
    return directory


STOCK = Environment("faster-whisper", FASTER_WHISPER)
_TORCH = "torch==2.13.0"  # PIP_EXTRA_INDEX_URL can name PyTorch's index of smaller CPU builds
_WEB = ("fastapi", "uvicorn", "websockets", "python-multipart")
WHISPERLIVEKIT = Environment(
    "whisperlivekit",
    (*FASTER_WHISPER, _TORCH, *_WEB, "librosa", "soundfile", "tiktoken", "safetensors"),
    ("whisperlivekit==0.2.26",),
)
WHISPERLIVE = Environment(
    "whisper-live",
    ("faster-whisper==1.2.0", *FASTER_WHISPER[1:], _TORCH, *_WEB, "scipy", "requests"),
    ("whisper-live==0.10.0",),
)
