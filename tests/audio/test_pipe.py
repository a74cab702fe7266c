"""Raw audio from a pipe."""

import threading
import wave

import numpy as np
import pytest

from wsbridge.audio.sources.pipe import Pipe
from wsbridge.core.errors import SourceError


def count_wav_samples(path, sample_rate, channel_count):
    with wave.open(str(path), "wb") as file:
        file.setparams((channel_count, 2, sample_rate, 0, "NONE", ""))
        file.writeframes(bytes(32_000))
    chunks = Pipe(str(path)).read(threading.Event())
    return sum(len(chunk) for chunk in chunks if isinstance(chunk, np.ndarray))


def test_wav_in_the_expected_format_is_read(tmp_path):
    assert count_wav_samples(tmp_path / "audio.wav", 16_000, 1) >= 16_000


def test_wav_in_another_format_is_rejected(tmp_path):
    with pytest.raises(SourceError, match="48000 Hz, 2 channels and 16 bits"):
        count_wav_samples(tmp_path / "audio.wav", 48_000, 2)
