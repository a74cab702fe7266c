import numpy as np
import pytest

from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.inference.supervisor import WorkerSupervisor


class TimeoutEchoWorker:
    async def call_with_timeout(self, request, seconds):
        return seconds


@pytest.mark.parametrize(("window_seconds", "expected_timeout"), [(1, 7), (8, 7), (28, 24.5)])
async def test_timeout_grows_with_a_long_window(window_seconds, expected_timeout):
    supervisor = WorkerSupervisor(ModelConfig(), ["en"])
    supervisor._worker = TimeoutEchoWorker()
    supervisor._set_error_message(None)
    window = Window(np.zeros(window_seconds * SAMPLE_RATE, np.float32), 0.0, "en")
    assert await supervisor.transcribe_window(window) == expected_timeout
