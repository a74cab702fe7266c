import numpy as np
import pytest

from tests.support.speech import build_audio
from wsbridge.audio.silero import CONTEXT_SAMPLES, LstmState, get_model_path, load_network
from wsbridge.core.onnx_session import open_session
from wsbridge.core.samples import FRAME_SAMPLES


@pytest.mark.parametrize("batch_size", [1, 7, 32])
def test_probabilities_equal_those_of_onnx_runtime(batch_size):
    audio = build_audio(1.0, "Turn on the kitchen lights.", 1.0)
    windows = np.lib.stride_tricks.sliding_window_view(audio, CONTEXT_SAMPLES + FRAME_SAMPLES)
    frames, zeros = windows[::FRAME_SAMPLES].copy(), np.zeros((1, 1, 128), np.float32)
    inputs = {"input": frames, "h": zeros, "c": zeros}
    expected = open_session(get_model_path(), 1).run(None, inputs)[0]
    assert np.ptp(expected) > 0.9

    probabilities, state = [], LstmState()
    for start in range(0, len(frames), batch_size):
        batch, state = load_network().compute_probabilities(frames[start:][:batch_size], state)
        probabilities += batch
    assert probabilities == pytest.approx(expected, abs=1e-4)
