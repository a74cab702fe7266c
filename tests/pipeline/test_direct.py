"""Which audio the first-pass model receives when the second-pass model decodes first."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.fake_model import FakeModel, capitalize_word, raise_recognition_error
from tests.support.scripted_recognizer import ScriptedRecognizer
from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.pipeline.direct import DirectRecognizer
from wsbridge.words import get_text

TEXT = "one two three four five six"


def create_window(seconds, language="en"):
    return Window(np.zeros(seconds * SAMPLE_RATE, np.float32), 0.0, language)


@pytest.mark.parametrize(
    ("change_word", "expected_text", "expected_times"),
    [
        (capitalize_word, TEXT.upper(), []),
        (lambda word: word.start < 1 and capitalize_word(word), "ONE TWO four five six", [1.3, 3]),
        (raise_recognition_error, TEXT, [0, 3]),
    ],
    ids=["reliable", "skipped speech", "crash"],
)
async def test_first_pass_decodes_only_the_speech_that_the_second_omits(
    change_word, expected_text, expected_times
):
    script = ScriptedRecognizer.from_parts(TEXT)
    first = FakeModel(script)
    direct = DirectRecognizer(first.transcribe_window, FakeModel(script, change_word))
    assert get_text((await direct.transcribe_window(create_window(3))).words) == expected_text
    times = [time for window in first.windows for time in window.times]
    assert times == pytest.approx(expected_times)


async def test_speech_that_both_passes_skip_is_decoded_alone():
    script = ScriptedRecognizer.from_parts("one two three", 0.5, "four five six")

    async def recognize_first(window):
        words = script.recognize_window(window).words
        return Hypothesis(words[3:] if len(words) == 6 else words)

    direct = DirectRecognizer(recognize_first, FakeModel(script, lambda word: None))
    assert get_text((await direct.transcribe_window(create_window(4))).words) == TEXT


@pytest.mark.parametrize(
    ("seconds", "probability", "is_verified"),
    [(3, 0.9, False), (3, 0.8, True), (12, 0.8, False), (12, 0.6, True)],
)
async def test_short_window_needs_more_confidence_to_skip_verification(
    seconds, probability, is_verified
):
    script = ScriptedRecognizer.from_parts(*[TEXT] * 5)
    first = FakeModel(script)
    second = FakeModel(script, lambda word: replace(word, probability=probability))
    window = create_window(seconds)
    await DirectRecognizer(first.transcribe_window, second).transcribe_window(window)
    assert [item.times for item in first.windows] == [window.times] * is_verified


@pytest.mark.parametrize(
    ("sample_language", "window_language", "uses_second_pass", "expected_requests"),
    [
        ("en", "en", True, [(6, True)]),
        ("zh", "zh", False, [(6, True), (12, False)]),
        ("zh", "en", True, [(6, True), (12, False)]),
    ],
    ids=["supported", "unsupported", "misleading sample"],
)
async def test_language_is_detected_on_a_sample_without_decoding(
    sample_language, window_language, uses_second_pass, expected_requests
):
    script, requests = ScriptedRecognizer.from_parts(*[TEXT] * 5), []

    async def recognize_first(window):
        requests.append((window.end, window.skips_decoding))
        if window.skips_decoding:
            return Hypothesis((), sample_language)
        return replace(script.recognize_window(window), language=window_language)

    direct = DirectRecognizer(recognize_first, FakeModel(script, capitalize_word))
    hypothesis = await direct.transcribe_window(create_window(12, "auto"))
    assert hypothesis.language == window_language
    assert get_text(hypothesis.words).isupper() == uses_second_pass
    assert requests == expected_requests


@pytest.mark.parametrize(
    ("first_word_count", "probability", "silences", "expected_word_count"),
    [(4, 0.6, (), 4), (6, 0.6, (), 6), (4, 0.9, (), 6), (4, 0.6, ((2.9, 3.0),), 6)],
    ids=["predicted", "confirmed", "confident", "ends in a pause"],
)
async def test_uncertain_ending_of_truncated_audio_needs_confirmation(
    first_word_count, probability, silences, expected_word_count
):
    script = ScriptedRecognizer.from_parts(TEXT)
    first = FakeModel(script, lambda word: word.key in TEXT.split()[:first_word_count] and word)
    second = FakeModel(
        script, lambda word: replace(word, probability=probability if word.key in "five six" else 1)
    )
    window = replace(create_window(3), ends_in_silence=True, silences=silences)
    hypothesis = await DirectRecognizer(first.transcribe_window, second).transcribe_window(window)
    assert get_text(hypothesis.words).split() == TEXT.split()[:expected_word_count]


async def test_detected_language_selects_no_other_first_pass_model():
    script = ScriptedRecognizer.from_parts(TEXT)
    first = FakeModel(script)
    second = FakeModel(
        script, lambda word: replace(word, probability=0.6 if word.key == "six" else 1)
    )
    window = replace(create_window(3), language="auto", ends_in_silence=True, silences=())
    await DirectRecognizer(first.transcribe_window, second).transcribe_window(window)
    assert [(item.language, item.skips_decoding) for item in first.windows] == [
        ("auto", True),
        ("auto", False),
    ]
