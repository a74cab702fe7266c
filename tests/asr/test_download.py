import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.hub import Hub

CONTENT = b"0123456789"


@pytest.fixture
def hub(tmp_path):
    for name in ("hub", "cache"):
        (tmp_path / name).mkdir()
    with closing(Hub(tmp_path / "hub")) as hub:
        hub.start()
        yield hub


def run_download(hub):
    """Run in a subprocess, since the Hub's client reads its endpoint at import."""
    code = "from wsbridge.asr.download import *; download_model('a/b', Path('cache'), int)"
    environment = os.environ | hub.environment
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)


@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json"])
@pytest.mark.parametrize(("suffix", "size"), [(f".{'0' * 40}.part", 6), ("", len(CONTENT))])
def test_file_with_zeroed_tail_is_downloaded_again(hub, tmp_path, name, suffix, size):
    (hub.directory / name).write_bytes(CONTENT)
    (tmp_path / "cache" / f"{name}{suffix}").write_bytes(CONTENT[:3].ljust(size, b"\0"))
    assert run_download(hub).returncode == 0
    assert [file.read_bytes() for file in (tmp_path / "cache").iterdir()] == [CONTENT]


def test_gated_model_is_reported_as_gated(hub):
    (hub.directory / "model.bin").write_bytes(CONTENT)
    hub.is_gated = True
    assert b"ModelError: The model a/b is gated." in run_download(hub).stderr
