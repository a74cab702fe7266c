"""Guesses a text's language from the lexicons alone, since a `Language` is slow to build."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain

import regex

from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.text.lexicon import Lexicon, normalize_entries
from wsbridge.triggers.text.lexicons import LEXICONS
from wsbridge.words import UNSPACED_SCRIPTS

_WORD = regex.compile(rf"[{UNSPACED_SCRIPTS}]|(?:(?![{UNSPACED_SCRIPTS}])[\p{{L}}\p{{M}}])+")
_SLOT = regex.compile(r"\{[^{}]*\}")
_MAX_ENTRY_WORDS = 4
_MAX_CANDIDATE_COUNT = 10  # Each candidate compiles a grammar and a number table.
_MAX_EVIDENCE_DEFICIT = 2  # Short words occur in other languages' lexicons by coincidence.
_MAX_TEMPLATE_EVIDENCE_DEFICIT = 1


def list_likely_languages(text: str) -> list[str]:
    """Return the likeliest language codes first."""
    return _rank_languages(text, _MAX_EVIDENCE_DEFICIT)[:_MAX_CANDIDATE_COUNT]


def list_template_languages(templates: Iterable[str]) -> list[str]:
    """Return a small set of languages that fits all `templates`, the most frequent one first."""
    candidate_lists = list(filter(None, map(_list_fitting_languages, templates)))
    codes: list[str] = []
    while candidate_lists and len(codes) < _MAX_CANDIDATE_COUNT:
        [(code, _)] = Counter(chain.from_iterable(candidate_lists)).most_common(1)
        codes.append(code)
        candidate_lists = [item for item in candidate_lists if code not in item]
    return codes


def select_likeliest_language(text: str, language_codes: Sequence[str]) -> str:
    """Return the first of `language_codes` that fits `text` best, ignoring slots in braces."""
    text = _SLOT.sub(" ", text)
    return max(language_codes, key=lambda code: count_evidence(code, text))


def count_evidence(language_code: str, text: str) -> int:
    """Count the phrases and non-ASCII letters of `text` that are in the language's lexicon."""
    known = _collect_entries(language_code)
    letters = _collect_letters(language_code).intersection(text.lower())
    return sum(phrase in known for phrase in _list_phrases(text)) + len(letters)


def _list_fitting_languages(template: str) -> list[str]:
    return _rank_languages(_SLOT.sub(" ", template), _MAX_TEMPLATE_EVIDENCE_DEFICIT, min_count=1)


def _rank_languages(text: str, max_deficit: int, min_count: int = 0) -> list[str]:
    """Return the codes whose evidence is within `max_deficit` of the highest, best first."""
    counts = {code: count_evidence(code, text) for code in LEXICONS}
    min_count = max(max(counts.values()) - max_deficit, min_count)
    return sorted((code for code in counts if counts[code] >= min_count), key=lambda x: -counts[x])


@lru_cache(maxsize=1)
def _list_phrases(text: str) -> list[str]:
    words = [normalize_text(word) for word in _WORD.findall(text)]
    return [
        "".join(words[start:end])
        for start in range(len(words))
        for end in range(start + 1, min(start + _MAX_ENTRY_WORDS, len(words)) + 1)
    ]


@cache
def _collect_letters(language_code: str) -> frozenset[str]:
    characters = repr(LEXICONS.get(language_code)).lower()
    return frozenset(x for x in set(characters) if x.isalpha() and not x.isascii())


@cache
def _collect_entries(language_code: str) -> frozenset[str]:
    lexicon = LEXICONS.get(language_code, Lexicon())
    entries = (
        lexicon.openers,
        lexicon.politeness_markers,
        lexicon.articles,
        lexicon.conjunctions,
        lexicon.interrogatives,
        lexicon.subjects,
        lexicon.unfinished,
        lexicon.negations,
        lexicon.negation_scope_words,
        *lexicon.contrasts,
    )
    return frozenset[str]().union(*map(normalize_entries, entries))
