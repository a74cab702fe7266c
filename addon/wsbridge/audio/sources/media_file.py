"""Opens media files and standard input, including recordings that are unfinished or truncated."""

import mmap
import os
import re
import shutil
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from tempfile import TemporaryFile
from typing import BinaryIO

import av
from av.container import InputContainer

from wsbridge.core.errors import SourceError

STANDARD_INPUT = "-"

_MIN_PLACEHOLDER_WAV_BYTES = 0x7F00_0000  # streaming writers put about 2 or 4 GiB in the header
_FORMATS_WITH_EXACT_DURATION = {"mov", "flac", "aiff"}
# The tag, flags that announce a frame count and a byte count, and those two
_XING_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)
_MAX_XING_SIZE_RATIO = 1.06  # FFmpeg trusts the header up to 17/16.
_PIPE_BUFFER_BYTES = 4096  # a read blocks until the buffer is full


@contextmanager
def open_media_file(path: str) -> Iterator[tuple[InputContainer, float | None]]:
    """Yield the container and the duration that it declares, or None if that is an estimate."""
    with ExitStack() as stack:
        file = stack.enter_context(open(os.dup(0) if path == STANDARD_INPUT else path, "rb"))  # noqa: PTH123
        header = file.peek(12)
        is_mp4 = header[4:8] == b"ftyp"
        is_wav = header[:4] == b"RIFF" and header[8:12] == b"WAVE"
        wav_seconds = _read_wav_duration(file) if is_wav and file.seekable() else None
        source: str | BinaryIO = file
        if file.seekable() and path != STANDARD_INPUT:
            source = f"file:{path}"
        elif is_mp4 and not file.seekable():  # The MP4 index may be at the end of the file
            source = stack.enter_context(TemporaryFile())
            shutil.copyfileobj(file, source)
            source.seek(0)
        options = {"ignore_length": "1"} if is_wav and not wav_seconds else {}
        try:
            container = stack.enter_context(
                av.open(source, "r", options=options, buffer_size=_PIPE_BUFFER_BYTES)
            )
        except (av.InvalidDataError, av.EOFError):
            raise SourceError(
                "the MP4 index (moov atom) is missing or corrupt, so the recording is unfinished "
                "or truncated; stop the recording, or copy the file again"
                if is_mp4
                else "not audio or video that FFmpeg can read"
            ) from None
        if container.format.name == "mp3" and file.seekable() and _is_concatenated_mp3(file):
            yield container, None  # FFmpeg ignores the header, and estimates the duration.
        else:
            yield container, wav_seconds or get_declared_duration(container)


def get_declared_duration(container: InputContainer) -> float | None:
    """Return the duration from the header, or None if FFmpeg estimated it from the bit rate."""
    match container.format.name.partition(",")[0]:
        case "mp3":  # an encoder delay means that there is a Xing header, with a frame count
            is_exact = bool(container.start_time)
        case "matroska":  # FFmpeg sets track durations only if it estimated them
            is_exact = any(stream.duration is None for stream in container.streams)
        case name:
            is_exact = name in _FORMATS_WITH_EXACT_DURATION
    return container.duration / av.time_base if container.duration and is_exact else None


def _is_concatenated_mp3(file: BufferedReader) -> bool:
    """Return whether `file` is much larger than the byte count in its first Xing header."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if not (match := _XING_HEADER.search(data)):
            return False
        return len(data) - match.start() > int.from_bytes(match[1]) * _MAX_XING_SIZE_RATIO


def _read_wav_duration(file: BufferedReader) -> float | None:
    """Return the duration of the data chunk, or None if its size is a placeholder or stale.

    A recorder updates the size only periodically. It is stale if anything other than a
    well-formed chunk follows the data.
    """
    file_size, offset = os.fstat(file.fileno()).st_size, 12
    byte_rate, duration_seconds = 0, None
    while offset + 8 <= file_size:
        chunk_header = os.pread(file.fileno(), 20, offset)
        chunk_id, size = struct.unpack_from("<4sI", chunk_header)
        offset += 8 + size + size % 2
        if chunk_id == b"fmt ":
            byte_rate = int.from_bytes(chunk_header[16:], "little")
        elif chunk_id == b"data" and byte_rate and size < _MIN_PLACEHOLDER_WAV_BYTES:
            duration_seconds = size / byte_rate
        elif not chunk_id.strip().isalnum() or offset > file_size + 1:
            return None
    return duration_seconds
