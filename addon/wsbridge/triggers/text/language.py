"""Tokenizes text so that different spellings of the same speech compare equal."""

import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate

import regex
from babel import Locale
from slugify import slugify

from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.text.lexicon import Lexicon, normalize_entries, split_entries
from wsbridge.triggers.text.lexicons import LEXICONS
from wsbridge.triggers.text.numbers import NumberParser, Numeric
from wsbridge.triggers.text.units import UNIT_SYMBOLS, load_clock_words, load_unit_names
from wsbridge.words import UNSPACED_SCRIPTS

_WORD = rf"(?:(?![{UNSPACED_SCRIPTS}ʼ])[\p{{L}}\p{{M}}])++"
_APOSTROPHE = "['’‘`´ʼ]"
_HOUR = r"\d\d?(?=\.?[0-5]\d ?(?i:[ap]\.?m\b))"  # Whisper also writes 7:30 am as 7.30 or 730
_FRACTION = r"[¼-¾⅐-⅞]|(?<![\d/])(?:1/2|[13]/4)(?![\d/])"
_DIGITS = r"\d+(?:[.,]\d+)*|(?<!\S)\.\d+"
_NUMBER = (
    rf"(?P<digits>{_HOUR}|{_FRACTION}|(?:(?<![\w%°])[-−–])?(?:{_DIGITS}))"
    r"(?P<ordinal>(?i:st|nd|rd|th|er|[èe]?re|[èe]me|e|[ºª])(?!\p{L}))?"
)
_SINGLE_CHARACTER_TOKEN = rf"[{UNSPACED_SCRIPTS}][\p{{M}}ﾞﾟ]*|°[CF]\b|[%％٪°℃℉&]|\+(?!\d)"
# An English contraction is one token. In other languages an apostrophe ends a token: "l'alarme".
_ENGLISH_TOKEN = regex.compile(
    rf"{_NUMBER}|{_SINGLE_CHARACTER_TOKEN}|{_APOSTROPHE}?{_WORD}(?:{_APOSTROPHE}{_WORD})*"
)
_TOKEN = regex.compile(rf"{_NUMBER}|{_SINGLE_CHARACTER_TOKEN}|{_WORD}")
_CONTRACTION = regex.compile(rf"(?i)(.*?)(n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|re|m|ll|ve|d))")
_CONTRACTION_EXPANSIONS = {
    "nt": "not",
    "s": "is",
    "re": "are",
    "m": "am",
    "ll": "will",
    "ve": "have",
}
_QUESTION_MARK = regex.compile(r"[?？؟\u037e]|(?<=\p{Greek});")
_NUMBER_SYMBOLS = str.maketrans("−–⁄", "--/")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_MAX_PHRASE_TOKENS = 10  # longest spelled number or lexicon entry
_PHONETIC_RULES = (
    (r"ph", "f"),
    (r"c(?=[eiy])|z", "s"),
    (r"x", "ks"),
    (r"ck|qu?|c", "k"),
    (r"y", "i"),
    (r"([aeiou])[aeiou]+", r"\1"),
    (r"(.)\1+", r"\1"),
)
_PHONETIC_CLASSES = str.maketrans("eioubdgvm", "aaaaptkfn")


@dataclass(frozen=True, slots=True)
class Token:
    start: int
    end: int
    key: str  # the normalized source text
    forms: tuple[str, ...]  # all equivalent normalized spellings
    number: Numeric | None = None
    suffix: str = ""  # ordinal suffix after digits, such as "rd"

    @property
    def span(self) -> slice:
        return slice(self.start, self.end)


