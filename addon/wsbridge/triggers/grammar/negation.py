"""Detects negations that apply to a matched sentence."""

from collections.abc import Sequence

import regex

from wsbridge.triggers.text.language import (
    Language,
    Token,
    ends_with_phrase,
    find_phrases_at,
)

_MAX_SCOPE_TOKENS = 6
_CLAUSE_BOUNDARY = regex.compile(r"[,.;:!?…，。！？、]")


def follows_negation(
    language: Language, text: str, tokens: Sequence[Token], start_index: int
) -> bool:
    """Return whether the token at `start_index` is in the scope of a preceding negation.

    True for "help" in "don't need help", false in "can't get up help".
    """
    for end in range(start_index, max(start_index - _MAX_SCOPE_TOKENS, 0), -1):
        if end < len(tokens) and has_clause_boundary(text, tokens, end):
            break
        if ends_with_phrase(tokens[max(end - 2, 0) : end], language.denials):
            return True
        if tokens[end - 1].key not in language.negation_scope_words:
            break
    return False


def is_keyword_negated(
    language: Language, text: str, tokens: Sequence[Token], keyword: range
) -> bool:
    """Return whether the surrounding words negate the tokens in `keyword`.

    True in "no help needed" and "help is not needed", false in "oh no help" and "no, help".
    """
    before = tokens[max(keyword.start - _MAX_SCOPE_TOKENS, 0) : keyword.start]
    after = _get_clause_rest(text, tokens, keyword.stop)
    return (
        follows_negation(language, text, tokens, keyword.start)
        or any(find_phrases_at(after, 0, language.trailing_negations))
        or (
            ends_with_phrase(before, language.negative_determiners)
            and not ends_with_phrase(before, language.interjections)
            and not has_clause_boundary(text, tokens, keyword.start)
        )
    )


def can_become_negated(language: Language, text: str, tokens: Sequence[Token], end: int) -> bool:
    """Return whether further words could negate the keyword before index `end`."""
    after = _get_clause_rest(text, tokens, end)
    if end + len(after) < len(tokens) or has_clause_boundary(text, tokens, len(tokens)):
        return False
    key = "".join(token.key for token in after)
    return any(negation.startswith(key) for negation in language.trailing_negations)


def has_clause_boundary(text: str, tokens: Sequence[Token], index: int) -> bool:
    """Return whether punctuation precedes token `index`, which may be `len(tokens)`."""
    end = tokens[index].start if index < len(tokens) else len(text)
    return bool(_CLAUSE_BOUNDARY.search(text, tokens[index - 1].end, end))


def _get_clause_rest(text: str, tokens: Sequence[Token], start: int) -> Sequence[Token]:
    stop = min(start + _MAX_SCOPE_TOKENS, len(tokens))
    boundaries = (index for index in range(start, stop) if has_clause_boundary(text, tokens, index))
    return tokens[start : next(boundaries, stop)]
