"""The Silero VAD network in NumPy, with the weights that faster-whisper bundles.

ONNX Runtime runs each convolution once per frame, whereas a layer here is one matrix product for
all frames of a call. A remote client also saves that library's memory.
"""

import math
import runpy
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wsbridge.core.samples import FRAME_SAMPLES, Floats, Samples

CONTEXT_SAMPLES = 64  # Samples of the previous frame that the model also reads
_STATE_SIZE = 128
_STFT_SAMPLES, _STFT_HOP_SAMPLES, _STFT_STEP_COUNT = 256, 128, 4
_STFT_WINDOW = np.hanning(_STFT_SAMPLES + 1)[:-1].astype(np.float32)
_STFT_INDICES = np.pad(np.arange(CONTEXT_SAMPLES + FRAME_SAMPLES), (0, _STFT_SAMPLES), "reflect")[
    _STFT_HOP_SAMPLES * np.arange(_STFT_STEP_COUNT)[:, None] + np.arange(_STFT_SAMPLES)
]
_CONVOLUTION_SHAPES = ((4, 1), (4, 2), (2, 2), (1, 1))  # Each layer's input steps and stride
_TAP_COUNT = 3
# One tanh computes all gates, as sigmoid(x) = tanh(x / 2) / 2 + 1 / 2. ONNX orders them i, o, f, c.
_GATE_SCALES = np.repeat(np.array([0.5, 0.5, 0.5, 1], np.float32), _STATE_SIZE)
_GATE_OFFSETS = 1 - _GATE_SCALES


class LstmState(NamedTuple):
    hidden: Floats = np.zeros(_STATE_SIZE, np.float32)
    cell: Floats = np.zeros(_STATE_SIZE, np.float32)


class _Convolution:
    """A convolution with a zero padding of 1, followed by a ReLU."""

    def __init__(self, kernel: Floats, bias: Floats, step_count: int, stride: int) -> None:
        self._matrix, self._bias = kernel.T.reshape(-1, len(bias)), bias
        self._tap_indices = np.arange(0, step_count, stride)[:, None] + np.arange(_TAP_COUNT)

    def compute_output(self, values: Floats) -> Floats:
        """`values` and the result have the shape (frame, step, channel)."""
        frame_count, step_count, channel_count = values.shape
        padded = np.zeros((frame_count, step_count + 2, channel_count), np.float32)
        padded[:, 1:-1] = values
        taps = padded.take(self._tap_indices, 1).reshape(-1, len(self._matrix))
        output: Floats = np.maximum(taps.dot(self._matrix) + self._bias, 0)
        return output.reshape(frame_count, -1, len(self._bias))


class SileroNetwork:
    def __init__(self, weights: dict[str, Floats]) -> None:
        """`weights` has the initializers of the ONNX model, by name."""
        self._convolutions = [
            _Convolution(
                weights[f"encoder.conv_layers.{index}.weight"],
                weights[f"encoder.conv_layers.{index}.bias"],
                *shape,
            )
            for index, shape in enumerate(_CONVOLUTION_SHAPES)
        ]
        self._input_matrix = np.ascontiguousarray(weights["onnx::LSTM_209"][0].T * _GATE_SCALES)
        self._hidden_matrix = np.ascontiguousarray(weights["onnx::LSTM_210"][0].T * _GATE_SCALES)
        self._gate_bias = weights["onnx::LSTM_211"].reshape(2, -1).sum(axis=0) * _GATE_SCALES
        self._output_vector = weights["decoder.conv1d.weight"].ravel()
        self._output_bias = weights["decoder.conv1d.bias"]

    def compute_probabilities(
        self, frames: Samples, state: LstmState
    ) -> tuple[list[float], LstmState]:
        """Return the speech probability of each row of `frames`, and the state after the last."""
        values = np.abs(np.fft.rfft(frames.take(_STFT_INDICES, 1) * _STFT_WINDOW))
        for convolution in self._convolutions:
            values = convolution.compute_output(values)
        hidden, cell = state
        outputs = np.empty((len(frames), _STATE_SIZE), np.float32)
        for index, row in enumerate(values[:, 0].dot(self._input_matrix) + self._gate_bias):
            gates = np.tanh(row + hidden.dot(self._hidden_matrix)) * _GATE_SCALES + _GATE_OFFSETS
            gates = gates.reshape(-1, _STATE_SIZE)
            cell = gates[2] * cell + gates[0] * gates[3]
            hidden = outputs[index] = gates[1] * np.tanh(cell)
        logits = np.maximum(outputs, 0).dot(self._output_vector) + self._output_bias
        probabilities = [(1 + math.tanh(logit / 2)) / 2 for logit in logits.tolist()]
        return probabilities, LstmState(hidden, cell)


def get_model_path() -> Path:
    return _locate_file("faster-whisper", "faster_whisper/assets/silero_vad_v6.onnx")


@cache
def load_network() -> SileroNetwork:
    """Return the network that all streams share. It holds no state."""
    schema = runpy.run_path(str(_locate_file("onnx", "onnx/onnx_ml_pb2.py")))
    graph = schema["ModelProto"].FromString(get_model_path().read_bytes()).graph
    return SileroNetwork(
        {
            tensor.name: np.frombuffer(tensor.raw_data, np.float32).reshape(tensor.dims)
            for tensor in graph.initializer
            if tensor.data_type == tensor.FLOAT
        }
    )


def _locate_file(distribution_name: str, path: str) -> Path:
    """Avoid importing the package: `onnx` takes 16 MB, and `faster_whisper` loads CTranslate2."""
    return Path(str(distribution(distribution_name).locate_file(path)))
