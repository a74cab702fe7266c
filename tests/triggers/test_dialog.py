"""Holds and questions, on a simulated clock."""

import json
import random
from contextlib import suppress

import pytest

from wsbridge.triggers.dialog import Dialog, InvalidQuestionError


def test_hold_applies_by_speech_time_not_transcription_time():
    dialog = Dialog()
    dialog.set_hold('{"seconds": 30}', 10)
    dialog.set_hold("0", 15)
    dialog.set_hold('{"seconds": "1"}', 20)
    intervals = [(8, 9.9), (9, 11), (14, 16), (15.1, 17), (20.5, 22), (21.1, 22)]
    assert [dialog.is_suppressed(*interval) for interval in intervals] == [
        False,
        True,
        True,
        False,
        True,
        False,
    ]


def test_hold_over_the_limit_is_shortened():
    dialog = Dialog()
    dialog.set_hold("900", 0)
    assert dialog.is_held(599, 600)
    assert not dialog.is_held(601, 602)


def test_holds_with_different_ids_are_independent():
    dialog = Dialog()
    dialog.set_hold('{"seconds": 30, "id": "a"}', 0)
    dialog.set_hold('{"seconds": 30, "id": "b"}', 1)
    dialog.set_hold('{"seconds": 0, "id": "a"}', 2)
    assert dialog.is_suppressed(5, 6)


def test_answer_is_first_phrase_that_starts_after_the_hold():
    dialog = Dialog()
    dialog.start_question('{"request": "door", "seconds": 5}', 10)
    dialog.set_hold("10", 11)
    assert dialog.take_answered_request(9, 10.5) is None
    assert dialog.take_answered_request(12, 14) is None
    assert dialog.take_expired_request(25) is None
    assert dialog.is_suppressed(24, 25)
    assert dialog.take_answered_request(24, 25) == "door"
    assert dialog.is_suppressed(23.9, 25)
    assert dialog.take_answered_request(25.5, 25.9) is None
    assert not dialog.is_suppressed(25.5, 25.9)


def test_question_expires_unless_speech_has_started():
    dialog = Dialog()
    dialog.start_question('{"request": 1, "seconds": 5}', 0)
    assert dialog.start_question('{"request": 2, "seconds": 5}', 0) == 1
    assert (dialog.take_expired_request(4.9), dialog.take_expired_request(5.1)) == (None, 2)
    dialog.start_question('{"request": 3, "seconds": 5}', 10)
    dialog.handle_speech(True, 14)
    assert dialog.take_expired_request(20) is None
    assert dialog.take_answered_request(14, 20) == 3


@pytest.mark.parametrize(
    "payload",
    [
        "",
        "ON",
        "[]",
        "{}",
        "NaN",
        "-1",
        "1e999",
        "true",
        "[" * 4000,
        "9" * 4000,
    ],
)
def test_invalid_payload_is_rejected(payload):
    dialog = Dialog()
    for handle in (dialog.set_hold, dialog.start_question):
        with pytest.raises(ValueError, match=r"JSON|must be|needs"):
            handle(payload, 0)
    assert not dialog.is_suppressed(0, 1)


@pytest.mark.parametrize("key", ["allowed_speakers", "second", "Dictation"])
def test_question_with_an_unknown_key_is_rejected(key):
    dialog = Dialog()
    with pytest.raises(InvalidQuestionError, match=f"'{key}' is an unknown key") as exception_info:
        dialog.start_question(json.dumps({"request": "door", key: 5}), 0)
    assert exception_info.value.request == "door"
    assert not dialog.is_asking


def test_random_payloads_raise_only_value_error_and_holds_expire():
    rng, dialog = random.Random(3), Dialog()
    values = [None, True, 0, 5, -2, 1e308, 10**400, "7", "x", "\ud800", "a\n", [1], {}, "z" * 300]
    for now in range(3000):
        keys = rng.sample(["seconds", "request", "id", "other"], rng.randint(0, 4))
        payload = json.dumps({key: rng.choice(values) for key in keys})
        with suppress(ValueError):
            rng.choice([dialog.set_hold, dialog.start_question])(
                payload[: rng.choice([None, None, -1])], now
            )
    assert dialog.take_expired_request(3620) in (0, 5, -2, "7", "x")
    assert not dialog.is_suppressed(3620, 3621)
