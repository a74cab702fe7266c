"""Parses and validates sentence templates in Home Assistant's syntax."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import hassil
from hassil.parser import ParseError

from wsbridge.core.validators import suggest_name
from wsbridge.triggers.text.numbers import Numeric, normalize_number

MAX_TEMPLATE_CHARACTERS = 4000
_MAX_BRACKET_DEPTH = 10
_MAX_RULE_DEPTH = 10
_MAX_TEMPLATE_SIZE = 2000
_MAX_EXPANDED_SIZE = 50_000
_NUMBER = r"\d{1,9}(?:\.\d{1,3})?"
_RANGE = re.compile(rf"(-?{_NUMBER})\.\.(-?{_NUMBER})(?:,({_NUMBER}))?")
_NAME = re.compile(r"[\w-]{1,64}")
_SYNTAX_CHARACTER = re.compile(r"[][(){}<>|;\\]")
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class TemplateError(ValueError):
    pass


@dataclass(frozen=True)
class Range:
    slot: str
    minimum: Numeric
    maximum: Numeric
    step: Numeric = 1
    multiplier: Numeric = 1

    def __contains__(self, number: Numeric) -> bool:
        step_count = (number - self.minimum) / self.step
        return self.minimum <= number <= self.maximum and abs(step_count - round(step_count)) < 1e-6

    def __str__(self) -> str:
        return f"{self.minimum}..{self.maximum}" + f",{self.step}" * (self.step != 1)


@dataclass(frozen=True)
class Wildcard:
    slot: str


@dataclass(frozen=True, eq=False)
class ValueList:
    items: tuple[tuple["Template", Any], ...]  # (spoken form, slot value or None for that form)


@dataclass(frozen=True)
class ListSlot:
    slot: str
    values: ValueList


class Summary(NamedTuple):
    size: int = 1  # Number of expressions, counting each state of a permutation
    expanded_size: int = 1  # `size` with expansion rules inlined
    has_required_word: bool = False
    slot_names: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Template:
    """hassil's syntax tree, and the target of each list or rule reference in it."""

    expression: hassil.Expression
    references: Mapping[int, "Reference"]  # by `id` of the referring expression
    summary: Summary
    fixed_slots: Mapping[str, Any] = field(default_factory=dict)
    skip_words: frozenset[str] = frozenset()  # normalized; ignored at any position


Reference: TypeAlias = Range | Wildcard | ListSlot | Template
SlotList: TypeAlias = ValueList | Range | Wildcard  # `slot` is set by each reference


