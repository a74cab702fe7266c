"""Beam search for the sentences that are phonetically nearest to a text."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel, JaroWinkler

from wsbridge.triggers.grammar.compiler import Label
from wsbridge.triggers.grammar.graph import Cursor, Derivation, Grammar, Node
from wsbridge.triggers.grammar.results import Match
from wsbridge.triggers.grammar.templates import Range, Wildcard
from wsbridge.triggers.text.language import Language, Token

_BEAM_WIDTH = 12
_MAX_WORD_TRANSITIONS = 48  # Maximum number of transitions followed from one node
_MAX_RANGE_CANDIDATES = 3
_MAX_ENCODING_LENGTH = 400
_ALIGNMENT_OFFSETS = (-6, 0, 6)  # length differences tried between a path and the text


@dataclass(frozen=True)
class NearestSentence:
    match: Match
    text: str = field(repr=False)
    similarity: float  # from 0 to 1
    is_complete: bool  # false if a range or wildcard slot is unfilled


class _Path(NamedTuple):
    cursor: Cursor
    derivation: Derivation = Derivation()
    encoding: str = ""
    next_number_index: int = 0  # token index at which a range starts to search for its number
    is_complete: bool = True


def compute_similarity(encoding: str, other: str) -> float:
    return Indel.normalized_similarity(encoding, other)


def find_nearest_sentences(
    grammar: Grammar, tokens: Sequence[Token], count: int
) -> list[NearestSentence]:
    """Return the nearest sentence for `count` distinct matches. Numbers come from `tokens`."""
    text_encoding = grammar.language.encode_phonetic(tokens)[:_MAX_ENCODING_LENGTH]
    best: dict[object, NearestSentence] = {}
    paths = [_Path(Cursor(grammar.root))]
    while paths:
        extended: dict[str, list[_Path]] = {}  # by encoding
        visited = set()
        for path in paths:  # epsilon transitions append to `paths` and bypass the beam
            if (state := (path.cursor, path.encoding)) in visited:
                continue
            visited.add(state)
            for accept in path.cursor.node.accepts:
                slots = {**accept.template.fixed_slots, **dict(path.derivation.slots)}
                sentence = NearestSentence(
                    Match(accept.trigger, slots),
                    " ".join(path.derivation.text.split()),
                    compute_similarity(path.encoding, text_encoding),
                    path.is_complete,
                )
                key = (accept.trigger.id, repr(slots))
                best[key] = max(best.get(key, sentence), sentence, key=attrgetter("similarity"))
            for step in _extend_path(grammar.language, tokens, text_encoding, path):
                is_epsilon = step.encoding == path.encoding
                (paths if is_epsilon else extended.setdefault(step.encoding, [])).append(step)
        beam = heapq.nsmallest(
            max(_BEAM_WIDTH, count), extended, key=lambda x: _compute_cost(x, text_encoding)
        )
        paths = [path for encoding in beam for path in extended[encoding]]
    return heapq.nlargest(count, best.values(), key=attrgetter("similarity"))


def _compute_cost(encoding: str, text_encoding: str) -> float:
    distance = min(
        Indel.distance(encoding, text_encoding[: max(len(encoding) + offset, 0)])
        for offset in _ALIGNMENT_OFFSETS
    )
    return distance - len(encoding) / 2


def _extend_path(
    language: Language, tokens: Sequence[Token], text_encoding: str, path: _Path
) -> Iterator[_Path]:
    node = path.cursor.node
    indices: Iterable[int] = range(len(node.encodings))
    if len(node.encodings) > _MAX_WORD_TRANSITIONS:
        lookahead = text_encoding[len(path.encoding) :][: max(map(len, node.encodings))]
        similar = process.extract(
            lookahead, node.encodings, scorer=JaroWinkler.similarity, limit=_MAX_WORD_TRANSITIONS
        )
        indices = (index for _, _, index in similar)
    for index in indices:
        yield _follow_arc(path, *node.word_transitions[index], node.encodings[index])
    for label, successor in node.other_transitions:
        step = _follow_arc(path, label, successor, "")
        if isinstance(label, Range):
            yield from _fill_range(language, tokens, step, label) or [_skip_slot(step, str(label))]
        else:
            yield _skip_slot(step, label.slot) if isinstance(label, Wildcard) else step


def _follow_arc(path: _Path, label: Label, successor: Node, encoding: str) -> _Path:
    cursor, derivation = path.cursor.follow_arc(label, successor), path.derivation.follow_arc(label)
    return _Path(cursor, derivation, path.encoding + encoding, *path[3:])


def _fill_range(
    language: Language, tokens: Sequence[Token], path: _Path, label: Range
) -> list[_Path]:
    """Return a path for each of the next numbers, since an article such as "un" is one too."""
    paths = (
        path._replace(
            derivation=path.derivation.add_number(label, token.number),
            encoding=path.encoding + language.encode_phonetic([token]),
            next_number_index=index + 1,
        )
        for index, token in islice(enumerate(tokens), path.next_number_index, None)
        if token.number is not None and token.number in label
    )
    return list(islice(paths, _MAX_RANGE_CANDIDATES))


def _skip_slot(path: _Path, placeholder: str) -> _Path:
    derivation = path.derivation._replace(text=f"{path.derivation.text}{{{placeholder}}}")
    return path._replace(derivation=derivation, encoding=path.encoding + "_", is_complete=False)
