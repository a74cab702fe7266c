"""RTSP, other URLs and files, through FFmpeg's libraries."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path
from threading import Event

import av
from av.container import InputContainer

from wsbridge.audio.resample import Resampler
from wsbridge.audio.settings import PcmConfig
from wsbridge.audio.sources.base import OPEN_TIMEOUT_SECONDS, STALL_TIMEOUT_SECONDS, Source
from wsbridge.audio.sources.decoding import TrackDecoder, fill_gaps, pace_chunks, select_track
from wsbridge.audio.sources.hls import is_secure_playlist, open_resource
from wsbridge.audio.sources.media_file import STANDARD_INPUT, get_declared_duration, open_media_file
from wsbridge.audio.sources.tls import (
    build_tls_options,
    create_ssl_context,
    describe_certificate_error,
)
from wsbridge.audio.sources.truncation import is_truncated
from wsbridge.audio.urls import is_file, redact_url
from wsbridge.core.errors import SourceError
from wsbridge.core.samples import Samples

_DURATION_TOLERANCE_SECONDS = 0.5  # Allows for codec delay and padding
_PCM_FORMATS = ("s16le", "wav")


@dataclass(eq=False)
class Stream(Source):
    url: str = field(repr=False)  # A URL, a file path, or - for standard input
    transport: str = "tcp"
    _: KW_ONLY
    real_time: bool = True
    audio_track: int | None = None
    channel_index: int | None = None
    ca_file: Path | None = None
    verify_tls: bool = True
    pcm: PcmConfig | None = None

    def __post_init__(self) -> None:
        self.supports_backpressure = is_file(self.url)
        self.duration_seconds: float | None = None  # set once a recording is open

    def read(self, stop: Event) -> Iterator[Samples]:
        """For a truncated recording, yield the audio that exists, then raise `SourceError`."""
        name = "standard input" if self.url == STANDARD_INPUT else redact_url(self.url)
        try:
            with self._open_container() as (container, declared_seconds):
                is_download = self.url.startswith("http") and bool(container.duration)
                self.is_finite = is_file(self.url) or (is_download and not self.pcm)
                self.supports_backpressure = self.is_finite
                chunks = filter(len, self._decode_chunks(container, declared_seconds, stop))
                is_paced = self.is_finite and self.real_time
                yield from pace_chunks(chunks, stop) if is_paced else chunks
        except SourceError as error:
            raise SourceError(f"{name}: {error}") from None
        except (av.FFmpegError, OSError) as error:
            # The exception's text contains the URL with its credentials.
            raise SourceError(f"{name}: {self._describe_error(error)}") from None

    @contextmanager
    def _open_container(self) -> Iterator[tuple[InputContainer, float | None]]:
        if is_file(self.url):
            with open_media_file(self.url) as opened:
                yield opened
        else:
            with self._open_url() as container:
                yield container, get_declared_duration(container)

    def _open_url(self) -> InputContainer:
        options = {"analyzeduration": "200000"} | build_tls_options(self.ca_file, self.verify_tls)
        timeout = (OPEN_TIMEOUT_SECONDS, STALL_TIMEOUT_SECONDS)
        if self.pcm:
            options |= {"sample_rate": str(self.pcm.sample_rate), "ch_layout": "mono"}
            return av.open(self.url, format="s16le", options=options, timeout=timeout)
        if is_secure_playlist(self.url):
            io_open = partial(open_resource, create_ssl_context(self.ca_file, self.verify_tls))
            options |= {"http_persistent": "0", "http_multiple": "0"}
            return av.open(self.url, format="hls", options=options, io_open=io_open)
        if self.url.startswith("rtsp"):
            options |= {
                "rtsp_transport": self.transport,
                "timeout": str(round(OPEN_TIMEOUT_SECONDS * 1e6)),
            }
            # Servers reject PLAY without a track, so retry with all media types to diagnose that.
            with suppress(av.HTTPServerError, av.HTTPOtherClientError, av.HTTPBadRequestError):
                audio_only = options | {"allowed_media_types": "audio"}
                return av.open(self.url, options=audio_only, timeout=timeout)
        return av.open(self.url, options=options, timeout=timeout)

    def _decode_chunks(
        self, container: InputContainer, declared_seconds: float | None, stop: Event
    ) -> Iterator[Samples]:
        track = select_track(container, self.audio_track)
        if (codec := track.codec_context) is None:
            raise SourceError("its audio codec is not supported")
        self.description = f"{codec.name}, {codec.sample_rate} Hz, {codec.layout.name}"
        self.duration_seconds = container.duration / av.time_base if container.duration else None
        decoder, resampler = TrackDecoder(container, track), Resampler(self.channel_index)
        frames = decoder.decode_frames(stop, is_finite=self.is_finite)
        if container.format.name in _PCM_FORMATS and not self.is_finite:
            frames = _raise_on_stall(frames)
        start_seconds = (container.start_time or 0) / av.time_base
        if not self.real_time:
            frames = fill_gaps(frames, start_seconds)
        try:
            yield from map(resampler.convert_frame, frames)
        except av.InvalidDataError:
            if not self.is_finite:
                raise
            raise SourceError(f"corrupt or truncated at {decoder.end_seconds:.1f} s") from None
        if not self.is_finite or stop.is_set():
            return  # a live stream's buffered samples are stale after a timeout
        yield resampler.flush()
        if decoder.corruption.lost_seconds > _DURATION_TOLERANCE_SECONDS:
            raise SourceError(
                f"skipped {decoder.corruption.lost_seconds:.1f} s of corrupt audio, "
                f"starting at {decoder.corruption.first_loss_seconds - start_seconds:.1f} s"
            )
        if decoder.end_seconds < (declared_seconds or 0) - _DURATION_TOLERANCE_SECONDS:
            raise SourceError(
                f"truncated: it ends at {decoder.end_seconds:.1f} s, "
                f"but its header declares {declared_seconds:.1f} s"
            )
        file = 0 if self.url == STANDARD_INPUT else self.url
        if is_file(self.url) and is_truncated(file, container.format.name):
            end_seconds = decoder.end_seconds - start_seconds
            raise SourceError(f"truncated: it ends at {end_seconds:.1f} s, inside a frame")

    def _describe_error(self, error: av.FFmpegError | OSError) -> str:
        if is_file(self.url):
            return str(error.strerror)
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return "the login was refused (the keys username and password need no escaping)"
        if isinstance(error, av.HTTPNotFoundError):
            return "there is no stream at that path"
        if isinstance(error, av.HTTPOtherClientError) and self.pcm:
            return "the request was refused; an ESPHome device serves one client by default"
        is_open = bool(self.description)
        is_handshake_error = self.verify_tls and not is_open and error.errno == errno.EIO
        if is_handshake_error and (cause := describe_certificate_error(self.url, self.ca_file)):
            return cause
        if isinstance(error, av.ExitError | TimeoutError | av.InvalidDataError):
            may_be_pcm = self.url.startswith("http") and not (is_open or self.pcm)
            hint = " (headerless audio needs the key pcm)" if may_be_pcm else ""
            return f"no response, or a response without audio{hint}"
        return str(error.strerror)


def _raise_on_stall(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """At a read timeout a PCM demuxer returns its partial packet, which would seem to be live."""
    read_start = time.monotonic()
    for frame in frames:
        if time.monotonic() - read_start >= STALL_TIMEOUT_SECONDS:
            raise TimeoutError
        yield frame
        read_start = time.monotonic()
