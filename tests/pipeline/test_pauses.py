"""Shortening the pauses of a window, and restoring stream times."""

from dataclasses import astuple

import numpy as np
import pytest

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.pipeline.pauses import ShortenedWindow
from wsbridge.words import Word

# Speech from 10 to 11, 12 to 13, 13.25 to 14 and 15.5 to 16 s
SILENCES = ((5.0, 10.0), (11.0, 12.0), (13.0, 13.25), (14.0, 15.5), (16.0, 20.0))


def create_window(pause_level=0.0, **fields):
    times = 9.5 + np.arange(7 * SAMPLE_RATE) / SAMPLE_RATE
    audio = np.ones(len(times), np.float32)
    for since, until in SILENCES:
        audio[(since <= times) & (times < until)] = pause_level
    return Window(audio, 9.5, "en", silences=SILENCES, **fields)


def test_only_the_middle_of_long_inner_pauses_is_removed():
    window = create_window(prefix=(Word(" a", 12.0, 13.0),), segment_start=15.5)
    shortened = ShortenedWindow(window).window
    assert shortened.times == pytest.approx((9.5, 14.6))
    assert shortened.audio.sum() == window.audio.sum()
    assert shortened.speech_seconds == pytest.approx(window.speech_seconds)
    assert astuple(shortened.prefix[0])[1:3] == pytest.approx((11.3, 12.3))
    assert shortened.segment_start == pytest.approx(13.6)


def test_words_return_to_stream_time_and_keep_their_duration():
    words = (Word(" a", 10.5, 11.2), Word(" b", 11.3, 12.3), Word(" c", 13.6, 14.1))
    restored = ShortenedWindow(create_window()).restore_times(Hypothesis(words)).words
    times = [time for word in restored for time in (word.start, word.end)]
    assert times == pytest.approx([10.5, 11.2, 12, 13, 15.5, 16])


def test_noisy_pauses_are_kept():
    window = create_window(pause_level=0.2)
    assert np.array_equal(ShortenedWindow(window).window.audio, window.audio)


def test_empty_window_is_unchanged():
    shortened = ShortenedWindow(Window(np.zeros(0, np.float32), 3.0, "en"))
    assert shortened.window.times == (3.0, 3.0)
    assert shortened.restore_times(Hypothesis(())) == Hypothesis(())
