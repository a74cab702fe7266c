"""Recognizes sentences that unlock, disarm, or open a door, gate or garage."""

import unicodedata
from functools import cache, lru_cache

import regex

from wsbridge.triggers.text.lexicon import Lexicon, split_entries
from wsbridge.triggers.text.lexicons import LEXICONS

_ACCENT = regex.compile(r"[\u0300-\u036f]")


@lru_cache(maxsize=4096)
def has_security_words(sentence: str, language_code: str = "") -> bool:
    """Apply the rules of every lexicon, since a sentence need not be in its source's language."""
    return any(
        all(_find_matches(lexicon, pattern, sentence) for pattern in rule)
        for lexicon in _list_lexicons(language_code)
        for rule in lexicon.security_rules
    )


@lru_cache(maxsize=4096)
def find_security_nouns(name: str, language_code: str, is_anywhere: bool = False) -> frozenset[str]:
    """Return the words that make `name` an entrance, lock or alarm, in its language or English.

    With `is_anywhere`, a noun also counts where it only modifies another, as in "garage heater".
    """
    nouns: set[str] = set()
    for lexicon in (LEXICONS.get(code, Lexicon()) for code in {language_code, "en"}):
        patterns = [rule[-1] for rule in lexicon.security_rules if len(rule) > 1]
        if lexicon.security_name_pattern and not is_anywhere:
            patterns = [lexicon.security_name_pattern]
        for pattern in patterns:
            nouns.update(_find_matches(lexicon, pattern, name))
    return frozenset(nouns)


def _find_matches(lexicon: Lexicon, pattern: str, text: str) -> list[str]:
    keeps_accents = lexicon.security_rules_keep_accents
    text = _normalize_text(text, keeps_accents)
    return [match[0] for match in _compile_pattern(pattern, keeps_accents).finditer(text)]


@lru_cache(maxsize=2)  # Every rule reads the same text, with or without accents.
def _normalize_text(text: str, keeps_accents: bool) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    return text if keeps_accents else _remove_accents(text)


@cache
def _list_lexicons(language_code: str) -> list[Lexicon]:
    excluded = split_entries(LEXICONS.get(language_code, Lexicon()).false_friend_languages)
    return [lexicon for code, lexicon in LEXICONS.items() if code not in excluded]


@cache
def _compile_pattern(pattern: str, keeps_accents: bool) -> regex.Pattern[str]:
    return regex.compile(pattern if keeps_accents else _remove_accents(pattern))


def _remove_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
