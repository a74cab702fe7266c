"""Differences between two texts that change what a command means."""

from collections.abc import Sequence
from itertools import product

from rapidfuzz.distance import Levenshtein

from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.grammar.negation import has_clause_boundary
from wsbridge.triggers.text.language import (
    Language,
    Token,
    ends_with_phrase,
    find_phrases,
    is_covered_by_phrases,
)

# Leading words that locate a sentence whose later words the first pass misrecognized
_ANCHOR_WORD_COUNT = 3
_MIN_STEM_LENGTH = 3
_SENTENCE_END_MARKS = frozenset(".?!。？！")


def find_contradiction(
    language: Language, recognized: Sequence[Token], expected: Sequence[Token]
) -> str | None:
    """Return the negation, number or opposite by which the texts differ, as a user-facing text."""
    if reason := find_negation_mismatch(language, recognized, expected):
        return reason
    if _get_numbers(language, recognized) != _get_numbers(language, expected):
        return "The numbers differ."
    return find_opposite(language, recognized, expected)


def find_opposite(
    language: Language, recognized: Sequence[Token], expected: Sequence[Token]
) -> str | None:
    """Return a user-facing reason if a word contrasts with an expected one, or reverses it."""
    recognized_keys, expected_keys = (
        {key for _, _, key in find_phrases(tokens, language.contrasts)}
        for tokens in (recognized, expected)
    )
    for key in sorted(recognized_keys - expected_keys):
        for other in language.contrasts[key]:
            if normalize_text(other) in expected_keys - recognized_keys:
                return f"'{key}' is not '{other}'."
    for key, other in _pair_differences(recognized, expected):
        stems = {key, *map(key.removesuffix, language.past_suffixes)}
        if any(
            prefix + stem == other or stem == prefix + other
            for prefix, stem in product(language.reversing_prefixes, stems)
        ):
            return f"'{key}' is not '{other}'."
    return None


def find_negation_mismatch(
    language: Language, recognized: Sequence[Token], expected: Sequence[Token]
) -> str | None:
    """Return a user-facing reason if only one of the texts is negated."""
    for negations in (language.negations, language.exceptions):
        if bool(find_phrases(recognized, negations)) != bool(find_phrases(expected, negations)):
            return "One of them is negated."
    return None


def conjugate_verb(verb: str, suffixes: frozenset[str]) -> list[str]:
    """Append each of `suffixes` to normalized `verb`, with and without its last letter."""
    stems = (verb, verb[:-1]) if len(verb) > _MIN_STEM_LENGTH else (verb,)
    return sorted({stem + suffix for stem, suffix in product(stems, suffixes)} - {verb})


def find_verb_suffix(
    language: Language,
    recognized: Sequence[Token],
    expected: Sequence[Token],
    suffixes: frozenset[str],
) -> str | None:
    """Return a user-facing reason if the first word of `expected` has one of `suffixes`."""
    verb = language.strip_fillers(expected)[:1]
    forms = {form for token in verb for form in conjugate_verb(token.key, suffixes)}
    for key, other in _pair_differences(recognized, verb):
        if key in forms:
            return f"'{key}' is not '{other}'."
    return None


def is_longer_sentence(
    language: Language, text: str, expected: Sequence[Token], is_short: bool, is_likelier: bool
) -> bool:
    """Return whether `text` adds more to `expected` than a word of background speech."""
    tokens = language.tokenize_text(text)
    before, after = _split_context(language, tokens, expected)
    # One word can change a command's meaning, as "why" before it or "tomorrow" after it do.
    is_set_off = bool(before) and has_clause_boundary(text, tokens, len(before))
    max_before, max_after = (int(is_set_off and not is_short), 0) if is_likelier else (1, 1)
    fillers = language.openers | language.closers
    return ends_with_phrase(before, language.unfinished) or any(
        len(language.strip_openers(words)) > max_count and not is_covered_by_phrases(words, fillers)
        for words, max_count in ((before, max_before), (after, max_after))
    )


def has_reporting_prefix(
    language: Language, recognized: Sequence[Token], expected: Sequence[Token]
) -> bool:
    """Return whether `expected` follows a word such as "said" or "should" in `recognized`."""
    start = language.strip_openers(expected)[:_ANCHOR_WORD_COUNT]
    before, _ = _split_context(language, recognized, start)
    return ends_with_phrase(before, language.unfinished)


def has_leading_speech(
    language: Language, recognized: Sequence[Token], expected: Sequence[Token]
) -> bool:
    """Return whether several words precede the first word of `expected` in `recognized`."""
    before, _ = _split_context(language, recognized, language.strip_openers(expected)[:1])
    return len(language.strip_openers(before)) > 1 and not is_covered_by_phrases(
        before, language.openers
    )


def is_continued(language: Language, recognized_text: str, expected_text: str) -> bool:
    """Return whether `recognized_text` adds words to `expected_text` within the same sentence."""
    recognized, expected = (
        language.strip_openers(language.tokenize_text(text))
        for text in (recognized_text, expected_text)
    )
    code = language.encode_phonetic(expected)
    count = min(
        range(len(recognized), 0, -1),
        key=lambda end: Levenshtein.distance(language.encode_phonetic(recognized[:end]), code),
        default=0,
    )
    if is_covered_by_phrases(rest := recognized[count:], language.openers | language.closers):
        return False
    separator = recognized_text[recognized[count - 1].end : rest[0].start]
    return _SENTENCE_END_MARKS.isdisjoint(separator)


def _split_context(
    language: Language, recognized: Sequence[Token], expected: Sequence[Token]
) -> tuple[Sequence[Token], Sequence[Token]]:
    """Return the words of `recognized` before and after `expected`, if it contains that."""
    forms = [token.forms[0] for token in language.strip_openers(expected)]
    for start in range(len(recognized) - len(forms) + 1):
        if [token.forms[0] for token in recognized[start : start + len(forms)]] == forms:
            return recognized[:start], recognized[start + len(forms) :]
    return (), ()


def _pair_differences(first: Sequence[Token], second: Sequence[Token]) -> list[tuple[str, str]]:
    """Pair each word that only `first` has with each that only `second` has."""
    first_keys, second_keys = ({token.key for token in tokens} for tokens in (first, second))
    return sorted((a, b) for a in first_keys - second_keys for b in second_keys - first_keys)


def _get_numbers(language: Language, tokens: Sequence[Token]) -> list[object]:
    """Omit a number that is part of a unit's name, as in "pour cent"."""
    units = find_phrases(tokens, language.unit_forms)
    unit_indices = {index for start, end, _ in units for index in range(start + 1, end)}
    return [
        token.number
        for index, token in enumerate(tokens)
        if token.number is not None and index not in unit_indices
    ]
