"""The competitors and vetoes that reject a sentence although its own score is sufficient."""

from collections.abc import Sequence
from typing import NamedTuple

from wsbridge.asr.search import CONFIDENT_LOG_LIKELIHOOD, Calibration
from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.grammar.matching import TextMatch
from wsbridge.triggers.text.language import Language, Token
from wsbridge.triggers.verification.candidates import Candidate, FirstPass, get_meaning
from wsbridge.triggers.verification.contrasts import (
    find_contradiction,
    find_negation_mismatch,
    find_opposite,
    find_verb_suffix,
    has_reporting_prefix,
    is_longer_sentence,
)

LONGER_SENTENCE_REASON = "It is part of a longer sentence."
_COMPETITOR_REASON = "It may as well have been '{}'."
_QUESTION_REASON = "It was asked as a question."
_SENSITIVE_MARGIN_FACTOR = 3
_MIN_WORDS_FOR_INSERTION = 3  # Minimum sentence length at which one inserted word is tolerated


class Rejection(NamedTuple):
    reason: str  # User-facing
    is_ambiguous: bool = False  # Whether the same audio may have another meaning


def find_rejection(
    language: Language,
    calibration: Calibration,
    candidates: list[Candidate],
    best: Candidate,
    variant: Candidate,
    first_pass: FirstPass,
) -> Rejection | None:
    """Return a reason not to fire `best`, whose likeliest wording is `variant`."""
    transcript, literals = candidates[0], variant.list_literal_tokens(language)
    is_exact = variant is transcript

    def find_suffix(text: str, suffixes: frozenset[str]) -> str | None:
        return find_verb_suffix(language, language.tokenize_text(text), literals, suffixes)

    # A statement resembles the command, so it competes only with a higher score.
    is_confirmed = first_pass.confirms(best) and not _has_wildcard(best)
    statement_margin = calibration.min_margin * (is_confirmed and not is_exact)
    leading = [item for item in candidates if item.score > best.score + statement_margin]
    # The transcript also does not compete with itself plus a hallucinated "and ...".
    endings = language.conjunctions if is_exact else ()
    extensions = tuple(normalize_text(variant.scored.text) + word for word in endings)
    weak_suffixes = language.past_suffixes
    if not _is_sensitive(best):
        weak_suffixes |= language.statement_suffixes
    others = [
        item
        for item in candidates
        if item.parsed.matches
        or not (
            find_suffix(item.scored.text, weak_suffixes)
            or normalize_text(item.scored.text).startswith(extensions)
        )
    ]
    if reason := (
        _find_statement(language, leading, literals)
        or find_suffix(first_pass.text, language.past_suffixes)
        or _find_competitor(best, others, calibration)
        or _find_other_trigger(variant, first_pass.matches)
        or _find_sensitive_competitor(language, best, others, calibration, first_pass.text)
    ):
        return Rejection(reason, is_ambiguous=True)
    reason = _find_longer_sentence(language, variant, others, calibration) or _find_veto(
        language, variant, transcript, first_pass.text
    )
    return Rejection(reason) if reason else None


def _find_statement(
    language: Language, candidates: list[Candidate], literals: Sequence[Token]
) -> str | None:
    """Return a reason if a candidate conjugates the sentence's verb, or gives it a subject."""
    suffixes = language.statement_suffixes | language.past_suffixes
    for item in candidates:
        tokens = language.tokenize_text(item.scored.text)
        if reason := find_verb_suffix(language, tokens, literals, suffixes):
            return reason
        if has_reporting_prefix(language, tokens, language.strip_openers(literals)[:1]):
            return LONGER_SENTENCE_REASON
    return None


def _find_competitor(
    best: Candidate, candidates: list[Candidate], calibration: Calibration
) -> str | None:
    margin = calibration.min_margin * (_SENSITIVE_MARGIN_FACTOR if _is_sensitive(best) else 1)
    # A sentence does not compete with other wordings of the built-in one that it overrides.
    meanings = [best.meaning, get_meaning(best.parsed.overridden or best.parsed.matches)]
    for other in sorted(candidates, key=lambda item: -item.score):
        is_competitor = other.scored.is_in_graph or other.parsed.matches
        if is_competitor and other.meaning not in meanings and other.score > best.score - margin:
            return _COMPETITOR_REASON.format(other.scored.text.rstrip(".?! "))
    return None


