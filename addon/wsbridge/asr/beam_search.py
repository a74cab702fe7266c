"""Token-synchronous beam search over any model's prefix probabilities, free and within a graph.

The graph constrains normalized characters, not tokens, so every spelling and tokenization that
the model may choose is covered, in any language.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wsbridge.asr.search import (
    MAX_PRIOR_CORRECTION_NATS,
    MIN_TOKEN_SCORE_NATS,
    Prefix,
    PrefixScorer,
    ScoredText,
    SearchResult,
)
from wsbridge.asr.word_graph import Automaton, State, is_sentence_end
from wsbridge.core.normalization import normalize_text

_UNCONSTRAINED_BEAM_WIDTH = 3
# Maximum score gaps to the best hypothesis of the same step
_UNCONSTRAINED_BEAM_NATS, _GRAPH_BEAM_NATS = 3.5, 10.0
# A text that scores this far below a complete sentence cannot affect the decision.
_COMPETITOR_MARGIN_NATS = 5.0
_MAX_TEXT_COUNT = 16
_INCOMPLETE_CHARACTER = "\ufffd"
_MAX_CHARACTER_BYTES = 4
_DIGIT_GROUP = re.compile(r"-?\d+")


class _Hypothesis(NamedTuple):
    score: float
    tokens: Prefix
    state: State
    normalized: str = ""
    unread: Prefix = ()  # The last tokens, if they hold only some bytes of a character


class _Text(NamedTuple):
    score: float
    text: str
    state: State


def search_texts(scorer: PrefixScorer, automaton: Automaton) -> SearchResult:
    """Return the likeliest unconstrained texts, and those of `automaton` with similar scores."""
    texts = _BeamSearch(scorer, automaton, None).find_texts()
    if best := max(texts.values(), default=None):
        allowed = scorer.calibration.get_allowed_deficit(best.score, len(normalize_text(best.text)))
        is_sentence = is_sentence_end(best.state)
        min_score = best.score - (
            _COMPETITOR_MARGIN_NATS if is_sentence else allowed + MAX_PRIOR_CORRECTION_NATS
        )
        for key, text in _BeamSearch(scorer, automaton, min_score).find_texts().items():
            texts[key] = max(text, texts.get(key, text))
    ranked = sorted(texts.values(), reverse=True)
    # Complete sentences are exempt from `_MAX_TEXT_COUNT`, so that prefixes cannot evict them.
    kept = [t for i, t in enumerate(ranked) if i < _MAX_TEXT_COUNT or is_sentence_end(t.state)]
    bare_texts = [(t.text[:1].upper() + t.text[1:]).rstrip(" .,?!。？！") for t in kept]
    scored = (
        ScoredText(text.text, text.score, prior, automaton.is_word_end(text.state))
        for text, prior in zip(kept, scorer.compute_priors(bare_texts), strict=True)
    )
    return SearchResult(tuple(scored), scorer.calibration)


class _BeamSearch:
    def __init__(self, scorer: PrefixScorer, automaton: Automaton, min_score: float | None):
        """Without `min_score` the search is unconstrained, and only tracks automaton states."""
        self._scorer = scorer
        self._automaton = automaton
        self._is_free = min_score is None
        self._min_score = -math.inf if min_score is None else min_score
        self._width = (
            min(_UNCONSTRAINED_BEAM_WIDTH, scorer.beam_width)
            if self._is_free
            else scorer.beam_width
        )
        self._beam_nats = _UNCONSTRAINED_BEAM_NATS if self._is_free else _GRAPH_BEAM_NATS
        self._best_scores: dict[str, float] = {}
        self._finished: dict[str, _Text] = {}

    def find_texts(self) -> dict[str, _Text]:
        beam = [_Hypothesis(0.0, (), self._automaton.start)]
        while beam and len(beam[0].tokens) <= self._scorer.max_token_count:
            rows = self._scorer.score_next_tokens([parent.tokens for parent in beam])
            for parent, row in zip(beam, rows, strict=True):
                self._finish_text(parent, parent.score + float(row[self._scorer.end_token]))
            beam = self._select_beam(self._generate_extensions(beam, rows))
        # Filter again, because `_min_score` rises during the search.
        return {key: text for key, text in self._finished.items() if text.score >= self._min_score}

    def _finish_text(self, hypothesis: _Hypothesis, score: float) -> None:
        if score < self._min_score or hypothesis.unread or not hypothesis.normalized:
            return
        if not (self._is_free or self._automaton.is_word_end(hypothesis.state)):
            return
        text = self._scorer.decode_tokens(hypothesis.tokens).strip()
        key = f"{hypothesis.normalized}{_DIGIT_GROUP.findall(text)}"  # "1.5" is not "15".
        if other := self._finished.get(key):
            text = other.text if other.score > score else text
            score = float(np.logaddexp(score, other.score))
        self._finished[key] = _Text(score, text, hypothesis.state)
        if self._is_free:
            self._min_score = max(self._min_score, score - _UNCONSTRAINED_BEAM_NATS)

    def _generate_extensions(
        self, beam: list[_Hypothesis], rows: list[NDArray[np.float32]]
    ) -> Iterator[_Hypothesis]:
        """Yield the permitted one-token extensions, best first."""
        options = []
        for index, (parent, row) in enumerate(zip(beam, rows, strict=True)):
            min_score = (
                row.max() - _UNCONSTRAINED_BEAM_NATS if self._is_free else MIN_TOKEN_SCORE_NATS
            )
            tokens = np.flatnonzero(row > max(self._min_score - parent.score, min_score))
            scores, best_token = (row[tokens] + parent.score).tolist(), int(row.argmax())
            options += [
                (score, index, token, token == best_token)
                for score, token in zip(scores, tokens.tolist(), strict=True)
                if token != self._scorer.end_token
            ]
        for score, index, token, is_best in sorted(options, reverse=True):
            parent = beam[index]
            path, unread = (*parent.tokens, token), (*parent.unread, token)
            text = self._scorer.decode_tokens(unread)
            if text.endswith(_INCOMPLETE_CHARACTER):
                if len(unread) < _MAX_CHARACTER_BYTES:
                    yield _Hypothesis(score, path, parent.state, parent.normalized, unread)
                continue
            text = normalize_text(text)
            # A wildcard is decoded greedily, so that its variants do not fill the beam.
            state = self._automaton.read_text(parent.state, text, is_best or self._is_free)
            if state or self._is_free:
                yield _Hypothesis(score, path, state, parent.normalized + text)

    def _select_beam(self, extensions: Iterator[_Hypothesis]) -> list[_Hypothesis]:
        """Prune `extensions`, and recombine those that differ only in spelling."""
        beam: dict[str, _Hypothesis] = {}
        threshold = -math.inf
        for hypothesis in extensions:
            if hypothesis.score < threshold or len(beam) == self._width:
                break
            text = self._scorer.decode_tokens(hypothesis.tokens)
            ending = "" if text[-1:].isalnum() else text[-1:]
            key = f"{hypothesis.normalized}{_DIGIT_GROUP.findall(text)}{ending}{hypothesis.unread}"
            if other := beam.get(key):
                beam[key] = other._replace(score=float(np.logaddexp(other.score, hypothesis.score)))
            elif hypothesis.score > self._best_scores.get(key, -math.inf):
                beam[key] = hypothesis
                self._best_scores[key] = hypothesis.score
                threshold = max(threshold, hypothesis.score - self._beam_nats)
        return list(beam.values())
