"""Speakers' names, and the anonymous labels of diarization."""

import unicodedata

import regex

from wsbridge.core.errors import UserError

MAX_NAME_LENGTH = 60
_ANONYMOUS_LABEL = regex.compile(r"speaker ([0-9]+)")
_CONTROL_CHARACTER = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}]")
_VISIBLE_CHARACTER = regex.compile(r"[^\s\p{Default_Ignorable_Code_Point}]")


def format_label(number: int) -> str:
    return f"Speaker {number}"


def get_label_number(speaker: str | None) -> int:
    """Return the N of `Speaker N`, or 0 for a name."""
    match = _ANONYMOUS_LABEL.fullmatch(get_name_key(speaker or ""))
    return int(match[1]) if match else 0


def get_name_key(name: str) -> str:
    """Return the form in which names are compared: case, spacing and composition are ignored."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def parse_speaker_name(text: str) -> str:
    """Return `text` with single spaces, or raise `UserError` if it cannot name a speaker."""
    name = " ".join(text.split())
    is_printable = _VISIBLE_CHARACTER.search(name) and not _CONTROL_CHARACTER.search(name)
    if not is_printable or len(name) > MAX_NAME_LENGTH:
        raise UserError(f"A speaker's name must have 1 to {MAX_NAME_LENGTH} printable characters.")
    if get_label_number(name):
        raise UserError(f"'{name}' is reserved for unenrolled speakers. Choose another name.")
    return name
