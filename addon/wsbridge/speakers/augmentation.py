"""Simulates other channels, so that an enrollment also matches across a room or on a camera."""

import numpy as np

from wsbridge.core.samples import SAMPLE_RATE, Samples

_REVERBERATION_SECONDS = 0.5  # Time for a decay of 60 dB (RT60)
_NOISE_AMPLITUDE = 10 ** (-18 / 20)  # Noise amplitude relative to the speech
_NOISE_CORNER_HZ = 200  # The noise is pink above it, and white below
_NARROWBAND_CUTOFF_HZ = 4000


def simulate_distance(audio: Samples, seed: int) -> Samples:
    random, size = np.random.default_rng(seed), round(_REVERBERATION_SECONDS * SAMPLE_RATE)
    response = random.normal(size=size) * np.logspace(0, -3, size)
    fft_size = 1 << (len(audio) + size).bit_length()
    speech = np.fft.irfft(np.fft.rfft(audio, fft_size) * np.fft.rfft(response, fft_size))
    hz = np.maximum(np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE), _NOISE_CORNER_HZ)
    noise = np.fft.irfft(np.fft.rfft(random.normal(size=fft_size)) / np.sqrt(hz))
    speech, noise = speech[: len(audio)], noise[: len(audio)]
    return np.asarray(speech + noise * (_NOISE_AMPLITUDE * speech.std() / noise.std()), np.float32)


def simulate_narrowband(audio: Samples) -> Samples:
    is_passed = np.fft.rfftfreq(len(audio), 1 / SAMPLE_RATE) < _NARROWBAND_CUTOFF_HZ
    return np.asarray(np.fft.irfft(np.fft.rfft(audio) * is_passed, len(audio)), np.float32)
