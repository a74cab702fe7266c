"""The texts of a search, with their meanings and the scores that the decision rule compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from wsbridge.asr.search import MAX_PRIOR_CORRECTION_NATS, ScoredText, SearchResult
from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.grammar.matching import ParseResult, TextMatch
from wsbridge.triggers.grammar.nearest import compute_similarity
from wsbridge.triggers.text.language import Language, Token, is_covered_by_phrases
from wsbridge.triggers.verification.inflections import is_inflection

_FIRST_PASS_NATS = 3.0  # The evidence of a second, independent model for a text
_VARIANT_SIMILARITY = 0.95  # Minimum phonetic similarity of two spellings of one sentence


@dataclass(frozen=True)
class Candidate:
    scored: ScoredText
    parsed: ParseResult
    score: float

    @property
    def meaning(self) -> list[object]:
        return get_meaning(self.parsed.matches)

    def list_literal_tokens(self, language: Language) -> list[Token]:
        tokens = language.tokenize_text(self.scored.text)
        return [token for item in self.parsed.matches for token in item.get_literal_tokens(tokens)]


@dataclass(frozen=True)
class FirstPass:
    """The live transcript of the searched audio."""

    text: str = field(repr=False)
    matches: Sequence[TextMatch]

    def confirms(self, candidate: Candidate) -> bool:
        return get_meaning(self.matches) == candidate.meaning


def get_meaning(matches: Sequence[TextMatch]) -> list[object]:
    """Return the comparison key: the triggers, and their slots except for wildcards."""
    return [
        (
            item.match.trigger.id,
            {
                name: value
                for name, value in item.match.slots.items()
                if name not in item.wildcard_slots
            },
        )
        for item in matches
    ]


def is_filler_text(language: Language, text: str) -> bool:
    """Models write fillers alone, such as "Yeah", for any speech that they cannot decode."""
    return is_covered_by_phrases(language.tokenize_text(text), language.openers)


def build_candidates(
    language: Language, result: SearchResult, parse: Callable[[str], ParseResult]
) -> list[Candidate]:
    """Omit a filler text, unless it is a sentence."""
    parsed_texts = [
        (scored, parsed)
        for scored in result.texts
        if (parsed := parse(scored.text)).matches or not is_filler_text(language, scored.text)
    ]
    candidates = []
    for scored, parsed in parsed_texts:
        correction = result.calibration.prior_weight * (parsed_texts[0][0].prior - scored.prior)
        correction = min(max(correction, -MAX_PRIOR_CORRECTION_NATS), MAX_PRIOR_CORRECTION_NATS)
        candidates.append(Candidate(scored, parsed, scored.log_likelihood + correction))
    return candidates


def fuse_first_pass(
    language: Language, candidates: list[Candidate], sentence: Candidate, first_pass_text: str
) -> list[Candidate]:
    """Raise the score of `first_pass_text`, unless it is `sentence` inflected or respelled."""
    recognized = language.strip_fillers(language.tokenize_text(first_pass_text))
    expected = language.strip_fillers(language.tokenize_text(sentence.scored.text))
    similarity = compute_similarity(*map(language.encode_phonetic, (recognized, expected)))
    if similarity >= _VARIANT_SIMILARITY or is_inflection(language, recognized, expected):
        return candidates
    return [
        replace(item, score=item.score + _FIRST_PASS_NATS)
        if normalize_text(item.scored.text) == normalize_text(first_pass_text)
        else item
        for item in candidates
    ]
