"""Publication and removal of discovery messages, as seen on the broker."""

import json

import pytest

from tests.support.broker import Subscriber
from tests.support.processes import wait_until
from wsbridge.integrations.homeassistant.discovery_store import DiscoveryStore
from wsbridge.integrations.homeassistant.entities import build_device, build_discovery_topic
from wsbridge.integrations.homeassistant.sentences import MAX_AUTOMATIONS
from wsbridge.integrations.mqtt.settings import MqttConfig
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.settings import TriggerConfig

KITCHEN = SourceConfig(name="kitchen", microphone="default")
NIGHT = TriggerConfig(id="night", sentences=("good night",))
SENTENCES, REFUSALS = "wsbridge/bridge/sentences/set", "wsbridge/bridge/sentences/refused"


def register_sentence(harness, name, sentence, **fields):
    trigger = {"id": name, "sentences": sentence, **fields}
    harness.mqtt.publish(SENTENCES, {"automation": name, "trigger": trigger})


def get_retained_devices(harness, prefix="homeassistant"):
    """Return the retained discovery payloads, keyed by the source's root topic."""
    subscriber = Subscriber(harness.broker.port)
    subscriber.publish("end", "of retained messages")
    subscriber.wait_for_messages("end")
    subscriber.close()
    payloads = [
        message.payload
        for message in subscriber.get_messages(f"{prefix}/device/+/config")
        if message.retained
    ]
    return {item["device"]["identifiers"][0]: item for item in payloads}


def wait_for_devices(harness, *roots, prefix="homeassistant"):
    wait_until(
        lambda: set(get_retained_devices(harness, prefix)) == set(roots),
        lambda: get_retained_devices(harness, prefix),
    )


@pytest.mark.parametrize(
    ("kind", "components"),
    [
        ("trigger", {"trigger", "said_night"}),
        ("phrase", {"last_phrase"}),
        ("speech", {"speech"}),
        ("draft", {"caption"}),
        ("words", set()),
    ],
)
def test_only_published_topics_get_entities(kind, components):
    def get_component_keys(*publish):
        config = MqttConfig(publish=publish)
        return set(build_device(config, KITCHEN, [NIGHT], "up", has_slack=False)["components"])

    assert get_component_keys(kind) - get_component_keys() == components


def test_one_name_under_two_base_topics_is_two_devices():
    first, second = (MqttConfig(base_topic=base) for base in ("a/b", "a_b"))
    assert build_discovery_topic(first, KITCHEN) != build_discovery_topic(second, KITCHEN)


@pytest.mark.parametrize("content", ["", "[]", '{"version": 1, "devices": {"a": {}}}'])
def test_corrupt_store_is_reported_and_replaced(tmp_path, caplog, content):
    file = tmp_path / "store.json"
    file.write_text(content)
    store = DiscoveryStore(file)
    assert "Could not read" in caplog.text
    announced = {"topic": build_device(MqttConfig(), KITCHEN, [NIGHT], "up", has_slack=False)}
    store.save_devices(announced)
    assert DiscoveryStore(file).devices == announced


