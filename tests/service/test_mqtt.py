"""MQTT topics, observed by a subscriber on a real Mosquitto."""

import signal
from datetime import datetime

import pytest
import trustme

from tests.support.broker import Mosquitto, Subscriber
from tests.support.faults import DOOR, LIGHTS
from tests.support.processes import LOOPBACK, wait_until

STATE, SWITCH = "wsbridge/kitchen/state", "wsbridge/kitchen/listening/set"
AVAILABILITY = "wsbridge/bridge/service0/availability"


def test_speech_publishes_phrase_words_draft_and_state(harness):
    kitchen = harness.create_pipe_source("Kitchen") | {"area": "Downstairs"}
    service = harness.start_service(
        kitchen, mqtt={"publish": ["phrase", "speech", "words", "draft"]}
    )
    start_time = harness.players["Kitchen"].play(LIGHTS)
    [phrase] = harness.mqtt.wait_for_messages("wsbridge/kitchen/phrase")

    assert harness.wait_for_phrases("kitchen") == ["turn on the kitchen lights"]
    assert (phrase["source"], phrase["area"], phrase["language"]) == ("kitchen", "Downstairs", "en")
    assert datetime.fromisoformat(phrase["start"]).timestamp() == pytest.approx(start_time, abs=1)
    assert " ".join(word["text"] for word in phrase["words"]) == phrase["text"]
    words = harness.mqtt.get_payloads("wsbridge/kitchen/words")
    assert " ".join(part["text"] for part in words) == phrase["text"]
    assert {part["phrase_id"] for part in words} == {phrase["id"]}
    assert harness.mqtt.get_payloads("wsbridge/kitchen/speech") == ["OFF", "ON", "OFF"]
    harness.mqtt.wait_for_latest("wsbridge/kitchen/draft", text="")

    late_subscriber = harness.register_resource(Subscriber(harness.broker.port))
    assert late_subscriber.wait_for_messages(AVAILABILITY) == ["online"]
    assert late_subscriber.wait_for_messages(STATE)[0]["state"] == "listening"
    assert not any("lights" in str(message.payload) for message in late_subscriber.messages)
    assert "lights" not in service.log

    service.stop(signal.SIGKILL)
    harness.mqtt.wait_for_latest(AVAILABILITY, "offline")


def test_signal_flushes_draft_and_publishes_offline_once(harness):
    service = harness.start_service("kitchen", mqtt={"publish": ["phrase", "draft"]})
    sentence = (
        "Early in the morning we walked down to the river and waited there for the boat to come."
    )
    harness.players["kitchen"].play(sentence, wait=False)
    wait_until(
        lambda: "river" in str(harness.mqtt.get_payloads("wsbridge/kitchen/draft")), "a draft"
    )
    assert service.stop(signal.SIGTERM) == 0
    service.start().wait_for_log("kitchen: listening", 2)
    harness.mqtt.wait_for_messages(AVAILABILITY, 3)
    assert service.stop(signal.SIGINT) == 0
    assert harness.mqtt.wait_for_messages(AVAILABILITY, 4) == ["online", "offline"] * 2
    assert " ".join(harness.wait_for_phrases("kitchen")).startswith(
        "early in the morning we walked down to the"
    )
    assert "Total words finalized: " in service.log


def test_mute_survives_restart_and_retained_on(harness):
    service = harness.start_service("kitchen")
    harness.mqtt.publish(SWITCH, "OFF")
    harness.mqtt.wait_for_latest(STATE, state="muted")
    harness.players["kitchen"].play(DOOR, 0.5)
    service.stop()

    harness.mqtt.publish(SWITCH, "ON", retain=True)
    service.start().wait_for_log("the message is retained")
    harness.mqtt.publish(SWITCH, "maybe")
    service.wait_for_log("must be ON or OFF")
    harness.mqtt.publish(SWITCH, "ON" + " " * 5000)
    service.wait_for_log("longer than 4096 bytes")
    harness.mqtt.publish("wsbridge/attic/state", {"state": "listening", "instance": "other"})
    harness.mqtt.publish("wsbridge/attic/listening/set", "OFF")
    harness.mqtt.publish("wsbridge/Kitchen/listening/set", "ON")
    service.wait_for_log("no source has that slug. This service has: kitchen")
    assert "attic" not in service.log
    assert harness.mqtt.get_payloads(STATE)[-1]["state"] == "muted"

    harness.mqtt.publish(SWITCH, "on")
    harness.mqtt.wait_for_latest(STATE, state="listening")
    harness.players["kitchen"].play(LIGHTS)
    assert harness.wait_for_phrases("kitchen") == ["turn on the kitchen lights"]


def test_login_and_tls(harness):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file := str(harness.directory / "ca.pem"))
    identity = authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem
    identity.write_to_path(pem := str(harness.directory / "broker.pem"))
    broker = Mosquitto(
        harness.directory, login=("me", "s3cret"), tls={"certfile": pem, "keyfile": pem}
    )
    harness.broker = harness.register_resource(broker).start()
    valid_config = {
        "port": broker.authenticated_port,
        "username": "me",
        "password": "s3cret",
        "ca_file": ca_file,
    }

    for change, message in [
        ({"password": "wr0ng"}, "the login was refused"),
        ({"ca_file": None, "tls": True}, "its certificate is not trusted"),
    ]:
        service = harness.create_service("kitchen", mqtt=valid_config | change).start()
        service.wait_for_log(message)
        assert service.stop() == 0
        assert "wr0ng" not in service.log

    harness.start_service("kitchen", mqtt=valid_config)
    harness.players["kitchen"].play(LIGHTS)
    assert harness.wait_for_phrases("kitchen") == ["turn on the kitchen lights"]


def test_service_starts_before_broker(harness):
    service = harness.create_service("kitchen")
    harness.broker.stop()
    service.start().wait_for_log("kitchen: listening")
    harness.broker.start()
    harness.mqtt.wait_for_latest(STATE, state="listening")
    harness.players["kitchen"].play(LIGHTS)
    assert harness.wait_for_phrases("kitchen") == ["turn on the kitchen lights"]


def test_slug_has_one_owner_until_it_goes_offline(harness):
    first_service = harness.start_service("kitchen")
    harness.create_pipe_source("other")
    second_service = harness.create_service(
        {**harness.create_pipe_source("other"), "name": "kitchen"}, "hall"
    ).start()
    second_service.wait_for_log(
        "the running service 'service0' already has a source named 'kitchen'"
    )
    harness.mqtt.wait_for_latest("wsbridge/hall/state", state="listening")
    assert {state["instance"] for state in harness.mqtt.get_payloads(STATE)} == {"service0"}

    first_service.stop()
    harness.mqtt.wait_for_latest(STATE, state="listening", instance="service1")

    second_service.stop()
    second_service.config["sources"].pop()
    second_service.save_config()
    second_service.start()
    harness.mqtt.wait_for_latest("wsbridge/hall/state", "")
