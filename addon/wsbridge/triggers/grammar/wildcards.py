"""Delimits a wildcard's text, and detects words in it that alter the command."""

from collections.abc import Sequence

import regex

from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.grammar.negation import follows_negation, has_clause_boundary
from wsbridge.triggers.text.language import (
    Language,
    Token,
    ends_with_phrase,
    find_phrases,
    find_phrases_at,
    is_covered_by_phrases,
)
from wsbridge.triggers.text.security import has_security_words

_MAX_RETRACTION_TOKENS = 6
_MAX_CORRECTED_WILDCARD_TOKENS = 12  # A longer wildcard is a message, which is kept as spoken.
_LEADING_SYMBOLS = regex.compile(r"(?r)[\p{Sc}\p{Ps}#@+]*")
_TRAILING_SYMBOLS = regex.compile(r"[\p{Sc}\p{Pe}#]*")


def find_wildcard_span(
    language: Language, text: str, tokens: Sequence[Token], wildcard: range, ignored: frozenset[int]
) -> slice:
    """Widen a final wildcard over adjacent `ignored` tokens that no punctuation separates."""
    start, end = wildcard.start, wildcard.stop
    if ignored.issuperset(range(end, len(tokens))):
        words = {index for index in ignored if not _is_hesitation(language, text, tokens, index)}
        while start - 1 in words and not has_clause_boundary(text, tokens, start):
            start -= 1
        while end in words and not has_clause_boundary(text, tokens, end):
            end += 1
    before = _LEADING_SYMBOLS.match(text, 0, tokens[start].start)
    after = _TRAILING_SYMBOLS.match(text, tokens[end - 1].end)
    assert before and after
    return slice(before.start(), after.end())


def is_negated_by_wildcard(
    language: Language, text: str, tokens: Sequence[Token], wildcard: range, sentence: range
) -> bool:
    """Return whether the tokens in `wildcard` include a negation of the command itself.

    "Don't put the lamp on" must not match `{name} on`; "play Don't Stop" matches `play {song}`.
    """
    words = tokens[wildcard.start : wildcard.stop]
    negations = find_phrases(words, language.negations)
    if not negations or wildcard.start == sentence.start:
        return bool(negations)
    is_inside = wildcard.stop < sentence.stop
    if not language.lexicon.negates_after_verb:
        return is_inside and ends_with_phrase(words, language.denials)
    if not is_inside and ends_with_phrase(tokens[: wildcard.start], language.unfinished):
        return False  # The negation is in a subordinate clause: "rappelle-moi de ne pas oublier".
    is_at_edge = any(start == 0 or end == len(wildcard) for start, end, _ in negations)
    return is_inside or (is_at_edge and not has_clause_boundary(text, tokens, wildcard.start))


def ends_other_command(
    language: Language, text: str, tokens: Sequence[Token], wildcard: range, sentence: range
) -> bool:
    """Return whether the word after `wildcard`, or an alternative to it, ends a clause inside it.

    "Turn the heating down and the radio off" must not match `turn {device} off`.
    """
    if wildcard.stop >= sentence.stop:
        return False
    key = tokens[wildcard.stop].key
    alternatives = language.particles if key in language.particles else frozenset()
    if key in language.contrasts:
        alternatives |= {key, *map(normalize_text, language.contrasts[key])}
    markers = language.conjunctions | language.correction_markers
    clause_starts = _list_clause_starts(text, tokens, wildcard, markers)
    return any(tokens[index - 1].key in alternatives for index in clause_starts)


def corrects_number(language: Language, tokens: Sequence[Token], wildcard: range) -> bool:
    """Return whether `wildcard` starts by replacing the number before it: "2, I mean 3 apples"."""
    words = tokens[wildcard.start : wildcard.stop]
    return (
        wildcard.start > 0
        and tokens[wildcard.start - 1].number is not None
        and any(
            end < len(words) and words[end].number is not None
            for end, _ in find_phrases_at(
                words, 0, language.correction_markers | language.hesitations
            )
        )
    )


