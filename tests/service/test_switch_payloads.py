"""The payloads that people and Home Assistant's templates send to switch-like command topics."""

from types import SimpleNamespace

import pytest

from tests.support.trigger_simulation import simulate_triggers

PAYLOAD_PAIRS = [
    ("ON", "OFF"),
    ("True", "False"),
    ("yes\n", " no\r\n"),
    ('"on"', "'off'"),
    ('{"state": "ON"}', '{"state": false}'),
]
NUMBER_PAIRS = [("1", "0"), ("1.0", "0.0")]
simulate_desk = simulate_triggers(sources=("desk",))


async def send_command(simulation, name, payload):
    message = SimpleNamespace(
        topic=f"wsbridge/desk/{name}/set", payload=payload.encode(), retain=False
    )
    simulation.service.mqtt.connection.handlers[f"wsbridge/+/{name}/set"](message)
    await simulation.play(0.1)


@simulate_desk
async def test_listening_payloads(simulation):
    pipeline = simulation.service.pipelines["desk"]
    for on_payload, off_payload in [*PAYLOAD_PAIRS, *NUMBER_PAIRS, ("unmute", "Mute")]:
        for payload, is_muted in ((off_payload, True), ("unavailable", True), (on_payload, False)):
            await send_command(simulation, "listening", payload)
            assert pipeline.is_muted == is_muted, payload


@simulate_desk
async def test_meeting_payloads(simulation):
    pipeline = simulation.service.pipelines["desk"]
    for on_payload, off_payload in [*PAYLOAD_PAIRS, *NUMBER_PAIRS, ('"START"', '"STOP"')]:
        for payload, state in ((on_payload, "on"), ("paused", "paused"), (off_payload, "off")):
            await send_command(simulation, "meeting", payload)
            assert pipeline.status.meeting == state, payload


@pytest.mark.parametrize(("on_payload", "off_payload"), PAYLOAD_PAIRS)
@simulate_desk
async def test_hold_payloads(simulation, on_payload, off_payload):
    service = simulation.service
    for payload, is_held in ((on_payload, True), (off_payload, False), ("1", False)):
        await send_command(simulation, "hold", payload)
        time = service.clock.monotonic() + 2
        assert service.triggers.questions.dialogs["desk"].is_held(time, time) == is_held, payload
