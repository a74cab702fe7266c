"""Random and oversized messages on every topic that the service reads."""

import json
import random
from pathlib import Path

from tests.support.faults import LIGHTS, TRIGGERS, assert_transcribed

COMMANDS = [f"wsbridge/kitchen/{name}/set" for name in ("listening", "meeting", "ask", "hold")]
SENTENCES = "wsbridge/bridge/sentences/set"
TOPICS = [
    *COMMANDS,
    SENTENCES,
    *("wsbridge/bridge/other/availability", "wsbridge/kitchen/state", "wsbridge/other/state"),
    *("homeassistant/status", "homeassistant/device/other/config"),
]
KEYS = ["automation", "trigger", "id", "sentences", "sources", "match", "instance", "device"]
KEYS += ["action", "title", "request", "components", "availability_topic", "\ud800"]
VALUES = [None, True, 0, 1e999, 10**400, "", "a", "(a", "{a}", "a\nb", "\0", "\ud800", "kitchen"]


def generate_value(rng, depth):
    kind = rng.choice([None, None, list, dict]) if depth else None
    if kind is list:
        return [generate_value(rng, depth - 1) for _ in range(rng.randint(0, 2))]
    if kind is dict:
        return {key: generate_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(0, 3))}
    return rng.choice(VALUES)


def get_peak_kilobytes(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0])


def test_malformed_messages_are_not_buffered_and_do_not_affect_recognition(harness):
    service = harness.start_service("kitchen", triggers=TRIGGERS)
    rng, publish = random.Random(0), harness.mqtt.publish

    initial_kilobytes = get_peak_kilobytes(service)
    publish("wsbridge/kitchen/meeting/set", b"x" * 50_000_000)
    service.wait_for_log("the payload is longer than 4096 bytes")
    assert get_peak_kilobytes(service) - initial_kilobytes < 25_000
    for payload in (json.dumps([0] * 10**6), b"", b"\xff", "[" * 4000, "1" * 4096):
        for topic in TOPICS:
            publish(topic, payload)
    for topic in TOPICS:
        for _ in range(15):
            publish(topic, rng.randbytes(rng.randrange(1, 30)))
            publish(topic, json.dumps(generate_value(rng, 3)))
    for _ in range(200):
        trigger = {"id": "a", "sentences": "go", rng.choice(KEYS[2:6]): generate_value(rng, 1)}
        publish(SENTENCES, {"automation": rng.choice(["a", *VALUES]), "trigger": trigger})

    publish("wsbridge/kitchen/hold/set", "OFF")  # The random payload `true` starts a hold.
    assert_transcribed(harness, "kitchen", harness.players["kitchen"], LIGHTS)
    assert len(harness.mqtt.wait_for_messages("wsbridge/kitchen/trigger/lights")) == 1
    for topic in COMMANDS:
        assert f"{topic}: the payload is longer than 4096 bytes" in service.log
    assert "longer than 4096 bytes" in str(
        harness.mqtt.get_payloads("wsbridge/bridge/sentences/refused")
    )
    assert "the connection was lost" not in service.log
    assert len(service.log.splitlines()) < 140
