"""The `lists` and `expansion_rules` sections."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import voluptuous as vol

from wsbridge.core.normalization import normalize_text
from wsbridge.core.schema import ListOf
from wsbridge.core.validators import IDENTIFIER, Choice, Flag, Number, QuotedText, Text
from wsbridge.triggers.grammar.templates import (
    Range,
    SlotList,
    TemplateError,
    TemplateParser,
    ValueList,
    Wildcard,
)
from wsbridge.triggers.text.numbers import Numeric, normalize_number

MAX_VALUE_COUNT = 50_000
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,6})?")
_DIGITS = re.compile(r"((?<!\w)-)?\d{1,15}(\.\d{1,15})?")
# Excludes a decimal comma, as in 2,5
_SEPARATOR = re.compile(r"(?<!\d),|,(?!\d)|[\uff0c\u3001\u060c]")
_FRACTION_STEPS = {"halves": 0.5, "tenths": 0.1}
_BOUND = Number(-1e9, 1e9)
_RANGE_SCHEMA = vol.Schema(
    {
        "from": _BOUND,
        "to": _BOUND,
        "step": Number(0.001, 1e9),
        "multiplier": _BOUND,
        "fractions": Choice(tuple(_FRACTION_STEPS)),
        # Valid in Home Assistant, and without effect here: the recognizer chooses the notation.
        vol.Any("type", "digits", "words", "words_language"): object,
    }
)


def validate_template(value: Any) -> str:
    """Collapse whitespace, so that a template may span several lines."""
    return Text()(" ".join(value.split()) if isinstance(value, str) else value)


RULES_SCHEMA = vol.Schema({str: validate_template})


def validate_range(value: Any) -> Range:
    keys = {"step": 1, "multiplier": 1, **_RANGE_SCHEMA(value)}
    if not {"from", "to"} <= keys.keys():
        raise vol.Invalid("needs the keys 'from' and 'to'.")
    if keys["from"] > keys["to"]:
        raise vol.Invalid("contains no number: 'from' must not exceed 'to'.")
    keys["step"] = _FRACTION_STEPS.get(keys.get("fractions", ""), keys["step"])
    numbers = (float(keys[key]) for key in ("from", "to", "step", "multiplier"))
    return Range("", *map(normalize_number, numbers))


def convert_scalar(value: Any) -> str | Numeric:
    """Return an unquoted number as a number, and any other scalar as text."""
    text = Text()(value)
    is_number = _PLAIN_NUMBER.fullmatch(text) and not isinstance(value, QuotedText)
    return normalize_number(float(text)) if is_number else str(text)


def _validate_list_value(value: Any) -> tuple[str, str | Numeric]:
    """Return (template text, slot value)."""
    if not isinstance(value, dict):
        if re.search(r"[(\[|;]", text := Text()(value)):
            raise vol.Invalid("has several spoken forms, so it needs the keys 'in' and 'out'.")
        if _SEPARATOR.search(text) and not isinstance(value, QuotedText):
            raise vol.Invalid(
                "contains a comma. Write each value as its own item, "
                "or write one value with a comma as {in: a b, out: 'a, b'}."
            )
        return text, convert_scalar(value)
    if value.keys() != {"in", "out"}:
        raise vol.Invalid("must be text, or have only the keys 'in' and 'out'.")
    return Text()(value["in"]), convert_scalar(value["out"])


@dataclass(frozen=True, kw_only=True)
class ListConfig:
    name: Annotated[str, IDENTIFIER]
    values: Annotated[
        tuple[tuple[str, str | Numeric], ...],
        ListOf(_validate_list_value, max_items=MAX_VALUE_COUNT),
    ] = ()
    range: Annotated[Range | None, validate_range] = None
    wildcard: Annotated[bool, Flag()] = False

    def __post_init__(self) -> None:
        if [bool(self.values), bool(self.range), self.wildcard].count(True) != 1:
            raise vol.Invalid("needs exactly one of 'values', 'range' and 'wildcard: true'.")

    @cached_property
    def slot_list(self) -> SlotList:
        """The parsed list. Raises `Invalid` for a malformed or ambiguous value."""
        if not self.values:
            return self.range or Wildcard("")
        parser, items = TemplateParser({}, {}), []
        first_by_pronunciation: dict[str, tuple[str, str | Numeric]] = {}
        for index, (text, value) in enumerate(self.values):
            with report_template_errors("values", index):
                items.append((parser.parse_value(text), value))
                first = first_by_pronunciation.setdefault(_get_collision_key(text), (text, value))
                if first[1] != value:
                    raise TemplateError(
                        f"'{text}' sounds the same as '{first[0]}', but has another value. "
                        "Give one a different spoken form with 'in' and 'out'."
                    )
        return ValueList(tuple(items))


def _get_collision_key(text: str) -> str:
    """Normalize `text`, keeping numbers apart: 1.10 equals 1.1, but not 110."""
    if re.search(r"[(\[|;]", text):
        return text
    words = _DIGITS.sub(lambda digits: f"\0{float(digits[0])}\0", text).split("\0")
    return "\0".join(
        word if index % 2 else normalize_text(word) for index, word in enumerate(words)
    )


@contextmanager
def report_template_errors(*path: str | int) -> Iterator[None]:
    """Convert a `TemplateError` into a validation error at `path`."""
    try:
        yield
    except TemplateError as error:
        raise vol.Invalid(str(error), list(path)) from None
