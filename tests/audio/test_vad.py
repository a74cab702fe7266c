from itertools import product

import numpy as np
import pytest

from tests.support.rooms import simulate_far_field
from tests.support.speech import build_audio, synthesize_speech
from wsbridge.audio.vad import SileroVad
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.speakers.augmentation import simulate_narrowband


def compute_speech_probabilities(audio, size=4096):
    detector = SileroVad()
    chunks = (audio[offset : offset + size] for offset in range(0, len(audio), size))
    return np.concatenate([detector.process_audio(chunk)[1] for chunk in chunks])


def test_sensitivity_does_not_decay_over_15_minutes():
    command = 0.05 * synthesize_speech("Cancel all timers.")

    def count_speech_frames(seconds):
        room = np.random.default_rng(0).normal(0, 1e-3, seconds * SAMPLE_RATE + len(command))
        room[-len(command) :] += command
        probabilities = compute_speech_probabilities(room.astype(np.float32))
        assert probabilities[: -len(command) // 512].max() < 0.3
        return (probabilities > 0.5).sum()

    assert count_speech_frames(900) >= 0.9 * count_speech_frames(2) > 15


@pytest.mark.parametrize(("quiet_amplitude", "noise_seconds"), [(0, 0.6), (1e-4, 3)])
def test_quiet_before_noise_does_not_mask_a_distant_word(quiet_amplitude, noise_seconds):
    def compute_peak_probability(quiet_seconds, voice, seed):
        rng = np.random.default_rng(seed)
        word = simulate_far_field(synthesize_speech("Help!", voice), seed)
        audio = build_audio(noise_seconds, 0.5 * word / np.abs(word).max(), 0.5)
        rumble = np.convolve(rng.normal(0, 0.007, len(audio)), np.ones(32), "same")
        quiet = rng.normal(0, quiet_amplitude, quiet_seconds * SAMPLE_RATE)
        scene = np.concatenate([quiet, audio + rumble]).astype(np.float32)
        return compute_speech_probabilities(scene)[-45:].max()

    cases = list(product(["john", "ljspeech"], range(4)))
    expected = np.mean([compute_peak_probability(0, *case) for case in cases])
    assert np.mean([compute_peak_probability(2, *case) for case in cases]) > 0.9 * expected > 0.4


def simulate_intercom(audio):
    frequencies_hz = np.fft.rfftfreq(len(audio), 1 / SAMPLE_RATE)
    narrow = np.fft.irfft(
        np.fft.rfft(audio) * ((frequencies_hz > 300) & (frequencies_hz < 3600)), len(audio)
    )
    return narrow.astype(np.float32)


@pytest.mark.parametrize("degrade", [simulate_far_field, simulate_intercom])
@pytest.mark.parametrize("voice", ["john", "ljspeech"])
def test_band_limited_speech_is_detected_from_its_onset(degrade, voice):
    for text in ("Don't open the garage.", "Don't turn off the lights."):
        is_speech = (
            compute_speech_probabilities(build_audio(1, degrade(synthesize_speech(text, voice)), 1))
            >= 0.3
        )
        # The tolerance is the pre-roll
        assert is_speech.argmax() * 512 / SAMPLE_RATE == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("voice", ["john", "ljspeech"])
def test_distant_speech_is_detected_at_8_khz_as_at_16_khz(voice):
    text = "Somebody should be at home on Thursday to sign for the delivery."
    audio = simulate_far_field(synthesize_speech(text, voice))
    wideband_count, narrowband_count = (
        (compute_speech_probabilities(item) >= 0.5).sum()
        for item in (audio, simulate_narrowband(audio))
    )
    assert narrowband_count >= 0.75 * wideband_count > 0


def test_chunk_size_does_not_affect_probabilities():
    audio = build_audio(8, "Stop.", 6, "Stop.")
    assert compute_speech_probabilities(audio, 300) == pytest.approx(
        compute_speech_probabilities(audio, len(audio)), abs=1e-3
    )
