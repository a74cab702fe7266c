"""Parses and spells numbers with CLDR's rule-based number formats."""

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TypeAlias

import regex
from babel import Locale
from babel.numbers import get_decimal_symbol, get_group_symbol
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.text.lexicon import Lexicon, normalize_entries, split_entries

Numeric: TypeAlias = int | float

_MAX_DIGIT_COUNT = 15
_MAX_SPELLING_CHARACTERS = 100
_UNSPELLED_CHARACTER = regex.compile(r"[\d・]")
_DIGITS = regex.compile(r"\d+(?:[.,]\d+)* ")
_SPACED_GROUPS = regex.compile(r"[1-9]\d{0,2} (\d{3} )+")
# Every other integer below 101,000 is parsed as one of these plus a smaller number.
_ROUND_NUMBERS = (*range(100, 10_000, 100), *range(10_000, 100_001, 1000))


class NumberParser:
    """A `key` is normalized text in which each token of digits is followed by a space."""

    def __init__(self, code: str, locale: Locale, lexicon: Lexicon) -> None:
        self._engines = [
            RbnfEngine.for_language(name)
            for name in (code, *split_entries(lexicon.number_locales))
            if name in RbnfEngine.get_supported_languages()
        ]
        self._variants = [(regex.compile(old), new) for old, new in lexicon.number_variants]
        self._code = code
        self._group_separator = "," if get_decimal_symbol(locale) == "." else "."
        self._grouped_digits = regex.compile(
            rf"-?[1-9]\d{{0,2}}(\{self._group_separator}\d{{3}})+([.,]\d+)?"
        )
        self._groups_with_spaces = get_group_symbol(locale).isspace()
        self.get_forms = lru_cache(maxsize=2048)(self._get_forms_uncached)
        self.parse_integer = lru_cache(maxsize=8192)(self._parse_integer_uncached)
        self._fractions = {normalize_text(text): value for text, value in lexicon.fractions}
        self._signs = self._extract_words(-7, r"(.+){7}") | normalize_entries(lexicon.minus_words)
        self._points = self._extract_words(7.3, r"{7}(.+){3}") | normalize_entries(
            lexicon.point_words
        )
        self.half_suffixes = normalize_entries(lexicon.half_suffixes).union(
            self._extract_words(1.5, r"{1}(.+)"), self._extract_words(7.5, r"{7}(.+)")
        )
        self._compound = regex.compile(
            r"(?P<sign>\L<signs>)?(?P<integer>.+?)"
            r"(?:(?P<half>\L<halves>)|\L<conjunctions>?(?P<ratio>\d/\d+) "
            r"|\L<points>(?P<decimals>.+))?",
            # An empty list would match everywhere, and "#" occurs in no normalized text.
            signs=self._signs or ["#"],
            halves=self.half_suffixes or ["#"],
            conjunctions=normalize_entries(lexicon.conjunctions) or ["#"],
            points=self._points or ["#"],
        )

    def parse_digits(self, digits: str) -> Numeric | None:
        """Return the value of `digits`, or None if it is not one number (a date, for example)."""
        if self._grouped_digits.fullmatch(digits):
            digits = digits.replace(self._group_separator, "")
        if len(digits) > _MAX_DIGIT_COUNT or digits.count(",") + digits.count(".") > 1:
            return None
        return normalize_number(float(Fraction(digits.replace(",", "."))))

    def parse_compound(self, key: str) -> Numeric | None:
        """Parse a number with a spoken sign or fraction, such as "minus 18" or "2 and a half"."""
        if key in self._fractions:
            return self._fractions[key]
        if not (parts := self._compound.fullmatch(key)):
            return None
        number = self._parse_unsigned(parts["integer"])
        if number is None:
            return None
        if parts["half"] or parts["ratio"] or parts["decimals"]:
            decimals = self._parse_decimals(parts["decimals"] or "5 ")
            if decimals is None or not isinstance(number, int):
                return None
            number = float(number + Fraction(parts["ratio"] or f"0.{decimals}"))
        return normalize_number(float(-number if parts["sign"] else number))

    def list_spellings(self) -> list[str]:
        """Return normalized words whose concatenations include every recognized number."""
        words = (self._signs, self._points, self.half_suffixes, self._fractions)
        joins = (form for number in (101, 1001) for form in self.get_forms(number)[:-1])
        return sorted(set(self._integers).union(*words, joins))

    def spell_number(self, number: Numeric, *, ordinal: bool = False) -> list[str]:
        spellings: list[str] = []
        purpose = FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL
        for engine in self._engines:
            with suppress(RbnfError, ValueError):  # some languages have no rule for some numbers
                spellings += engine.format_number(number, purpose).text_by_ruleset.values()
        for pattern, replacement in self._variants:
            variants = [pattern.sub(replacement, text) for text in spellings]
            spellings = list(dict.fromkeys(spellings + variants))
        if self._code == "en" and number in range(1100, 10_000, 100) and number % 1000:
            spellings += [] if ordinal else [f"{self.spell_number(number // 100)[0]} hundred"]
        # Normalization drops the separator of 十・五 (10.5), which would then parse as 15.
        return [text for text in dict.fromkeys(spellings) if not _UNSPELLED_CHARACTER.search(text)]

    def _get_forms_uncached(self, number: Numeric, ordinal: bool = False) -> tuple[str, ...]:
        # Angle brackets delimit the digits, so that "1 5" does not concatenate to "15".
        forms = map(normalize_text, self.spell_number(number, ordinal=ordinal))
        return (*dict.fromkeys(filter(None, forms)), f"<{number}{'.' * ordinal}>")

    @cached_property
    def _integers(self) -> dict[str, int]:
        # The smallest number wins: the Slovenian rules spell 2000, 3000 and 4000 as "dva tisoč".
        numbers = reversed((*range(100), *_ROUND_NUMBERS))
        return {form: number for number in numbers for form in self.get_forms(number)[:-1]}

    @cached_property
    def _round_numbers_by_stem(self) -> dict[str, set[int]]:
        """Round numbers by their spelling without the last letter: "cem", but "cento e um"."""
        stems: dict[str, set[int]] = {}
        for form, number in self._integers.items():
            if number >= 100 and (number < 1000 or number % 1000 == 0):
                stems.setdefault(form[:-1] or form, set()).add(number)
        return stems

    def _parse_integer_uncached(self, key: str) -> int | None:
        """Try a round number plus a spelled suffix of `key`, and verify by spelling the sum."""
        if key in self._integers:
            return self._integers[key]
        splits = range(1, len(key) if len(key) <= _MAX_SPELLING_CHARACTERS else 0)
        heads = {
            head for index in splits for head in self._round_numbers_by_stem.get(key[:index], ())
        }
        for index in splits if heads else ():
            tail = self.parse_integer(key[index:])
            for head in heads:
                if (
                    tail
                    and tail < (100 if head < 1000 else 1000)
                    and key in self.get_forms(head + tail)
                ):
                    return head + tail
        return None

    def _parse_unsigned(self, key: str) -> Numeric | None:
        if self._groups_with_spaces and _SPACED_GROUPS.fullmatch(key):
            return self.parse_digits(key.replace(" ", ""))
        if _DIGITS.fullmatch(key):
            return self.parse_digits(key.strip())
        return self._fractions.get(key) or self.parse_integer(key)

    def _parse_decimals(self, key: str) -> str | None:
        """Return the digits after the point, spoken as a number or as two single digits."""
        if regex.fullmatch(r"\d{1,6} ", key):
            return key.strip()
        if (number := self.parse_integer(key)) is not None:
            return str(number)
        for index in range(1, min(len(key), _MAX_SPELLING_CHARACTERS)):
            pair = (self.parse_integer(key[:index]), self.parse_integer(key[index:]))
            if all(digit in range(10) for digit in pair):
                return "{}{}".format(*pair)
        return None

    def _extract_words(self, number: Numeric, pattern: str) -> frozenset[str]:
        """Match `pattern`, where {7} is a spelling of 7, against the spellings of `number`."""
        for digit in (1, 3, 7):
            pattern = pattern.replace(f"{{{digit}}}", _join_alternatives(self.get_forms(digit)))
        matches = (regex.fullmatch(pattern, form) for form in self.get_forms(number)[:-1])
        return frozenset(match[1] for match in matches if match)


def _join_alternatives(forms: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(regex.escape, sorted(forms, key=len, reverse=True)))})"


def normalize_number(number: float) -> Numeric:
    return int(number) if number.is_integer() else number
