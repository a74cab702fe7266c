"""Recent audio, addressed by stream time."""

from bisect import bisect_left, bisect_right

import numpy as np

from wsbridge.core.samples import FRAME_SAMPLES, SAMPLE_RATE, Samples


class AudioBuffer:
    def __init__(self) -> None:
        self._chunks: list[Samples] = []
        # Each chunk's first sample index, then the end. Integers accumulate no rounding error.
        self._offsets = [0]

    @property
    def now(self) -> float:
        return self._offsets[-1] / SAMPLE_RATE

    def append(self, samples: Samples) -> None:
        self._chunks.append(samples)
        self._offsets.append(self._offsets[-1] + len(samples))

    def append_frames(self, samples: Samples) -> list[float]:
        """Append whole frames, and return the end time of each."""
        self.append(samples)
        start, end = self._offsets[-2:]
        return [
            (offset + FRAME_SAMPLES) / SAMPLE_RATE for offset in range(start, end, FRAME_SAMPLES)
        ]

    def skip_audio(self, seconds: float) -> None:
        """Append a gap, which takes no memory."""
        if (sample_count := round(seconds * SAMPLE_RATE)) > 0:
            self.append(np.broadcast_to(np.float32(0), sample_count))

    def get_samples(self, start: float, end: float) -> Samples:
        """Return a copy of the audio from `start` to `end`, with zeros where there is none."""
        first, last = round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)
        audio, offsets = np.zeros(last - first, np.float32), self._offsets
        lower, upper = max(first, offsets[0]), min(last, offsets[-1])
        if lower < upper:
            first_index, end_index = bisect_right(offsets, lower) - 1, bisect_left(offsets, upper)
            chunks = self._chunks[first_index:end_index]
            chunks[-1] = chunks[-1][: upper - offsets[end_index - 1]]
            chunks[0] = chunks[0][lower - offsets[first_index] :]
            np.concatenate(chunks, out=audio[lower - first : upper - first])
        return audio

    def discard_before(self, time: float) -> None:
        count = bisect_left(self._offsets, time * SAMPLE_RATE, lo=1) - 1
        del self._chunks[:count], self._offsets[:count]
