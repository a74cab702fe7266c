import numpy as np
import pytest

from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.buffer import AudioBuffer


@pytest.mark.parametrize("seed", range(20))
def test_samples_equal_a_slice_of_the_zero_padded_stream(seed):
    rng, buffer, parts, padding = np.random.default_rng(seed), AudioBuffer(), [], 50
    for sample_count in rng.integers(0, 20, 12):
        if rng.random() < 0.3:
            parts.append(np.zeros(sample_count, np.float32))
            buffer.skip_audio(sample_count / SAMPLE_RATE)
        else:
            parts.append(rng.random(sample_count, np.float32))
            buffer.append(parts[-1])
    stream = np.pad(np.concatenate(parts), padding)
    for first, last in np.sort(rng.integers(0, len(stream), (50, 2))):
        start, end = (first - padding) / SAMPLE_RATE, (last - padding) / SAMPLE_RATE
        assert np.array_equal(buffer.get_samples(start, end), stream[first:last])


def test_only_chunks_that_end_before_the_time_are_discarded():
    buffer = AudioBuffer()
    for value in (1, 2, 3):
        buffer.append(np.full(SAMPLE_RATE, value, np.float32))
    buffer.discard_before(1.5)
    assert buffer.get_samples(0, 3)[::SAMPLE_RATE].tolist() == [0, 2, 3]
    buffer.discard_before(np.inf)
    assert buffer.now == 3
    assert not buffer.get_samples(0, 3).any()
