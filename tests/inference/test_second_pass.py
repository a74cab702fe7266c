import asyncio

import pytest

from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.bus import EventBus
from wsbridge.core.errors import RecognitionError
from wsbridge.core.health import HealthRegistry
from wsbridge.core.samples import SILENCE
from wsbridge.inference.remote.client import RemoteSecondPass
from wsbridge.inference.second_pass import SecondPassModel

AUTO_CONFIG = ModelConfig(second_pass="auto")


async def test_download_is_progress_and_no_error_and_requests_fail_at_once():
    model, health = SecondPassModel(AUTO_CONFIG, ["en"]), HealthRegistry(EventBus())
    model.report_health(health)
    model._handle_download_progress(0.43)
    assert (health.progress, health.errors) == ({"Second pass": "downloading the model (40%)"}, {})
    assert not model.is_available("en")
    with pytest.raises(RecognitionError):
        await model.transcribe_window(Window(SILENCE, 0.0, "en"))


async def test_small_machine_selects_no_model_and_reports_reason(tmp_path, monkeypatch, caplog):
    (tmp_path / "sitecustomize.py").write_text(
        "import psutil, types\n"
        "psutil.virtual_memory = lambda: types.SimpleNamespace(available=5e8)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    caplog.set_level("INFO", "wsbridge")
    model, health = SecondPassModel(AUTO_CONFIG, ["en"]), HealthRegistry(EventBus())
    model.report_health(health)
    await asyncio.wait_for(model.run(), 60)
    assert "none, because Parakeet needs 1.2 GB of available memory" in caplog.text
    assert (model.is_available("en"), health.progress, health.errors) == (False, {}, {})


@pytest.mark.parametrize(
    ("model_type", "expected_name"),
    [
        (SecondPassModel, "this machine"),
        (RemoteSecondPass, "the inference server at http://server.invalid"),
    ],
)
async def test_overload_warning_names_the_busy_machine(model_type, expected_name, caplog):
    config = ModelConfig(server_url="http://server.invalid", server_token="0123456789abcdef")
    queue = model_type(config, ["en"]).phrase_queue
    assert await queue.execute_request(pytest.fail, audio_seconds=1, deadline=0) is None
    assert f"Second pass: {expected_name} is too busy" in caplog.text
