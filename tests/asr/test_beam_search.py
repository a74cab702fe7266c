"""Grammar-constrained decoding, against exhaustive enumeration."""

import random
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from wsbridge.asr.beam_search import search_texts
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.word_graph import WILDCARD, Automaton, AutomatonCache, WordGraph, is_sentence_end


class TableScorer:
    """A model whose distribution is a table of byte-token sequences."""

    calibration, max_token_count, beam_width, end_token = ParakeetPrefixScorer.calibration, 20, 8, 0

    def __init__(self, table):
        self._pieces = [b"", *sorted({piece for pieces in table for piece in pieces})]
        self._table = {(*map(self._pieces.index, pieces), 0): p for pieces, p in table.items()}

    def score_next_tokens(self, prefixes):
        rows = np.full((len(prefixes), len(self._pieces)), 1e-30)
        for (row, prefix), (tokens, p) in product(
            zip(rows, prefixes, strict=True), self._table.items()
        ):
            if tokens[: len(prefix)] == prefix:
                row[tokens[len(prefix)]] += p
        return list(np.log(rows / rows.sum(axis=1, keepdims=True)))

    def compute_priors(self, texts):
        return [0.0] * len(texts)

    def decode_tokens(self, tokens):
        return b"".join(self._pieces[token] for token in tokens).decode(errors="replace")


def search_table(table, *sentences):
    graph = WordGraph.from_rules([[(0, 1, text) for text in sentences]])
    result = search_texts(TableScorer(table), Automaton(graph))
    return {
        t.text: (round(float(np.exp(t.log_likelihood)), 3), t.is_in_graph) for t in result.texts
    }


def test_spellings_are_summed_and_unlikely_sentence_is_found():
    table = {
        (b" Look", b" up"): 0.5,
        (b" look", b" up", b"."): 0.3,
        (b" Luck", b" up"): 0.19,
        (b" Lock", b" up"): 0.007,
        (b" LOCK", b"-up"): 0.003,
    }
    assert search_table(table, "lockup") == {
        "Look up": (0.8, False),
        "Luck up": (0.19, False),
        "Lock up": (0.01, True),
    }


def test_character_may_span_tokens():
    encoded = "开灯".encode()
    table = {("关灯".encode(),): 0.99, (encoded[:2], encoded[2:4], encoded[4:]): 0.01}
    assert search_table(table, "开灯")["开灯"] == (0.01, True)


def test_numbers_with_the_same_digits_are_not_merged():
    assert search_table({(b" 1", b".", b"5"): 0.6, (b" 1", b"5"): 0.4}, "15").keys() == {
        "1.5",
        "15",
    }


def test_automaton_calls_rules_and_wildcards():
    rules = [
        [(0, 2, "go"), (2, 3, 1), (3, 1, ""), (3, 1, WILDCARD)],
        [(0, 1, ("up", "upstairs"))],
    ]
    automaton = Automaton(WordGraph.from_rules(rules))
    accepted = [
        text
        for text in ("go", "goup", "goupst", "goupstairs", "godown")
        if is_sentence_end(automaton.read_text(automaton.start, text, allow_wildcard=False))
    ]
    assert accepted == ["goup", "goupstairs"]
    assert is_sentence_end(automaton.read_text(automaton.start, "goupnow"))


def test_cache_returns_none_for_unknown_graph():
    cache, graph = AutomatonCache(), WordGraph.from_rules([[(0, 1, "go")]])
    assert cache.get_automaton(WordGraph(graph.digest)) is None
    assert cache.get_automaton(graph) is cache.get_automaton(WordGraph(graph.digest))


@pytest.mark.parametrize("seed", range(5))
def test_transducer_prefix_scores_equal_sum_over_alignments(seed):
    frame_count, blank, durations = 4, 2, [0, 1, 2]
    generator = np.random.default_rng(seed)
    # Indexed by frame and by the previous token
    token_table = generator.dirichlet([3] * 3, (frame_count, 3)).astype(np.float32)
    duration_table = generator.dirichlet([3] * 3, (frame_count, 3)).astype(np.float32)
    network = SimpleNamespace(
        blank_id=blank,
        durations=durations,
        predict_start=lambda: (np.array([blank]), np.zeros(1)),
        run_predictor=lambda tokens, states: (np.array(tokens), states),
        join=lambda frames, last: (
            np.log(token_table[frames, last]),
            np.log(duration_table[frames, last]),
        ),
    )

    def sum_alignments(frame, last, rest):
        if frame >= frame_count:
            return float(not rest)
        total, tokens = 0.0, token_table[frame, last]
        for step, p in zip(durations, duration_table[frame, last], strict=True):
            total += p * tokens[blank] * sum_alignments(frame + max(step, 1), last, rest)
            total += (
                p * tokens[rest[0]] * sum_alignments(frame + step, rest[0], rest[1:]) if rest else 0
            )
        return total

    sequence = tuple(random.Random(seed).choices([0, 1], k=3))
    scorer = ParakeetPrefixScorer(network, None, np.arange(frame_count))
    score = sum(
        scorer.score_next_tokens([sequence[:index]])[0][token]
        for index, token in enumerate((*sequence, blank))
    )
    assert np.exp(score) == pytest.approx(sum_alignments(0, blank, sequence), rel=0.02)
