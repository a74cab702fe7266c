import numpy as np
import pytest

from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.periodicity import has_periodic_power


@pytest.mark.parametrize("offset", range(0, 14_400, 1600))
def test_tone_is_detected_at_any_offset(offset):
    audio = np.zeros(SAMPLE_RATE, np.float32)
    audio[offset:][:1600] = np.sin(2 * np.pi * 200 * np.arange(1600) / SAMPLE_RATE)
    assert has_periodic_power(audio, 0.4)
    assert not has_periodic_power(audio, 0.6)  # The tone's power is 0.5.
