"""Exact matching of text against a grammar."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakKeyDictionary

import regex

from wsbridge.triggers.grammar.compiler import Accept
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.negation import (
    can_become_negated,
    is_keyword_negated,
)
from wsbridge.triggers.grammar.results import Match
from wsbridge.triggers.grammar.search import Captures, Path, Search, State
from wsbridge.triggers.grammar.wildcards import (
    contains_correction,
    corrects_number,
    ends_other_command,
    ends_with_retraction,
    find_wildcard_span,
    is_negated_by_wildcard,
    qualifies_security_command,
)
from wsbridge.triggers.settings import Rank, TriggerConfig
from wsbridge.triggers.text.accents import find_accent_conflict, list_accent_differences
from wsbridge.triggers.text.language import Language, Token, find_phrases
from wsbridge.triggers.text.tokenizations import iterate_tokenizations

NEGATION_REASON = "The command is negated."
_QUESTION_REASON = "It was said as a question, and the trigger is security-sensitive."
_CLAUSE_REASON = "A wildcard would capture a correction, a condition or another command."
_MAX_CACHED_RESULTS = 128
_REST_OF_SENTENCE = regex.compile(r"[^.!?。！？]*[.!?。！？]*")
_WILDCARD = regex.compile(r"\{([\w-]+)\}")


@dataclass(frozen=True)
class TextMatch:
    match: Match
    start: int  # character offset
    end: int
    wildcards: tuple[slice, ...]
    wildcard_slots: tuple[str, ...] = ()
    # The sentence as in the config, with wildcards in braces
    sentence: str = field(default="", repr=False)
    rejection: str | None = None  # The reason why a textual match must not fire

    def get_literal_tokens(self, tokens: Iterable[Token]) -> list[Token]:
        """Return the `tokens` inside the match and outside its wildcards."""
        return [
            token
            for token in tokens
            if self.start <= token.start < self.end
            and not any(span.start <= token.start < span.stop for span in self.wildcards)
        ]

    @property
    def span(self) -> slice:
        return slice(self.start, self.end)

    @property
    def wildcard_length(self) -> int:
        """The number of characters captured by wildcards."""
        return sum(span.stop - span.start for span in self.wildcards)


@dataclass
class ParseResult:
    matches: list[TextMatch] = field(default_factory=list)
    can_extend: bool = False  # Whether further words could produce a different or longer match
    # Whether the text is a literal prefix of a sentence, such as a wake phrase
    is_prefix: bool = False
    rejected: list[TextMatch] = field(default_factory=list)
    overridden: list[TextMatch] = field(default_factory=list)  # Built-in matches with a lower rank


_CACHED_RESULTS = WeakKeyDictionary[Grammar, dict[tuple[str, bool], ParseResult]]()


def match_phrase(grammar: Grammar, text: str, *, accepts_any_number: bool = False) -> ParseResult:
    """Match all of `text`, ignoring fillers, openers and closers.

    Only matches with the shortest wildcards are returned: `play next` outranks `play {song}`. With
    `accepts_any_number`, a sentence whose number is out of range is listed in `rejected`.
    The result is cached, since each stage of an utterance parses the same texts. Do not modify it.
    """
    cache, key = _CACHED_RESULTS.setdefault(grammar, {}), (text, accepts_any_number)
    if (result := cache.get(key)) is None:
        if len(cache) >= _MAX_CACHED_RESULTS:
            cache.clear()
        result = cache[key] = _compute_result(grammar, text, accepts_any_number)
    return result


def _compute_result(grammar: Grammar, text: str, accepts_any_number: bool) -> ParseResult:
    result = ParseResult()
    by_rank: dict[tuple[Rank, int, int], dict[str, TextMatch]] = {}
    open_paths: list[Path] = []
    for index, matcher in enumerate(_iterate_matchers(grammar, text)):
        for candidate in matcher.match_whole_text(result, open_paths, accepts_any_number):
            trigger = candidate.match.trigger
            rank = trigger.rank_match(candidate.match.slots, candidate.wildcard_length)
            key = rank, index, _count_differences(grammar.language, text, candidate.match.sentence)
            if not candidate.rejection:
                by_rank.setdefault(key, {}).setdefault(trigger.id, candidate)
                continue
            result.rejected.append(candidate)
            if candidate.match.is_sensitive:
                by_rank.setdefault(key, {})  # No trigger with a longer wildcard fires in its place.
    if by_rank:
        best, *others = sorted(by_rank)
        result.matches = list(by_rank[best].values())
        if built_in := [key for key in others if key[0].is_built_in > best[0].is_built_in]:
            result.overridden = list(by_rank[built_in[0]].values())
    result.can_extend = (
        result.can_extend
        or any(item.match.trigger.is_open_ended(item.match.slots) for item in result.matches)
        or not all(_is_extension_redundant(result.matches, path) for path in open_paths)
    )
    return result


def _count_differences(language: Language, text: str, sentence: str) -> int:
    """Count the differences that matching ignores, but that can change a meaning.

    These are accents, and particles that are also numbers: German "ein" is both "on" and 1.
    """
    particles = _find_particles(language, text) ^ _find_particles(language, sentence)
    return len(particles) + len(list_accent_differences(text, sentence))


@lru_cache(maxsize=2)  # Every candidate of a text would otherwise tokenize it again.
def _find_particles(language: Language, text: str) -> frozenset[str]:
    return language.particles.intersection(token.key for token in language.tokenize_text(text))


def _is_extension_redundant(matches: list[TextMatch], path: Path) -> bool:
    """Return whether every sentence that continues `path` means the same as the only match."""
    state, captures = path
    if len(matches) != 1 or captures.wildcards:
        return False
    match, filled = matches[0].match, dict(captures.derivation.slots)
    return all(
        accept.trigger is match.trigger
        and match.trigger.is_same_command(
            match.sentence, match.slots, {**accept.template.fixed_slots, **filled}, open_slots
        )
        for accept, open_slots in state.cursor.iterate_completions()
    )


def find_anywhere_matches(grammar: Grammar, text: str) -> list[tuple[TextMatch, bool]]:
    """Return each longest match inside `text`, and whether further words could change it."""
    return [item for item in find_occurrences(grammar, text) if not item[0].rejection]


def find_occurrences(grammar: Grammar, text: str) -> list[tuple[TextMatch, bool]]:
    """Like `find_anywhere_matches`, including rejected matches."""
    matchers = _iterate_matchers(grammar, text)
    candidates = [item for matcher in matchers for item in matcher.find_occurrences()]
    occurrences, match_ends = [], dict[str, int]()
    for found, can_extend in sorted(candidates, key=lambda item: (item[0].start, -item[0].end)):
        if found.start >= match_ends.get(found.match.trigger.id, 0):
            match_ends[found.match.trigger.id] = found.end
            occurrences.append((found, can_extend))
    return occurrences


class _Matcher:
    """Matches one tokenization of a text."""

    def __init__(
        self, grammar: Grammar, text: str, tokens: list[Token], boundaries: frozenset[int]
    ) -> None:
        self._grammar = grammar
        self._language = grammar.language
        self._text = text
        self._tokens = tokens
        self._boundaries = boundaries

    def match_whole_text(
        self, result: ParseResult, open_paths: list[Path], accepts_any_number: bool
    ) -> list[TextMatch]:
        """Return the candidate matches, and update the flags of `result`.

        Paths that another word can continue are appended to `open_paths`.
        """
        search = Search(
            self._grammar,
            self._text,
            self._tokens,
            self._boundaries,
            skips_fillers=True,
            accepts_any_number=accepts_any_number,
        )
        end_indices, paths = self._find_end_indices(), []
        for start_index, needs_skip_words in self._find_start_indices():
            for state, captures in search.iterate_paths(
                start_index, needs_skip_words=needs_skip_words
            ):
                if state.remainder or state.position == start_index:
                    continue
                if state.position in end_indices and state.cursor.node.accepts:
                    paths.append((state, captures))
                if state.position == len(self._tokens):
                    result.can_extend = result.can_extend or self._is_value_open(state)
                    if state.cursor.has_next_word():
                        open_paths.append((state, captures))
                        result.is_prefix = result.is_prefix or not captures.wildcards
        # A device named "bedroom lamp" is more specific than the room "bedroom" and "lamp".
        paths.sort(key=lambda path: -path[1].derivation.max_value_length)
        return [
            self._build_match(accept, state, captures, range(state.position, len(self._tokens)))
            for state, captures in paths
            for accept in self._get_accepts(state, captures)
        ]

    def find_occurrences(self) -> Iterator[tuple[TextMatch, bool]]:
        language, text, tokens = self._language, self._text, self._tokens
        search = Search(self._grammar, text, tokens, self._boundaries, skips_fillers=False)
        for start_index in sorted(self._boundaries - {len(tokens)}):
            longest: dict[str, tuple[Accept, State, Captures]] = {}
            can_extend = False
            for state, captures in search.iterate_paths(start_index):
                if state.position == len(tokens) and not state.remainder:
                    can_extend = (
                        can_extend or self._is_value_open(state) or state.cursor.has_next_word()
                    )
                for accept in self._get_accepts(state, captures):
                    previous = longest.get(accept.trigger.id)
                    if not previous or state.position > previous[1].position:
                        longest[accept.trigger.id] = accept, state, captures
            for accept, state, captures in longest.values():
                is_negatable = not accept.trigger.alert and can_become_negated(
                    language, text, tokens, state.position
                )
                yield self._build_match(accept, state, captures, None), can_extend or is_negatable

    def _find_start_indices(self) -> list[tuple[int, bool]]:
        """Return (index, needs skip words) after each opener, last first: no wildcard takes one."""
        openers = self._language.openers
        starts = {(0, False)}
        for start, end, key in find_phrases(self._tokens, openers | self._grammar.skip_words):
            starts |= {
                (end, flag or key not in openers) for index, flag in starts if index == start
            }
        return sorted(starts, key=lambda start: (-start[0], start[1]))

    def _find_end_indices(self) -> set[int]:
        """Return the indices that only closers follow."""
        ends = {len(self._tokens)}
        for start, end, _ in reversed(find_phrases(self._tokens, self._language.closers)):
            if end in ends:
                ends.add(start)
        return ends

    def _is_value_open(self, state: State) -> bool:
        """Test a state at the end of the text. A number can always extend ("twenty two")."""
        return state.is_in_wildcard or self._tokens[-1].number is not None

    def _get_accepts(self, state: State, captures: Captures) -> list[Accept]:
        is_complete = not (state.remainder or state.is_in_wildcard)
        if is_complete and captures.start_index < state.position in self._boundaries:
            accepts = state.cursor.node.accepts
            return [x for x in accepts if x.template.skip_words or not state.needs_skip_words]
        return []

    def _build_match(
        self, accept: Accept, state: State, captures: Captures, closers: range | None
    ) -> TextMatch:
        """`closers` is None for a match inside a longer text."""
        language, text, tokens = self._language, self._text, self._tokens
        indices = range(captures.start_index, state.position)
        spans = self._find_wildcard_spans(accept, captures, closers or range(0))
        captured = {slot: text[span] for slot, span in spans.items()}
        sentence = " ".join(captures.derivation.text.split())
        slots = {**accept.template.fixed_slots, **dict(captures.derivation.slots), **captured}
        is_sensitive = accept.trigger.is_match_sensitive(
            language, " ".join([sentence, *captured.values()]), slots
        )
        start = tokens[indices.start].start
        end = max([tokens[indices[-1]].end, *(span.stop for span in spans.values())])

        rejection = None
        wildcards = [range(first, last) for _, first, last in captures.wildcards]
        if not accept.trigger.alert:  # An alert fires whatever its context.
            rejection = self._check_context(accept.trigger, indices, wildcards, closers is None)
        if not rejection and captures.range_error:
            label, number = captures.range_error
            rejection = f"{number} is not in the range {label} of {{{label.slot}}}."
        if not rejection and is_sensitive:
            rejection = self._check_sensitive_match(indices, wildcards, sentence, end)
        filled = _WILDCARD.sub(lambda found: captured.get(found[1], found[0]), sentence)
        match = Match(accept.trigger, slots, is_sensitive, filled, bool(captured))
        return TextMatch(match, start, end, (*spans.values(),), (*spans,), sentence, rejection)

    def _find_wildcard_spans(
        self, accept: Accept, captures: Captures, closers: range
    ) -> dict[str, slice]:
        if not captures.wildcards:
            return {}
        language, text, tokens = self._language, self._text, self._tokens
        skip_words = find_phrases(tokens, accept.template.skip_words)
        ignored = captures.skipped.union(closers).difference(
            *(range(start, end) for start, end, _ in skip_words)
        )
        return {
            slot: find_wildcard_span(language, text, tokens, range(start, end), ignored)
            for slot, start, end in captures.wildcards
        }

    def _check_context(
        self, trigger: TriggerConfig, indices: range, wildcards: list[range], is_embedded: bool
    ) -> str | None:
        """Return a reason if words around the match, or in its wildcards, alter its meaning."""
        language, text, tokens = self._language, self._text, self._tokens
        if (is_embedded and is_keyword_negated(language, text, tokens, indices)) or any(
            is_negated_by_wildcard(language, text, tokens, item, indices) for item in wildcards
        ):
            return NEGATION_REASON
        has_clause = any(
            ends_other_command(language, text, tokens, item, indices)
            or corrects_number(language, tokens, item)
            or ends_with_retraction(language, text, tokens, item)
            or (not trigger.is_note and contains_correction(language, text, tokens, item))
            for item in wildcards
        )
        return _CLAUSE_REASON if has_clause else None

    def _check_sensitive_match(
        self, indices: range, wildcards: list[range], sentence: str, end: int
    ) -> str | None:
        """Return a reason not to fire a security-sensitive match that ends at offset `end`."""
        if "?" not in sentence and self._is_question(indices.start, end):
            return _QUESTION_REASON
        language, text, tokens = self._language, self._text, self._tokens
        if any(qualifies_security_command(language, text, tokens, x, sentence) for x in wildcards):
            return _CLAUSE_REASON
        return find_accent_conflict(text, sentence)

    def _is_question(self, start_index: int, end: int) -> bool:
        """Test a match together with its openers ("could you") and the rest of its sentence."""
        openers = self._language.openers | self._grammar.skip_words
        for opener_start, opener_end, _ in reversed(find_phrases(self._tokens, openers)):
            start_index = opener_start if opener_end == start_index else start_index
        rest = _REST_OF_SENTENCE.match(self._text, end)
        assert rest
        return self._language.is_question(self._text[self._tokens[start_index].start : rest.end()])


def _iterate_matchers(grammar: Grammar, text: str) -> Iterator[_Matcher]:
    """Yield a matcher per tokenization. Matches never split a token of the first one."""
    interior: set[int] | None = None
    for tokens in () if grammar.is_empty else iterate_tokenizations(grammar.language, text):
        if interior is None:
            interior = {offset for token in tokens for offset in range(token.start + 1, token.end)}
        boundaries = (
            index
            for index, token in enumerate(tokens)
            if token.start not in interior and not (index and token.start < tokens[index - 1].end)
        )
        yield _Matcher(grammar, text, tokens, frozenset([*boundaries, len(tokens)]))
