"""The running service with the real second-pass model."""

import asyncio

from tests.support.faults import assert_transcribed, list_child_processes
from tests.support.harness import normalize_text
from tests.support.hub import Hub
from tests.support.processes import find_free_port
from tests.support.speech import build_audio, encode_pcm
from tests.support.wyoming_client import request_transcript

TIMER = "Set a timer for five minutes."  # Whisper writes the digit, and Parakeet the word.


def test_corrects_phrases_serves_wyoming_and_survives_a_crash(harness):
    port = find_free_port()
    service = harness.start_service(
        "kitchen", model={"second_pass": "parakeet"}, wyoming={"enabled": True, "port": port}
    )
    service.wait_for_log("Second pass: nvidia/parakeet")
    harness.players["kitchen"].play(TIMER)
    assert harness.wait_for_phrases("kitchen") == [normalize_text(TIMER)]

    audio = encode_pcm(build_audio(0.3, TIMER, 0.7))
    for real_time in (True, False):
        reply = asyncio.run(request_transcript(port, audio, real_time=real_time))
        assert normalize_text(reply.text) == normalize_text(TIMER)

    max(list_child_processes(service), key=lambda process: process.nice()).kill()
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    service.wait_for_log("Second pass: nvidia/parakeet", 2)
    # The source never left the `listening` state.
    assert service.log.count("kitchen: listening") == 1


def test_failed_download_keeps_first_pass_words(harness):
    # Not started, so it refuses connections
    hub = harness.register_resource(Hub(harness.directory))
    model = {"second_pass": "someone/parakeet-custom"}
    service = harness.start_service("kitchen", model=model, env=hub.environment)
    service.wait_for_log("Second pass: The model someone/parakeet-custom could not be downloaded")
    assert_transcribed(harness, "kitchen", harness.players["kitchen"])
    assert service.log.count("could not be downloaded") == 1
