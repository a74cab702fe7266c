"""Enumerates the paths through a grammar that consume a token sequence exactly."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from wsbridge.triggers.grammar.compiler import Label
from wsbridge.triggers.grammar.graph import Cursor, Derivation, Grammar, Node
from wsbridge.triggers.grammar.templates import Range, Wildcard
from wsbridge.triggers.text.language import Language, Token, find_phrases, find_phrases_at
from wsbridge.triggers.text.numbers import Numeric
from wsbridge.words import UNSPACED_SCRIPTS

_WORD_SEPARATOR = regex.compile(rf"[\s{UNSPACED_SCRIPTS}]")


class State(NamedTuple):
    """A search state, which determines a path's continuations and is visited once."""

    cursor: Cursor
    position: int  # index of the next token
    remainder: str = ""  # unconsumed part of the previous token; matching ignores spaces
    is_in_wildcard: bool = False
    has_content: bool = False  # Whether the open wildcard has consumed more than stop words
    needs_skip_words: bool = False  # valid only for a template that declares skip words
    is_out_of_range: bool = False


class Captures(NamedTuple):
    start_index: int
    derivation: Derivation = Derivation()
    wildcards: tuple[tuple[str, int, int], ...] = ()  # (slot, start index, end index)
    skipped: frozenset[int] = frozenset()  # indices of fillers
    range_error: tuple[Range, Numeric] | None = None


Path = tuple[State, Captures]


class Search:
    """`boundaries` are the indices at which a match or a wildcard may start and end."""

    def __init__(
        self,
        grammar: Grammar,
        text: str,
        tokens: Sequence[Token],
        boundaries: frozenset[int],
        *,
        skips_fillers: bool,
        accepts_any_number: bool = False,
    ) -> None:
        self._root = Cursor(grammar.root)
        self._tokens = tokens
        # No wildcard takes the rest of a number's word ("7UP") unless that is a unit ("2kg"),
        # nor its start ("1:30").
        joined = _find_joined_indices(text, tokens)
        self._wildcard_starts = boundaries - {
            i
            for i in joined
            if tokens[i - 1].key[-1].isdigit() and not text[tokens[i].span].islower()
        }
        self._wildcard_ends = boundaries - {i for i in joined if tokens[i].key[0].isdigit()}
        self._accepts_any_number = accepts_any_number
        self._visited: set[State] = set()
        language = grammar.language
        stop_words = find_phrases(tokens, language.stop_words)
        self._stop_word_indices = {i for start, end, _ in stop_words for i in range(start, end)}
        fillers = language.fillers | grammar.skip_words if skips_fillers else frozenset()
        self._fillers = [
            [(end, key in language.fillers) for end, key in find_phrases_at(tokens, index, fillers)]
            for index in range(len(tokens) + 1)
        ]
        for index in _find_number_repairs(language, tokens):
            self._fillers[index] = []

    def iterate_paths(self, start_index: int, *, needs_skip_words: bool = False) -> Iterator[Path]:
        """Yield each unvisited state, by the path with the fewest wildcard tokens (0-1 BFS)."""
        start = State(self._root, start_index, needs_skip_words=needs_skip_words)
        queue = deque([(start, Captures(start_index))])
        while queue:
            state, captures = path = queue.popleft()
            if state in self._visited:
                continue
            self._visited.add(state)
            yield path
            if not state.is_in_wildcard:
                queue.extendleft(reversed(list(self._iterate_successors(state, captures))))
                continue
            if state.position < len(self._tokens):
                queue.append(self._extend_wildcard(state, captures))
            if state.has_content and state.position in self._wildcard_ends:
                queue.appendleft(
                    (state._replace(is_in_wildcard=False, has_content=False), captures)
                )

    def _extend_wildcard(self, state: State, captures: Captures) -> Path:
        has_content = state.has_content or state.position not in self._stop_word_indices
        *earlier, (slot, start, end) = captures.wildcards
        return (
            state._replace(position=end + 1, has_content=has_content),
            captures._replace(wildcards=(*earlier, (slot, start, end + 1))),
        )

    def _iterate_successors(self, state: State, captures: Captures) -> Iterator[Path]:
        cursor, position, remainder = state[:3]
        token = self._tokens[position] if position < len(self._tokens) and not remainder else None
        for label, node, end, rest in self._consume_words(cursor.node, "", position, remainder):
            yield _follow_arc(State(cursor, end, rest, *state[3:]), captures, label, node)
        for label, node in cursor.node.other_transitions:
            if not isinstance(label, Range | Wildcard):
                yield _follow_arc(state, captures, label, node)
            elif token:
                yield from self._enter_slot(
                    *_follow_arc(state, captures, label, node), label, token
                )
        if token and "" in token.forms:
            yield state._replace(position=position + 1), captures
        if token and position > captures.start_index:
            for end, is_filler in self._fillers[position]:
                needs_skip_words = state.needs_skip_words or not is_filler
                yield (
                    state._replace(position=end, needs_skip_words=needs_skip_words),
                    captures._replace(skipped=captures.skipped.union(range(position, end))),
                )

    def _consume_words(
        self, node: Node, prefix: str, position: int, remainder: str
    ) -> Iterator[tuple[Label, Node, int, str]]:
        """Yield (label, successor, position, remainder) for each word that the text begins with."""
        for length, character in enumerate(remainder, 1):
            prefix += character
            if not node.has_form_prefix(prefix):
                return
            for label, successor in node.transitions_by_form.get(prefix, ()):
                yield label, successor, position, remainder[length:]
        if position < len(self._tokens) and node.word_transitions:
            for form in filter(None, self._tokens[position].forms):
                yield from self._consume_words(node, prefix, position + 1, form)

    def _enter_slot(
        self, state: State, captures: Captures, label: Range | Wildcard, token: Token
    ) -> Iterator[Path]:
        if isinstance(label, Wildcard):
            if state.position in self._wildcard_starts:
                wildcards = (*captures.wildcards, (label.slot, state.position, state.position))
                derivation = captures.derivation
                derivation = derivation._replace(text=f"{derivation.text}{{{label.slot}}}")
                captures = captures._replace(derivation=derivation, wildcards=wildcards)
                yield state._replace(is_in_wildcard=True), captures
        elif token.number is not None and (token.number in label or self._accepts_any_number):
            if state.position and _is_second_hour(self._tokens[state.position - 1], token, label):
                return
            if token.number not in label:
                state = state._replace(is_out_of_range=True)
                captures = captures._replace(range_error=(label, token.number))
            yield (
                state._replace(position=state.position + 1, remainder=token.suffix),
                captures._replace(derivation=captures.derivation.add_number(label, token.number)),
            )


