"""Fetches HLS playlists and segments, since FFmpeg drops the TLS options for nested requests."""

import errno
import ssl
from base64 import b64encode
from collections.abc import Mapping
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from wsbridge.audio.sources.base import OPEN_TIMEOUT_SECONDS
from wsbridge.core.errors import SourceError


def is_secure_playlist(url: str) -> bool:
    return url.startswith("https:") and urlsplit(url).path.endswith(".m3u8")


def open_resource(
    context: ssl.SSLContext, url: str, _flags: int, options: Mapping[str, str]
) -> HTTPResponse:
    """Open `url` for FFmpeg. With `context` bound, this is an `io_open` callback of PyAV."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise SourceError("the playlist has a segment that is encrypted or not served over HTTP")
    userinfo, _, host = parts.netloc.rpartition("@")
    request = Request(parts._replace(netloc=host).geturl())
    if userinfo:
        credentials = b64encode(unquote(userinfo).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {credentials}")
    if "end_offset" in options:
        request.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
    try:
        response: HTTPResponse = urlopen(request, timeout=OPEN_TIMEOUT_SECONDS, context=context)
    except HTTPError as error:
        error.close()
        raise SourceError(f"the server returned HTTP status {error.code}") from None
    except (OSError, HTTPException):
        raise OSError(errno.EIO, "the connection failed") from None
    return response
