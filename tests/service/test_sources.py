"""Each source type, end to end from audio to the broker."""

import os

from tests.support.camera import CODECS, RtspServer
from tests.support.faults import DOOR, LIGHTS
from tests.support.harness import run_wsbridge
from tests.support.speech import build_audio, encode_pcm
from wsbridge.core.samples import get_duration


def test_pipe_faster_than_real_time_loses_no_phrase(harness):
    os.mkfifo(fifo := harness.directory / "call.fifo")
    harness.create_service({"name": "call", "pipe": str(fifo)}).start()
    harness.mqtt.wait_for_latest("wsbridge/call/state", reason="waiting for audio on the pipe")
    fifo.write_bytes(encode_pcm(build_audio(*(0.5, LIGHTS, 2, DOOR, 9) * 3)))
    assert (
        harness.wait_for_phrases("call", 6)
        == ["turn on the kitchen lights", "is the front door open"] * 3
    )


def test_long_windows_do_not_stall_a_pipe(harness):
    engines = {
        "longest": {"mode": "longest"},
        "chunked": {"mode": "chunked", "chunk_seconds": 30},
        "sliding": {"window_seconds": 30, "advance_seconds": 15},
    }
    for name in engines:
        os.mkfifo(harness.directory / name)
    sources = [
        {"name": name, "pipe": str(harness.directory / name), **engines[name]} for name in engines
    ]
    harness.create_service(*sources).start()
    speech = build_audio(*(LIGHTS, 0.1) * 7, DOOR)
    assert get_duration(speech) > 10
    for name in engines:
        harness.mqtt.wait_for_latest(
            f"wsbridge/{name}/state", reason="waiting for audio on the pipe"
        )
        (harness.directory / name).write_bytes(encode_pcm(speech))
        assert harness.wait_for_phrases(name)[0].startswith("turn on the kitchen lights")


def test_all_camera_codecs_concurrently(harness):
    server = harness.register_resource(RtspServer(harness.directory)).start()
    cameras = [harness.register_resource(server.create_camera(codec, codec)) for codec in CODECS]
    harness.start_service(*({"name": codec, "url": server.get_url(codec)} for codec in CODECS))
    for camera in cameras:
        camera.play(DOOR, wait=False)
    assert {codec: harness.wait_for_phrases(codec) for codec in CODECS} == {
        codec: ["is the front door open"] for codec in CODECS
    }


def test_two_microphones_are_independent(harness, sound_server):
    sound_server.add_microphone("Desk", rate=48000, channels=2)
    sound_server.add_microphone("Hall", rate=44100, channels=1)
    desk, hall = (
        harness.register_resource(sound_server.create_player("Desk")),
        harness.register_resource(sound_server.create_player("Hall")),
    )
    harness.start_service(
        {"name": "desk", "microphone": "desk"},
        {"name": "hall", "microphone": "hall"},
        env=sound_server.environment,
    )
    desk.play(LIGHTS, wait=False)
    hall.play(DOOR)
    assert harness.wait_for_phrases("desk") == ["turn on the kitchen lights"]
    assert harness.wait_for_phrases("hall") == ["is the front door open"]


def test_devices_lists_microphones(sound_server):
    sound_server.add_microphone("Desk")
    assert (
        "Desk [Desk]" in run_wsbridge("devices", env=sound_server.environment).stdout.splitlines()
    )
