"""The searchable form of a compiled grammar, determinized lazily as searches reach its nodes."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import regex

from wsbridge.triggers.grammar.compiler import (
    Accept,
    Arc,
    Call,
    Compiler,
    Edge,
    Edges,
    Label,
    Literal,
    Return,
)
from wsbridge.triggers.grammar.templates import Range, Template, ValueList
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.triggers.text.language import Language
from wsbridge.triggers.text.numbers import Numeric, normalize_number
from wsbridge.words import UNSPACED_SCRIPTS

_WORD_BOUNDARY = regex.compile(rf"[\s{UNSPACED_SCRIPTS}]")

Transition: TypeAlias = tuple[Label, "Node"]


class Network:
    """The nodes of one language, shared by all sources' grammars so that lists compile once."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.compiler = Compiler(language)
        self._nodes: dict[frozenset[Edge], Node] = {}
        self._entries: dict[ValueList | Template, Node] = {}

    def get_node(self, edges: Iterable[Edge]) -> "Node":
        unique = tuple(dict.fromkeys(edges))
        return self._nodes.setdefault(frozenset(unique), Node(self, unique))

    def get_entry(self, target: ValueList | Template) -> "Node":
        if target not in self._entries:
            self._entries[target] = self.get_node(self.compiler.rules[target])
        return self._entries[target]


class Node:
    def __init__(self, network: Network, edges: Edges) -> None:
        self.network = network
        self.edges = edges

    @cached_property
    def accepts(self) -> list[Accept]:
        return [edge.label for edge in self.edges if isinstance(edge.label, Accept)]

    @cached_property
    def transitions(self) -> list[Transition]:
        merged: dict[Label, list[Edge]] = {}
        for edge in self.edges:
            if not isinstance(edge.label, Accept):
                merged.setdefault(edge.label, []).extend(edge.successors)
        return [(label, self.network.get_node(edges)) for label, edges in merged.items()]

    @cached_property
    def word_transitions(self) -> list[tuple[Literal, "Node"]]:
        return [(x, node) for x, node in self.transitions if isinstance(x, Literal) and x.forms]

    @cached_property
    def other_transitions(self) -> list[Transition]:
        return [(x, n) for x, n in self.transitions if not (isinstance(x, Literal) and x.forms)]

    @cached_property
    def transitions_by_form(self) -> dict[str, list[Transition]]:
        index: dict[str, list[Transition]] = {}
        for literal, node in self.word_transitions:
            for form in literal.forms:
                index.setdefault(form, []).append((literal, node))
        return index

    @cached_property
    def encodings(self) -> list[str]:
        """The phonetic encoding of each of `word_transitions`."""
        encode_form = self.network.language.encode_form
        return [encode_form(literal.forms[0]) for literal, _ in self.word_transitions]

    @cached_property
    def _sorted_forms(self) -> list[str]:
        return sorted(self.transitions_by_form)

    def has_form_prefix(self, prefix: str) -> bool:
        forms = self._sorted_forms
        index = bisect_left(forms, prefix)
        return index < len(forms) and forms[index].startswith(prefix)


