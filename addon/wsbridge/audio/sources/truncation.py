"""Detects truncation in Ogg, ADTS and MPEG-TS files, which declare no duration.

Such a file is truncated if it ends inside a page, frame or packet. A cut exactly at a boundary
cannot be detected. Ogg's end-of-stream flag is ignored, since recorders of live streams omit it.
"""

import os
import re
from collections.abc import Callable

_TAIL_BYTES = 1 << 16  # An Ogg page has at most 65,307 bytes, and an ADTS frame 8,191.
_OGG_PAGE_START, _OGG_HEADER_BYTES = b"OggS\0", 27
_ADTS_SYNC, _ADTS_HEADER_BYTES = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"), 7
_TS_SYNC_BYTE = 0x47
# The offset of the last sync byte from the end, and the packet size: plain, M2TS and DVB.
_TS_LAYOUTS = ((188, 188), (188, 192), (204, 204))
_MIN_SYNC_COUNT = 3  # Fewer consecutive sync words can occur in a payload by chance.


def is_truncated(file: str | int, format_name: str) -> bool:
    """`file` is a path or a file descriptor. The result for a pipe is always False."""
    if not ((ends_early := _CHECKS.get(format_name)) and os.path.isfile(file)):  # noqa: PTH113
        return False
    with open(file, "rb", closefd=isinstance(file, str)) as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return ends_early(stream.read(_TAIL_BYTES))


def _ends_inside_ogg_page(tail: bytes) -> bool:
    _, page_start, rest = tail.rpartition(_OGG_PAGE_START)
    if len(page := page_start + rest) < _OGG_HEADER_BYTES:
        return True
    body_offset = _OGG_HEADER_BYTES + page[_OGG_HEADER_BYTES - 1]
    return bool(page_start) and len(page) < body_offset + sum(page[_OGG_HEADER_BYTES:body_offset])


def _ends_inside_adts_frame(tail: bytes) -> bool:
    for match in _ADTS_SYNC.finditer(tail):
        offset, frame_count = match.start(), 0
        while _ADTS_SYNC.match(tail, offset):
            frame_bytes = int.from_bytes(tail[offset + 3 : offset + 6]) >> 5 & 0x1FFF
            offset, frame_count = offset + max(frame_bytes, _ADTS_HEADER_BYTES), frame_count + 1
        if frame_count >= _MIN_SYNC_COUNT and offset >= len(tail):
            return offset > len(tail)
    return False


def _ends_inside_ts_packet(tail: bytes) -> bool:
    return not any(
        set(tail[-offset::-packet_bytes][:_MIN_SYNC_COUNT]) == {_TS_SYNC_BYTE}
        for offset, packet_bytes in _TS_LAYOUTS
    )


_CHECKS: dict[str, Callable[[bytes], bool]] = {
    "ogg": _ends_inside_ogg_page,
    "aac": _ends_inside_adts_frame,
    "mpegts": _ends_inside_ts_packet,
}
