"""Converts a client's PCM audio to 16 kHz mono float samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from wyoming.event import Event

from wsbridge.audio.resample import Resampler
from wsbridge.core.samples import Samples
from wsbridge.integrations.wyoming.connection import RequestError

_RANGES = {"rate": range(4_000, 384_001), "width": range(1, 5), "channels": range(1, 33)}
_SAMPLE_FORMATS = {1: "u8", 2: "s16", 3: "s32", 4: "s32"}  # as in a WAV file


@dataclass(frozen=True)
class PcmFormat:
    rate: int
    width: int
    channels: int

    @classmethod
    def from_event(cls, event: Event) -> Self:
        for name, allowed in _RANGES.items():
            if type(value := event.data.get(name)) is not int or value not in allowed:
                raise RequestError(
                    "bad-audio",
                    f"The audio's {name} must be a whole number "
                    f"from {allowed[0]} to {allowed[-1]}.",
                )
        return cls(*(event.data[name] for name in _RANGES))

    @property
    def frame_bytes(self) -> int:
        return self.width * self.channels

    def get_duration(self, data: bytes) -> float:
        return len(data) / self.frame_bytes / self.rate


class PcmDecoder:
    """Decodes a stream of chunks, which need not be aligned to frames."""

    def __init__(self) -> None:
        self._resampler = Resampler()
        self._format: PcmFormat | None = None
        self._partial_frame = b""

    def decode_chunk(self, pcm_format: PcmFormat, data: bytes) -> Samples:
        data = self._partial_frame + data if pcm_format == self._format else data
        aligned_length = len(data) - len(data) % pcm_format.frame_bytes
        data, self._partial_frame, self._format = (
            data[:aligned_length],
            data[aligned_length:],
            pcm_format,
        )
        if pcm_format.width == 3:  # FFmpeg has no 24-bit sample format
            data = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), ((0, 0), (1, 0))).tobytes()
        return self._resampler.convert_pcm(
            data, pcm_format.rate, pcm_format.channels, _SAMPLE_FORMATS[pcm_format.width]
        )

    def flush(self) -> Samples:
        return self._resampler.flush()
