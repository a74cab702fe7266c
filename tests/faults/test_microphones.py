"""Microphone faults, on a real sound server."""

from contextlib import closing
from threading import Event

from tests.support.faults import (
    LIGHTS,
    assert_children_exit_with_service,
    assert_transcribed,
    measure_time,
    wait_for_state,
)
from wsbridge.audio.sources.microphone import Microphone


def test_recovers_from_zeros_replug_and_sound_server_restart(harness, sound_server):
    sound_server.add_microphone("Desk")
    sound_server.add_microphone("Hall", rate=44100)
    hall = harness.register_resource(sound_server.create_player("Hall"))
    sources = [{"name": name, "microphone": name} for name in ("desk", "hall")]
    service = harness.start_service(*sources, env=sound_server.environment)
    with measure_time("only zeros: detection"):
        wait_for_state(harness, "desk", "silent")
    desk = harness.register_resource(sound_server.create_player("Desk"))
    with measure_time("sound again: recovery"):
        wait_for_state(harness, "desk", "listening")

    desk.close()
    with measure_time("unplugged: detection"):
        sound_server.remove_device("Desk")
        wait_for_state(harness, "desk", "disconnected")
    assert_transcribed(harness, "hall", hall, LIGHTS)
    wait_for_state(harness, "desk", "disconnected", "no microphone matches")
    with measure_time("back under another index: recovery"):
        sound_server.add_microphone("Desk", rate=44100, channels=1)
        desk = harness.register_resource(sound_server.create_player("Desk"))
        wait_for_state(harness, "desk", "listening")
    assert_transcribed(harness, "desk", desk)
    assert harness.wait_for_phrases("desk") == ["is the front door open"]

    with measure_time("sound server stopped: detection"):
        sound_server.stop()
        wait_for_state(harness, "desk", "disconnected")
    with measure_time("sound server back: recovery"):
        sound_server.start().add_microphone("Desk")
        wait_for_state(harness, "desk", "listening")
    assert_transcribed(harness, "desk", desk)
    assert_children_exit_with_service(service)


def test_default_microphone_is_never_a_monitor(harness, sound_server):
    sound_server.add_loudspeaker("Stereo")
    stereo = harness.register_resource(sound_server.create_player("Stereo"))
    harness.create_service(
        {"name": "room", "microphone": "default"}, env=sound_server.environment
    ).start()
    wait_for_state(harness, "room", "disconnected", "no microphone matches 'default'")

    for name in ("Desk", "Headset"):
        with measure_time("default plugged in: recovery"):
            sound_server.add_microphone(name)
            player = harness.register_resource(sound_server.create_player(name))
            wait_for_state(harness, "room", "listening")
        assert_transcribed(harness, "room", player)
        player.close()
        sound_server.remove_device(name)
        stereo.play(LIGHTS, 0.5)
        wait_for_state(harness, "room", "disconnected")
    assert harness.wait_for_phrases("room") == ["is the front door open"] * 2


def test_default_microphone_description_has_device_name(sound_server, monkeypatch):
    sound_server.add_microphone("Desk")
    for name, value in sound_server.environment.items():
        monkeypatch.setenv(name, value)
    microphone = Microphone("default")
    with closing(microphone.read(Event())) as audio:
        next(audio)
    assert microphone.description.startswith("Desk [Desk], ")
