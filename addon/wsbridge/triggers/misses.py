"""Explains why a text matches no sentence."""

from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.matching import (
    NEGATION_REASON,
    TextMatch,
    find_occurrences,
    match_phrase,
)
from wsbridge.triggers.grammar.nearest import compute_similarity, find_nearest_sentences
from wsbridge.triggers.grammar.results import Miss
from wsbridge.triggers.text.language import find_phrases
from wsbridge.triggers.verification.contrasts import find_contradiction

_MIN_SIMILARITY = 0.65  # Minimum similarity at which the nearest sentence is reported


def explain_miss(grammar: Grammar, text: str) -> Miss | None:
    """Return the nearest sentence and why `text` does not match it, or None if none is similar."""
    if rejected := match_phrase(grammar, text, accepts_any_number=True).rejected:
        return _explain_match(grammar, text, rejected[0])
    language = grammar.language
    tokens = language.strip_fillers(language.tokenize_text(text))
    candidates: list[tuple[float, Miss]] = []
    for found, _ in find_occurrences(grammar, text):
        matched_tokens = [token for token in tokens if found.start <= token.start < found.end]
        similarity = compute_similarity(*map(language.encode_phonetic, (matched_tokens, tokens)))
        # A negation explains the miss however long the text is, and so does a keyword's rejection.
        miss = _explain_match(grammar, text, found)
        is_keyword = found.match.trigger.match == "anywhere"
        is_explained = bool(found.rejection) or (is_keyword and found.match.is_sensitive)
        candidates.append((max(similarity, _MIN_SIMILARITY * is_explained), miss))
    for nearest in find_nearest_sentences(grammar, tokens, 1):
        reason = find_contradiction(language, tokens, language.tokenize_text(nearest.text))
        if not nearest.is_complete:
            reason = "The words differ, or no value fits the slot in braces."
        miss = Miss(nearest.match.trigger, nearest.text, reason or "The words differ.")
        candidates.append((nearest.similarity, miss))
    similarity, best = max(candidates, key=lambda item: item[0], default=(0, None))
    return best if similarity >= _MIN_SIMILARITY else None


def _explain_match(grammar: Grammar, text: str, found: TextMatch) -> Miss:
    language = grammar.language
    reason = found.rejection
    if not reason:
        outside = language.tokenize_text(f"{text[: found.start]} {text[found.end :]}")
        is_negated = find_phrases(outside, language.negations)
        reason = (
            NEGATION_REASON if is_negated else "More was said, and the whole phrase must match."
        )
    return Miss(found.match.trigger, found.sentence, reason)
