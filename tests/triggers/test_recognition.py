"""Synthesized commands and near-commands through `match --audio`'s runner, with both models."""

import numpy as np
import pytest

from tests.support.rooms import simulate_far_field
from tests.support.speech import build_audio
from wsbridge.app.config.load import parse_config
from wsbridge.app.match_audio import detect_triggers
from wsbridge.app.offline import get_offline_source
from wsbridge.asr.settings import PARAKEET, ModelConfig
from wsbridge.inference.in_process import InProcessClient, load_second_pass
from wsbridge.triggers.events import Triggered

SENTENCES = {
    "lock": "lock the front door",
    "unlock": "unlock the front door",
    "garage": "open the garage",
    "stop": "stop",
    "thanks": "thank you",
    "light": "turn off the {room} light[s]",
    "timer": "set a timer for {1..99:minutes} minutes",
    "play": "play {song}",
}
CONFIG = parse_config(
    {
        "lists": [{"name": "room", "values": ["kitchen", "bedroom"]}],
        "triggers": [
            *({"id": name, "sentences": [sentence]} for name, sentence in SENTENCES.items()),
            {"id": "help", "sentences": ["help"], "match": "anywhere"},
        ],
    }
)
TELEVISION = (
    "The weather will turn colder towards the weekend, with showers moving in from the west "
    "and a fresh wind along the coast, before the sun returns on Monday."
)


@pytest.fixture(scope="module", params=["whisper", "parakeet"])
def list_fired_triggers(request, recognizer):
    config = ModelConfig(second_pass=PARAKEET if request.param == "parakeet" else "off")
    second_pass = load_second_pass(config, ["en"], thread_count=1)

    def run_recording(audio):
        source, client = get_offline_source(CONFIG), InProcessClient(recognizer)
        return [
            " ".join([event.trigger.id, *map(str, event.slots.values())]).lower()
            for event in detect_triggers(CONFIG, source, client, [audio], second_pass)
            if isinstance(event, Triggered)
        ]

    return run_recording


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["Unlock the front door."], ["unlock"]),
        (["Thank you."], ["thanks"]),
        (["Play yellow submarine."], ["play yellow submarine"]),
        (["Turn off the kitchen lights and lock the front door."], ["light kitchen", "lock"]),
        (["Set a timer for ten, I mean fifteen minutes."], ["timer 15"]),
        (["Somebody help me!"], ["help"]),
        (["No help needed."], []),
        (["Oh no, help!"], ["help"]),
        (["Turn on the kitchen lights."], []),
        (["Turn off the bathroom lights."], []),
        (["Unlock the front door.", 0.7, "No, don't."], []),
        (["Open the garage.", 0.35, "Only when I get home."], []),
        (["Stop.", 0.7, "By the shop."], []),
        (["She told me", 1.1, "Unlock the front door."], []),
        (["Stopped."], []),
    ],
)
def test_near_field_speech_fires_expected_triggers(list_fired_triggers, parts, expected):
    assert list_fired_triggers(build_audio(*parts)) == expected


def test_distant_command_fires(list_fired_triggers):
    audio = simulate_far_field(build_audio(0.3, "Turn off the kitchen lights.", 0.5))
    assert list_fired_triggers(audio) == ["light kitchen"]


@pytest.mark.parametrize("list_fired_triggers", ["parakeet"], indirect=True)
@pytest.mark.parametrize("voice", ["ljspeech", "john"])
def test_past_tense_fires_nothing(list_fired_triggers, voice):
    assert list_fired_triggers(build_audio("Locked the front door.", voice=voice)) == []


@pytest.mark.parametrize("list_fired_triggers", ["parakeet"], indirect=True)
def test_command_over_television_fires(list_fired_triggers):
    command = build_audio(3, "Turn off the bedroom lights.", 2)
    television = np.resize(build_audio(TELEVISION, voice="john"), len(command))
    assert list_fired_triggers(command + television * np.float32(0.15)) == ["light bedroom"]