def _find_joined_indices(text: str, tokens: Sequence[Token]) -> list[int]:
    """Return the index of each token that is written as one word with the token before it."""
    return [
        index
        for index, (before, after) in enumerate(pairwise(tokens), 1)
        if not _WORD_SEPARATOR.search(text, max(before.end - 1, 0), after.start + 1)
    ]


def _find_number_repairs(language: Language, tokens: Sequence[Token]) -> Iterator[int]:
    """Yield the index of each hesitation between two numbers: "seven, uh, eight" is not 7:08."""
    separators = language.hesitations | language.clock_words
    words = [
        (index, token)
        for index, token in enumerate(tokens)
        if token.key not in separators and "" not in token.forms
    ]
    for (start, first), (end, second) in pairwise(words):
        if first.number is not None and second.number is not None:
            yield from range(start + 1, end)


def _is_second_hour(hour: Token, minute: Token, label: Range) -> bool:
    """Return whether `minute` corrects `hour`, as in "seven eight" and "nine, ten"."""
    if (label.minimum, label.maximum) != (0, 59) or not hour.number:
        return False
    is_single_digit = minute.number in range(1, 10) and not minute.key.startswith("0")
    return is_single_digit or minute.start - hour.end > len(" ")


def _follow_arc(state: State, captures: Captures, label: Label, successor: Node) -> Path:
    return (
        State(state.cursor.follow_arc(label, successor), *state[1:]),
        Captures(captures.start_index, captures.derivation.follow_arc(label), *captures[2:]),
    )
