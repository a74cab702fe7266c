"""Camera faults, on a real RTSP server."""

from urllib.parse import quote

from tests.support.camera import RtspServer
from tests.support.faults import DOOR, LIGHTS, assert_transcribed, measure_time, wait_for_state
from tests.support.speech import synthesize_speech

PASSWORD = "p@ss/w#o%r?d"  # MediaMTX rejects a colon


def test_camera_reconnects_after_each_outage(harness):
    server = harness.register_resource(RtspServer(harness.directory))
    service = harness.create_service(
        {"name": "porch", "url": server.get_url("porch")}, "kitchen"
    ).start()
    wait_for_state(harness, "porch", "disconnected", "refused")
    wait_for_state(harness, "kitchen", "listening")
    porch = harness.register_resource(server.start().create_camera("porch"))
    with measure_time("camera absent at start: recovery"):
        wait_for_state(harness, "porch", "listening")

    with measure_time("camera killed: detection"):
        server.close()
        wait_for_state(harness, "porch", "disconnected")
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    porch.close()
    porch = harness.register_resource(server.start().create_camera("porch", "alaw"))
    with measure_time("camera back with another codec: recovery"):
        wait_for_state(harness, "porch", "listening")
    assert_transcribed(harness, "porch", porch)

    porch.play(synthesize_speech(LIGHTS)[:16000])
    with measure_time("camera suspended: detection"):
        server.suspend()
        wait_for_state(harness, "porch", "disconnected")
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    service.wait_for_log("no response")
    with measure_time("camera resumed: recovery"):
        server.resume()
        wait_for_state(harness, "porch", "listening")
    assert_transcribed(harness, "porch", porch)

    assert harness.wait_for_phrases("porch").count("is the front door open") == 2
    states = [status["state"] for status in harness.mqtt.get_payloads("wsbridge/kitchen/state")]
    assert "disconnected" not in states[states.index("listening") :]
    assert service.log.count("porch: disconnected") <= 9


def test_camera_credentials_and_missing_audio_track(harness):
    server = harness.register_resource(
        RtspServer(harness.directory, login=("me", PASSWORD))
    ).start()
    player = harness.register_resource(server.create_camera("door", "mulaw"))
    server.create_camera_without_audio("mute")
    valid_sources = {
        "raw": {"url": server.get_url("door", f"me:{PASSWORD}")},
        "encoded": {"url": server.get_url("door", f"me:{quote(PASSWORD, safe='')}")},
        "keys": {"url": server.get_url("door"), "username": "me", "password": PASSWORD},
    }
    invalid_sources = {
        "wrong": {"url": server.get_url("door", "me:wr0ng@#")},
        "mute": {"url": server.get_url("mute", f"me:{PASSWORD}")},
    }
    service = harness.create_service(
        *({"name": name} | keys for name, keys in (valid_sources | invalid_sources).items())
    )
    service.start()
    wait_for_state(harness, "wrong", "disconnected", "the login was refused")
    wait_for_state(harness, "mute", "disconnected", "there is no audio track")
    for name in valid_sources:
        wait_for_state(harness, name, "listening")
    player.play(0.3, DOOR)
    assert [harness.wait_for_phrases(name) for name in valid_sources] == [
        ["is the front door open"]
    ] * 3

    assert service.log.count("the login was refused") == service.log.count("no audio track") == 1
    output = service.log + str(harness.mqtt.messages)
    assert not [secret for secret in ("p@s", "p%40s", "r?d", "wr0ng") if secret in output]