def ends_with_retraction(
    language: Language, text: str, tokens: Sequence[Token], wildcard: range
) -> bool:
    """Return whether the last clauses of `wildcard` only cancel it: "play jazz, no, don't"."""
    if text.startswith(("?", "？"), tokens[wildcard.stop - 1].end):
        return False  # A question tag: "it is cold, no?"
    cancellations = language.negations | language.retractions
    markers = language.correction_markers
    keys = (
        cancellations | markers | language.trailing_negations | language.openers | language.closers
    )
    for index in wildcard[-_MAX_RETRACTION_TOKENS:]:
        ending = tokens[index : wildcard.stop]
        if not (find_phrases(ending, cancellations) and is_covered_by_phrases(ending, keys)):
            continue
        starts = [index + start for start, _, _ in find_phrases(ending, language.retractions)]
        if any(follows_negation(language, text, tokens, start) for start in starts):
            continue  # "Don't forget it"
        is_set_off = has_clause_boundary(text, tokens, index)
        is_marked = bool(starts) and len(ending) > 1 and any(find_phrases_at(ending, 0, markers))
        # "Play jazz no cancel that" needs no comma, but "computer, cancel that" is a request.
        combine = all if index == wildcard.start else any
        if combine((is_set_off, is_marked)):
            return True
    return False


def contains_correction(
    language: Language, text: str, tokens: Sequence[Token], wildcard: range
) -> bool:
    """Return whether a short `wildcard` replaces its own words: "play jazz, I mean blues".

    A marker with another meaning must begin a clause. True for "call Peter, sorry, Paul", and
    false for "announce I am late, sorry, start without me".
    """

    def count_words(start: int, stop: int) -> int:
        return sum(token.key not in language.stop_words for token in tokens[start:stop])

    def is_correction(start: int, end: int, key: str) -> bool:
        if not (repair_count := count_words(end, wildcard.stop)):
            return False
        if key in language.unambiguous_corrections:
            return True
        if not has_clause_boundary(text, tokens, start):
            return False
        if has_clause_boundary(text, tokens, end):
            return repair_count == 1 or key in language.negations
        return repair_count == count_words(wildcard.start, start) == 1

    return len(wildcard) <= _MAX_CORRECTED_WILDCARD_TOKENS and any(
        is_correction(start, end, key)
        for start in wildcard[1:]
        for end, key in find_phrases_at(tokens, start, language.correction_markers)
    )


def qualifies_security_command(
    language: Language, text: str, tokens: Sequence[Token], wildcard: range, template: str
) -> bool:
    """Return whether another clause follows the object of `unlock the {door}`.

    A wildcard that holds the whole command, as in `announce {message}`, only quotes it. In a
    language without security rules, that cannot be determined.
    """

    def completes_command(stop: int) -> bool:
        words = text[tokens[wildcard.start].start : tokens[stop - 1].end]
        return not language.lexicon.security_rules or (
            has_security_words(f"{template} {words}", language.code)
            and not has_security_words(words, language.code)
        )

    markers = language.negations | language.correction_markers | language.conjunctions
    clause_starts = _list_clause_starts(text, tokens, wildcard, markers | language.qualifiers)
    return bool(clause_starts) and any(map(completes_command, (clause_starts[0], wildcard.stop)))


def _is_hesitation(language: Language, text: str, tokens: Sequence[Token], index: int) -> bool:
    """False for a unit or an acronym with the same spelling, as in "25 mm" and "the ER"."""
    token, is_unit = tokens[index], index > 0 and tokens[index - 1].number is not None
    return token.key in language.hesitations and not (is_unit or text[token.span].isupper())


def _list_clause_starts(
    text: str, tokens: Sequence[Token], wildcard: range, markers: frozenset[str]
) -> list[int]:
    """Return the indices inside `wildcard` that follow punctuation or begin one of `markers`."""
    return [
        index
        for index in wildcard[1:]
        if has_clause_boundary(text, tokens, index) or any(find_phrases_at(tokens, index, markers))
    ]
