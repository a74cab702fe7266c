"""Shares one encoding of a command between its trigger search and its phrase correction."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from threading import Lock

from wsbridge.core.samples import Floats, Samples

_MAX_ENTRY_COUNT = 4


@dataclass
class _Entry:
    lock: Lock = field(default_factory=Lock)
    encoding: Floats | None = None


class EncodingCache:
    def __init__(self, encode_audio: Callable[[Samples], Floats]) -> None:
        self._encode_audio = encode_audio
        self._get_entry = lru_cache(_MAX_ENTRY_COUNT)(lambda digest: _Entry())

    def get_encoding(self, audio: Samples) -> Floats:
        """Return the encoding of `audio`, waiting for a thread that already computes it."""
        entry = self._get_entry(sha256(audio.tobytes()).digest())
        with entry.lock:
            if entry.encoding is None:
                entry.encoding = self._encode_audio(audio)
            return entry.encoding