class Language:
    def __init__(self, code: str) -> None:
        self.code = code
        self.lexicon = lexicon = LEXICONS.get(code, Lexicon())
        locale = Locale.parse(code)
        self.numbers = NumberParser(code, locale, lexicon)
        self.hesitations = normalize_entries(lexicon.hesitations)
        self.fillers = self.hesitations | normalize_entries(lexicon.politeness_markers)
        self.openers = self.fillers | normalize_entries(lexicon.openers)
        self.closers = self.fillers | normalize_entries(lexicon.closers)
        self.negations = normalize_entries(lexicon.negations)
        self._negation_prefix = regex.compile(lexicon.negation_prefix)
        self.exceptions = normalize_entries(lexicon.exceptions)
        self.subjects = normalize_entries(lexicon.subjects)
        self.unfinished = self.subjects | normalize_entries(lexicon.unfinished)
        self.qualifiers = normalize_entries(lexicon.qualifiers)
        # Negations that apply to the following words
        self.denials = self.negations & self.unfinished
        self.stop_words = self.fillers | normalize_entries(lexicon.articles)
        self.negation_scope_words = self.stop_words | normalize_entries(
            lexicon.negation_scope_words
        )
        self.negative_determiners = normalize_entries(lexicon.negative_determiners)
        self.interjections = normalize_entries(lexicon.interjections)
        self.trailing_negations = normalize_entries(lexicon.trailing_negations)
        self.conjunctions = normalize_entries(lexicon.conjunctions)
        self.unambiguous_corrections = normalize_entries(lexicon.unambiguous_corrections)
        self.correction_markers = self.unambiguous_corrections | normalize_entries(
            lexicon.correction_markers
        )
        self.retractions = normalize_entries(lexicon.retractions)
        self.past_suffixes = normalize_entries(lexicon.past_suffixes)
        self.statement_suffixes = normalize_entries(lexicon.statement_suffixes)
        self.silent_suffixes = normalize_entries(lexicon.silent_suffixes)
        self.particles = normalize_entries(lexicon.particles)
        self.reversing_prefixes = normalize_entries(lexicon.reversing_prefixes)
        self.clock_words = load_clock_words(locale) | normalize_entries(lexicon.clock_words)
        self.whole_hour_words = normalize_entries(lexicon.whole_hour_words)
        self.unit_quantities = {normalize_text(x): value for x, value in lexicon.unit_quantities}
        unit_names = load_unit_names(locale)
        for unit, entries in lexicon.unit_words:
            unit_names[unit] |= normalize_entries(entries)
        self.minute_units = unit_names["minute"]
        self.short_time_units = unit_names["minute"] | unit_names["second"]
        self.unit_forms = {
            name: _sort_forms(names) for names in unit_names.values() for name in names
        }
        self.interrogatives = normalize_entries(lexicon.interrogatives)
        self.contrasts: dict[str, list[str]] = {}
        for group in map(split_entries, lexicon.contrasts):
            for word in group:
                alternatives = [other for other in group if other != word]
                self.contrasts.setdefault(normalize_text(word), []).extend(alternatives)
        self._spelling_variants = {
            key: _sort_forms(group)
            for group in map(normalize_entries, lexicon.spelling_variants)
            for key in group
        } | {symbol: self.unit_forms[symbol] for symbol in UNIT_SYMBOLS}
        self._phonetic_rules = [
            (regex.compile(old), new) for old, new in (*lexicon.phonetic_rules, *_PHONETIC_RULES)
        ]
        self._analyze_word = lru_cache(maxsize=8192)(self._analyze_word_uncached)
        self.encode_form = lru_cache(maxsize=8192)(self._encode_form_uncached)

    def tokenize_text(self, text: str, *, merge_compounds: bool = True) -> list[Token]:
        """Split `text` into tokens. An integer of several words becomes one token.

        With `merge_compounds`, so does a number with a spoken sign or fraction. A negation prefix
        is a token of its own, so that it is treated like any other negation.
        """
        matches = (_ENGLISH_TOKEN if self.code == "en" else _TOKEN).finditer(text)
        tokens = [token for token in map(self._create_token, matches) if token.key]
        if self.lexicon.negation_prefix:
            tokens = [part for token in tokens for part in self._split_negation_prefix(token)]
        tokens = list(self._merge_numbers(tokens, self.numbers.parse_integer))
        if merge_compounds:
            return list(self._merge_numbers(tokens, self.numbers.parse_compound))
        return tokens

    def create_number_token(self, start: int, end: int, key: str, number: Numeric) -> Token:
        forms = self.numbers.get_forms(number)
        is_new_spelling = key not in forms and not any(map(str.isdigit, key))
        return Token(start, end, key, (*forms, key) if is_new_spelling else forms, number)

    def list_number_spellings(self) -> list[str]:
        return self.numbers.list_spellings()

    def is_question(self, text: str) -> bool:
        """Return whether `text` has a question mark but the wording of a statement or command.

        True for "Unlock the door?", false for "Can you unlock the door?". Always false in a
        language whose interrogatives are unknown.
        """
        if not (self.interrogatives and _QUESTION_MARK.search(text)):
            return False
        return not find_phrases(self.tokenize_text(text), self.interrogatives)

    def strip_fillers(self, tokens: Sequence[Token]) -> tuple[Token, ...]:
        """Return `tokens` without openers and closers, or unchanged if none would remain."""
        first, last = self._count_opener_tokens(tokens), len(tokens)
        for start, end, _ in reversed(find_phrases(tokens, self.closers)):
            last = start if end == last else last
        return tuple(tokens[first:last] or tokens)

    def strip_openers(self, tokens: Sequence[Token]) -> Sequence[Token]:
        """Return `tokens` without leading openers, or unchanged if none would remain."""
        return tokens[self._count_opener_tokens(tokens) :] or tokens

    def encode_phonetic(self, tokens: Sequence[Token]) -> str:
        """Encode each letter with its phonetic class, so similar sounds score half a match."""
        return "".join(self.encode_form(token.forms[0]) for token in tokens)

    def _count_opener_tokens(self, tokens: Sequence[Token]) -> int:
        count = 0
        for start, end, _ in find_phrases(tokens, self.openers):
            count = end if start == count else count
        return count

    def _create_token(self, match: regex.Match[str]) -> Token:
        if not match["digits"]:
            return Token(*match.span(), *self._analyze_word(match[0]))
        digits = unicodedata.normalize("NFKC", match["digits"]).translate(_NUMBER_SYMBOLS)
        number = self.numbers.parse_digits(digits)
        if number is None:
            return Token(*match.span(), digits, (f"<{digits}>",))
        suffix = normalize_text(match["ordinal"] or "")
        return Token(
            *match.span(), digits, self.numbers.get_forms(number, bool(suffix)), number, suffix
        )

    def _split_negation_prefix(self, token: Token) -> list[Token]:
        """The parts share one span, so that no match or wildcard starts between them."""
        if not (prefix := self._negation_prefix.match(token.key)):
            return [token]
        keys = (prefix[0], token.key[prefix.end() :])
        return [Token(token.start, token.end, key, (key,)) for key in keys]

    def _merge_numbers(
        self, tokens: Sequence[Token], parse: Callable[[str], Numeric | None]
    ) -> Iterator[Token]:
        """Replace each longest token sequence that `parse` accepts by one number token."""
        keys = [f"{t.key} {t.suffix}" if t.key[-1].isdigit() else t.key for t in tokens]
        index = 0
        while index < len(tokens):
            first = token = tokens[index]
            end = index + 1
            joined_keys = accumulate(keys[index : index + _MAX_PHRASE_TOKENS])
            for stop, key in enumerate(joined_keys, end):
                is_merged = stop == index + 1 and first.number is not None
                if not is_merged and (number := parse(key)) is not None:
                    token = self.create_number_token(first.start, tokens[stop - 1].end, key, number)
                    end = stop
            yield token
            index = end

    def _analyze_word_uncached(self, word: str) -> tuple[str, tuple[str, ...]]:
        key = normalize_text(word)
        alternatives = self._spelling_variants.get(key, ())
        forms = [*alternatives, key]
        contraction = _CONTRACTION.fullmatch(word) if self.code == "en" else None
        if contraction and not alternatives:
            forms.append(
                normalize_text(contraction[1])
                + _CONTRACTION_EXPANSIONS.get(normalize_text(contraction[2]), "would")
            )
        if self.code == "de":
            forms.append(normalize_text(word.lower().translate(_UMLAUTS)))
        # "We'll" is not the opener "well".
        key = forms[-1] if contraction and key in self.openers else key
        return key, tuple(dict.fromkeys(forms))

    def _encode_form_uncached(self, form: str) -> str:
        letters = slugify(form, separator="") or form
        for pattern, replacement in self._phonetic_rules:
            letters = pattern.sub(replacement, letters)
        return "".join(letter + letter.translate(_PHONETIC_CLASSES).upper() for letter in letters)


