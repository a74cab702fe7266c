"""Parsing and redaction of stream URLs, whose credentials may be raw or percent-encoded."""

import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from voluptuous import Invalid

from wsbridge.core.validators import Text, expand_path

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "udp", "rtp", "tcp")
TLS_PORTS = {"rtsps": 322, "rtmps": 443, "https": 443}

_USERINFO_SYMBOLS = "!$&'()*,;="  # RFC 3986 allows these without percent-encoding.
_MAX_RTSP_USERINFO_LENGTH = 127  # FFmpeg truncates a longer one.
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
# Must not be accepted as a file path, which is logged unredacted
_URL_LIKE = re.compile(r"[@?]|^[^/]*:|^\d+(\.\d+){3}")
_HOST_AND_PATH = re.compile(r"([\w.-]*|\[[\w:.%]+\])(?::\d+)?([/?].*)?")
_QUALIFIED_HOST = re.compile(r"localhost|\[.+|[\w-]+(?:\.[\w-]+)+")
_AT_SIGN_IN_QUERY = re.compile(r"[^@?]*\?[^@]*\w=")
# Matches text without a password, or a path with parameters
_UNLIKELY_USERINFO = re.compile(r"[^:]+|.*/.*\w=.*")
_CREDENTIALS = re.compile(r"\w:/+\S|\S:\S+@[\w\[]|\S[?&]\w+=")
_PERCENT_ENCODED = re.compile(r"(?:[^%@/?#\s]|%[0-9A-Fa-f]{2})*")


def parse_stream_url(value: Any) -> str:
    """Return a URL whose credentials are percent-encoded exactly once, or a file path."""
    text = Text()(value)
    if not (parts := _SCHEME.fullmatch(text)):
        if _URL_LIKE.search(text) and not os.access(expand_path(text), os.F_OK):
            raise Invalid("must start with a scheme, such as rtsp://.")
        return str(expand_path(text))
    scheme, remainder = parts[1].lower(), parts[2]
    if scheme == "file":
        return str(expand_path(unquote(remainder)))
    if scheme not in SCHEMES:
        raise Invalid(f"must be a file path or start with one of {', '.join(SCHEMES)} and ://.")
    userinfo, location = _split_userinfo(remainder)
    username, _, password = userinfo.partition(":")
    url = add_credentials(f"{scheme}://{location}", *map(_decode_credential, (username, password)))
    with suppress(ValueError):
        if urlsplit(url).port or urlsplit(url).hostname:  # udp://:5000 listens on every address
            return url
    raise Invalid("must look like rtsp://user:password@host:554/path.")


def contains_url(text: str) -> bool:
    """Whether `text` contains a URL, `user:password@host` or a query, and is unsafe to log."""
    return bool(_CREDENTIALS.search(text))


def is_file(url: str) -> bool:
    return not _SCHEME.fullmatch(url)


def add_credentials(url: str, username: str | None, password: str | None) -> str:
    if not username or is_file(url):
        return url
    userinfo = ":".join(quote(text, _USERINFO_SYMBOLS) for text in (username, password or ""))
    return remove_credentials(url).replace("://", f"://{userinfo}@", 1)


def check_login_length(url: str) -> None:
    """Reject an RTSP `url` whose credentials the camera would receive only in part."""
    length = len(urlsplit(url).netloc.rpartition("@")[0]) if url.startswith("rtsp") else 0
    if length > _MAX_RTSP_USERINFO_LENGTH:
        raise Invalid(
            f"has a login of {length} characters after percent-encoding, but RTSP is limited to "
            f"{_MAX_RTSP_USERINFO_LENGTH}. Shorten the password on the camera."
        )


def remove_credentials(url: str) -> str:
    return re.sub(r"^(\w+://)[^/?#]*@", r"\1", url)


def redact_url(url: str) -> str:
    """Return the scheme, host and port only: cameras also take passwords in the path and query."""
    if is_file(url):
        return url
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _split_userinfo(text: str) -> tuple[str, str]:
    """Split at the @ before the host. A raw password, the path and the query may all contain @."""
    splits = [("", text)] + [
        (text[: at.start()], text[at.end() :]) for at in re.finditer("@", text)
    ]
    candidates = [
        (userinfo, location, match)
        for userinfo, location in splits
        if (match := _HOST_AND_PATH.fullmatch(location))
        and (match[1] or not userinfo)
        and not re.match(r"[^:]*[/?#]", userinfo)
    ]
    if not candidates:
        raise Invalid("must look like rtsp://user:password@host:554/path.")
    if len(candidates) > 1 and not _AT_SIGN_IN_QUERY.match(candidates[0][1]):
        candidates = [
            (userinfo, location, match)
            for userinfo, location, match in candidates
            if _QUALIFIED_HOST.fullmatch(match[1]) and not _UNLIKELY_USERINFO.fullmatch(userinfo)
        ]
        if len(candidates) != 1:
            raise Invalid(
                "is ambiguous, since the host could start at more than one position. Write each @ "
                "in the path as %40, and put the login under 'username' and 'password'."
            )
    return candidates[0][:2]


def _decode_credential(text: str) -> str:
    decoded = unquote(text)
    return decoded if _PERCENT_ENCODED.fullmatch(text) and "\ufffd" not in decoded else text
