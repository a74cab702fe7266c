"""Deduplication of one utterance across sources."""

import pytest

from wsbridge.triggers.deduplication import Detection, DetectionDeduplicator
from wsbridge.triggers.grammar.results import Match
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.undecided_speech import UndecidedSpeech

ON, OFF = "turn the lights on", "turn the lights off"


def build_detection(source, start=0.0, text=ON, confidence=0.9, snr_db=30):
    english = get_language("en")
    match = Match(TriggerConfig(id=text, sentences=(text,)), {})
    return Detection(source, 0, start, start + 1, text, english, confidence, snr_db, (match,))


def test_waits_with_timeout_only_for_sources_with_concurrent_speech():
    deduplicator = DetectionDeduplicator()
    deduplicator.add_detection(first := build_detection("a"), 1)
    assert deduplicator.take_best_detections(1, {"a": [0], "television": [-30]}) == [first]
    deduplicator.add_detection(second := build_detection("a", 5), 6)
    assert deduplicator.take_best_detections(6.1, {"b": [2, 5.1, 8]}) == []
    assert deduplicator.take_best_detections(7, {"b": [2, 5.1, 8]}, verifying={"b"}) == []
    assert deduplicator.take_best_detections(7, {"b": [2, 5.1, 8]}) == [second]


def test_speech_stays_undecided_while_verification_lags_by_several_utterances():
    speech = UndecidedSpeech(long_pause_seconds=0.8)
    for start in (0, 2, 4):
        speech.set_activity(True, start)
        speech.set_activity(False, start + 1)
    speech.set_activity(True, 6)
    assert speech.list_ongoing_starts() == [6]
    assert speech.list_ended_starts(7, is_busy=True, has_pending_match=False) == [0, 2, 4]
    assert speech.list_ended_starts(7, is_busy=False, has_pending_match=False) == [4]
    speech.mark_decided(3)
    assert speech.list_ended_starts(7, is_busy=True, has_pending_match=False) == [4]


@pytest.mark.parametrize(
    ("detections", "expected_sources"),
    [
        ([build_detection("a"), build_detection("b", 0.1, snr_db=40), build_detection("c")], ["b"]),
        ([build_detection("a", text=OFF, confidence=0.5), build_detection("b")], ["b"]),
        ([build_detection("a", text=OFF), build_detection("b", snr_db=40)], ["b"]),
        (
            [
                build_detection("a", text="wait 50 minutes"),
                build_detection("b", text="wait 15 minutes"),
            ],
            ["a"],
        ),
        (
            [
                build_detection("a", text=f"{ON} in the kitchen"),
                build_detection("b", text=f"{ON} in the bedroom"),
            ],
            ["a", "b"],
        ),
        ([build_detection("a"), build_detection("b", 3)], ["a", "b"]),
        (
            [
                build_detection("a"),
                build_detection("a", 1.2),
                build_detection("b", 0.1),
                build_detection("b", 1.3),
            ],
            ["a", "a"],
        ),
    ],
)
def test_selects_highest_quality_detection_per_utterance(detections, expected_sources):
    deduplicator = DetectionDeduplicator()
    for detection in detections:
        deduplicator.add_detection(detection, 5)
    assert [
        detection.source for detection in deduplicator.take_best_detections(5, {})
    ] == expected_sources


@pytest.mark.parametrize(
    ("other_speech", "expected"),
    [
        (build_detection("near", text=f"don't {ON}", snr_db=40), True),
        (build_detection("near", text=f"I told him to {ON}", snr_db=40), True),
        (build_detection("near", text=OFF, snr_db=40), True),
        (build_detection("near", text=OFF, snr_db=20), False),
        (build_detection("near", 5, text=OFF, snr_db=40), False),
        (build_detection("near", text=f"okay, could you {ON}", snr_db=40), False),
        (build_detection("near", text="turn the likes on", snr_db=40), False),
        (build_detection("near", text="I don't know what the weather is like", snr_db=40), False),
    ],
)
def test_higher_quality_source_contradicts_detection(other_speech, expected):
    assert other_speech.is_contradicting(build_detection("far")) == expected


def test_delayed_source_does_not_fire_again():
    deduplicator = DetectionDeduplicator()
    deduplicator.add_detection(build_detection("a"), 1.3)
    assert len(deduplicator.take_best_detections(1.3, {})) == 1
    deduplicator.add_detection(build_detection("camera", 1.1, snr_db=60), 2.4)
    assert deduplicator.take_best_detections(2.4, {}) == []
