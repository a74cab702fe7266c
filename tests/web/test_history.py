"""The web UI's event history."""

import pytest

from wsbridge.core.clock import Clock
from wsbridge.core.events import AudioLost, Draft, Finalized, Phrase, Stitched
from wsbridge.integrations.web.history import EventHistory
from wsbridge.triggers.events import NearMiss, Triggered
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.words import Word

TRIGGER = TriggerConfig(id="note", sentences=("note {thing}",))


@pytest.fixture
def history():
    return EventHistory(Clock(), lambda: None)


def add_speech_events(history, text, timestamp):
    words = (Word(text, timestamp, timestamp),)
    for event in (
        Stitched(words, timestamp, timestamp, words, keep=1, skip=1, match=1, votes=(2,)),
        Finalized(words, text),
        Phrase(words, text, "en"),
        Finalized(words, f"{timestamp} pending"),
        Draft(words),
        Triggered("id", TRIGGER, text, {"thing": text}, timestamp, timestamp),
        NearMiss(TRIGGER, text, f"Recognized {text}.", timestamp, timestamp),
    ):
        history.handle_event(event)


def test_history_is_bounded_and_expires(history):
    for second in range(1000):
        add_speech_events(history, f"word{second}", second)
    assert "word999" in str(vars(history))
    assert "word980" not in str(vars(history))
    history.discard_before(1000)
    assert "word9" not in str(vars(history))
    assert history.live_text == {"finalized": "", "draft": ""}


def test_discarded_interval_is_removed_from_later_windows(history):
    add_speech_events(history, "secret", 10)
    previous, words = (Word("secret", 10, 11),), (Word("public", 13, 14),)
    history.handle_event(Stitched(words, 13, 14, previous, keep=1, skip=0, match=0, votes=(1,)))
    history.discard_text(9, 12)
    assert "secret" not in str(vars(history))
    assert [item["trigger"] for item in history.fired] == ["note"]


def test_captions_mark_lost_audio(history):
    history.handle_event(AudioLost(10, 42))
    assert history.phrases[0]["text"] == "[32 s of speech were not transcribed]"
