"""Model faults: failed downloads, a corrupt cache and a broken GPU."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.faults import assert_transcribed, inject_code, measure_time, wait_for_state
from tests.support.hub import Hub
from tests.support.processes import TIMEOUT_SECONDS
from wsbridge.asr.whisper.loading import prepare_model

# Simulates a GPU that loads the model, then lacks a library at the first inference.
BROKEN_GPU = """
import os, resource, sys
if "wsbridge.inference.worker" in sys.orig_argv:
    import ctranslate2
    ctranslate2.get_cuda_device_count = lambda: 1
    original = ctranslate2.models.Whisper

    class Gpu:
        n_mels, is_multilingual = 80, False
        def encode(self, *_, **options):
            {failure}

    ctranslate2.models.Whisper = lambda path, device, **keys: (
        Gpu() if device == "cuda" else original(path, device, **keys)
    )
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
"""
FAILURES = {
    "libcublas": "raise RuntimeError('Library libcublas.so.12 is not found or cannot be loaded')",
    "SIGABRT": "os.abort()",
}


@pytest.fixture(scope="module")
def small_model():
    """A model in CTranslate2's format, which needs no conversion after a download."""
    return prepare_model("openai/whisper-tiny.en", "cuda")


def test_recovers_from_network_outage_truncated_download_and_corrupt_cache(harness, small_model):
    hub, cache = harness.register_resource(Hub(small_model)), harness.directory / "models"
    env = hub.environment | {"WSBRIDGE_MODELS": str(cache)}
    service = harness.create_service(
        "kitchen", model={"name": "some/model", "device": "cpu"}, env=env
    )
    with measure_time("no network and no model: detection"):
        service.start()
        wait_for_state(harness, "kitchen", "disconnected", "needs huggingface.co")

    hub.truncate_at_byte = 10**6
    with measure_time("download cut off: detection"):
        hub.start()
        wait_for_state(harness, "kitchen", "disconnected", "ProtocolError")
    hub.truncate_at_byte, hub.stalls_after_truncation = 2 * 10**6, True
    wait_for_state(harness, "kitchen", "disconnected", "downloading the model")
    with measure_time("download stalled: detection"):
        wait_for_state(harness, "kitchen", "disconnected", "Timeout")
    with measure_time("network restored: recovery"):
        hub.truncate_at_byte = None
        wait_for_state(harness, "kitchen", "listening")
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    assert hub.requests.count(("tokenizer.json", 0)) == hub.requests.count(("model.bin", 0)) == 1
    assert service.log.count("Downloading") == 1
    assert len(service.log.splitlines()) < 12
    service.stop()

    hub.requests.clear()
    service.start().wait_for_log("kitchen: listening", 2)
    assert not hub.requests
    service.stop()

    [weights] = cache.glob("*/model.bin")
    with weights.open("r+b") as file:
        file.seek(10**7)
        file.write(b"damage")
    with measure_time("cache corrupt: recovery"):
        service.start().wait_for_log("kitchen: listening", 3)
    assert service.log.count("is damaged") == 1
    wait_for_state(harness, "kitchen", "listening")
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])


@pytest.mark.parametrize(("partial_bytes", "supports_ranges"), [(3, True), (3, False), (7, True)])
def test_download_resumes_from_partial_file(tmp_path, partial_bytes, supports_ranges):
    for name in ("hub", "cache"):
        (tmp_path / name).mkdir()
    (tmp_path / "hub/model.bin").write_bytes(b"weights")
    (tmp_path / f"cache/model.bin.{'0' * 40}.part").write_bytes(b"weights"[:partial_bytes])
    with closing(Hub(tmp_path / "hub")) as hub:
        hub.supports_ranges = supports_ranges
        hub.start()
        code = "from wsbridge.asr.download import *; download_model('a/b', Path('cache'), int)"
        subprocess.run([sys.executable, "-c", code], env=os.environ | hub.environment, check=True)
    assert [file.read_bytes() for file in (tmp_path / "cache").iterdir()] == [b"weights"]


@pytest.mark.parametrize("library", FAILURES)
def test_gpu_inference_failure_falls_back_to_cpu_unless_cuda_is_required(
    harness, small_model, library
):
    env = inject_code(harness, BROKEN_GPU.format(failure=FAILURES[library]))
    service = harness.start_service("kitchen", model={"name": str(small_model)}, env=env)
    assert service.log.count("CUDA does not work, so the CPU is used") == 1
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    service.stop()

    service = harness.create_service(
        "kitchen", model={"name": str(small_model), "device": "cuda"}, env=env
    )
    assert service.start().process.wait(TIMEOUT_SECONDS) == 1
    assert "CUDA does not work" in service.log
    assert library in service.log