@cache
def get_language(code: str) -> Language:
    return Language(code)


def find_phrases_at(
    tokens: Sequence[Token], start: int, keys: Container[str]
) -> Iterator[tuple[int, str]]:
    """Yield (end, key) for each token sequence at `start` that is in `keys`, shortest first."""
    key = ""
    for end, token in enumerate(tokens[start : start + _MAX_PHRASE_TOKENS], start + 1):
        key += token.key
        if key in keys:
            yield end, key


def find_phrases(tokens: Sequence[Token], keys: Container[str]) -> list[tuple[int, int, str]]:
    """Return (start, end, key) for each token sequence that is in `keys`."""
    return [
        (start, end, key)
        for start in range(len(tokens))
        for end, key in find_phrases_at(tokens, start, keys)
    ]


def ends_with_phrase(tokens: Sequence[Token], keys: Container[str]) -> bool:
    return any(end == len(tokens) for _, end, _ in find_phrases(tokens, keys))


def is_covered_by_phrases(tokens: Sequence[Token], keys: Container[str]) -> bool:
    """Return whether phrases from `keys` cover all of `tokens`."""
    phrases = find_phrases(tokens, keys)
    return len({index for start, end, _ in phrases for index in range(start, end)}) == len(tokens)


def _sort_forms(forms: Iterable[str]) -> tuple[str, ...]:
    """Sort longest first, since the first form is used for phonetic encoding."""
    return tuple(sorted(forms, key=lambda form: (-len(form), form)))
