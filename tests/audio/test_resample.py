import numpy as np
import pytest

from tests.support.speech import build_audio
from wsbridge.audio.resample import Resampler
from wsbridge.audio.vad import SileroVad
from wsbridge.core.errors import SourceError

TONE = (np.sin(np.arange(16000) / 5) * 10_000).astype("<i2")


def test_inverted_channel_does_not_cancel_downmix():
    mono = Resampler().convert_pcm(np.column_stack([TONE, -TONE]).tobytes(), 16000, 2, "s16")
    assert np.allclose(mono * 32768, TONE, atol=1)


@pytest.mark.parametrize("gain", [-0.9, -0.5, 0, 0.5])
def test_downmix_adds_unequal_noisy_channels_in_phase(gain):
    noise, resampler = np.random.default_rng(0).normal(0, 500, len(TONE)), Resampler()
    stereo = np.column_stack([TONE, gain * TONE + noise]).astype("<i2")
    chunks = [
        resampler.convert_pcm(part.tobytes(), 16000, 2, "s16") for part in np.split(stereo, 50)
    ]
    assert np.allclose(np.concatenate(chunks) * 32768, TONE / 2 * (1 + abs(gain)), atol=1200)


def test_channel_index_selects_one_channel():
    data = np.column_stack([TONE // 9, TONE // 5, TONE]).tobytes()
    assert np.allclose(Resampler(2).convert_pcm(data, 16000, 3, "s16") * 32768, TONE, atol=1)
    with pytest.raises(SourceError, match="channel_index must be from 0 to 2, got 3"):
        Resampler(3).convert_pcm(data, 16000, 3, "s16")


@pytest.mark.parametrize("outlier", [1e30, -3e38, np.inf, np.nan])
@pytest.mark.parametrize(("rate_factor", "channel_count"), [(1, 1), (3, 2)])
def test_outlier_sample_affects_only_its_frame(outlier, rate_factor, channel_count):
    def convert_audio(audio):
        return Resampler().convert_pcm(audio.tobytes(), 16000 * rate_factor, channel_count, "flt")

    def count_speech_frames(samples):
        return np.count_nonzero(np.array(SileroVad().process_audio(samples)[1]) > 0.5)

    clean = build_audio(1, "Is the front door open?").repeat(rate_factor * channel_count)
    corrupted = clean.copy()
    corrupted[4000] = outlier
    expected, actual = convert_audio(clean), convert_audio(corrupted)
    assert np.count_nonzero(expected != actual) < 64
    assert count_speech_frames(actual) >= 0.9 * count_speech_frames(expected) > 20
