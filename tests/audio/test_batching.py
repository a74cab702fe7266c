import math
import time

import numpy as np
import pytest

from tests.support.speech import build_audio
from wsbridge.audio.batching import VadBatcher
from wsbridge.audio.vad import SileroVad
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS, get_duration
from wsbridge.engine.endpointer import CLOSING_WINDOW_DELAY_SECONDS

SENTENCE = "Turn on all the lights in the living room."


def split_into_chunks(audio, deferrable_seconds, read_size, **options):
    batcher = VadBatcher(lambda: deferrable_seconds, **options)
    offsets = range(0, len(audio), read_size)
    chunks = [batcher.add_samples(audio[offset : offset + read_size]) for offset in offsets]
    return list(filter(None, [*chunks, batcher.flush()]))


@pytest.mark.parametrize(("deferrable_seconds", "expected_size"), [(0, 1), (0.09, 3)])
def test_batches_around_speech_end_at_the_deadline(deferrable_seconds, expected_size):
    audio = build_audio(3, "Stop.", 8)
    chunks = split_into_chunks(audio, deferrable_seconds, 300)
    assert np.array_equal(np.concatenate([chunk.samples for chunk in chunks])[: len(audio)], audio)

    sizes = [len(chunk.samples) // FRAME_SAMPLES for chunk in chunks]
    speech_indexes = [
        index for index, chunk in enumerate(chunks) if max(chunk.speech_probabilities) > 0.5
    ]
    assert min(sizes[: speech_indexes[0]]) >= 7
    assert set(sizes[speech_indexes[-1] :][: 125 // expected_size]) == {expected_size}
    assert sizes[-2] >= 7


@pytest.mark.parametrize("noise_amplitude", [0, 0.01, 0.03])
@pytest.mark.parametrize("lead_frame_count", range(32, 40))
def test_pause_is_detected_without_delay(lead_frame_count, noise_amplitude):
    audio = build_audio(lead_frame_count * FRAME_SECONDS, SENTENCE, 1)
    audio += np.random.default_rng(0).normal(0, noise_amplitude, len(audio))
    chunks = split_into_chunks(audio, math.inf, FRAME_SAMPLES)
    probabilities = np.concatenate([chunk.speech_probabilities for chunk in chunks])
    pause_start = np.flatnonzero(probabilities >= 0.45)[-1] + 1
    chunk_ends = np.cumsum([len(chunk.speech_probabilities) for chunk in chunks])
    detection_frame_count = chunk_ends[chunk_ends > pause_start][0] - pause_start
    assert detection_frame_count <= math.ceil(CLOSING_WINDOW_DELAY_SECONDS / FRAME_SECONDS)


def test_loud_speech_has_long_batches():
    chunks = split_into_chunks(build_audio(1, SENTENCE), math.inf, FRAME_SAMPLES)
    sizes = [
        len(chunk.speech_probabilities) for chunk in chunks if min(chunk.speech_probabilities) > 0.5
    ]
    assert np.mean(sizes) > 4


def test_pauses_are_deferred_only_in_continuous_speech():
    command, speech = build_audio(SENTENCE, 2), build_audio(*[SENTENCE, 0.3] * 4, 2)
    audio = np.concatenate([command, speech, command])
    chunks = split_into_chunks(audio, math.inf, FRAME_SAMPLES, defers_pauses=True)
    sizes = np.array([len(chunk.samples) // FRAME_SAMPLES for chunk in chunks])
    seconds = np.cumsum(sizes) * FRAME_SECONDS - get_duration(command)
    speech_seconds = get_duration(speech)
    assert set(sizes[(seconds > 4.5) & (seconds < speech_seconds - 2)]) == {7, 8}  # 8 in a pause
    assert sizes[seconds < 0].min() == sizes[:-1][seconds[:-1] > speech_seconds].min() == 3


@pytest.mark.parametrize("vad_seconds", [0.001, 0.02])
@pytest.mark.parametrize("packet_samples", [320, FRAME_SAMPLES, 1024])
def test_sleep_saves_reads_and_delays_no_chunk(packet_samples, vad_seconds, monkeypatch):
    """Simulate `Capture`, with a consumer that sets a random deadline 10 ms after each chunk."""
    now, update_time, deadlines = 0.0, 0.0, [math.inf, math.inf]
    process_audio, generator = SileroVad.process_audio, np.random.default_rng(0)

    def process_slowly(vad, samples):
        nonlocal now
        now += vad_seconds
        return process_audio(vad, samples)

    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr(SileroVad, "process_audio", process_slowly)
    batcher = VadBatcher(lambda: deadlines[now >= update_time], defers_pauses=True)
    audio, blocking_count, delays = build_audio(*[SENTENCE, 0.3] * 8), 0, []
    packet_count = len(audio) // packet_samples
    for index, packet in enumerate(np.split(audio[: packet_count * packet_samples], packet_count)):
        arrival_time = (index + 1) * get_duration(packet)
        blocked_seconds = max(arrival_time - now, 0)
        now += blocked_seconds
        blocking_count += blocked_seconds > 0
        if batcher.add_samples(packet):
            delays.append(now - vad_seconds - arrival_time)
            deadlines = [deadlines[1], generator.choice([0.06, 0.18, math.inf, math.inf])]
            update_time = now + 0.01
        assert batcher.get_sleep_seconds(0) == 0  # Queued audio is read without delay.
        while seconds := batcher.get_sleep_seconds(blocked_seconds):
            now += seconds
    assert max(delays) <= vad_seconds  # Only the previous chunk's VAD call can delay a read.
    assert blocking_count < 0.7 * packet_count
