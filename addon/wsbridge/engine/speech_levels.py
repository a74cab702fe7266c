"""The level of recent speech per frame, with the VAD's decisions extended by level.

On distant speech the VAD starts late, drops out and ends early, although the speech stands well
above the noise. Loud frames next to voiced ones are therefore speech too.
"""

import math
from collections import deque

import numpy as np

from wsbridge.core.samples import FRAME_SAMPLES, Samples

SILENCE_DB = -200.0
LEVEL_FRAMES = 4  # Levels are mean powers over 128 ms.
_MIN_VOICED_FRAMES = 3  # Shorter runs are treated as impulse noise.
_MAX_EXTENSION_FRAMES = 25  # 0.8 s
_MAX_DIP_FRAMES = 4
_EXTENSION_RANGE_DB = 10.0  # Maximum level of an extension below the adjacent voiced frames
_MIN_SNR_DB = 12.0
_NOISE_FRAMES = 94  # 3 s
_NOISE_PERCENTILE = 20


def compute_frame_energies(samples: Samples) -> list[float]:
    """Return the sum of squares of each frame of `samples`, without its DC offset."""
    frames = samples.reshape(-1, FRAME_SAMPLES)
    centered = frames - np.add.reduce(frames, axis=1, keepdims=True) / FRAME_SAMPLES
    return list(np.vecdot(centered, centered).tolist())


class SpeechLevels:
    def __init__(self, frame_count: int) -> None:
        self.levels = np.full(frame_count, SILENCE_DB)  # In dB; `SILENCE_DB` unless speech
        # No frame exceeds the threshold until the noise floor is estimated.
        self._all_levels = deque([math.inf] * _NOISE_FRAMES, _NOISE_FRAMES)
        self._energies = deque([0.0] * LEVEL_FRAMES, LEVEL_FRAMES)
        self._voiced_count = 0
        self._unvoiced_count = _MAX_EXTENSION_FRAMES

    def process_frame(self, energy: float, is_voiced: bool) -> int:
        """Return how many of the latest frames have just been classified as speech."""
        self._energies.append(energy)
        level = 10 * math.log10(max(sum(self._energies), 1e-12))
        self._all_levels.append(level)
        self.levels[:-1], self.levels[-1] = self.levels[1:], SILENCE_DB
        self._voiced_count = self._voiced_count + 1 if is_voiced else 0
        self._unvoiced_count = (
            0 if self._voiced_count >= _MIN_VOICED_FRAMES else self._unvoiced_count + 1
        )
        if self._voiced_count == _MIN_VOICED_FRAMES:
            count = self._count_onset_frames()
        elif self._unvoiced_count == 0:
            count = 1
        elif self._unvoiced_count < _MAX_EXTENSION_FRAMES:
            speech_level = max(self.levels[-2 * _MAX_EXTENSION_FRAMES :].tolist())
            is_in_range = level > speech_level - _EXTENSION_RANGE_DB  # Avoids the noise estimate
            count = int(is_in_range and level > self._get_threshold(speech_level))
        else:
            count = 0
        for index in range(-count, 0):
            self.levels[index] = self._all_levels[index]
        return count

    def _count_onset_frames(self) -> int:
        count = _MIN_VOICED_FRAMES
        threshold = self._get_threshold(max(self._all_levels[index] for index in range(-count, 0)))
        for age in range(count + 1, _MAX_EXTENSION_FRAMES + 1):
            if age - count <= _MAX_DIP_FRAMES + 1 and self._all_levels[-age] > threshold:
                count = age
        return count

    def _get_threshold(self, speech_level: float) -> float:
        noise_level = sorted(self._all_levels)[_NOISE_FRAMES * _NOISE_PERCENTILE // 100]
        return max(speech_level - _EXTENSION_RANGE_DB, noise_level + _MIN_SNR_DB)
