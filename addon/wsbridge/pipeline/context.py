"""Chooses how much earlier speech a second-pass window includes."""

from collections.abc import Sequence
from itertools import pairwise

from wsbridge.core.events import Phrase
from wsbridge.core.speech_timing import ISOLATING_GAP_SECONDS, MAX_COMMAND_SECONDS
from wsbridge.words import Word

CONTEXT_SECONDS = 4.0  # Maximum preceding speech in a window
PADDING_SECONDS = 0.35  # Audio before the first word and after the last
# Context mainly corrects short phrases, so it only extends a phrase to this duration.
_PHRASE_AND_CONTEXT_SECONDS = 8.0
_MIN_CONTEXT_SECONDS = 1.0  # Covers an inexact boundary between two phrases in continuous speech
_MAX_CONTINUING_GAP_SECONDS = 3.0  # Speech that is longer than a command continues after this.


def is_isolated(previous: Sequence[Word], speech_start: float) -> bool:
    """Return whether the silence before `speech_start` separates it from the `previous` words."""
    if not previous or (gap := speech_start - previous[-1].end) >= _MAX_CONTINUING_GAP_SECONDS:
        return True
    run_start = previous[0].start
    for before, after in pairwise(previous):
        if after.start - before.end >= ISOLATING_GAP_SECONDS:
            run_start = after.start
    return gap >= ISOLATING_GAP_SECONDS and previous[-1].end - run_start <= MAX_COMMAND_SECONDS


def compute_context_seconds(previous: Sequence[Word], phrase: Phrase) -> float:
    """Return the duration of context for `phrase`, which is 0 after a long silence."""
    if is_isolated(previous, phrase.start):
        return 0.0
    seconds = _PHRASE_AND_CONTEXT_SECONDS - (phrase.end - phrase.start)
    return min(max(seconds, _MIN_CONTEXT_SECONDS), CONTEXT_SECONDS)


def find_context_start(
    previous: Sequence[Word], speech_start: float, context_seconds: float = CONTEXT_SECONDS
) -> float:
    """Return a boundary between the `previous` words, about `context_seconds` before the speech."""
    earliest = speech_start - context_seconds
    start = next((word.start for word in previous if word.start >= earliest), speech_start)
    excluded_ends = [min(word.end, start) for word in previous if word.start < earliest]
    return max([start - PADDING_SECONDS, *excluded_ends])
