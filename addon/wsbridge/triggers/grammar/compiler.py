"""Compiles sentence templates into a recursive transition network.

Each list and each expansion rule is compiled once and then called, so the network's size is
proportional to the config and not to the number of sentences that it expands to.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, groupby
from typing import Any, TypeAlias

import hassil
import regex

from wsbridge.triggers.grammar.templates import ListSlot, Range, Template, ValueList, Wildcard
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.triggers.text.language import Language, Token
from wsbridge.triggers.text.tokenizations import split_clock_times

WILDCARD = -1
NUMBER = -2
_WRITTEN_CLOCK_TIME = regex.compile(r"\d[:.]\d\d")

Arc: TypeAlias = tuple[int, int, str | int]


@dataclass(frozen=True, slots=True)
class Literal:
    """One token or, if `forms` is empty, the spaces and punctuation between tokens."""

    text: str
    forms: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Call:
    """Enters a list, which fills `slot`, or an expansion rule."""

    target: ValueList | Template
    slot: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Return:
    """Ends a list value or an expansion rule."""

    fills_slot: bool = False
    value: Any = None  # None: the text of the list value


@dataclass(frozen=True, slots=True, eq=False)
class Accept:
    trigger: TriggerConfig
    template: Template


Label: TypeAlias = Literal | Call | Return | Range | Wildcard


@dataclass(frozen=True, slots=True, eq=False)
class Edge:
    label: Label | Accept
    successors: tuple["Edge", ...] = field(default=(), repr=False)


Edges: TypeAlias = tuple[Edge, ...]


class Compiler:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.rules: dict[ValueList | Template, Edges] = {}
        self._sentences: dict[tuple[str, Template], Edges] = {}
        self._get_literals = cache(self._build_literals)

    def compile_sentence(self, trigger: TriggerConfig, template: Template) -> Edges:
        if (key := (trigger.id, template)) not in self._sentences:
            self._sentences[key] = self._compile_template(template, Accept(trigger, template))
        return self._sentences[key]

    def export_rules(self, root: Edges) -> list[list[Arc]]:
        """Flatten the network below `root`; `Grammar.export_rules` describes the format."""
        entries = [root]
        indices: dict[ValueList | Template, int] = {}

        def export_label(label: Label | Accept) -> list[str | int]:
            match label:
                case Literal(forms=(_, *_) as forms):
                    return [NUMBER if form[0] == "<" else form for form in forms]
                case Call(target):
                    if indices.setdefault(target, len(entries)) == len(entries):
                        entries.append(self.rules[target])
                    return [indices[target]]
                case Range() | Wildcard():
                    return [NUMBER if isinstance(label, Range) else WILDCARD]
            return [""]

        rules = []
        for entry in entries:  # `entries` grows as calls are discovered
            states, queue = {entry: 0, (): 1}, [entry]
            arcs: list[Arc] = []
            for source, edges in ((states[edges], edges) for edges in queue):
                for edge in edges:
                    if edge.successors not in states:
                        states[edge.successors] = len(states)
                        queue.append(edge.successors)
                    target = states[edge.successors]
                    arcs += [(source, target, label) for label in export_label(edge.label)]
            rules.append(arcs)
        return rules

    def _compile_template(self, template: Template, end: Return | Accept) -> Edges:
        return self._compile_expression(template, template.expression, (Edge(end),))

    def _compile_expression(
        self, template: Template, expression: hassil.Expression, successors: Edges
    ) -> Edges:
        """Return the edges that lead through `expression` to `successors`."""
        match expression:
            case hassil.TextChunk():
                variants = self._get_literals(expression.original_text)
                return _merge_edges(_chain_literals(literals, successors) for literals in variants)
            case hassil.Alternative(items):
                return _merge_edges(
                    self._compile_expression(template, item, successors) for item in items
                )
            case hassil.Permutation(items):
                return self._compile_permutation(template, items, successors)
            case hassil.Group(items):
                for item in reversed(list(_merge_text_chunks(items))):
                    successors = self._compile_expression(template, item, successors)
                return successors
        match reference := template.references[id(expression)]:
            case Template():
                label: Label = self._compile_call(Call(reference))
            case ListSlot(slot, values):
                label = self._compile_call(Call(values, slot))
            case _:
                label = reference
        return (Edge(label, successors),)

    def _compile_call(self, call: Call) -> Call:
        if (target := call.target) not in self.rules:
            self.rules[target] = (
                self._compile_template(target, Return())
                if isinstance(target, Template)
                else _merge_edges(
                    self._compile_template(template, Return(True, value))
                    for template, value in target.items
                )
            )
        return call

    def _compile_permutation(
        self, template: Template, items: list[hassil.Expression], successors: Edges
    ) -> Edges:
        @cache
        def compile_subset(indices: frozenset[int]) -> Edges:
            branches = (
                self._compile_expression(template, items[index], compile_subset(indices - {index}))
                for index in sorted(indices)
            )
            return _merge_edges(branches) if indices else successors

        return compile_subset(frozenset(range(len(items))))

    def _build_literals(self, text: str) -> list[list[Literal]]:
        """Return the literals of each tokenization of `text`."""
        variants = [self.language.tokenize_text(text)]
        if _WRITTEN_CLOCK_TIME.search(text):
            variants.append(split_clock_times(self.language, text, variants[0]))
        return [list(_convert_tokens(text, tokens)) for tokens in variants]


def _convert_tokens(text: str, tokens: list[Token]) -> Iterator[Literal]:
    end = 0
    for token in tokens:
        yield Literal(text[end : token.end], token.forms)
        end = token.end
    if text[end:]:
        yield Literal(text[end:])


def _chain_literals(literals: list[Literal], successors: Edges) -> Edges:
    for literal in reversed(literals):
        if "" in literal.forms:  # an optional part of a clock time
            spoken = Literal(literal.text, tuple(filter(None, literal.forms)))
            successors = (Edge(Literal(literal.text), successors), Edge(spoken, successors))
        else:
            successors = (Edge(literal, successors),)
    return successors


def _merge_edges(branches: Iterator[Edges]) -> Edges:
    return tuple(dict.fromkeys(chain.from_iterable(branches)))


def _merge_text_chunks(items: list[hassil.Expression]) -> Iterator[hassil.Expression]:
    """Merge adjacent text chunks, so that "twenty two" is tokenized as one number."""
    for _, group in groupby(items, type):
        run = list(group)
        texts = [item.original_text for item in run if isinstance(item, hassil.TextChunk)]
        yield from [hassil.TextChunk("".join(texts))] if texts else run
