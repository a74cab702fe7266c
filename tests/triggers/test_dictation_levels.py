"""Comparison of levels with those of background speech."""

import numpy as np
import pytest

from wsbridge.core.events import RecentSpeech
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.utterances import PRE_ROLL_SECONDS
from wsbridge.triggers.dictation_levels import DictationLevels

NOISE = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)


def create_audio(*decibels):
    """Return one second of noise per level."""
    return np.concatenate([NOISE * np.float32(10 ** (level / 20)) for level in decibels])


def measure_levels(*decibels):
    audio = np.pad(create_audio(*decibels), (round(PRE_ROLL_SECONDS * SAMPLE_RATE), 0))
    levels = DictationLevels()
    levels.add_speech(RecentSpeech((), 0, len(decibels), "en", audio, False))
    return levels


@pytest.mark.parametrize(
    ("earlier_db", "answer_db", "is_held", "expected"),
    [
        ([-15] * 12, -12, False, True),
        ([-15] * 12, -5, False, False),
        ([-15] * 14 + [0] * 2, -5, False, False),  # A command over the television
        ([0] * 3, 0, False, False),  # A command in a quiet room
        ([0] * 12, 0, True, False),  # An announcement
    ],
)
def test_answer_is_compared_with_lasting_speech(earlier_db, answer_db, is_held, expected):
    levels, start = measure_levels(*earlier_db), len(earlier_db) + 2
    assert (
        levels.has_background_level(create_audio(answer_db), start, lambda _: is_held) is expected
    )


@pytest.mark.parametrize(
    ("earlier_db", "word_db", "expected"), [(-13, -13, True), (-13, -11, False), (-3, -20, False)]
)
def test_dictated_word_is_background_only_far_below_the_trigger(earlier_db, word_db, expected):
    levels = measure_levels(*[earlier_db] * 3, 0, *[word_db] * 3)
    levels.set_trigger((3, 4))
    assert levels.is_background(5.3, 5.6) is expected
    assert not levels.is_background(4.2, 4.4)  # Next to the trigger
    assert not levels.is_background(9, 9.3)  # Not measured
