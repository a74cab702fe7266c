import numpy as np
import pytest

from wsbridge.inference.remote.deduplication import (
    CacheMissError,
    ChunkCache,
    Deduplicator,
    Reference,
    split_message,
)


def generate_audio(seed, seconds, amplitude):
    samples = np.random.default_rng(seed).normal(0, amplitude, 16_000 * seconds)
    samples = np.convolve(samples, np.hanning(32) / 3.4, "same")  # Low-pass, like speech
    return (samples.round() / 32_768).astype("<f4")


@pytest.mark.parametrize("amplitude", [3, 30, 3000])
def test_overlapping_windows_arrive_unchanged_and_are_sent_about_once(amplitude):
    audio, sender, receiver = generate_audio(1, 20, amplitude), Deduplicator(), ChunkCache()
    sent_byte_count = 0
    for end in range(6400, len(audio), 6400):
        message = b"header" * (end % 7) + audio[max(end - 100_001, 0) : end].tobytes()
        parts = sender.replace_chunks(split_message(message))
        assert receiver.join_parts(parts, 2**24) == message
        sent_byte_count += sum(20 if isinstance(part, Reference) else len(part) for part in parts)
    assert sent_byte_count < 1.8 * audio.nbytes


@pytest.mark.parametrize("message", [b"", b"short", bytes(100_000), b"\xff" * 100_000])
def test_degenerate_message_is_split_losslessly(message):
    assert b"".join(split_message(message)) == message


def test_expired_chunk_is_a_cache_miss():
    chunks, sender, receiver = [b"audio" * 100], Deduplicator(), ChunkCache(lifetime_seconds=0)
    receiver.join_parts(sender.replace_chunks(chunks), 2**24)
    with pytest.raises(CacheMissError):
        receiver.join_parts(sender.replace_chunks(chunks), 2**24)


def test_references_count_towards_the_size_limit():
    parts = Deduplicator().replace_chunks([bytes(1000)] * 11)
    with pytest.raises(OverflowError):
        ChunkCache().join_parts(parts, 10_000)
