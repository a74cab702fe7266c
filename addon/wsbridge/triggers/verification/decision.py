"""The decision rule, the same for every model and language.

A text's score is its log-likelihood, less a share of the model's prior, which favours common words
over those that were spoken. The best text that matches a sentence is accepted if

1. its score exceeds that of every competitor in the decoding graph by a margin,
2. its score gap to the best unconstrained text is within a limit that depends on that text's
   confidence and the sentence's length, and
3. its likelihood given the audio far exceeds its prior, unlike a hallucinated "Thank you".
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from wsbridge.asr.search import CONFIDENT_LOG_LIKELIHOOD, Calibration, ScoredText, SearchResult
from wsbridge.triggers.grammar.matching import ParseResult, TextMatch
from wsbridge.triggers.grammar.results import Miss
from wsbridge.triggers.text.language import Language
from wsbridge.triggers.verification.alert_rule import is_plausible_alert
from wsbridge.triggers.verification.candidates import (
    Candidate,
    FirstPass,
    build_candidates,
    fuse_first_pass,
    get_meaning,
)
from wsbridge.triggers.verification.contrasts import find_contradiction
from wsbridge.triggers.verification.rejections import Rejection, find_rejection

_MIN_ABANDONED_WORDS = 4  # A shorter transcript may be a misrecognized start of a sentence.
_MAX_MASKED_CONFIDENCE = 0.45
_UNCLEAR_REASON = "The audio is too unclear."


@dataclass(frozen=True)
class Decision:
    text: str = field(default="", repr=False)  # That of `matches`, or else the transcript
    matches: tuple[TextMatch, ...] = ()
    miss: Miss | None = None  # Set if a sentence was recognized, but rejected
    can_extend: bool = False
    is_prefix: bool = False
    is_viable: bool = True  # Whether more speech could still complete a sentence
    is_uncertain: bool = True  # Whether another model may still find a command
    is_ambiguous: bool = False  # Whether `miss` may have been a sentence with another meaning
    confidence: float = 0.0  # The geometric mean of the word probabilities

    @property
    def meaning(self) -> list[object]:
        return get_meaning(self.matches)

    @property
    def is_sensitive(self) -> bool:
        return any(item.match.is_sensitive for item in self.matches)

    @property
    def has_wildcard(self) -> bool:
        return any(item.wildcards for item in self.matches)

    @property
    def may_be_masked(self) -> bool:
        """Whether `confidence` is so low that other sound may have hidden words."""
        return self.confidence < _MAX_MASKED_CONFIDENCE

    def reject_matches(self, reason: str) -> "Decision":
        first = self.matches[0]
        return replace(self, matches=(), miss=Miss(first.match.trigger, first.sentence, reason))


def decide_command(
    language: Language,
    result: SearchResult,
    parse: Callable[[str], ParseResult],
    first_pass_text: str,
) -> Decision:
    """Apply the rule to `result`. `first_pass_text` can veto a match, and may be empty."""
    if not (candidates := build_candidates(language, result, parse)):
        return Decision()
    transcript = candidates[0]
    decision = Decision(
        transcript.scored.text,
        can_extend=transcript.parsed.can_extend,
        is_prefix=transcript.parsed.is_prefix,
        is_uncertain=transcript.scored.log_likelihood <= CONFIDENT_LOG_LIKELIHOOD,
        is_viable=transcript.parsed.can_extend
        or any(item.scored.is_in_graph or item.parsed.matches for item in candidates)
        or len(language.tokenize_text(transcript.scored.text)) < _MIN_ABANDONED_WORDS,
    )
    if not (matching := [item for item in candidates if item.parsed.matches]):
        # Far below a filler, a text such as "I don't" was only forced by the graph.
        filler_lead = result.texts[0].log_likelihood - transcript.scored.log_likelihood
        return Decision() if filler_lead > result.calibration.max_deficit else decision
    if is_plausible_alert(language, result, matching[0].scored, matching[0].parsed.matches):
        return _accept_candidate(language, decision, matching[0])
    best = max(matching, key=lambda item: item.score)
    variant = next(item for item in matching if item.meaning == best.meaning)
    is_exact, calibration = variant is transcript, result.calibration
    first_pass = FirstPass(first_pass_text, parse(first_pass_text).matches)
    length = sum(len(token.key) for token in variant.list_literal_tokens(language))
    allowed_deficit = calibration.get_allowed_deficit(transcript.scored.log_likelihood, length)
    if not first_pass.confirms(best):
        allowed_deficit = min(allowed_deficit, calibration.get_short_deficit(length))
        if result.is_second_pass:
            candidates = fuse_first_pass(language, candidates, variant, first_pass_text)
    if not is_exact and max(item.score for item in candidates) - best.score > allowed_deficit:
        return decision

    is_clear = _exceeds_prior(language, calibration, variant.scored)
    if not (is_clear or is_exact):
        return decision
    accepted = _accept_candidate(language, decision, variant)
    rejection = (
        find_rejection(language, calibration, candidates, best, variant, first_pass)
        if is_clear
        else Rejection(_UNCLEAR_REASON)
    )
    if rejection is None:
        return accepted
    return replace(
        accepted.reject_matches(rejection.reason),
        text=decision.text,
        is_uncertain=not is_clear,
        is_ambiguous=rejection.is_ambiguous,
    )


def combine_decisions(language: Language, first: Decision, second: Decision) -> Decision:
    """Return the `second` search's decision, unless the transcript of `first` contradicts it."""
    recognized, expected = map(language.tokenize_text, (first.text, second.text))
    is_contradicted = recognized and (
        find_contradiction(language, recognized, expected) or len(recognized) > len(expected) + 1
    )
    return first if second.is_sensitive or is_contradicted or not second.matches else second


def find_transcript(
    language: Language, result: SearchResult, parse: Callable[[str], ParseResult]
) -> str:
    """Return the likeliest text that does not consist of fillers, or an empty one."""
    return next((item.scored.text for item in build_candidates(language, result, parse)), "")


def _accept_candidate(language: Language, decision: Decision, candidate: Candidate) -> Decision:
    token_count = len(language.tokenize_text(candidate.scored.text))
    return replace(
        decision,
        text=candidate.scored.text,
        matches=tuple(candidate.parsed.matches),
        can_extend=decision.can_extend or candidate.parsed.can_extend,
        confidence=math.exp(min(candidate.scored.log_likelihood, 0) / token_count),
    )


def _exceeds_prior(language: Language, calibration: Calibration, scored: ScoredText) -> bool:
    tokens = language.tokenize_text(scored.text)
    # An opener lowers the prior, but "Okay, thank you" is an equally common hallucination.
    can_be_rare = len(language.strip_openers(tokens)) == len(tokens)
    # So does a repetition, which rhythmic noise produces: "Stop stop stop" for a barking dog.
    prior = scored.prior * len({token.key for token in tokens}) / len(tokens)
    return scored.log_likelihood >= calibration.get_min_log_likelihood(prior, can_be_rare)
