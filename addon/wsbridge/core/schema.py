"""Builds voluptuous schemas from annotated dataclasses, so that each key is declared once.

A field's validator is its `Annotated` metadata. Cross-field validation goes in `__post_init__`,
which raises `Invalid` with the path of the offending key.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any

import voluptuous as vol

from wsbridge.core.validators import (
    LIST_MARKERS,
    MAX_TEXT_LENGTH,
    QuotedText,
    Secret,
    normalize_name,
    suggest_name,
)

Validator = Callable[[Any], Any]

_SEPARATOR = re.compile(r"[,\uff0c\u3001](?![^{]*\})")  # a comma, except in a range's braces


@cache
def get_validators(settings: type) -> Mapping[str, Validator]:
    """Return the validator of each config key of the dataclass `settings`."""
    return {
        item.name: item.type.__metadata__[0]
        for item in fields(settings)
        if hasattr(item.type, "__metadata__")
    }


@cache
def _compile_schema(settings: type) -> vol.Schema:
    return vol.Schema(get_validators(settings))


@contextmanager
def prefix_error_path(*path: str | int) -> Iterator[None]:
    """Prepend `path` to the key path of any `Invalid` raised in the block."""
    try:
        yield
    except vol.Invalid as error:
        error.prepend(list(path))
        raise


@dataclass(frozen=True)
class Keys:
    """Validates a mapping and returns the provided keys. A null value counts as omitted."""

    settings: type
    renamed_keys: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __call__(self, value: Any) -> dict[str, Any]:
        validators = get_validators(self.settings)
        if not isinstance(value, dict):
            raise vol.Invalid(
                f"must be a section with keys such as '{next(iter(validators))}: ...'."
            )
        for key in value:
            if key not in validators:
                raise self._create_unknown_key_error(str(key), value[key], validators)
        # A null secret is an error: it is usually an unquoted value that starts with #. A null
        # list is empty: its default could be wider than the entries that were commented out.
        provided = {
            key: item
            for key, item in value.items()
            if item is not None or isinstance(validators[key], Secret | ListOf)
        }
        validated: dict[str, Any] = _compile_schema(self.settings)(provided)
        return validated

    def _create_unknown_key_error(
        self, key: str, value: Any, validators: Iterable[str]
    ) -> vol.Invalid:
        """Avoid quoting the key if it may be part of a secret, as in `{password:a,b}`."""
        if (name := re.split(r"[:=]", key)[0].strip()) in validators:
            return vol.Invalid("requires a colon and a space before its value.", [name])
        new_key = {normalize_name(old): new for old, new in self.renamed_keys.items()}.get(
            normalize_name(key)
        )
        hint = (
            f" Did you mean '{new_key}'?"
            if new_key
            else self._suggest_section(name) or suggest_name(name, validators)
        )
        allowed = f"Allowed keys: {', '.join(validators)}."
        if value is None and not hint:
            return vol.Invalid(
                f"has an unknown key without a value. Quote text that contains a comma. {allowed}"
            )
        return vol.Invalid(f"unknown key.{hint} {allowed}", [name])

    def _suggest_section(self, name: str) -> str:
        """Return a hint for a key that belongs in a subsection or is written as `section.key`."""
        prefix, _, key = name.rpartition(".")
        sections = [
            f"'{section}:'"
            for section, child in get_validators(self.settings).items()
            if isinstance(child, Keys) and key in get_validators(child.settings)
            if prefix in ("", section)
        ]
        return f" Put '{key}:' indented under {' or '.join(sections)}." if sections else ""


@dataclass(frozen=True)
class Section(Keys):
    """Validates a mapping and constructs its dataclass."""

    def __call__(self, value: Any) -> Any:
        provided = super().__call__(value)
        for item in fields(self.settings):
            is_required = item.default is MISSING and item.default_factory is MISSING
            if is_required and item.name not in provided:
                raise vol.Invalid(f"requires the key '{item.name}'.")
        return self.settings(**provided)


@dataclass(frozen=True)
class ListOf:
    """Validates a list. A single item is accepted as a list of one."""

    item: Validator
    unique: str | None = None  # name of an attribute that must be unique among the items
    max_items: int | None = None

    def __call__(self, value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list):
            self._check_single_item(value)
            return () if value is None else (self.item(value),)
        if self.max_items and len(value) > self.max_items:
            raise vol.Invalid(f"must have at most {self.max_items:,} items, not {len(value):,}.")
        items = tuple(vol.Schema([self.item])(value))
        seen_names = set()
        for index, item in enumerate(items if self.unique else ()):
            name = getattr(item, self.unique or "")
            if name in seen_names:
                raise vol.Invalid(f"the {self.unique} '{name}' is used twice.", [index])
            seen_names.add(name)
        return items

    def _check_single_item(self, value: Any) -> None:
        """Reject a `value` that was probably meant as a list."""
        if self._is_keyed_by_name(value):
            raise vol.Invalid(
                "must be a list: start each item with '- ', and put its name in a key."
            )
        if not isinstance(value, str) or isinstance(value, QuotedText):
            return
        if value.startswith(LIST_MARKERS):
            raise vol.Invalid("must be a list: start each item with a hyphen and a space, '- '.")
        if _SEPARATOR.search(value[:MAX_TEXT_LENGTH]):
            raise vol.Invalid(
                "contains a comma. Write several items as [a, b], or put one item in quotes."
            )

    def _is_keyed_by_name(self, value: Any) -> bool:
        """Whether `value` is a mapping from names to items: `kitchen: {microphone: default}`."""
        return (
            isinstance(self.item, Keys)
            and isinstance(value, dict)
            and any(isinstance(child, dict) for child in value.values())
            and not value.keys() & get_validators(self.item.settings).keys()
        )


@dataclass(frozen=True)
class Scope(ListOf):
    """A list that narrows a default, such as a trigger's sources. It must not be empty."""

    def __call__(self, value: Any) -> tuple[Any, ...]:
        if not (items := super().__call__(value)):
            raise vol.Invalid(
                "is empty. List at least one item, or remove the key for its default."
            )
        return items
