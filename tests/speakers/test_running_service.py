"""Speakers end to end, with the real service, models and broker."""

from tests.support.speakers import SPEAKER_MODEL
from tests.support.speech import build_audio

LIGHTS = "Turn on the lights in the living room."


def test_meeting_labels_phrases_and_triggers(harness):
    trigger = {"id": "lights", "sentences": [LIGHTS[:-1]]}
    turns = [build_audio(1.5, LIGHTS, 1.5, voice=voice) for voice in ("ljspeech", "john")]
    harness.start_service("desk", model={"speaker_embedding": SPEAKER_MODEL}, triggers=[trigger])
    harness.mqtt.publish("wsbridge/desk/meeting/set", "START")
    harness.mqtt.wait_for_latest("wsbridge/desk/state", meeting="on")
    for count, turn in enumerate([*turns, turns[0]], 1):
        harness.players["desk"].play(turn)
        phrases = harness.mqtt.wait_for_messages("wsbridge/desk/phrase", count)
    assert [phrase["speaker"] for phrase in phrases] == ["Speaker 1", "Speaker 2", "Speaker 1"]
    triggers = harness.mqtt.wait_for_messages("wsbridge/desk/trigger/lights", 3)
    assert triggers[-1]["speaker"] == "Speaker 1"
