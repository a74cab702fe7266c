"""A security-sensitive command that resembles its opposite, on given scores."""

import numpy as np
import pytest

from tests.support.sentences import build_registry
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.core.events import Utterance, UtteranceStage
from wsbridge.triggers.commands import CommandDetector
from wsbridge.words import Word

GRAMMAR = build_registry(unlock="unlock the door").get_grammar(None, "en")
CLEAR = {"Unlock the door": -0.2}
AMBIGUOUS = {"Unlock the door": -0.6, "I'll lock the door": -2.0}


def create_detector(*score_tables):
    """Each search returns the next of `score_tables`."""
    remaining = iter(score_tables)

    async def search_audio(grammar, audio, language, use_second_pass):
        texts = tuple(ScoredText(*item, -40, False) for item in next(remaining).items())
        return SearchResult(texts, ParakeetPrefixScorer.calibration, is_second_pass=True)

    return CommandDetector(0.85, search_audio)


async def is_fired(detector, start, first_pass="Unlock the door", is_foreground=False):
    utterance = Utterance(
        words=(Word(first_pass, start, start + 1, 0.5),),
        start=start,
        end=start + 1,
        language="en",
        audio=np.zeros(16_000, np.float32),
        stage=UtteranceStage.ISOLATED,
        silence_before=5,
        is_foreground=is_foreground,
    )
    [result] = await detector.process_utterance(GRAMMAR, utterance)
    return bool(result.decision.matches)


@pytest.mark.parametrize(
    ("scores", "first_pass", "expected"),
    [
        (CLEAR, "Unlock the door", True),
        (CLEAR, "A lot the door", True),
        (CLEAR, "Un lock the door", True),
        (CLEAR, "I locked the door", False),
        (AMBIGUOUS, "Unlock the door", False),
    ],
)
async def test_opposite_in_either_pass_rejects(scores, first_pass, expected):
    assert await is_fired(create_detector(scores), 10, first_pass) == expected


async def test_other_segmentation_is_no_second_attempt():
    detector = create_detector(AMBIGUOUS, CLEAR, CLEAR)
    assert not await is_fired(detector, 10)
    assert not await is_fired(detector, 10.1, is_foreground=True)
    assert await is_fired(detector, 20, is_foreground=True)
