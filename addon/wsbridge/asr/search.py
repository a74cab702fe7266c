"""The model-neutral types of grammar-constrained decoding. All scores are in nats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wsbridge.asr.word_graph import WordGraph
from wsbridge.core.samples import Samples

Prefix: TypeAlias = tuple[int, ...]

MIN_TOKEN_SCORE_NATS = -14.0  # Tokens with a lower log-probability are pruned.
# Maximum prior correction between two texts, since priors of rare words are noisy
MAX_PRIOR_CORRECTION_NATS = 3.0
CONFIDENT_LOG_LIKELIHOOD = -1.0  # Above this, a transcript needs no second opinion, and can veto.
_COMMON_PRIOR_NATS = -8.0  # Approximate log-prior of "Thank you"
_SHORT_SENTENCE_CHARACTERS = 20
_DEFICIT_NATS_PER_CHARACTER, _MAX_LENGTH_DEFICIT_NATS = 0.3, 7.0


@dataclass(frozen=True)
class Calibration:
    """One model's parameters for the decision rule."""

    prior_weight: float  # The share of the model's text prior that is subtracted from a score
    # Allowed score gap between a sentence and a transcript with log-likelihood 0
    base_deficit: float
    # Additional allowed gap per nat of the transcript's negative log-likelihood
    deficit_slope: float
    max_deficit: float
    min_margin: float  # Minimum score margin of a sentence over every competitor
    max_prior_ratio: float  # Maximum ratio of a sentence's log-likelihood to its log-prior
    # The same ratio for the part of a log-prior below `_COMMON_PRIOR_NATS`
    max_rare_prior_ratio: float

    def get_min_log_likelihood(self, prior: float, can_be_rare: bool) -> float:
        """Return the threshold for `prior`. It is higher for common, often hallucinated texts."""
        rare_part = min(prior - _COMMON_PRIOR_NATS, 0) if can_be_rare else 0
        return self.max_prior_ratio * (prior - rare_part) + self.max_rare_prior_ratio * rare_part

    def get_allowed_deficit(self, transcript_log_likelihood: float, character_count: int) -> float:
        """Return the allowed score gap to the transcript, which grows with `character_count`."""
        uncertainty = self.base_deficit - self.deficit_slope * transcript_log_likelihood
        extra_characters = max(character_count - _SHORT_SENTENCE_CHARACTERS, 0)
        length_deficit = min(
            _DEFICIT_NATS_PER_CHARACTER * extra_characters, _MAX_LENGTH_DEFICIT_NATS
        )
        return min(uncertainty, self.max_deficit) + length_deficit

    def get_short_deficit(self, character_count: int) -> float:
        """Return the limit of that gap for a short sentence, which many other texts resemble."""
        if (share := character_count / _SHORT_SENTENCE_CHARACTERS) >= 1:
            return math.inf
        return self.base_deficit + share * (self.max_deficit - self.base_deficit)


class PrefixScorer(Protocol):
    """A model's decoder, bound to the encoding of one utterance."""

    calibration: Calibration
    end_token: int
    max_token_count: int
    beam_width: int

    def score_next_tokens(self, prefixes: Sequence[Prefix]) -> list[NDArray[np.float32]]:
        """Return log P(token | prefix, audio) for all tokens. Each prefix's parent was scored."""

    def compute_priors(self, texts: Sequence[str]) -> list[float]:
        """Return the log-probability that the model gives each text without any audio."""

    def decode_tokens(self, tokens: Prefix) -> str: ...


@dataclass(frozen=True, eq=False)
class SearchQuery:
    audio: Samples = field(repr=False)
    language: str  # The spoken language
    source_language: str  # The configured language, which selects the model; may be auto
    graph: WordGraph


@dataclass(frozen=True)
class ScoredText:
    text: str = field(repr=False)
    log_likelihood: float  # log P(text | audio), summed over case, punctuation and tokenization
    prior: float
    is_in_graph: bool  # Whether it is a sentence of the graph, or its first whole words


@dataclass(frozen=True)
class SearchResult:
    texts: tuple[ScoredText, ...]  # Non-empty texts, by descending `log_likelihood`
    calibration: Calibration
    is_second_pass: bool = False  # Set by the client that selected the model