class TemplateParser:
    """Resolves references against `lists` and `rules`.

    Parsers that share a `rule_cache` return one object for equal rules, which then compile once.
    """

    def __init__(
        self,
        lists: Mapping[str, SlotList],
        rules: Mapping[str, str],
        rule_cache: dict[object, Template] | None = None,
    ) -> None:
        self._lists = lists
        self._rule_texts = rules
        self._rule_cache = {} if rule_cache is None else rule_cache
        self._rules: dict[str, Template] = {}
        self._rule_stack: list[str] = []

    def parse_sentence(self, text: str) -> Template:
        template = self._parse_template(text)
        if not template.summary.has_required_word:
            raise TemplateError("needs a word that is not optional, or any speech would match it.")
        return template

    def parse_value(self, text: str) -> Template:
        template = self.parse_sentence(text)
        if template.summary.slot_names:
            raise TemplateError("a list value cannot contain a {slot}.")
        return template

    def resolve_missing_list(self, name: str, slot: str) -> SlotList:
        """Return a wildcard for `name`. Raise if it is aliased or resembles a list's name."""
        similar = get_close_matches(name.lower(), self._lists, 1, 0.75)
        if similar or name != slot:
            hint = f" Did you mean '{similar[0]}'?" if similar else ""
            raise TemplateError(
                f"there is no list '{name}'.{hint} "
                "To match any words, declare it as a list with 'wildcard: true'."
            )
        return Wildcard(slot)

    def _parse_template(self, text: str) -> Template:
        references: dict[int, Reference] = {}
        expression = _parse_expression(text)
        summary = self._resolve_expression(expression, references)
        if summary.size > _MAX_TEMPLATE_SIZE or summary.expanded_size > _MAX_EXPANDED_SIZE:
            raise TemplateError(
                f"is too complex: the limit is {_MAX_TEMPLATE_SIZE:,} parts, or "
                f"{_MAX_EXPANDED_SIZE:,} with its rules expanded. "
                "Each semicolon doubles the count of its group."
            )
        return Template(expression, references, summary)

    def _resolve_expression(
        self, expression: hassil.Expression, references: dict[int, Reference]
    ) -> Summary:
        """Add the targets of the references in `expression` to `references`, and summarize it."""
        if isinstance(expression, hassil.TextChunk):
            return Summary(has_required_word=any(map(str.isalnum, expression.original_text)))
        if isinstance(expression, hassil.ListReference):
            slot = self._resolve_slot(expression.list_name.strip(), expression.slot_name.strip())
            references[id(expression)] = slot
            return Summary(1, 1, not isinstance(slot, Wildcard), frozenset([slot.slot]))
        if isinstance(expression, hassil.RuleReference):
            rule = references[id(expression)] = self._resolve_rule(expression.rule_name.strip())
            return rule.summary._replace(size=1)
        assert isinstance(expression, hassil.Group)
        items = [self._resolve_expression(item, references) for item in expression.items]
        is_alternative = isinstance(expression, hassil.Alternative)
        names = frozenset[str]()
        for item in items:
            if not is_alternative and (repeated := names & item.slot_names):
                self.handle_repeated_slot(min(repeated))
            names |= item.slot_names
        exponent = len(items) - 1 if isinstance(expression, hassil.Permutation) else 0
        return Summary(
            sum(item.size for item in items) << exponent,
            sum(item.expanded_size for item in items) << exponent,
            (all if is_alternative else any)(item.has_required_word for item in items),
            names,
        )

    def handle_repeated_slot(self, name: str) -> None:
        raise TemplateError(f"fills '{name}' twice. Rename one, as in {{{name}:other}}.")

    def _resolve_rule(self, name: str) -> Template:
        if name in self._rules:
            return self._rules[name]
        if name not in self._rule_texts:
            hint = suggest_name(name, self._rule_texts)
            raise TemplateError(f"there is no expansion rule <{name}>.{hint}")
        if name in self._rule_stack or len(self._rule_stack) >= _MAX_RULE_DEPTH:
            raise TemplateError(
                f"<{name}> is recursive, or more than {_MAX_RULE_DEPTH} rules deep."
            )
        self._rule_stack.append(name)
        try:
            rule = self._parse_template(self._rule_texts[name])
        except TemplateError as error:
            raise TemplateError(f"in <{name}>: {error}") from None
        finally:
            self._rule_stack.pop()
        key = (self._rule_texts[name], *rule.references.values())
        return self._rules.setdefault(name, self._rule_cache.setdefault(key, rule))

    def _resolve_slot(self, name: str, slot: str) -> Range | Wildcard | ListSlot:
        if bounds := _RANGE.fullmatch(name):
            minimum, maximum, step = (normalize_number(float(x or 1)) for x in bounds.groups())
            if slot == name:
                raise TemplateError(f"a range needs a name, as in {{{name}:minutes}}.")
            if minimum > maximum or not step:
                raise TemplateError(f"the range {name} contains no number.")
        for word in (slot,) if bounds else (name, slot):
            if not _NAME.fullmatch(word) or word[0].isdigit():
                raise TemplateError(
                    f"'{word}' is neither a name, as in {{room}}, "
                    "nor a range, as in {1..9:level}."
                )
        if bounds:
            return Range(slot, minimum, maximum, step)
        target = self._lists[name] if name in self._lists else self.resolve_missing_list(name, slot)
        if isinstance(target, ValueList):
            return ListSlot(slot, target)
        return replace(target, slot=slot)


def check_common_mistakes(text: str) -> None:
    """Reject syntax that hassil accepts, but that would fire on a part of the intended sentence."""
    if "*" in text.split():
        raise TemplateError("has a '*'. To match any words, name a wildcard, as in {song}.")
    depth = 0
    for symbol in re.findall(r"\\.|[][()|]", text):
        depth += (symbol in ("(", "[")) - (symbol in (")", "]"))
        if symbol == "|" and not depth and " " in text.strip():
            raise TemplateError(
                "has a '|' outside brackets. Enclose its alternatives: 'turn (on|off) the TV'."
            )


def escape_text(text: str) -> str:
    """Return the template that matches `text` literally."""
    return _SYNTAX_CHARACTER.sub(r"\\\g<0>", text)


@lru_cache(maxsize=512)
def _parse_expression(text: str) -> hassil.Expression:
    if len(text) > MAX_TEMPLATE_CHARACTERS:
        raise TemplateError(f"may have at most {MAX_TEMPLATE_CHARACTERS:,} characters.")
    if not _SYNTAX_CHARACTER.search(text):
        return hassil.TextChunk(text.strip())
    _check_brackets(text)
    try:
        return hassil.parse_sentence(text).expression
    except (ParseError, AssertionError):
        raise TemplateError("is not a template: look for empty brackets or a stray \\.") from None


def _check_brackets(text: str) -> None:
    stack: list[str] = []
    for bracket in re.findall(r"\\.|[][(){}<>]", text):
        if bracket in _CLOSING_BRACKETS:
            stack.append(bracket)
        elif len(bracket) == 1 and not (stack and _CLOSING_BRACKETS[stack.pop()] == bracket):
            raise TemplateError(f"has a '{bracket}' without a matching opening bracket.")
        if len(stack) > _MAX_BRACKET_DEPTH:
            raise TemplateError(f"has brackets more than {_MAX_BRACKET_DEPTH} deep.")
    if stack:
        raise TemplateError(f"has a '{stack[-1]}' without its '{_CLOSING_BRACKETS[stack[-1]]}'.")
