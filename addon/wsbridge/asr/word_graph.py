"""A grammar in serializable form, and a lazily determinized automaton over its characters."""

from bisect import bisect_left, bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from threading import Lock
from typing import Self, TypeAlias

import numpy as np
from msgspec import msgpack

WILDCARD = -1

# Normalized text (empty for an epsilon arc), alternative non-empty texts, the index of a rule to
# call, or `WILDCARD`
Label: TypeAlias = str | tuple[str, ...] | int
Arc: TypeAlias = tuple[int, int, Label]  # (source, target, label)
# The unread part of a label, and the nodes that it leads to
_Item: TypeAlias = tuple[str, frozenset[int]]

_INDEX_TYPE = np.dtype("<i4")
_MAX_CACHED_AUTOMATA = 32
_MAX_CACHED_TRANSITIONS = 20_000


@dataclass(frozen=True)
class WordGraph:
    """A recursive transition network. Rule 0 is the root; node 0 of a rule is initial, 1 final."""

    digest: str
    encoded_rules: bytes = field(default=b"", repr=False)  # Empty in a reference to a cached graph

    @classmethod
    def from_rules(cls, rules: Iterable[Iterable[Arc]]) -> Self:
        """Encode the distinct labels, and for each rule an array of arcs, sorted by source."""
        label_indices: dict[Label, int] = {}
        tables = []
        for arcs in (*rules, [(0, 1, "")]):  # The last rule has the index `WILDCARD`.
            rows = (
                (source, target, label_indices.setdefault(label, len(label_indices)))
                for source, target, label in arcs
            )
            table = np.fromiter(rows, np.dtype((_INDEX_TYPE, 3)))
            tables.append(table[table[:, 0].argsort(kind="stable")].T.tobytes())
        encoded = msgpack.encode((list(label_indices), tables))
        return cls(sha256(encoded).hexdigest(), encoded)


class _RuleState:
    """A deterministic state inside one rule."""

    def __init__(self, rule: "_Rule", items: frozenset[_Item]) -> None:
        self._rule = rule
        self._items = [item for item in items if item[0]]
        self._call_targets: dict[int, frozenset[int]] = {}
        nodes = set[int]()
        targets_by_label: dict[Label, list[int]] = defaultdict(list)
        pending = targets_by_label[""]
        pending += [node for unread, targets in items if not unread for node in targets]
        while pending:
            if (node := pending.pop()) not in nodes:
                nodes.add(node)
                for target, label in rule.iterate_arcs(node):
                    targets_by_label[label].append(target)
        for label, targets in ((x, frozenset(y)) for x, y in targets_by_label.items() if y):
            if isinstance(label, int):
                self._call_targets[label] = targets
            else:
                texts = (label,) if isinstance(label, str) else label
                self._items += [(text, targets) for text in texts]
        self.is_between_labels = bool(nodes)
        self.is_final = 1 in nodes

    @cached_property
    def calls(self) -> list[tuple[int, "_RuleState"]]:
        """Each called rule, with the state that follows it."""
        targets = self._call_targets.items()
        return [(index, self._rule.get_state([("", nodes)])) for index, nodes in targets]

    def read_character(self, character: str) -> "_RuleState | None":
        items = self._items_by_character.get(character)
        return self._rule.get_state(items) if items else None

    @cached_property
    def _items_by_character(self) -> dict[str, frozenset[_Item]]:
        grouped = defaultdict(list)
        for unread, targets in self._items:
            grouped[unread[0]].append((unread[1:], targets))
        return {character: frozenset(items) for character, items in grouped.items()}


class _Rule:
    """Reads arcs from the encoded array, since objects for all of them need 50 times the memory."""

    def __init__(self, labels: Sequence[Label], encoded_arcs: bytes) -> None:
        self._labels = labels
        table = np.frombuffer(encoded_arcs, _INDEX_TYPE).reshape(3, -1)
        self._sources, self._targets, self._label_indices = (row.data for row in table)
        self._states: dict[frozenset[_Item], _RuleState] = {}

    @cached_property
    def start(self) -> _RuleState:
        return self.get_state([("", frozenset([0]))])

    def get_state(self, items: Iterable[_Item]) -> _RuleState:
        key = frozenset(items)
        return self._states.get(key) or self._states.setdefault(key, _RuleState(self, key))

    def iterate_arcs(self, source: int) -> Iterator[tuple[int, Label]]:
        """Yield the target and the label of each arc from node `source`."""
        for index in range(bisect_left(self._sources, source), bisect_right(self._sources, source)):
            yield self._targets[index], self._labels[self._label_indices[index]]


# A set of call stacks, innermost rule last. The empty set rejects; the empty stack accepts.
State: TypeAlias = frozenset[tuple[_RuleState, ...]]


class Automaton:
    """Each rule is determinized once, however many sentences call it."""

    def __init__(self, graph: WordGraph) -> None:
        labels, tables = msgpack.decode(graph.encoded_rules, type=tuple[list[Label], list[bytes]])
        self._rules = [_Rule(labels, table) for table in tables]
        self._wildcard = self._rules[WILDCARD].start
        self._read_character = lru_cache(_MAX_CACHED_TRANSITIONS)(self._compute_transition)
        self.start = self._compute_closure([(self._rules[0].start,)])

    def read_text(self, state: State, text: str, allow_wildcard: bool = True) -> State:
        """Return the state after normalized `text`."""
        for character in text:
            if not (state := self._read_character(state, character, allow_wildcard)):
                break
        return state

    def is_word_end(self, state: State) -> bool:
        """Return whether a sentence, or some of its words other than a wildcard's, end here."""
        rule_states = [stack[-1] for stack in state if stack]
        is_between_words = any(item.is_between_labels for item in rule_states)
        return is_sentence_end(state) or (is_between_words and self._wildcard not in rule_states)

    def _compute_transition(self, state: State, character: str, allow_wildcard: bool) -> State:
        stacks = []
        for stack in filter(None, state):
            if allow_wildcard and stack[-1] is self._wildcard:
                stacks.append(stack)
            elif following := stack[-1].read_character(character):
                stacks.append((*stack[:-1], following))
        return self._compute_closure(stacks)

    def _compute_closure(self, pending: list[tuple[_RuleState, ...]]) -> State:
        stacks = set()
        while pending:
            if (stack := pending.pop()) in stacks:
                continue
            stacks.add(stack)
            for index, following in stack[-1].calls if stack else ():
                pending.append((*stack[:-1], following, self._rules[index].start))
            if stack and stack[-1].is_final:
                pending.append(stack[:-1])
        return frozenset(stacks)


def is_sentence_end(state: State) -> bool:
    return () in state


class AutomatonCache:
    """The recently used automata, so that a graph is transferred and compiled only once."""

    def __init__(self) -> None:
        self._automata: OrderedDict[str, Automaton] = OrderedDict()
        self._lock = Lock()

    def get_automaton(self, graph: WordGraph) -> Automaton | None:
        """Return None if `graph` is a reference to a graph that is not cached."""
        with self._lock:
            if graph.digest not in self._automata:
                if not graph.encoded_rules:
                    return None
                self._automata[graph.digest] = Automaton(graph)
            self._automata.move_to_end(graph.digest)
            if len(self._automata) > _MAX_CACHED_AUTOMATA:
                self._automata.popitem(last=False)
            return self._automata[graph.digest]
