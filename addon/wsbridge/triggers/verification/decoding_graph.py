"""Builds the graph that is searched against the audio: the sentences, and their competitors.

Some sentence always scores highest, so the graph also holds what else a speaker may have said:
each sentence as a statement, with a negation or another number, or with a word replaced by its
contrasts. Which of its texts fire a trigger is decided afterwards, by the text matcher.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from string import digits

from wsbridge.asr import word_graph
from wsbridge.asr.word_graph import Arc, Label, WordGraph
from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.grammar.compiler import NUMBER, WILDCARD
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.verification.contrasts import conjugate_verb

_START, _END = 0, 1


def build_decoding_graph(grammar: Grammar, is_embedded: bool) -> WordGraph:
    """With `is_embedded`, any words may precede and follow a sentence."""
    language, exported = grammar.language, grammar.export_rules()
    sentence_rule, number_rule, negation_rule, filler_rule = range(len(exported), len(exported) + 4)
    special_labels = {NUMBER: number_rule, WILDCARD: word_graph.WILDCARD}

    @cache
    def convert_label(label: str | int) -> Label:
        if isinstance(label, int):
            return special_labels.get(label, label)
        contrasts = language.contrasts.get(label)
        return (label, *map(normalize_text, contrasts)) if contrasts else label

    def convert_arcs(arcs: Iterable[tuple[int, int, str | int]]) -> Iterator[Arc]:
        return ((source, target, convert_label(label)) for source, target, label in arcs)

    sentences, called_rules = list(convert_arcs(exported[0])), map(convert_arcs, exported[1:])
    sentences += [
        (source, target, forms)
        for source, target, label in exported[0]
        if source == _START
        and isinstance(label, str)
        and label
        and (forms := tuple(conjugate_verb(label, language.statement_suffixes)))
    ]
    inner_nodes = sorted({target for _, target, _ in sentences} - {_START, _END})
    sentences += [(node, node, negation_rule) for node in (_END, *inner_nodes)]
    sentences += _build_arcs(_START, _START, language.negations)  # Nothing can be corrected yet.
    sentences += [(node, node, filler_rule) for node in inner_nodes]
    if is_embedded:
        root: list[Arc] = [(_START, 2, word_graph.WILDCARD), (3, _END, word_graph.WILDCARD)]
        root.append((2, 3, sentence_rule))
    else:
        # Openers and closers do not repeat, because runs of them fill the beam in unclear audio.
        politeness_markers = (language.fillers - language.hesitations) | grammar.skip_words
        root = [
            *((_START, 2, ""), (2, 3, sentence_rule), (3, _END, "")),
            *_build_arcs(_START, 2, language.openers | language.subjects),
            *_build_arcs(3, _END, language.closers),
            *_build_arcs(_END, _START, language.conjunctions),
            *_build_arcs(2, 2, politeness_markers),
            *_build_arcs(_END, _END, politeness_markers),
        ]
    numbers = _build_arcs(_START, _END, [*language.list_number_spellings(), *digits])
    numbers.append((_END, _START, ""))
    negations = _build_arcs(_START, _END, language.negations | language.correction_markers)
    fillers = _build_arcs(_START, _END, language.fillers)
    return WordGraph.from_rules([root, *called_rules, sentences, numbers, negations, fillers])


def _build_arcs(source: int, target: int, labels: Iterable[str]) -> list[Arc]:
    return [(source, target, label) for label in sorted(labels) if label]
