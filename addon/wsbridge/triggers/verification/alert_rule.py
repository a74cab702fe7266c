"""The decision rule for alerts, where a miss is worse than a false trigger.

It is keyword spotting against a filler model of all other texts: a text's probability given the
audio is compared with a threshold, and no competitor or transcript can veto it.
"""

from collections.abc import Sequence

from wsbridge.asr.search import CONFIDENT_LOG_LIKELIHOOD, ScoredText, SearchResult
from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.grammar.matching import TextMatch
from wsbridge.triggers.text.language import Language
from wsbridge.triggers.verification.candidates import is_filler_text

_BASE_THRESHOLD_NATS = -3.0
# A model writes common words for a rare phrase that is masked, and seldom the reverse.
_PRIOR_WEIGHT = 0.4


def is_alert(matches: Sequence[TextMatch]) -> bool:
    return bool(matches) and all(item.match.trigger.alert for item in matches)


def is_plausible_alert(
    language: Language, result: SearchResult, scored: ScoredText, matches: Sequence[TextMatch]
) -> bool:
    """Return whether `scored`, a text of `result` with `matches`, fires as an alert.

    Only the alert's share of the prior lowers the threshold, and not that of its context.
    """
    if not is_alert(matches):
        return False
    literals = matches[0].get_literal_tokens(language.tokenize_text(scored.text))
    share = sum(len(token.key) for token in literals) / len(normalize_text(scored.text))
    threshold = _BASE_THRESHOLD_NATS + _PRIOR_WEIGHT * share * scored.prior
    return scored is result.texts[0] or scored.log_likelihood >= threshold


def can_hide_alert(language: Language, result: SearchResult) -> bool:
    """Return whether the first-pass model should search too, since its errors are different."""
    is_confident = any(
        item.log_likelihood > CONFIDENT_LOG_LIKELIHOOD and not is_filler_text(language, item.text)
        for item in result.texts
    )
    return result.is_second_pass and not is_confident
