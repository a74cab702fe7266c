"""Broker faults: suspension, crash and a rejected login."""

import socket

from tests.support.broker import Mosquitto
from tests.support.faults import LIGHTS, TRIGGERS, assert_transcribed, measure_time, wait_for_state
from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, wait_until

AVAILABILITY, TRIGGER = "wsbridge/bridge/service0/availability", "wsbridge/kitchen/trigger/lights"


def test_speech_during_outage_is_not_published_late(harness):
    service = harness.start_service("kitchen", triggers=TRIGGERS)
    kitchen, broker = harness.players["kitchen"], harness.broker

    with measure_time("broker suspended: detection"):
        broker.suspend()
        kitchen.play(0.3, LIGHTS)
        service.wait_for_log("the connection was lost")
    service.wait_for_log("a trigger/lights message was too late")
    with measure_time("broker resumed: recovery"):
        broker.resume()
        service.wait_for_log(": connected", 2)
    harness.mqtt.wait_for_latest(AVAILABILITY, "online")
    assert_transcribed(harness, "kitchen", kitchen)
    assert not harness.mqtt.get_messages(TRIGGER)

    with measure_time("broker killed: detection"):
        broker.close()
        service.wait_for_log("the connection was lost", 2)
    kitchen.play(1, LIGHTS)
    service.wait_for_log("a trigger/lights message was too late", 2)
    with socket.create_server((LOOPBACK, broker.port)) as listener:
        listener.settimeout(TIMEOUT_SECONDS)
        wait_until(lambda: b"wsbridge-" in read_first_bytes(listener), "a connection attempt")
    harness.mqtt.messages.clear()
    with measure_time("broker back: recovery"):
        broker.start()
        wait_for_state(harness, "kitchen", "listening")
    assert_transcribed(harness, "kitchen", kitchen)
    assert harness.wait_for_phrases("kitchen") == ["is the front door open"]
    assert not harness.mqtt.get_messages(TRIGGER)

    assert_transcribed(harness, "kitchen", kitchen, LIGHTS)
    assert len(harness.mqtt.wait_for_messages(TRIGGER)) == 1
    harness.mqtt.publish("wsbridge/kitchen/listening/set", "OFF")
    wait_for_state(harness, "kitchen", "muted")
    # like a previous connection's last will
    harness.mqtt.publish(AVAILABILITY, "offline", retain=True)
    wait_until(
        lambda: harness.mqtt.get_payloads(AVAILABILITY)[-2:] == ["offline", "online"], "online"
    )
    assert service.log.count("MQTT broker") <= 8


def read_first_bytes(server):
    with server.accept()[0] as client:
        return client.recv(100)


def test_rejected_login_is_logged_once_and_retried(harness):
    harness.broker = broker = harness.register_resource(
        Mosquitto(harness.directory, login=("me", "old"))
    ).start()
    login = {"port": broker.authenticated_port, "username": "me", "password": "s3cret"}
    service = harness.create_service("kitchen", mqtt=login).start()
    wait_until(lambda: broker.log.count("not authorised") >= 3, lambda: broker.log)
    with measure_time("login accepted: recovery"):
        broker.set_login("me", "s3cret")
        service.wait_for_log(": connected")
    wait_for_state(harness, "kitchen", "listening")
    assert service.log.count("the login was refused") == 1
    assert "s3cret" not in service.log
