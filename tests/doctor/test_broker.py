"""The broker check against Mosquitto, for each failure mode."""

import pytest
import trustme

from tests.support.broker import Mosquitto, Subscriber
from tests.support.processes import LOOPBACK, find_free_port
from wsbridge.app.config.load import parse_config
from wsbridge.app.doctor.broker import check_broker
from wsbridge.app.doctor.machine import LocalService

CREDENTIALS = {"username": "house", "password": "s3cret"}


def run_check(port, triggers=(), **keys):
    sources = [{"name": "hall", "pipe": "-"}]
    mqtt = {"host": LOOPBACK, "port": port, **keys}
    config = parse_config({"sources": sources, "mqtt": mqtt, "triggers": list(triggers)})
    lines = [
        line
        for finding in check_broker(config, LocalService("ours"))
        for line in finding.format_lines("")
    ]
    assert "s3cret" not in "".join(lines)
    return "\n".join(lines)


@pytest.fixture
def secured_broker(harness, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    key_and_certificate = tmp_path / "server.pem"
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(key_and_certificate)
    tls = {"certfile": key_and_certificate, "keyfile": key_and_certificate}
    return harness.register_resource(
        Mosquitto(tmp_path, login=tuple(CREDENTIALS.values()), tls=tls)
    ).start()


def test_connects_over_tls_and_retains_nothing(harness, secured_broker):
    report = run_check(secured_broker.authenticated_port, ca_file="ca.pem", **CREDENTIALS)
    assert report.startswith("ok")
    assert "over TLS: connected, round trip" in report
    subscriber = harness.register_resource(Subscriber(secured_broker.port))
    subscriber.publish("last", "word")
    subscriber.wait_for_messages("last")
    assert [message.topic for message in subscriber.messages] == ["last"]


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({**CREDENTIALS, "ca_file": "ca.pem", "password": "no s3cret"}, "mqtt.password"),
        ({"ca_file": "ca.pem"}, "mqtt.username"),
        ({**CREDENTIALS, "tls": True}, "mqtt.ca_file"),
        (CREDENTIALS, "mqtt.tls"),
    ],
    ids=["wrong password", "no login", "unknown authority", "no TLS"],
)
def test_rejected_connection_names_the_key(secured_broker, keys, fix):
    report = run_check(secured_broker.authenticated_port, **keys)
    assert report.startswith("FAIL")
    assert fix in report


def test_tls_to_a_plain_port_is_reported(harness):
    report = run_check(harness.broker.port, tls=True)
    assert report.startswith("FAIL")
    assert "mqtt.tls" in report


def test_unreachable_broker_is_reported():
    assert "Connection refused; check mqtt.host, mqtt.port" in run_check(find_free_port())


@pytest.mark.parametrize(
    ("allowed", "level", "missing"),
    [("homeassistant/#", "FAIL", "wsbridge/#"), ("wsbridge/#", "warn", "homeassistant/#")],
)
def test_acl_denial_names_the_topic(harness, tmp_path, allowed, level, missing):
    (tmp_path / "acl").write_text(f"topic readwrite {allowed}\n")
    broker = harness.register_resource(
        Mosquitto(tmp_path, tls={"acl_file": tmp_path / "acl"})
    ).start()
    *_, finding, fix = run_check(broker.authenticated_port).splitlines()
    assert finding.startswith(level)
    assert f"read and write {missing}" in fix


def test_source_owned_by_another_instance(harness):
    harness.mqtt.publish("wsbridge/hall/state", {"instance": "attic"}, retain=True)
    assert "FAIL" not in run_check(harness.broker.port)
    harness.mqtt.publish("wsbridge/bridge/attic/availability", "online", retain=True)
    assert "FAIL  : the running instance 'attic' also has" in run_check(harness.broker.port)


def test_warns_when_triggers_are_not_published(harness):
    triggers = [{"id": "night", "sentences": "good night"}]
    assert "Add trigger to mqtt.publish" in run_check(
        harness.broker.port, triggers, publish=["phrase"]
    )
    assert "warn" not in run_check(harness.broker.port, triggers)
