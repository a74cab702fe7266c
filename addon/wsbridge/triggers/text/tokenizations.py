"""Alternative tokenizations of a transcript, for notation that only a sentence disambiguates.

"7.30" is a decimal or a clock time, and "2 and a half" is one number or four words.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from wsbridge.triggers.text.language import Language, Token, find_phrases, find_phrases_at
from wsbridge.triggers.text.units import DEGREE, TEMPERATURE_SCALES

_CLOCK_TIME = regex.compile(r"([01]?\d|2[0-4])([.,]?)([0-5]\d)")


def iterate_tokenizations(language: Language, text: str) -> Iterator[list[Token]]:
    """Yield the distinct tokenizations of `text`, most literal first."""
    merged = _merge_half_units(language, _read_quantities(language, language.tokenize_text(text)))
    unmerged = language.tokenize_text(
        text.replace("º", DEGREE), merge_compounds=False
    )  # The ordinal indicator is a homoglyph of the degree sign
    previous: list[list[Token]] = []
    for tokens in (
        merged,
        split_clock_times(language, text, merged),
        split_clock_times(language, text, unmerged),
        _swap_percent_signs(language, merged),
    ):
        if tokens not in previous:
            previous.append(tokens)
            yield _add_unit_forms(language, tokens)


def split_clock_times(language: Language, text: str, tokens: Sequence[Token]) -> list[Token]:
    """Rewrite each clock time as hour, optional clock word, minute, optional clock word."""
    result: list[Token] = []
    forms = (*sorted(language.clock_words), "")
    index = 0
    while index < len(tokens):
        if not (clock_time := _parse_clock_time(language, text, tokens, index)):
            result.append(tokens[index])
            index += 1
            continue
        hour, minute, index = clock_time
        end = minute.end
        if index < len(tokens) and _is_clock_suffix(language, minute, tokens[index]):
            end = tokens[index].end
            index += 1
        separator = Token(hour.end, minute.start, ":", forms)
        result += [hour, separator, minute, Token(minute.end, end, ":", forms)]
    return result


def _parse_clock_time(
    language: Language, text: str, tokens: Sequence[Token], index: int
) -> tuple[Token, Token, int] | None:
    """Return (hour, minute, end index) if a clock time starts at `index`."""
    hour, *following = tokens[index : index + 3]
    for end, _ in find_phrases_at(tokens, index + 1, language.whole_hour_words):
        if hour.number in range(25) and not (end < len(tokens) and tokens[end].number is not None):
            offset = tokens[end - 1].end
            minute = language.create_number_token(offset, offset, "00", 0)
            return hour, _make_zero_optional(minute), end
    has_clock_word = bool(following) and following[0].key in language.clock_words
    if (parts := _CLOCK_TIME.fullmatch(hour.key)) and not hour.suffix:
        is_certain = bool(parts[2]) or has_clock_word
        if (not is_certain and (following or hour.key[1:] == "00")) or _is_duration(
            language, following
        ):
            return None
        middle = hour.start + len(parts[1])
        minute = language.create_number_token(middle, hour.end, parts[3], int(parts[3]))
        hour = language.create_number_token(hour.start, middle, parts[1], int(parts[1]))
        # "1500" may be 15:00, but must never match as 15.
        return hour, _make_zero_optional(minute) if is_certain else minute, index + 1
    if hour.number not in range(25) or len(following) <= has_clock_word:
        return None
    minute = following[has_clock_word]
    is_joined = text[hour.end : minute.start] in (":", "：", ".", "") and minute.key.isdigit()
    is_joined = is_joined and not _is_duration(language, following[1:])
    if minute.number in range(60) and (has_clock_word or is_joined):
        return hour, _make_zero_optional(minute), index + 2 + has_clock_word
    return None


def _is_clock_suffix(language: Language, minute: Token, following: Token) -> bool:
    """Return whether `following` is part of a clock time, as in "7.30 Uhr" and "7h30min"."""
    is_attached_unit = following.start == minute.end and following.key in language.minute_units
    return is_attached_unit or following.key in language.clock_words


def _is_duration(language: Language, following: Sequence[Token]) -> bool:
    """Return whether the unit `following` a time shows that it has no hour: "2:30 minutes"."""
    return bool(following) and following[0].key in language.short_time_units


def _make_zero_optional(minute: Token) -> Token:
    return minute if minute.number else replace(minute, forms=(*minute.forms, ""))


def _read_quantities(language: Language, tokens: list[Token]) -> list[Token]:
    """Rewrite "an hour" as 1 and "hour"."""
    for index, (token, unit) in enumerate(pairwise(tokens)):
        if token.key in language.unit_quantities and unit.key in language.unit_forms:
            value = language.unit_quantities[token.key]
            tokens[index] = language.create_number_token(token.start, token.end, token.key, value)
    return tokens


def _merge_half_units(language: Language, tokens: list[Token]) -> list[Token]:
    """Rewrite "two hours and a half" as 2.5 and "hours"."""
    for index in reversed(range(len(tokens) - 2)):
        number, unit = tokens[index : index + 2]
        if isinstance(number.number, int) and unit.key in language.unit_forms:
            suffixes = find_phrases_at(tokens, index + 2, language.numbers.half_suffixes)
            if end := max((end for end, _ in suffixes), default=0):
                value = number.number + (-0.5 if number.number < 0 else 0.5)
                tokens[index:end] = [
                    language.create_number_token(number.start, number.end, str(value), value),
                    replace(unit, end=tokens[end - 1].end),
                ]
    return tokens


def _swap_percent_signs(language: Language, tokens: Sequence[Token]) -> list[Token]:
    """Swap the last "percent" with its number: Chinese writes "50%" but says "percent 50"."""
    result, forms = list(tokens), language.unit_forms["%"]
    for start, end, key in find_phrases(tokens, forms)[-1:]:
        sign = Token(tokens[start].start, tokens[end - 1].end, key, forms)
        if start and tokens[start - 1].number is not None:
            result[start - 1 : end] = _swap_tokens(tokens[start - 1], sign)
        elif end < len(tokens) and tokens[end].number is not None:
            result[start : end + 1] = _swap_tokens(sign, tokens[end])
    return result


def _swap_tokens(first: Token, second: Token) -> list[Token]:
    """Exchange two tokens. They share one span, so that no wildcard separates them."""
    return [replace(token, start=first.start, end=second.end) for token in (second, first)]


def _add_unit_forms(language: Language, tokens: Sequence[Token]) -> list[Token]:
    """Add all names of a unit that follows a number. A temperature scale is optional."""
    result = list(tokens)
    for index in reversed(range(1, len(tokens))):
        phrases = list(find_phrases_at(result, index, language.unit_forms))
        if phrases and tokens[index - 1].number is not None:
            end, key = phrases[-1]
            forms = language.unit_forms[key]
            if any(scale in forms for scale in TEMPERATURE_SCALES):
                forms += language.unit_forms[DEGREE]
            own_forms = result[index].forms if end == index + 1 else ()
            forms = tuple(dict.fromkeys((*own_forms, *forms)))
            result[index:end] = [Token(result[index].start, result[end - 1].end, key, forms)]
    return result