class Cursor(NamedTuple):
    """A position in the network."""

    node: Node
    stack: tuple[Node, ...] = ()  # The return node of each unfinished call

    def follow_arc(self, label: Label, successor: Node) -> "Cursor":
        if isinstance(label, Call):
            return Cursor(successor.network.get_entry(label.target), (*self.stack, successor))
        if isinstance(label, Return):
            return Cursor(self.stack[-1], self.stack[:-1])
        return Cursor(successor, self.stack)

    def has_next_word(self) -> bool:
        """Return whether another word can follow. A suffix, as in `light[s]`, does not count."""
        return any(self._iterate_next_words())

    def iterate_completions(self) -> Iterator[tuple[Accept, frozenset[str]]]:
        """Yield each sentence that further words can complete, and the slots that they fill.

        A list value that they extend counts as the slot "".
        """
        pending = [(*step, frozenset[str]()) for step in self._iterate_next_words()]
        visited = set()
        while pending:
            cursor, label, successor, slots = pending.pop()
            if isinstance(label, Literal | Return) or not label.slot:
                cursor = cursor.follow_arc(label, successor)
                slots |= {""} if _ends_list_value(label) else set()
            else:
                cursor, slots = Cursor(successor, cursor.stack), slots | {label.slot}
            if (cursor, slots) not in visited:
                visited.add((cursor, slots))
                yield from ((accept, slots) for accept in cursor.node.accepts)
                pending += [(cursor, *item, slots) for item in cursor.node.transitions]

    def _iterate_next_words(self) -> Iterator[tuple["Cursor", Label, Node]]:
        """Yield each arc that begins another word, with its cursor, up to a list value's end."""
        pending, visited = [(self, False)], set()
        while pending:
            cursor, follows_boundary = pending.pop()
            for label, successor in cursor.node.transitions:
                is_separate = follows_boundary
                if isinstance(label, Literal):
                    is_separate |= bool(_WORD_BOUNDARY.search(label.text))
                    is_word = bool(label.forms) and is_separate
                else:
                    is_word = not isinstance(label, Return) and bool(label.slot)
                if is_word:
                    yield cursor, label, successor
                elif not _ends_list_value(label):
                    state = cursor.follow_arc(label, successor), is_separate
                    if state not in visited:
                        visited.add(state)
                        pending.append(state)


def _ends_list_value(label: Label) -> bool:
    return isinstance(label, Return) and label.fills_slot


class Derivation(NamedTuple):
    """The sentence, in the config's spelling, and the slot values along a path."""

    text: str = ""
    slots: tuple[tuple[str, Any], ...] = ()
    open_slot: tuple[str, int] = ("", 0)  # the list being read, and its offset in `text`
    max_value_length: int = 0  # in characters, among the list values in `text`

    def follow_arc(self, label: Label) -> "Derivation":
        if isinstance(label, Literal):
            return Derivation(self.text + label.text, *self[1:])
        if isinstance(label, Call) and label.slot:
            return self._replace(open_slot=(label.slot, len(self.text)))
        if isinstance(label, Return) and label.fills_slot:
            slot, offset = self.open_slot
            value = " ".join(self.text[offset:].split()) if label.value is None else label.value
            length = max(self.max_value_length, len(self.text) - offset)
            return self._replace(slots=(*self.slots, (slot, value)), max_value_length=length)
        return self

    def add_number(self, label: Range, number: Numeric) -> "Derivation":
        value = normalize_number(round(float(number * label.multiplier), 9))
        return self._replace(text=f"{self.text}{number}", slots=(*self.slots, (label.slot, value)))


class Grammar:
    def __init__(
        self, triggers: Iterable[TriggerConfig], language: Language, network: Network | None = None
    ) -> None:
        self.language = language
        self._network = network = network or Network(language)
        sentences = [(trigger, template) for trigger in triggers for template in trigger.templates]
        self.is_empty = not sentences
        self.has_alerts = any(trigger.alert for trigger, _ in sentences)
        self.skip_words = frozenset[str]().union(
            *{template.skip_words for _, template in sentences}
        )
        self.root = network.get_node(
            edge for sentence in sentences for edge in network.compiler.compile_sentence(*sentence)
        )

    def warm_up(self) -> None:
        """Build the number tables and index the widest nodes, which are the entries."""
        self.language.tokenize_text("a")
        entries = map(self._network.get_entry, list(self._network.compiler.rules))
        for node in (self.root, *entries):
            for wide_node in (node, *(successor for _, successor in node.transitions[:100])):
                _ = wide_node.has_form_prefix(""), wide_node.other_transitions, wide_node.encodings

    def export_rules(self) -> list[list[Arc]]:
        """Return the network as lists of (source state, target state, label), one list per rule.

        Rule 0 holds the sentences. In each rule state 0 is the start and state 1 the end. A label
        is one normalized spelling of a token, "" for epsilon, the index of a rule to call,
        `WILDCARD` or `NUMBER`.
        """
        return self._network.compiler.export_rules(self.root.edges)
