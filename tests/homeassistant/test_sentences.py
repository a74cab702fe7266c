"""Removal of a deleted automation's sentences, without Home Assistant's WebSocket API."""

import json

from tests.support.trigger_simulation import simulate_triggers
from wsbridge.triggers.service import MAX_AGE_SECONDS

REGISTRATION = {
    "automation": "automation.assist",
    "confirms_matches": True,
    "trigger": {"id": "assist", "sentences": ["computer {command}"]},
}


def register_sentences(simulation):
    simulation.send_message("wsbridge/bridge/sentences/set", json.dumps(REGISTRATION))


def list_commands(simulation):
    return [payload["slots"]["command"] for payload in simulation.get_payloads()]


@simulate_triggers(sources=("desk",), mqtt={"publish": ["trigger"]})
async def test_withheld_speech_is_published_only_to_an_automation_that_answers(simulation):
    register_sentences(simulation)
    await simulation.play(1, "computer lights", 2)
    assert ("wsbridge/bridge/sentences/get", "assist") in simulation.mqtt_messages
    register_sentences(simulation)
    await simulation.play(MAX_AGE_SECONDS, "computer secret", MAX_AGE_SECONDS + 3)
    assert simulation.service.triggers.automation_triggers == ()
    register_sentences(simulation)
    assert list_commands(simulation) == ["lights"]


@simulate_triggers(sources=("desk",))
async def test_trigger_is_not_delayed_if_phrases_are_published(simulation):
    register_sentences(simulation)
    await simulation.play(1, "computer lights", MAX_AGE_SECONDS + 3, "computer secret", 3)
    assert list_commands(simulation) == ["lights"]
