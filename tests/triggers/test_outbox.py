"""Delivery of alerts and dictations to Home Assistant, across sequences of outages."""

import asyncio
import json

import pytest

from tests.support.trigger_simulation import simulate_triggers
from wsbridge.integrations.mqtt.outbox import STATUS_TIMEOUT_SECONDS, WILL_DELAY_SECONDS
from wsbridge.integrations.mqtt.outbox_store import DurableMessage, OutboxStore

TRIGGERS = [
    {"id": "help", "sentences": ["help"], "alert": True},
    {"id": "note", "sentences": ["note {text}"], "dictation": {"stop_sentences": ["finish"]}},
]
simulate_outbox = simulate_triggers(triggers=TRIGGERS, sources=("desk",))


async def run_steps(simulation, steps):
    """Run each of the space-separated `steps`, and then wait 20 s."""
    for step in steps.split():
        match step:
            case "speech":
                await simulation.play("Help!", 3, "Note nails.", 1.5, "Finish.", 1.5)
            case "online" | "offline":
                simulation.send_message("homeassistant/status", step)
            case "receipt":
                await simulation.send_receipts()
            case "reconnect":
                simulation.set_broker_error("the connection was lost")
                simulation.set_broker_error(None)
            case "restart" | "downtime":
                await simulation.kill()
                await asyncio.sleep(2 * STATUS_TIMEOUT_SECONDS if step == "downtime" else 1)
                await simulation.start()
            case "wait":
                await asyncio.sleep(WILL_DELAY_SECONDS)
            case _:
                raise ValueError(step)
        await asyncio.sleep(20)


def list_trigger_ids(simulation):
    return [payload["trigger"] for payload in simulation.get_payloads()]


@pytest.mark.parametrize(
    ("steps", "is_resent"),
    [
        ("offline speech", True),
        ("offline speech restart wait", True),
        ("offline speech reconnect wait", True),
        ("offline restart speech downtime", True),
        ("offline restart speech wait offline", True),  # It stopped again before its `online`.
        ("online restart speech wait", True),  # A power failure, without `offline`
        ("speech wait restart wait", True),
        ("online speech offline wait", True),  # The last will of a dead host arrives late.
        ("online speech wait offline", False),
        ("online speech wait restart", False),
        ("speech wait offline", False),
        ("speech receipt restart", False),
        ("speech downtime", False),
    ],
)
@simulate_outbox
async def test_message_is_resent_once_if_home_assistant_was_absent(simulation, steps, is_resent):
    await run_steps(simulation, steps)
    simulation.mqtt_messages.clear()
    await run_steps(simulation, "online wait offline online")
    assert list_trigger_ids(simulation) == (["help", "note"] if is_resent else [])
    assert list(simulation.data_directory.glob("outbox-*/*")) == []


@simulate_outbox
async def test_without_home_assistant_message_is_sent_at_once_and_not_repeated(simulation):
    await run_steps(simulation, "speech restart reconnect")
    assert list_trigger_ids(simulation) == ["help", "note"]
    assert all(payload["age_seconds"] < 3 for payload in simulation.get_payloads())


def test_file_without_confirmation_fields_is_pending(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"topic": "t", "payload": {}, "spoken_time": 1}))
    assert OutboxStore(tmp_path).load_messages() == {"a": DurableMessage("t", {}, 1)}
