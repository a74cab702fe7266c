"""Chooses a window's language under `language: auto`."""

from collections.abc import Mapping

_MIN_DETECTION_SECONDS = 3.0
_SWITCH_PROBABILITY = 0.8
_KEEP_PROBABILITY = 0.3
_PREVIOUS_LANGUAGE_ODDS = 20  # Prior odds against a change of language


def choose_language(
    probabilities: Mapping[str, float], previous_language: str | None, seconds: float
) -> tuple[str, bool]:
    """Return the language to decode in, and whether it is confident enough to finalize words.

    Detection is unreliable on short audio, so only a long window changes a source's language. A
    short one that is clearly in another language is still decoded in that language.
    """
    best = max(probabilities, key=probabilities.__getitem__)
    if previous_language and probabilities[previous_language] >= _KEEP_PROBABILITY:
        return previous_language, True
    if seconds >= _MIN_DETECTION_SECONDS and probabilities[best] >= _SWITCH_PROBABILITY:
        return best, True
    if previous_language and probabilities[best] < max(
        _PREVIOUS_LANGUAGE_ODDS * probabilities[previous_language], 0.5
    ):
        best = previous_language
    return best, seconds >= 2 * _MIN_DETECTION_SECONDS
