"""A YAML loader that handles the Unicode spaces and punctuation of pasted or IME-typed text.

YAML treats only ASCII punctuation as syntax, so look-alike characters silently become part of a
value. This loader accepts Unicode spaces as spaces, and rejects the ambiguous cases.
"""

import re
from typing import Any

import yaml

from wsbridge.core.validators import LIST_MARKERS, QuotedText, describe_character

_NARROW_SPACES = "\u00a0\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f"
_WIDE_SPACES = "\t\u2000\u2001\u2002\u2003\u3000"
_SPACE = re.compile(f"[{_NARROW_SPACES}{_WIDE_SPACES}]")
_WIDE_INDENT = re.compile(
    rf"^[ {_NARROW_SPACES}]*([{_WIDE_SPACES}])[^\S\r\n]*+[^\s#]", re.MULTILINE
)
_MIN_WRAP_COLUMN = 72  # YAML emitters wrap long scalars at column 80

# U+2019 before a short word is an apostrophe, as in Dutch.
_LOOKALIKE_SYNTAX = re.compile(
    r"^(?:[\u201c-\u201f\u2018\u201a\u201b\u00ab\u00bb\u2039\u203a\u300c\u300e\uff02\uff07"
    r"\uff3b\u3010\u00b4\u2032\u2033]|\u2019(?=\w{4}|.*\u2019$))|(?<=^[a-z])[a-z_]*\uff1a"
)
_MISMATCHED_QUOTES = re.compile(r"""(["'])(?:(?!\1).)*[\u201c\u201d\u2019][ \]}]*[\r\n\0]""")
_LOOKALIKE_COMMA = re.compile("[\uff0c\u3001\u060c]")


class TypographyError(yaml.MarkedYAMLError):
    """`problem` names the cause and its fix, and does not quote the file."""


class Loader(yaml.SafeLoader):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        # The scanner finds tokens in `buffer`, but copies their text through `prefix`.
        self._original_text: str = self.buffer
        self.buffer = _SPACE.sub(" ", self.buffer)
        if match := _WIDE_INDENT.search(self._original_text):
            self.forward(match.start())
            raise TypographyError(
                problem=f"is indented with {describe_character(match[1])}. Indent with spaces.",
                problem_mark=self.get_mark(),
            )

    def prefix(self, length: int = 1) -> str:
        return self._original_text[self.pointer : self.pointer + length]

    def scan_plain(self) -> Any:
        token: Any = super().scan_plain()
        if problem := self._find_lookalike(token.value) or self._find_joined_lines(token):
            raise TypographyError(problem=problem, problem_mark=token.start_mark)
        return token

    def scan_flow_scalar(self, style: str) -> yaml.ScalarToken:
        start_mark = self.get_mark()
        if _MISMATCHED_QUOTES.match(self.buffer, self.pointer):
            raise TypographyError(
                problem=f"opens with {style} but closes with a typographic quote. Use {style}.",
                problem_mark=start_mark,
            )
        try:
            token: yaml.ScalarToken = super().scan_flow_scalar(style)
        except yaml.MarkedYAMLError as error:
            problem = (
                "has a backslash in double quotes, where it starts an escape sequence. "
                "Use single quotes."
                if "escape" in (error.problem or "")
                else f"has no closing {style}."
            )
            raise TypographyError(problem=problem, problem_mark=start_mark) from None
        token.value = QuotedText(token.value)
        return token

    def _find_lookalike(self, text: str) -> str | None:
        match = _LOOKALIKE_SYNTAX.search(text) or (
            _LOOKALIKE_COMMA.search(text) if self.flow_level else None
        )
        return match and (
            f"has {describe_character(match[0][-1])}, which is not YAML syntax. Replace it with "
            "the ASCII character or, if it is part of the value, put the value in straight quotes."
        )

    def _find_joined_lines(self, token: Any) -> str | None:
        """Return an error message if `token` spans lines, as a mistyped list does."""
        start, end = token.start_mark, token.end_mark
        if start.line == end.line:
            return None
        first_line, *other_lines = self.buffer[start.index - start.column : end.index].splitlines()
        if (
            len(first_line) >= _MIN_WRAP_COLUMN
            and first_line[: start.column].strip()
            and not any(line.lstrip().startswith(LIST_MARKERS) for line in other_lines)
        ):
            return None
        separator = "separate items with commas" if self.flow_level else "start each item with '- '"
        return (
            f"this value continues on line {end.line + 1}. Check the indentation, put ': ' after "
            f"each key, and {separator}. Quote text that spans lines."
        )
