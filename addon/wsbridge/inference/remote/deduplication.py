"""Lossless deduplication across messages, since consecutive windows share most of their audio.

A message is cut at content-defined boundaries, so equal audio gives equal chunks at any offset. A
recently sent chunk is replaced by its digest. The receiver's cache is only an optimization: after
a miss the sender repeats the message in full, so any replica can serve any request.
"""

import time
from collections import OrderedDict
from collections.abc import Sequence
from hashlib import sha256
from itertools import pairwise
from threading import Lock

import numpy as np
from msgspec import Raw, Struct
from numpy.typing import NDArray

CACHE_SECONDS = 20.0  # Lifetime after a chunk's last use; covers a phrase's second pass
_CACHE_BYTES = 128 * 2**20
# Expires before the receiver's entry, to allow for network latency
_REFERENCE_SECONDS = CACHE_SECONDS - 2
_HASH_MULTIPLIER = np.uint8(157)
_HASH_WINDOW_BYTES = 32  # Quiet audio has too few distinct windows of 2 samples.
_BLOCK_BYTES = 2**16  # Larger temporary arrays cost page faults and cache misses.
_MIN_CHUNK_BYTES, _MAX_CHUNK_BYTES = 256, 16_384
_ENTRY_OVERHEAD_BYTES = 256


class Reference(Struct, array_like=True):
    digest: bytes


class CacheMissError(Exception):
    pass


class ChunkCache:
    """Chunks by digest, in memory only, until `lifetime_seconds` after their last use."""

    def __init__(self, lifetime_seconds: float = CACHE_SECONDS) -> None:
        self._lifetime_seconds = lifetime_seconds
        self._entries: OrderedDict[bytes, tuple[float, bytes]] = OrderedDict()
        self._byte_count = 0

    def get_chunk(self, digest: bytes) -> bytes | None:
        entry = self._entries.get(digest)
        return entry[1] if entry else None

    def add_chunk(self, digest: bytes, chunk: bytes) -> None:
        if self._entries.pop(digest, None) is None:
            self._byte_count += len(chunk) + _ENTRY_OVERHEAD_BYTES
        self._entries[digest] = time.monotonic() + self._lifetime_seconds, chunk

    def evict_chunks(self) -> None:
        """Remove the expired chunks, and the oldest ones beyond the size limit."""
        while self._entries:
            expiry_time, chunk = next(iter(self._entries.values()))
            if expiry_time > time.monotonic() and self._byte_count <= _CACHE_BYTES:
                return
            self._entries.popitem(last=False)
            self._byte_count -= len(chunk) + _ENTRY_OVERHEAD_BYTES

    def join_parts(self, parts: Sequence[bytes | Reference], max_bytes: int) -> bytes:
        """Return the message. Raise `CacheMissError`, or `OverflowError` beyond `max_bytes`."""
        chunks, byte_count = [], 0
        for part in parts:
            chunk = self.get_chunk(part.digest) if isinstance(part, Reference) else part
            if chunk is None:
                raise CacheMissError
            if (byte_count := byte_count + max(len(chunk), _MIN_CHUNK_BYTES)) > max_bytes:
                raise OverflowError
            digest = part.digest if isinstance(part, Reference) else _compute_digest(chunk)
            self.add_chunk(digest, chunk)
            chunks.append(chunk)
        self.evict_chunks()
        return b"".join(chunks)


class Deduplicator:
    """The sender's record of the chunks that the receiver probably holds."""

    def __init__(self) -> None:
        self._sent = ChunkCache(_REFERENCE_SECONDS)
        self._lock = Lock()

    def replace_chunks(self, chunks: Sequence[memoryview]) -> list[memoryview | Reference]:
        parts: list[memoryview | Reference] = []
        with self._lock:
            self._sent.evict_chunks()
            for chunk in chunks:
                digest = _compute_digest(chunk)
                parts.append(chunk if self._sent.get_chunk(digest) is None else Reference(digest))
                self._sent.add_chunk(digest, b"")
        return parts


def split_message(message: bytes | Raw) -> list[memoryview]:
    """Cut `message` at its content-defined boundaries, and after every `_MAX_CHUNK_BYTES`."""
    view = memoryview(message)
    return [
        view[offset : min(offset + _MAX_CHUNK_BYTES, end)]
        for start, end in pairwise([0, *_find_boundaries(view), len(view)])
        for offset in range(start, end, _MAX_CHUNK_BYTES)
    ]


def _find_boundaries(message: memoryview) -> list[int]:
    """Return the matches that lie at least `_MIN_CHUNK_BYTES` after the previous match."""
    data, overlap = np.frombuffer(message, np.uint8), 2 * _HASH_WINDOW_BYTES - 1
    offsets = [
        start + offset
        for start in range(0, len(data), _BLOCK_BYTES)
        for offset in _match_windows(data[start : start + _BLOCK_BYTES + overlap])
    ]
    return [end for start, end in pairwise([0, *offsets]) if end - start >= _MIN_CHUNK_BYTES]


def _match_windows(hashes: NDArray[np.uint8]) -> list[int]:
    """Match 12 bits of two adjacent windows' rolling hashes, for a mean distance of 4096 bytes."""
    window_bytes = 1
    while window_bytes < _HASH_WINDOW_BYTES:  # 8-bit products are vectorized, unlike 64-bit ones.
        hashes = hashes[:-window_bytes] * _HASH_MULTIPLIER + hashes[window_bytes:]
        window_bytes *= 2
    [offsets] = (hashes[:-window_bytes] == 0x5B).nonzero()  # Digital silence has the hash 0.
    return list(offsets[hashes[offsets + window_bytes] % 16 == 0].tolist())


def _compute_digest(chunk: bytes | memoryview) -> bytes:
    return sha256(chunk).digest()[:16]
