"""Selection of an utterance's published words."""

import numpy as np
import pytest

from wsbridge.core.events import Finalized, Phrase, PhraseRejected, Utterance, UtteranceStage
from wsbridge.triggers.phrase_history import PhraseHistory
from wsbridge.words import Word

LIVE_WORDS = (Word(" No.", 5.0, 5.5, 0.9),)
UTTERANCE = Utterance(LIVE_WORDS, 5.0, 5.5, "en", np.zeros(0, np.float32), UtteranceStage.FINAL, 5)


@pytest.mark.parametrize(("start", "end"), [(5.0, 5.16), (4.86, 5.02)])
async def test_word_with_earlier_second_pass_timestamps_is_not_repeated(start, end):
    published = Word(" No.", start, end, 0.9)
    history = PhraseHistory()
    history.add_live_words(Finalized(LIVE_WORDS, "1"))
    history.add_phrase(Phrase(words=(published,), id="1", language="en"))
    assert await history.wait_for_words(UTTERANCE) == (published,)


async def test_rejected_phrase_has_no_words():
    history = PhraseHistory()
    history.add_live_words(Finalized(LIVE_WORDS, "1"))
    history.reject_phrase(PhraseRejected("1"))
    assert await history.wait_for_words(UTTERANCE) == ()