def test_config_changes_while_stopped_update_discovery(harness):
    night = {"id": "night", "sentences": ["good night"]}
    service = harness.create_service("kitchen", "porch", "hall", triggers=[night]).start()
    harness.mqtt.publish("homeassistant/device/lamp/config", "{not ours")
    wait_for_devices(harness, "wsbridge/kitchen", "wsbridge/porch", "wsbridge/hall")
    store = harness.directory / "service0" / "service0.discovery.json"

    def restart_service(while_stopped=lambda: None, **changes):
        wait_until(store.exists, "the discovery store")
        service.stop()
        service.config |= changes
        service.save_config()
        while_stopped()
        service.start()

    def restart_broker():
        harness.broker.stop()
        wait_until(lambda: not harness.mqtt.subscribed.is_set(), "the disconnection")
        harness.broker.start()
        assert harness.mqtt.subscribed.wait(60)

    def get_discovery_payloads(slug):
        return [
            message.payload
            for message in harness.mqtt.get_messages("homeassistant/#")
            if f"_{slug}/" in message.topic
        ]

    # The broker lost its retained messages, so only the store lists the hall.
    restart_service(restart_broker, sources=service.config["sources"][:2], triggers=[])
    wait_for_devices(harness, "wsbridge/kitchen", "wsbridge/porch")
    # The broker may deliver to a new subscriber before it delivers to `harness.mqtt`.
    wait_until(
        lambda: "trigger" not in get_discovery_payloads("kitchen")[-1]["components"],
        "the trigger's removal",
    )
    assert get_discovery_payloads("hall")[-1] == ""
    *_, blanked = (
        payload["components"]
        for payload in get_discovery_payloads("kitchen")
        if "trigger" in payload["components"]
    )
    final = get_discovery_payloads("kitchen")[-1]["components"]
    assert blanked["said_night"] == {"platform": "device_automation"}
    assert set(blanked) - set(final) == {"said_night", "trigger"}

    # The store is deleted, so only the retained messages list the porch.
    restart_service(store.unlink, sources=service.config["sources"][:1])
    wait_for_devices(harness, "wsbridge/kitchen")

    restart_service(mqtt=service.config["mqtt"] | {"base_topic": "a/b", "discovery_prefix": "ha"})
    wait_for_devices(harness, "a/b/kitchen", prefix="ha")
    assert get_retained_devices(harness) == {}

    restart_service(mqtt=service.config["mqtt"] | {"discovery": False})
    wait_for_devices(harness, prefix="ha")
    harness.mqtt.wait_for_latest("a/b/kitchen/readings", "")


def test_source_moved_to_other_service_is_not_removed(harness):
    old = harness.create_service("kitchen", "porch").start()
    wait_for_devices(harness, "wsbridge/kitchen", "wsbridge/porch")
    old.stop()
    harness.create_service(old.config["sources"].pop()).start()

    def get_owner():
        return get_retained_devices(harness)["wsbridge/porch"]["availability_topic"].split("/")[2]

    wait_until(lambda: get_owner() == "service1", "the move")
    old.config["sources"].append(harness.create_pipe_source("hall"))
    old.save_config()
    old.start()
    wait_for_devices(harness, "wsbridge/kitchen", "wsbridge/porch", "wsbridge/hall")
    assert get_owner() == "service1"
    assert "" not in harness.mqtt.get_payloads("homeassistant/#")


def test_sentences_fire_without_phrase_topic_and_publish_no_other_speech(harness):
    harness.mqtt.publish(SENTENCES, "{}", retain=True)
    service = harness.start_service("kitchen", mqtt={"publish": ["trigger"]})
    service.wait_for_log("is retained")
    for payload in ("[1", "[]", json.dumps({"automation": "a" * 5000})):
        harness.mqtt.publish(SENTENCES, payload)
    harness.mqtt.wait_for_messages(REFUSALS, 3)
    register_sentence(harness, "tea", "put the kettle on")
    register_sentence(harness, "assist", "computer {command}")
    register_sentence(harness, "questions", "is {rest}")
    refusal = harness.mqtt.wait_for_messages(REFUSALS, 4)[-1]
    assert refusal["automation"] == "questions"
    assert "mqtt.publish" in refusal["reason"]

    harness.players["kitchen"].play(
        *(0.5, "Is the front door open?", 2.5, "Put the kettle on."),
        *(2.5, "Computer, turn on the reading lamp."),
    )
    fired = harness.mqtt.wait_for_messages("wsbridge/kitchen/trigger/+", 2)
    assert [payload["trigger"] for payload in fired] == ["tea", "assist"]
    assert "front door" not in str(harness.mqtt.messages)


def test_automation_limit_and_invalid_sentence_affect_no_other_automation(harness):
    harness.start_service("kitchen")
    register_sentence(harness, "tea", "put the kettle on", sources=["kitchen", "elsewhere"])
    for index in range(MAX_AUTOMATIONS - 1):
        register_sentence(harness, f"lamp{index}", f"switch on lamp {index}")
    register_sentence(harness, "surplus", "good morning")
    register_sentence(harness, "lamp7", "switch (on")
    refused = harness.mqtt.wait_for_messages(REFUSALS, 2)
    assert [item["automation"] for item in refused] == ["surplus", "lamp7"]
    harness.players["kitchen"].play(0.5, "Put the kettle on.")
    assert harness.mqtt.wait_for_messages("wsbridge/kitchen/trigger/+")[0]["trigger"] == "tea"
