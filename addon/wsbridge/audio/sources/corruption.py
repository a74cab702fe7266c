"""Measures the audio that corrupt bytes remove from a recording."""

import re
from typing import Any

import av
from av.container import InputContainer

_MAX_HEADER_BYTES = 1024  # More bytes between two packets were skipped by the demuxer.
_MIN_GAP_SECONDS = 0.01  # Smaller timestamp gaps are rounding errors.
_METADATA_TAG = re.compile(rb"ID3[\x02-\x04]\0|APETAGEX")  # Also between concatenated files


class CorruptionMeter:
    """Counts undecodable packets, and timestamp gaps that follow bytes that the demuxer skipped.

    Any other gap is a dropout during the recording, in an intact file.
    """

    def __init__(self, container: InputContainer, track: av.AudioStream) -> None:
        self.lost_seconds = 0.0
        self.first_loss_seconds = 0.0
        self._container, self._track = container, track
        self._allows_dropouts = container.format.name != "flac"
        self._has_timestamps = container.format.name not in ("mp3", "aac")
        self._has_skipped_bytes = False
        self._end_offset = 0  # Of the latest packet in any track
        self._end_seconds = self._total_seconds = 0.0
        self._total_bytes = 0

    def add_packet(self, packet: "av.Packet[Any]", *, is_corrupt: bool = False) -> None:
        """Account for the next `packet` of any track."""
        offset = max(packet.pos or 0, self._end_offset)  # The packets of an Ogg page share `pos`.
        if self._total_bytes and offset - self._end_offset > _MAX_HEADER_BYTES:
            self._has_skipped_bytes = True
        if not (packet.size or self._has_timestamps) and self.lost_seconds:
            # At the end of the file. The ADTS demuxer's offsets exclude the bytes that it skipped.
            self._add_lost_bytes(max((self._container.size or 0) - self._end_offset, 0))
        self._end_offset = offset + packet.size
        if packet.stream is not self._track or not (time_base := packet.time_base):
            return
        start = self._end_seconds if packet.pts is None else float(packet.pts * time_base)
        seconds = float((packet.duration or 0) * time_base)
        is_gap = self._total_bytes and start - self._end_seconds > _MIN_GAP_SECONDS
        if is_gap and (self._has_skipped_bytes or not self._allows_dropouts):
            self._add_loss(start - self._end_seconds)
            self._has_skipped_bytes = False
        if not is_corrupt:
            self._total_seconds += seconds
            self._total_bytes += packet.size
        elif self._has_timestamps:
            self._add_loss(seconds)
        elif self._total_bytes and not _METADATA_TAG.search(bytes(packet)):
            self._add_lost_bytes(packet.size)  # A run of corrupt bytes becomes one packet.
        self._end_seconds = start + seconds

    def _add_lost_bytes(self, byte_count: int) -> None:
        self._add_loss(byte_count * self._total_seconds / self._total_bytes)

    def _add_loss(self, seconds: float) -> None:
        if not self.lost_seconds:
            self.first_loss_seconds = self._end_seconds
        self.lost_seconds += seconds
