"""Simulates room acoustics and a low-quality microphone."""

import numpy as np

from wsbridge.core.samples import SAMPLE_RATE


def simulate_far_field(audio, seed=0):
    """Apply 0.5 s of reverberation, a high-pass filter and white noise."""
    rng, time = np.random.default_rng(seed), np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    size = len(audio) + len(time)
    reverb = np.fft.rfft(rng.normal(size=len(time)) * 10 ** (-6 * time), size)
    high_pass = np.minimum(np.fft.rfftfreq(size, 1 / SAMPLE_RATE) / 1500, 1) ** 2
    reverberant = np.fft.irfft(np.fft.rfft(audio, size) * reverb * high_pass, size)
    return (
        reverberant * audio.std() / reverberant.std() + rng.normal(0, audio.std() / 8, size)
    ).astype("f")
