"""Converts a speaker model in a subprocess, since the conversion would leave 25 MB allocated."""

import subprocess
import sys
from pathlib import Path
from typing import Literal

from wsbridge.core.errors import ModelError


def run_conversion(
    kind: Literal["embedding", "segmentation"], input_path: Path, output_path: Path
) -> None:
    """Write an ONNX file to `output_path`, or raise `ModelError`."""
    command = [sys.executable, "-P", "-m", "wsbridge.speakers.conversion", kind]
    result = subprocess.run([*command, input_path, output_path], capture_output=True)
    if result.returncode:
        cause = result.stdout.decode(errors="replace") or f"exit status {result.returncode}"
        raise ModelError(f"model.speaker_{kind}: {input_path} cannot be converted ({cause}).")
