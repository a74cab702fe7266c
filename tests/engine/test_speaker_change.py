"""Stitching aligns words by time, so it never merges one speaker's words with another's echo."""

import numpy as np
import pytest

from wsbridge.asr.protocol import Window
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.settings import EngineConfig
from wsbridge.engine.transcript import Transcript
from wsbridge.words import Word, get_text

TEXT = "we can ship on Friday on Friday works for me"  # The second speaker starts at word 5.
WORD_SECONDS = 0.25


@pytest.mark.parametrize("algorithm", ["boundary_weighted", "simple", "timestamp"])
@pytest.mark.parametrize("first_end", [5, 6, 7])
@pytest.mark.parametrize("second_start", [0, 3, 4, 5])
def test_echo_at_a_speaker_change_keeps_both_speakers_words(algorithm, first_end, second_start):
    words = [
        Word(f" {text}", index * WORD_SECONDS, (index + 1) * WORD_SECONDS)
        for index, text in enumerate(TEXT.split())
    ]
    transcript = Transcript(EngineConfig(stitching_algorithm=algorithm))
    for part in (words[:first_end], words[second_start:]):
        audio = np.zeros(round(len(part) * WORD_SECONDS * SAMPLE_RATE), np.float32)
        transcript.stitch(Window(audio, part[0].start, "en", ends_in_silence=True), part)
    assert get_text(transcript.draft) == TEXT
