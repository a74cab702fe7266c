"""Validators for scalar config values. They accept strings as well as typed values."""

import difflib
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voluptuous import Invalid

MAX_TEXT_LENGTH = 4096
LIST_MARKERS = tuple("-\u2010\u2011\u2012\u2013\u2014\u2212\u2022\u00b7\uff0d")

# Control, invisible and bidirectional override characters, and lone surrogates. The joiners and
# the directional marks are allowed, since Persian, Hebrew and emoji need them.
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x1f\x7f-\x9f\xad\u200b\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)
_CONTROL_NAMES = {"\t": "TAB", "\n": "LINE FEED", "\r": "CARRIAGE RETURN", "\x1b": "ESCAPE"}
_UNEXPANDED_VARIABLE = re.compile(r"\$\{?[A-Za-z_]|^%\w+%")
_base_directory = ContextVar("base_directory", default=Path())


class QuotedText(str):
    """A YAML scalar that was quoted, and therefore is neither a number nor a mistyped list."""


def describe_character(character: str) -> str:
    name = unicodedata.name(character, _CONTROL_NAMES.get(character, "control character"))
    glyph = f"{character} " if character.isprintable() else ""
    return f"{glyph}U+{ord(character):04X} ({name})"


def normalize_name(name: str) -> str:
    """Ignore case and separators: `BoundaryWeighted` equals `boundary_weighted`."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


def suggest_name(name: str, candidates: Iterable[str]) -> str:
    """Return a "Did you mean" hint with the closest of `candidates`, or "" if none is close."""
    by_spelling = {normalize_name(candidate): candidate for candidate in candidates}
    nearest = difflib.get_close_matches(normalize_name(name), by_spelling, n=1)
    return f" Did you mean '{by_spelling[nearest[0]]}'?" if nearest else ""


def _parse_text(
    value: Any, expected: str, max_length: int = MAX_TEXT_LENGTH, *, strip: bool = True
) -> str:
    if isinstance(value, dict | list):
        raise Invalid(
            f"must be {expected}, not a {'list' if isinstance(value, list) else 'section'}. "
            "Text that starts with [ or {, or contains ': ', needs quotes."
        )
    if len(text := value if isinstance(value, str) else str(value)) > max_length:
        raise Invalid(f"must be at most {max_length:,} characters long, not {len(text):,}.")
    if value is None or not (text := text.strip() if strip else str(text)):
        raise Invalid(
            f"is empty, but must be {expected}. Text that starts with # or & needs quotes."
        )
    if match := _CONTROL_CHARACTER.search(text):
        hint = " Use one line, and single quotes around a backslash." if match[0] < " " else ""
        raise Invalid(f"must not contain {describe_character(match[0])}.{hint}")
    return text


@dataclass(frozen=True)
class Text:
    """One line of text, stripped, without control characters."""

    max_length: int = MAX_TEXT_LENGTH

    def __call__(self, value: Any) -> str:
        return _parse_text(value, "text", self.max_length)


@dataclass(frozen=True)
class Secret:
    """A string that is not stripped and never appears in an error message."""

    def __call__(self, value: Any) -> str:
        return _parse_text(value, "text", strip=False)


@dataclass(frozen=True)
class Pattern:
    pattern: str
    expected: str

    def __call__(self, value: Any) -> str:
        text = _parse_text(value, self.expected)
        if not re.fullmatch(self.pattern, text):
            raise Invalid(f"must be {self.expected}.")
        return text


@contextmanager
def use_base_directory(directory: Path) -> Iterator[None]:
    """Resolve relative paths against `directory` in the block, not the working directory."""
    token = _base_directory.set(directory)
    try:
        yield
    finally:
        _base_directory.reset(token)


def expand_path(text: str) -> Path:
    """Expand `~` and environment variables in `text`, and join it to the base directory."""
    if re.match(r"\w{2,}://", text):
        raise Invalid("must be a path on this machine, not a URL.")
    expanded = os.path.expandvars(text)
    try:
        path = _base_directory.get() / Path(expanded).expanduser()
    except (RuntimeError, ValueError):
        raise Invalid(
            "starts with ~, but no such user exists. Your home directory is ~/."
        ) from None
    if _UNEXPANDED_VARIABLE.search(expanded) and not os.access(path, os.F_OK):
        raise Invalid("names an environment variable that is not set.")
    if re.match(r"[A-Za-z]:[\\/]|\\\\", text):
        raise Invalid("is a Windows path. Write the path that the file has on this machine.")
    return path


@dataclass(frozen=True)
class Location:
    must_be_file: bool = False

    def __call__(self, value: Any) -> Path:
        path = expand_path(_parse_text(value, "a path"))
        if self.must_be_file:
            try:
                path.open("rb").close()
            except OSError as error:
                raise Invalid(f"cannot read {path}: {error.strerror}.") from None
        return path


@dataclass(frozen=True)
class Number:
    minimum: float
    maximum: float
    whole: bool = False

    def __call__(self, value: Any) -> float:
        expected = f"a {'whole ' * self.whole}number from {self.minimum:g} to {self.maximum:g}"
        text = _parse_text(value, expected)
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not self.minimum <= number <= self.maximum or (self.whole and not number.is_integer()):
            raise Invalid(f"must be {expected}, not '{text}'.")
        return int(number) if self.whole else number


@dataclass(frozen=True)
class Choice:
    names: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __call__(self, value: Any) -> str:
        expected = f"one of {', '.join(self.names)}"
        text = _parse_text(value, expected)
        spellings = {normalize_name(name): name for name in self.names} | dict(self.aliases)
        if normalize_name(text) not in spellings:
            raise Invalid(f"must be {expected}, not '{text}'.{suggest_name(text, self.names)}")
        return spellings[normalize_name(text)]


@dataclass(frozen=True)
class Flag:
    def __call__(self, value: Any) -> bool:
        aliases = dict.fromkeys(("on", "yes", "1"), "true") | dict.fromkeys(
            ("off", "no", "0"), "false"
        )
        return Choice(("true", "false"), aliases)(value) == "true"


PORT = Number(1, 65535, whole=True)
HOST = Pattern(
    r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*",
    "a host name or address alone, without a scheme, port or login",
)
IDENTIFIER = Pattern(r"[A-Za-z0-9_-]{1,64}", "up to 64 letters, digits, _ and -")
