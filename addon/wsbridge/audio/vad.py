"""Voice activity detection with the Silero model bundled in faster-whisper."""

import math

import numpy as np

from wsbridge.audio.bandwidth import BandwidthExtender
from wsbridge.audio.silero import CONTEXT_SAMPLES, LstmState, load_network
from wsbridge.core.samples import FRAME_SAMPLES, Samples, compute_range

_TARGET_NOISE_AMPLITUDE = 3e-3
_MAX_PEAK_AMPLITUDE = 0.5
_MAX_GAIN = 100.0
_MIN_AMPLITUDE = 1e-5  # A lower noise amplitude is digital silence.
_LOUD_PEAK_RATIO = 0.3  # -10 dB
_LOUD_FLOOR_RATIO = 12.0  # 12 dB above the noise's peaks, which are 3 times its amplitude
_SILENCE_PROBABILITY, _SPEECH_PROBABILITY = 0.15, 0.5
_STATE_DECAY, _BLOCK_FRAMES, _BLOCKS_BEFORE_DECAY = 0.6, 32, 2


class SileroVad:
    """Computes one stream's speech probabilities. An instance holds that stream's state."""

    def __init__(self) -> None:
        self._network = load_network()
        self._extender = BandwidthExtender(CONTEXT_SAMPLES + FRAME_SAMPLES)
        self._pending = np.zeros(CONTEXT_SAMPLES, np.float32)
        self._state = LstmState()
        self._block_offset = self._silent_block_count = 0
        self._floor, self._peak = 1.0, 0.0
        self._block_floor, self._block_probability = math.inf, 0.0  # Minimum and maximum so far

    def process_audio(self, samples: Samples) -> tuple[Samples, list[float]]:
        """Return the complete frames so far, and the speech probability of each."""
        audio = np.concatenate([self._pending, samples])
        sample_count = (len(audio) - CONTEXT_SAMPLES) // FRAME_SAMPLES * FRAME_SAMPLES
        self._pending = audio[sample_count:]
        if not sample_count:
            return audio[:0], []
        shape = (sample_count // FRAME_SAMPLES, CONTEXT_SAMPLES + FRAME_SAMPLES)
        strides = (FRAME_SAMPLES * audio.itemsize, audio.itemsize)  # Consecutive frames overlap.
        frames: Samples = np.ndarray(shape, audio.dtype, audio, strides=strides)
        frames = self._extender.extend_bandwidth(frames)
        probabilities: list[float] = []
        while len(probabilities) < len(frames):
            probabilities += self._run_model(
                frames[len(probabilities) :][: _BLOCK_FRAMES - self._block_offset]
            )
        return audio[CONTEXT_SAMPLES : CONTEXT_SAMPLES + sample_count], probabilities

    def is_loud(self, samples: Samples) -> bool:
        """Return whether `samples` are near the recent peak level, and well above the noise."""
        threshold = max(_LOUD_PEAK_RATIO * self._peak, _LOUD_FLOOR_RATIO * self._floor)
        minimum, maximum = compute_range(samples)
        return maximum - minimum > 2 * threshold

    def flush(self) -> tuple[Samples, list[float]]:
        """Process the last partial frame, padded with zeros."""
        return self.process_audio(
            np.zeros(-(len(self._pending) - CONTEXT_SAMPLES) % FRAME_SAMPLES, np.float32)
        )

    def _run_model(self, frames: Samples) -> list[float]:
        """Return the speech probabilities of `frames`, which lie within one block."""
        gains = [[self._compute_gain(item)] for item in np.ptp(frames, axis=1).tolist()]
        frames = frames * np.array(gains, np.float32)
        probabilities, self._state = self._network.compute_probabilities(frames, self._state)
        self._block_probability = max(self._block_probability, *probabilities)
        self._block_offset = (self._block_offset + len(probabilities)) % _BLOCK_FRAMES
        if not self._block_offset:
            self._finish_block()
        return probabilities

    def _finish_block(self) -> None:
        """Adapt to a block without speech. Fixed blocks make this independent of the chunk size.

        After noise starts, an outdated floor would amplify it until it masks short words.
        In silence the LSTM cell state grows without bound, and within minutes suppresses speech.
        """
        if self._block_probability < _SPEECH_PROBABILITY and self._block_floor < math.inf:
            self._floor = self._block_floor
        is_silent = self._block_probability < _SILENCE_PROBABILITY
        self._silent_block_count = self._silent_block_count + 1 if is_silent else 0
        if self._silent_block_count >= _BLOCKS_BEFORE_DECAY:
            self._state = self._state._replace(cell=self._state.cell * _STATE_DECAY)
        self._block_floor, self._block_probability = math.inf, 0.0

    def _compute_gain(self, peak_to_peak: float) -> float:
        """Return the next frame's gain, which raises the noise floor to `_TARGET_NOISE_AMPLITUDE`.

        The model misses quiet speech. Tracking the floor, not the peak, preserves the contrast.
        """
        if (amplitude := peak_to_peak / 6) >= _MIN_AMPLITUDE:
            self._floor = min(amplitude, self._floor * 1.01)
            self._block_floor = min(amplitude, self._block_floor)
        self._peak = max(peak_to_peak / 2, self._peak * 0.995, _MIN_AMPLITUDE)
        gain = min(_TARGET_NOISE_AMPLITUDE / self._floor, _MAX_PEAK_AMPLITUDE / self._peak)
        return min(max(gain, 1), _MAX_GAIN)
