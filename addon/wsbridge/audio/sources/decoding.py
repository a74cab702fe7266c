"""Decodes an audio track into 16 kHz mono chunks."""

import time
from collections.abc import Iterator
from threading import Event
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from wsbridge.audio.sources.base import STALL_TIMEOUT_SECONDS
from wsbridge.audio.sources.corruption import CorruptionMeter
from wsbridge.core.errors import SourceError
from wsbridge.core.samples import SAMPLE_RATE, Samples, get_duration

_PACED_CHUNK_SAMPLES = SAMPLE_RATE // 30
_MAX_CONSECUTIVE_CORRUPT_PACKETS = 50
# Gaps below the minimum are rounding errors; those above the maximum are timestamp resets.
_MIN_GAP_SECONDS, _MAX_GAP_SECONDS = 0.1, 600.0


def select_track(container: InputContainer, index: int | None) -> av.AudioStream:
    """Return the audio track at `index`. For None, return the default track, or else the first."""
    tracks = container.streams.audio
    if not tracks:
        raise SourceError("there is no audio track")
    if index is None:
        return max(tracks, key=lambda track: Disposition.default in track.disposition)
    if not 0 <= index < len(tracks):
        choices = (f"{n} ({track.language or 'und'})" for n, track in enumerate(tracks))
        raise SourceError(f"audio track {index} does not exist; choose from {', '.join(choices)}")
    return tracks[index]


class TrackDecoder:
    def __init__(self, container: InputContainer, track: av.AudioStream) -> None:
        self._container = container
        self._track = track
        self.end_seconds = 0.0  # end of the latest packet in any track; audio may end before video
        self.corruption = CorruptionMeter(container, track)

    def decode_frames(self, stop: Event, *, is_finite: bool) -> Iterator[av.AudioFrame]:
        """Skip corrupt packets. A live stream fails after many in a row, so that it reconnects."""
        corrupt_packet_count = 0
        packets = self._container.demux()
        for packet in packets if is_finite else self._raise_on_audio_stall(packets):
            if stop.is_set():
                return
            if packet.pts is not None and (time_base := packet.time_base):
                end_ticks = packet.pts + (packet.duration or 0)
                end_seconds = end_ticks * time_base.numerator / time_base.denominator
                self.end_seconds = max(self.end_seconds, end_seconds)
            if packet.stream is not self._track:
                self.corruption.add_packet(packet)
                continue
            try:
                frames = self._track.decode(packet)
            except av.FFmpegError:
                self.corruption.add_packet(packet, is_corrupt=True)
                corrupt_packet_count += 1
                if corrupt_packet_count > _MAX_CONSECUTIVE_CORRUPT_PACKETS and not is_finite:
                    raise
                continue
            self.corruption.add_packet(packet)
            corrupt_packet_count = 0
            yield from frames

    def _raise_on_audio_stall(
        self, packets: Iterator["av.Packet[Any]"]
    ) -> Iterator["av.Packet[Any]"]:
        """Fail if another track continues without audio, since its packets prevent a timeout.

        This compares media times within one track, because HLS delivers its packets in bursts.
        """
        start_times: dict[int, float] = {}  # Of each track's first packet after the latest audio
        for packet in packets:
            if packet.stream is self._track:
                start_times.clear()
            elif packet.dts is not None and packet.time_base:
                packet_time = float(packet.dts * packet.time_base)
                start_time = start_times.setdefault(packet.stream_index, packet_time)
                if packet_time - start_time > STALL_TIMEOUT_SECONDS:
                    raise SourceError("the audio has stopped, while the video continues")
            yield packet


def fill_gaps(frames: Iterator[av.AudioFrame], expected_time: float) -> Iterator[av.AudioFrame]:
    """Insert silence where a track starts late or drops out, to keep subtitles in sync."""
    for frame in frames:
        start = expected_time if frame.time is None else frame.time
        if _MIN_GAP_SECONDS < start - expected_time < _MAX_GAP_SECONDS:
            gap = round((start - expected_time) * SAMPLE_RATE)
            for offset in range(0, gap, SAMPLE_RATE):
                zeros = np.zeros((1, min(gap - offset, SAMPLE_RATE)), np.float32)
                silence = av.AudioFrame.from_ndarray(zeros, "flt", "mono")
                silence.sample_rate = SAMPLE_RATE
                yield silence
        expected_time = start + frame.samples / frame.sample_rate
        yield frame


def pace_chunks(chunks: Iterator[Samples], stop: Event) -> Iterator[Samples]:
    """Yield `chunks` at real-time speed."""
    expected_time = time.monotonic()
    for chunk in chunks:
        for offset in range(0, len(chunk), _PACED_CHUNK_SAMPLES):
            part = chunk[offset : offset + _PACED_CHUNK_SAMPLES]
            expected_time += get_duration(part)
            if stop.wait(expected_time - time.monotonic()):
                return
            yield part
