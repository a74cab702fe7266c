"""Raw s16le audio at 16 kHz from a FIFO or standard input."""

import fcntl
import os
import select
import stat
import struct
import termios
from array import array
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event

import numpy as np

from wsbridge.audio.sources.base import Interruption, Source
from wsbridge.core.errors import SourceError
from wsbridge.core.samples import SAMPLE_RATE, Samples

_WAV_HEADER = struct.Struct("<8x8s6xHI6xH")  # Magic, channels, sample rate, bits per sample


def read_frames(descriptor: int, frame_bytes: int, stop: Event) -> Iterator[bytes]:
    """Yield complete frames until end of file, and b"" after each 0.25 s without data."""
    remainder = b""
    while not stop.is_set():
        if not select.select([descriptor], [], [], 0.25)[0]:
            yield b""
        elif data := os.read(descriptor, 4096 * frame_bytes):
            data = remainder + data
            aligned_size = len(data) - len(data) % frame_bytes
            remainder = data[aligned_size:]
            if aligned_size:
                yield data[:aligned_size]
        else:
            return


class Pipe(Source):
    description = "pcm_s16le, 16000 Hz, mono"
    supports_backpressure = True

    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor = -1

    def get_unread_seconds(self) -> float:
        byte_count = array("i", [0])
        with suppress(OSError):  # The descriptor is closed
            if stat.S_ISFIFO(os.fstat(self._descriptor).st_mode):
                fcntl.ioctl(self._descriptor, termios.FIONREAD, byte_count)
        return byte_count[0] / 2 / SAMPLE_RATE

    def read(self, stop: Event) -> Iterator[Samples | Interruption]:
        try:
            yield from self._read_and_reopen(stop)
        except OSError as error:
            hint = "; create it with mkfifo" if isinstance(error, FileNotFoundError) else ""
            raise SourceError(f"{self._path}: {error.strerror}{hint}") from None

    def _read_and_reopen(self, stop: Event) -> Iterator[Samples | Interruption]:
        descriptor = self._open_descriptor()
        try:
            self.is_finite = self._path == "-" or not stat.S_ISFIFO(os.fstat(descriptor).st_mode)
            reason = "waiting for audio on the pipe"
            while not stop.is_set():
                self._descriptor = descriptor
                yield Interruption(reason)
                is_stream_start = True
                for data in read_frames(descriptor, 2, stop):
                    if data and is_stream_start:
                        self._check_wav_header(data)
                        is_stream_start = False
                    yield np.frombuffer(data, "<i2").astype(np.float32) * 2**-15
                    if not data and not self.is_finite and self._is_replaced(descriptor):
                        break
                if self.is_finite:
                    return
                # Reopen before closing, so that the next writer always finds a reader.
                descriptor, previous_descriptor = self._open_descriptor(), descriptor
                os.close(previous_descriptor)
                reason = "the writer closed the pipe"
        finally:
            self._descriptor = -1
            os.close(descriptor)

    def _check_wav_header(self, data: bytes) -> None:
        """Raise if `data` declares another format, which would be transcribed as noise."""
        if len(data) >= _WAV_HEADER.size:
            magic, channel_count, sample_rate, bit_count = _WAV_HEADER.unpack_from(data)
            is_supported = (channel_count, sample_rate, bit_count) == (1, SAMPLE_RATE, 16)
            if magic == b"WAVEfmt " and not is_supported:
                raise SourceError(
                    f"{self._path}: the audio has {sample_rate} Hz, {channel_count} channels and "
                    f"{bit_count} bits; a pipe needs {self.description}"
                )

    def _open_descriptor(self) -> int:
        if self._path == "-":
            return os.dup(0)
        return os.open(Path(self._path), os.O_RDONLY | os.O_NONBLOCK)

    def _is_replaced(self, descriptor: int) -> bool:
        return not os.path.samestat(os.fstat(descriptor), Path(self._path).stat())
