"""Timed words, and word segmentation of text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{Tibetan}"
)
_PUNCTUATION = r"[^\s\p{L}\p{N}]"
_WORD = regex.compile(
    rf"""[^\p{{L}}\p{{N}}]*+                 # Leading space and punctuation
        (?:[{UNSPACED_SCRIPTS}]|[^\s{UNSPACED_SCRIPTS}]+)  # In unspaced scripts, one character
        (?:\s*{_PUNCTUATION}++(?!\S)|(?![\p{{Ps}}\p{{Pi}}]){_PUNCTUATION})*  # Trailing punctuation
    """,
    regex.VERBOSE,
)
_NON_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{N}\p{M}]")
_SENTENCE_END = regex.compile(r"(?:(?<!\.)\.|[!?。！？।؟])[\s\"'\p{Pe}\p{Pf}]*$")
_ABBREVIATION = regex.compile(r"(?:Mrs?|Ms|Dr|St|Prof|Sra?|Mme|vs|(?:\p{L}\.)+\p{L}|[A-HJ-Z])\.")
MAX_WORD_OFFSET_SECONDS = 0.6  # Between the timestamps of one spoken word in two hypotheses


@dataclass(frozen=True, slots=True)
class Word:
    """`text` keeps its leading space and its punctuation, so words concatenate in any script."""

    text: str
    start: float
    end: float
    probability: float = 1.0

    @property
    def key(self) -> str:
        """The text without case or punctuation, for comparing words across hypotheses."""
        return _normalize_word(self.text)

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def ends_sentence(self) -> bool:
        text = self.text.strip()
        return bool(_SENTENCE_END.search(text)) and not _ABBREVIATION.fullmatch(text)

    @property
    def ends_clause(self) -> bool:
        return self.text.endswith((",", ";", ":", "，", "、"))

    def shift_times(self, seconds: float) -> "Word":
        return Word(self.text, self.start + seconds, self.end + seconds, self.probability)


@lru_cache(maxsize=1024)
def _normalize_word(text: str) -> str:
    return _NON_ALPHANUMERIC.sub("", text).casefold()


def find_word_spans(text: str) -> list[tuple[int, int]]:
    """Return the (start, end) offsets of each word in `text`. Punctuation alone is not a word."""
    return [match.span() for match in _WORD.finditer(text)]


def count_common_words(words: Sequence[Word], other: Sequence[Word], fallback_time: float) -> int:
    """Return how many `words` cover the same speech as `other`, a hypothesis that ends earlier.

    If they lack its last word, the count extends from their last match to `fallback_time`.
    """
    fallback_count = sum(word.middle < fallback_time for word in words)
    for target in reversed(other):
        matches = [
            (offset, count)
            for count, word in enumerate(words, 1)
            if word.key == target.key
            and (offset := abs(word.middle - target.middle)) <= MAX_WORD_OFFSET_SECONDS
        ]
        if matches:
            _, count = min(matches)
            return count if target is other[-1] else max(count, fallback_count)
    return fallback_count


def is_written_as_name(words: Sequence[Word], index: int) -> bool:
    """Return whether `words[index]` has a capital letter that no sentence start explains."""
    text = words[index].text
    return index > 0 and not words[index - 1].ends_sentence and text != text.lower()


def join_words(words: Iterable[Word]) -> str:
    """Concatenate `words`, including the leading space."""
    return "".join(word.text for word in words)


def get_text(words: Iterable[Word]) -> str:
    return join_words(words).strip()
