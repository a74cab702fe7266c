"""The stitching paper's worked examples and test scenarios."""

import numpy as np
import pytest

from tests.support.scripted_recognizer import build_timed_words
from wsbridge.asr.protocol import Window
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.settings import EngineConfig
from wsbridge.engine.stitchers import create_stitcher
from wsbridge.engine.transcript import Transcript
from wsbridge.words import get_text


def build_settings(**keys):
    return EngineConfig.from_keys({"preset": "balanced", **keys})


def find_seam(previous, new, word_index, **keys):
    """`new` begins at the previous text's `word_index`."""
    return create_stitcher(build_settings(**keys)).stitch(
        build_timed_words(previous), build_timed_words(new, 0.4 * word_index)
    )


def stitch_texts(previous, new, word_index, **keys):
    seam = find_seam(previous, new, word_index, **keys)
    return " ".join(previous.split()[: seam.keep] + new.split()[seam.skip :])


def process_window(transcript, text, word_index):
    """Stitch one window, and return the text that it finalizes."""
    words = build_timed_words(text, 0.4 * word_index)
    audio = np.zeros(round((0.4 * len(words) + 0.3) * SAMPLE_RATE), np.float32)
    transcript.stitch(Window(audio, words[0].start, "en"), words)
    return get_text(transcript.finalize_by_votes())


def test_scores_grow_with_length_and_distance():
    fox = find_seam("the quick brown fox", "fox jumps", 3, minimum_word_match=1)
    brown_fox = find_seam("the quick brown fox", "brown fox", 2, minimum_word_match=1)
    assert (fox.score, brown_fox.score) == pytest.approx((1.3, 2.4))


def test_without_weighting_the_score_is_the_length():
    assert find_seam("the quick brown fox", "brown fox", 2, use_weighting=False).score == 2


PREVIOUS_TEXT = "welcome to the podcast hello my name is garry how"
NEW_TEXT = "name is james how do you do"


def test_boundary_word_is_replaced():
    seam = find_seam(PREVIOUS_TEXT, NEW_TEXT, 6)
    assert (seam.keep - seam.match, seam.match) == (6, 2)
    assert NEW_TEXT.split()[seam.skip :] == ["james", "how", "do", "you", "do"]


@pytest.mark.parametrize(
    "keys",
    [{"stitching_algorithm": "simple"}, {"stitching_algorithm": "timestamp"}],
    ids=["simple", "timestamp"],
)
def test_baseline_stitchers_keep_boundary_word(keys):
    assert stitch_texts(PREVIOUS_TEXT, NEW_TEXT, 6, **keys) == f"{PREVIOUS_TEXT} do you do"


def test_discard_previous_words_limits_replacement():
    assert "garry" in stitch_texts(PREVIOUS_TEXT, NEW_TEXT, 6, discard_previous_words=1)
    assert "garry" not in stitch_texts(PREVIOUS_TEXT, NEW_TEXT, 6, discard_previous_words=2)


def test_run_below_minimum_word_match_is_ignored():
    assert find_seam(PREVIOUS_TEXT, NEW_TEXT, 6, minimum_word_match=3).match == 0


def test_three_windows_yield_each_word_once():
    transcript = Transcript(build_settings())
    parts = [
        process_window(transcript, "office this morning and for listeners who don't know", 0),
        process_window(transcript, "the listeners who don't know, the podcasting data", 4),
        process_window(transcript, "listeners who don't know, the podcasting data situation", 5),
        get_text(transcript.finalize_words()),
    ]
    assert " ".join(filter(None, parts)).replace(",", "") == (
        "office this morning and for listeners who don't know the podcasting data situation"
    )


def test_votes_accumulate_across_windows():
    transcript = Transcript(build_settings(confidence_threshold="high"))
    assert process_window(transcript, "the podcasting data", 0) == ""
    assert process_window(transcript, "podcasting data situation", 1) == ""
    assert process_window(transcript, "data situation is", 2) == "the podcasting data"
    assert get_text(transcript.draft) == "situation is"


def test_medium_threshold_finalizes_words_outside_latest_window():
    transcript = Transcript(build_settings())
    assert process_window(transcript, "welcome to the podcast", 0) == ""
    assert process_window(transcript, "to the podcast today", 1) == "welcome to the podcast"
    assert process_window(transcript, "podcast today we are", 3) == "today"
    assert get_text(transcript.draft) == "we are"


def test_full_draft_finalizes_oldest_words():
    transcript = Transcript(build_settings(confidence_threshold="high", draft_words=3))
    assert process_window(transcript, "one two three four five", 0) == "one two"


@pytest.mark.parametrize(
    ("previous", "new", "word_index", "expected"),
    [
        ("we meet on friday", "on friday at noon", 2, "we meet on friday at noon"),
        ("we meet on fry", "meet on friday at noon", 1, "we meet on friday at noon"),
        ("we meet on friday", "bring your own lunch", 4, "we meet on friday bring your own lunch"),
        ("we all meet on friday", "awl meet on friday at noon", 1, "we all meet on friday at noon"),
    ],
    ids=["consistent", "boundary word varies", "no overlap", "partial overlap"],
)
def test_overlap_scenarios(previous, new, word_index, expected):
    transcript = Transcript(build_settings())
    parts = [
        process_window(transcript, previous, 0),
        process_window(transcript, new, word_index),
        get_text(transcript.finalize_words()),
    ]
    assert " ".join(filter(None, parts)) == expected


def test_stitched_lists_only_removed_draft_words():
    transcript = Transcript(build_settings(confidence_threshold="high"))
    process_window(transcript, "we meet on fry day", 0)
    words = build_timed_words("we meet on friday")
    event = transcript.stitch(Window(np.zeros(3 * SAMPLE_RATE, np.float32), 0, "en"), words)
    assert [(event.previous[index].key, reason) for index, reason in event.changes] == [
        ("fry", "This window transcribed the same audio differently."),
        ("day", "This window has no word at that time."),
    ]
