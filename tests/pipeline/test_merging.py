from dataclasses import replace

import pytest

from tests.support.scripted_recognizer import build_timed_words
from wsbridge.pipeline.merging import merge_words
from wsbridge.words import Word, get_text


def build_words(text, probability, start=0.0):
    return [replace(word, probability=probability) for word in build_timed_words(text, start)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        pytest.param(
            ("This grave is a search.", 0.7),
            ("As grave as a surgeon.", 0.9),
            "As grave as a surgeon.",
            id="correction",
        ),
        pytest.param(
            ("resume", 0.1), ("Resumed.", 0.5), "Resumed.", id="agreement at low confidence"
        ),
        pytest.param(("Pause.", 0.7), ("", 1), "Pause.", id="skipped whole"),
        pytest.param(
            ("one two three four five six", 0.9),
            ("Four five six.", 0.9, 1.2),
            "one two Four five six.",
            id="skipped in part",
        ),
        pytest.param(
            ("Ouvre les volets.", 0.7),
            ("I think it's funny.", 0.9),
            "Ouvre les volets.",
            id="other language",
        ),
        pytest.param(
            ("Turn it off.", 0.8), ("Торн ит оф.", 0.9), "Turn it off.", id="other script"
        ),
        pytest.param(("Thanks for watching!", 0.2), ("", 1), "", id="hallucination"),
        pytest.param(
            ("Thanks for watching!", 0.2), ("Yeah, yeah.", 0.4), "", id="two hallucinations"
        ),
        pytest.param(
            ("Thanks for watching!", 0.2),
            ("Close the gate.", 0.9),
            "Close the gate.",
            id="hallucination over speech",
        ),
        pytest.param(("I say that one.", 0.6), ("We need data one.", 0.4), "", id="two guesses"),
        pytest.param(
            ("I say that one.", 0.6), ("I see that one.", 0.4), "I see that one.", id="shared words"
        ),
        pytest.param(("", 1), ("No.", 0.85), "", id="one word in noise"),
        pytest.param(("Ugh!", 0.2), ("Uh", 0.6), "", id="similar short words in noise"),
        pytest.param(("No!", 0.2), ("No.", 0.6), "No.", id="equal short words"),
        pytest.param(("Now.", 0.8), ("No.", 0.75), "No.", id="correction of a short word"),
        pytest.param(("Non.", 0.8), ("No.", 0.4), "Non.", id="short guess in another language"),
        pytest.param(("Bis", 0.8), ("Bis zum Abend.", 0.6), "Bis zum Abend.", id="longer guess"),
    ],
)
def test_merge_selects_expected_words(first, second, expected):
    assert get_text(merge_words(build_words(*first), build_words(*second))) == expected


def test_improbable_word_before_the_speech_is_dropped():
    speech = build_words("Set a timer.", 0.9, start=1.0)
    assert merge_words(speech, [*build_words("Uh", 0.3), *speech]) == speech


@pytest.mark.parametrize(
    ("probability", "expected"), [(0.2, "Third row,"), (0.9, "Third row, and")]
)
def test_word_after_the_last_live_word_needs_confidence(probability, expected):
    first = build_words("third row", 0.9)
    extra = Word(" and", first[-1].end, first[-1].end + 0.08, probability)
    assert get_text(merge_words(first, [*build_words("Third row,", 0.9), extra])) == expected


def test_improbable_word_is_kept_in_a_sentence_that_the_first_pass_skipped():
    skipped = [*build_words("Lock", 0.45), *build_words("the door.", 0.9, start=0.4)]
    speech = build_words("Set a timer for ten minutes.", 0.9, start=3.0)
    assert merge_words(speech, [*skipped, *speech]) == [*skipped, *speech]


def test_word_with_a_shifted_timestamp_is_not_repeated():
    start = [Word(" hall", 0.0, 0.2, 0.9)]
    second = [*start, Word(" lights.", 0.3, 0.4, 0.9), Word(" And", 2.0, 2.2, 0.9)]
    first = [*start, Word(" lights", 0.3, 1.3, 0.9), Word(" and", 1.3, 1.3, 0.9)]
    assert get_text(merge_words(first, second)) == "hall lights. And"


def test_spoken_repetition_that_the_second_pass_skipped_is_kept():
    first = [Word(" no", 0.0, 0.2, 0.9), Word(" no", 1.0, 1.2, 0.9)]
    assert get_text(merge_words(first, [Word(" No", 0.0, 0.2, 0.9)])) == "No no"
