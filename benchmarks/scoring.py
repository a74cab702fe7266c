"""Word error rate and word latency, computed identically for every system."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import jiwer
import numpy as np
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

_ENGLISH, _BASIC = EnglishTextNormalizer(), BasicTextNormalizer()
_BY_CHARACTER = ("zh", "ja", "th")


def normalize_words(text: str, language: str = "en") -> list[str]:
    """Apply Whisper's text normalizer. Languages without spaces are split into characters."""
    words = (_ENGLISH if language == "en" else _BASIC)(text).split()
    return list("".join(words)) if language in _BY_CHARACTER else words


@dataclass(frozen=True)
class Errors:
    words: int = 0
    substituted: int = 0
    deleted: int = 0
    inserted: int = 0

    @classmethod
    def from_texts(cls, reference: str, hypothesis: str, language: str = "en") -> "Errors":
        expected, actual = (
            normalize_words(reference, language),
            normalize_words(hypothesis, language),
        )
        alignment = jiwer.process_words(" ".join(expected), " ".join(actual))
        return cls(
            len(expected), alignment.substitutions, alignment.deletions, alignment.insertions
        )

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*(vars(self)[name] + count for name, count in vars(other).items()))

    @property
    def percent(self) -> float:
        return 100 * (self.substituted + self.deleted + self.inserted) / max(self.words, 1)


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> list[tuple[int, int]]:
    """Return (reference index, hypothesis index) for each correctly recognized word."""

    def join_words(words: Sequence[str]) -> str:
        return " ".join("".join(_BASIC(word).split()) or "-" for word in words)

    return [
        (chunk.ref_start_idx + step, chunk.hyp_start_idx + step)
        for chunk in jiwer.process_words(join_words(reference), join_words(hypothesis)).alignments[
            0
        ]
        if chunk.type == "equal"
        for step in range(chunk.ref_end_idx - chunk.ref_start_idx)
    ]


def compute_delays(
    reference: Sequence[tuple[str, float]], hypothesis: Sequence[tuple[str, float]]
) -> list[float]:
    """Return each correct word's latency, from its end in `reference` to its arrival."""
    pairs = align_words([word for word, _ in reference], [word for word, _ in hypothesis])
    return [hypothesis[j][1] - reference[i][1] for i, j in pairs]


def compute_phrase_delays(
    reference: Sequence[tuple[str, float]], phrases: Sequence[tuple[str, float]]
) -> list[float]:
    """Return the time from each phrase's last word, if that is correct, to the phrase's arrival."""
    words = [word for text, _ in phrases for word in text.split()]
    ends = accumulate(len(text.split()) for text, _ in phrases)
    arrivals = {end - 1: time for end, (_, time) in zip(ends, phrases, strict=True)}
    pairs = align_words([word for word, _ in reference], words) if reference and words else []
    return [arrivals[j] - reference[i][1] for i, j in pairs if j in arrivals]


def compute_percentiles(values: Iterable[float]) -> tuple[float, float]:
    """Return the median and the 95th percentile."""
    median, p95 = np.percentile(list(values) or [np.nan], [50, 95])
    return float(median), float(p95)
