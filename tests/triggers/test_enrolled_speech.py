"""The selection of an enrolled speaker's sentence from the live text, by the gaps around it."""

import numpy as np
import pytest

from tests.support.sentences import build_registry
from wsbridge.core.events import RecentSpeech
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.utterances import PRE_ROLL_SECONDS
from wsbridge.triggers.enrolled_speech import EnrolledSpeechFinder
from wsbridge.words import Word

COMMAND = [(" close", 2.0, 2.5), (" the", 2.5, 2.7), (" blinds", 2.7, 3.3)]


@pytest.mark.parametrize(
    ("before", "after", "is_found"),
    [
        pytest.param([(" news", 1.0, 1.8)], [(" today", 3.5, 4.5)], True, id="gaps"),
        pytest.param([(" news", 1.0, 2.0)], [(" today", 3.5, 4.5)], False, id="no gap"),
        pytest.param([(" news", 1.0, 1.7), (" and", 1.92, 2.0)], [], False, id="short prefix"),
        pytest.param([], [(" not", 3.3, 3.38), (" today", 3.6, 4.5)], False, id="short suffix"),
    ],
)
def test_gap_must_adjoin_the_sentence(before, after, is_found):
    words = tuple(Word(*item) for item in (*before, *COMMAND, *after))
    start, end = words[0].start, words[-1].end
    times = np.arange(start - PRE_ROLL_SECONDS, end + PRE_ROLL_SECONDS, 1 / SAMPLE_RATE)
    audio = np.float32(sum((word.start <= times) & (times < word.end) for word in words))
    speech = RecentSpeech(words, start, end, "en", audio, is_final=True)
    grammar = build_registry(blinds="close the blinds").get_grammar(None, "en")
    utterances = EnrolledSpeechFinder().find_utterances(grammar, speech)
    assert [(item.start, item.end) for item in utterances] == [(2.0, 3.3)] * is_found
