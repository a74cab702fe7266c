"""Search text and query matching.

An entry's search text is its normalized text, followed by a key for each word: the word's value if
it is a number, otherwise its stem. A query word matches as a substring of the text, or by its key.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from difflib import SequenceMatcher
from typing import TypeAlias

import regex
from Stemmer import Stemmer
from text_to_num import alpha2digit

from wsbridge.core.errors import UserError
from wsbridge.meetings.commands import collapse_whitespace

MAX_QUERY_WORDS = 20

_IGNORED_CHARACTERS = regex.compile(r"[\u0300-\u036f\p{P}]")  # Accents and punctuation
_GROUPED_DIGITS = regex.compile(r"(?<![\d.,])[1-9]\d{0,2}([., ])\d{3}(?:\1\d{3})*(?!\d)")
_SCALED_NUMBER = regex.compile(r"(?<![\d.,])(\d{1,3}(?:[.,]\d+)?) (100|1(?:000)+)(?!\d)")
_NUMBER = regex.compile(r"\W*(\d+(?:[.,]\d+)?)(?:st|nd|rd|th|è?re|er|ème|s?te|de|e|[ºª])?\W*")

Term: TypeAlias = set[tuple[str, ...]]  # A term matches if all substrings of any one tuple do


class SearchQuery:
    def __init__(self, text: str) -> None:
        """Raise `UserError` if `text` has more than `MAX_QUERY_WORDS` distinct words."""
        self._words = [w for w in collapse_whitespace(text).split() if normalize_search_text(w)]
        if (word_count := len(set(self._words))) > MAX_QUERY_WORDS:
            raise UserError(f"A search takes at most {MAX_QUERY_WORDS} words, got {word_count}.")
        self._terms: dict[frozenset[str], list[Term]] = {}

    def get_terms(self, languages: Iterable[str]) -> list[Term]:
        """Return one term per query word, with its keys in each of `languages`."""
        languages = frozenset(languages)
        if languages not in self._terms:
            terms: list[Term] = [{tuple(normalize_search_text(w).split())} for w in self._words]
            for language in languages:
                for term, keys in zip(terms, self._align_keys(language), strict=True):
                    term.update([keys] if keys else ())
            self._terms[languages] = terms
        return self._terms[languages]

    def _align_keys(self, language: str) -> list[tuple[str, ...]]:
        """Return each query word's keys. The words of one number all get that number's key."""
        tokens = _convert_numbers(" ".join(self._words), language).split()
        keys = _create_keys(tokens, language)
        aligned: list[tuple[str, ...]] = []
        for tag, i1, i2, j1, j2 in SequenceMatcher(None, self._words, tokens, False).get_opcodes():
            same = [(key,) for key in keys[j1:j2]]
            aligned += same if tag == "equal" else [tuple(keys[j1:j2])] * (i2 - i1)
        return aligned


def contains_term(search_text: str, term: Term) -> bool:
    """Return whether `search_text` contains all substrings of any alternative of `term`."""
    return any(all(part in search_text for part in parts) for parts in term)


def build_search_text(text: str, language: str) -> str:
    keys = _create_keys(_convert_numbers(text, language).split(), language)
    return normalize_search_text(text) + "".join(dict.fromkeys(keys))


def normalize_search_text(text: str) -> str:
    """Return `text` without case, accents and punctuation."""
    return _normalize_characters(collapse_whitespace(text))


def _normalize_characters(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _IGNORED_CHARACTERS.sub("", decomposed))


def _convert_numbers(text: str, language: str) -> str:
    """Write each number in `text` as ungrouped digits."""
    text = _GROUPED_DIGITS.sub(lambda m: m[0].replace(m[1], ""), collapse_whitespace(text))
    with suppress(ValueError):  # The language is not supported
        text = alpha2digit(text, language, 0)
    return _SCALED_NUMBER.sub(
        lambda m: f"{(Decimal(m[1].replace(',', '.')) * int(m[2])).normalize():f}", text
    )


def _create_keys(tokens: Sequence[str], language: str) -> list[str]:
    stems = _normalize_characters("\n".join(tokens)).split("\n") if tokens else []
    with suppress(KeyError):  # The language is not supported
        # A `Stemmer` is not thread-safe, so each call creates one
        stems = Stemmer(language, 0).stemWords(stems)
    numbers = [None if token.isalpha() else _NUMBER.fullmatch(token.casefold()) for token in tokens]
    return [
        # Normalized text has no brackets. It has no upper case either, so words cannot match stems.
        f"[{number[1].replace(',', '.') if number else stem.upper()}]"
        for number, stem in zip(numbers, stems, strict=True)
    ]
