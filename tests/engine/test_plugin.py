import subprocess
import sys

from tests.support.harness import normalize_text, run_wsbridge
from tests.support.media import save_audio
from tests.support.processes import ROOT
from tests.support.speech import build_audio

TEXT = "Early in the morning we walked down to the river."


def test_example_stitcher_loads_from_entry_point(tmp_path, monkeypatch):
    (tmp_path / "my.yaml").write_text("engine: {preset: fast, stitching_algorithm: midpoint}")
    command = (
        "transcribe",
        "--live",
        "-c",
        "my.yaml",
        save_audio(build_audio(1, TEXT), tmp_path / "a.wav"),
    )
    assert "not 'midpoint'" in run_wsbridge(*command).stderr

    install = ["pip", "install", "--python", sys.executable, "--target", tmp_path / "site"]
    example = ROOT / "docs/examples/stitcher"
    subprocess.run([sys.executable, "-m", "uv", *install, example], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
    assert normalize_text(run_wsbridge(*command).stdout) == normalize_text(TEXT)
