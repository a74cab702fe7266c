"""Parses conjunctions between commands, repetitions and self-corrections."""

from dataclasses import replace

from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.matching import ParseResult, TextMatch, match_phrase
from wsbridge.triggers.grammar.negation import has_clause_boundary
from wsbridge.triggers.text.language import Token, ends_with_phrase, find_phrases

_MAX_CONJUNCTIONS = 8
_MAX_CORRECTED_TOKENS = 4
_MAX_CORRECTION_TEXT_TOKENS = 30


def parse_commands(grammar: Grammar, text: str) -> ParseResult:
    """Match all of `text` as one or more commands. The matches are in spoken order."""
    tokens = grammar.language.tokenize_text(text)
    result = _parse_sequence(grammar, text, tokens)
    if result.matches:
        return result
    return (
        _parse_repetition(grammar, text, tokens)
        or _parse_correction(grammar, text, tokens)
        or result
    )


def ends_in_wildcard(match: TextMatch) -> bool:
    return any(span.stop >= match.end for span in match.wildcards)


def _parse_sequence(grammar: Grammar, text: str, tokens: list[Token]) -> ParseResult:
    """Split at conjunctions, from the right. One after a trailing wildcard is part of it.

    A comma before the last conjunction splits too, as in "A, B and C".
    """
    conjunctions = [
        (tokens[start].start, tokens[end - 1].end)
        for start, end, _ in find_phrases(tokens, grammar.language.conjunctions)
        if start > 0 and end < len(tokens)
    ]
    list_end = conjunctions[-1][0] if conjunctions else 0
    commas = [(index, index + 1) for index in range(list_end) if text.startswith(", ", index)]
    conjunctions = (conjunctions + commas)[:_MAX_CONJUNCTIONS]
    suffixes: dict[int, ParseResult] = {}
    for offset in sorted({0, *(end for _, end in conjunctions)}, reverse=True):
        suffixes[offset] = suffix_result = _match_slice(grammar, text, offset, len(text))
        if suffix_result.matches and not any(match.wildcards for match in suffix_result.matches):
            continue
        for start, end in conjunctions:
            if start > offset and (rest := suffixes[end]).matches:
                first = _match_slice(grammar, text, offset, start).matches
                if first and not any(map(ends_in_wildcard, first)):
                    suffixes[offset] = ParseResult([*first, *rest.matches], rest.can_extend)
                    break
    return suffixes[0]


def _match_slice(grammar: Grammar, text: str, start: int, end: int) -> ParseResult:
    """Match `text[start:end]`, with offsets into `text`."""
    return match_phrase(grammar, " " * start + text[start:end])


def _parse_repetition(grammar: Grammar, text: str, tokens: list[Token]) -> ParseResult | None:
    """Parse a command that is said several times in a row, as in "stop, stop", as one command."""
    keys = [token.key for token in tokens]
    for length in range(1, len(keys) // 2 + 1):
        if len(keys) % length == 0 and keys[length:] == keys[:-length]:
            result = match_phrase(grammar, text[: tokens[length].start])
            return _extend_to_text(result, text)
    return None


def _parse_correction(grammar: Grammar, text: str, tokens: list[Token]) -> ParseResult | None:
    """Parse "<original>, I mean <repair>", if the repair has exactly one meaning."""
    language = grammar.language
    markers = find_phrases(tokens, language.correction_markers)
    if not markers or len(tokens) > _MAX_CORRECTION_TEXT_TOKENS:
        return None
    start = end = markers[0][0]
    for marker_start, marker_end, _ in markers:  # "No wait, sorry" is one marker.
        end = max(end, marker_end) if marker_start <= end else end
    if start == 0 or all(token.key in language.stop_words for token in tokens[end:]):
        return None
    negations = language.denials | language.negative_determiners
    if ends_with_phrase(tokens[:end], negations) and not has_clause_boundary(text, tokens, end):
        return None  # "El salón, no la cocina" excludes the kitchen.
    original_text = text[: tokens[start - 1].end]
    original = match_phrase(grammar, original_text)
    if not (original.matches or original.is_prefix):
        return None
    repair = text[tokens[end].start : tokens[-1].end]
    replaced_ranges = [(0, start)] + [
        (first, last)
        for first in range(start)
        for last in range(first + 1, min(first + _MAX_CORRECTED_TOKENS, start) + 1)
    ]
    meanings: dict[str, ParseResult] = {}
    replaces_number = _has_number(tokens[:start]) and _has_number(tokens[end:])
    for first, last in replaced_ranges:
        if replaces_number and not _has_number(tokens[first:last]):
            continue
        repaired = f"{text[: tokens[first].start]}{repair}{original_text[tokens[last - 1].end :]}"
        if (result := match_phrase(grammar, repaired)).matches:
            meanings[_describe_meaning(result)] = result
    if len(meanings) != 1 or _describe_meaning(original) in meanings:
        return None
    [result] = meanings.values()
    return _extend_to_text(result, text)


def _extend_to_text(result: ParseResult, text: str) -> ParseResult | None:
    """Return `result` as a match of all of `text`, unless it must match word for word."""
    if not result.matches or any(x.wildcards or x.match.is_sensitive for x in result.matches):
        return None
    matches = [replace(item, start=0, end=len(text)) for item in result.matches]
    return ParseResult(matches, result.can_extend)


def _has_number(tokens: list[Token]) -> bool:
    return any(token.number is not None for token in tokens)


def _describe_meaning(result: ParseResult) -> str:
    return repr(
        [(item.match.trigger.id, sorted(item.match.slots.items())) for item in result.matches]
    )
