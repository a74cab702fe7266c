import numpy as np
import pytest

from wsbridge.asr.protocol import Window
from wsbridge.asr.whisper.word_timestamps import adjust_word_timestamps
from wsbridge.words import Word


@pytest.mark.parametrize(("text", "start"), [(" Turn", 2.94), (" off.", 1.3)])
def test_word_inside_silence_moves_to_its_sentence(text, start):
    window = Window(np.zeros(4 * 16000, np.float32), 0.0, "en", silences=((1.0, 3.0),))
    words = [Word(" Lights", 0.5, 1.0), Word(text, 1.3, 1.4), Word(" on", 3.0, 3.5)]
    assert adjust_word_timestamps(words, window)[1].start == pytest.approx(start)