def _find_sensitive_competitor(
    language: Language,
    best: Candidate,
    candidates: list[Candidate],
    calibration: Calibration,
    first_pass_text: str,
) -> str | None:
    """Return a reason if either pass has an opposite or a statement for a sensitive command."""
    if not _is_sensitive(best):
        return None
    min_score = best.score - _SENSITIVE_MARGIN_FACTOR * calibration.min_margin
    texts = [first_pass_text, *(item.scored.text for item in candidates if item.score > min_score)]
    expected = language.tokenize_text(best.scored.text)
    reasons = (
        find_opposite(language, tokens, expected)
        or find_verb_suffix(language, tokens, expected, language.statement_suffixes)
        for text in texts
        if normalize_text(text) != normalize_text(best.scored.text)  # "Un lock" is no opposite.
        and (tokens := language.tokenize_text(text))
    )
    return next(filter(None, reasons), None)


def _find_other_trigger(accepted: Candidate, first_pass_matches: Sequence[TextMatch]) -> str | None:
    """Return a reason if the first pass matched another trigger, and not by omitting words."""
    ids = {
        item.match.trigger.id for item in (*accepted.parsed.matches, *accepted.parsed.overridden)
    }
    for item in first_pass_matches:
        is_part = normalize_text(item.sentence) in normalize_text(accepted.scored.text)
        if not (is_part or item.wildcards or item.match.trigger.id in ids):
            return _COMPETITOR_REASON.format(item.sentence)
    return None


def _find_longer_sentence(
    language: Language, accepted: Candidate, candidates: list[Candidate], calibration: Calibration
) -> str | None:
    """Return a reason if a text that contains `accepted`, as "He said ..." does, scores as well."""
    expected = language.tokenize_text(accepted.scored.text)
    literals = language.strip_openers(accepted.list_literal_tokens(language))
    is_short = len(literals) < _MIN_WORDS_FOR_INSERTION
    # Without the prior correction, which favours longer texts
    score_margins = {
        other.scored.text: other.scored.log_likelihood - accepted.scored.log_likelihood
        for other in candidates
        if not other.parsed.matches
    }
    is_contained = any(
        is_longer_sentence(language, text, expected, is_short, is_likelier=score_margin > 0)
        for text, score_margin in score_margins.items()
        if score_margin > -calibration.min_margin
    )
    return LONGER_SENTENCE_REASON if is_contained else None


def _find_veto(
    language: Language,
    accepted: Candidate,
    transcript: Candidate,
    first_pass_text: str,
) -> str | None:
    """Return the reason why a transcript vetoes `accepted`, regardless of the scores."""
    expected, recognized, first_pass = map(
        language.tokenize_text, (accepted.scored.text, transcript.scored.text, first_pass_text)
    )
    if accepted is not transcript:
        if _is_sensitive(accepted):
            return "It is security-sensitive, so every word must be recognized."
        if transcript.parsed.rejected:
            return transcript.parsed.rejected[0].rejection
        is_confident = transcript.scored.log_likelihood > CONFIDENT_LOG_LIKELIHOOD
        find_difference = find_contradiction if is_confident else find_negation_mismatch
        if reason := find_difference(language, recognized, expected):
            return reason
    if has_reporting_prefix(language, first_pass, expected):
        return LONGER_SENTENCE_REASON
    if _has_wildcard(accepted) or any("?" in item.sentence for item in accepted.parsed.matches):
        return None
    if language.is_question(first_pass_text) and (
        _is_sensitive(accepted) or language.is_question(accepted.scored.text)
    ):
        return _QUESTION_REASON
    if first_pass and _is_sensitive(accepted):
        return find_negation_mismatch(language, first_pass, expected)
    return None


def _has_wildcard(candidate: Candidate) -> bool:
    return any(item.wildcards for item in candidate.parsed.matches)


def _is_sensitive(candidate: Candidate) -> bool:
    return any(item.match.is_sensitive for item in candidate.parsed.matches)
