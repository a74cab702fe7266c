"""A source's state follows from evidence that its audio is being processed."""

import asyncio
import math

import numpy as np

from tests.support.simulation import simulate_scenario
from wsbridge.audio.batching import AudioChunk
from wsbridge.core.events import Phrase
from wsbridge.core.samples import FRAME_SAMPLES


@simulate_scenario
async def test_missing_audio_is_reported_within_ten_seconds(simulation):
    assert simulation.get_status().state == "listening"
    await asyncio.sleep(10)
    assert simulation.get_status().state == "disconnected"
    await simulation.play_silence(0.1)
    assert simulation.get_status().state == "listening"


@simulate_scenario
async def test_hung_inference_shows_within_ten_seconds(simulation):
    simulation.recognizer.latency_seconds = 1000
    await simulation.play_speech()
    await simulation.play_silence(8)
    assert simulation.get_status().state == "overloaded"


@simulate_scenario
async def test_failed_vad_is_not_reported_as_listening(simulation):
    chunk = AudioChunk(np.zeros(FRAME_SAMPLES, np.float32), [math.nan], simulation.clock.now)
    assert not simulation.service.pipelines["desk"].process_chunk(chunk)
    assert simulation.get_status().state == "disconnected"


@simulate_scenario
async def test_events_carry_the_source_and_monotonic_times_across_a_gap(simulation):
    phrases = []
    simulation.service.bus.subscribe(Phrase, phrases.append)
    await asyncio.sleep(100)
    await simulation.play_silence(1)
    start = simulation.clock.now
    await simulation.play_speech()
    await simulation.play_silence(2)
    assert [(phrase.source, round(phrase.start - start, 1)) for phrase in phrases] == [("desk", 0)]


@simulate_scenario
async def test_recognizer_outage_adds_no_gap_to_a_meeting(simulation):
    meeting = simulation.execute_command("start")
    simulation.recognizer.error_message = "the server is unreachable"
    words = await simulation.play_speech()
    assert simulation.get_status().state == "disconnected"
    simulation.recognizer.error_message = None
    await simulation.play_silence(5)
    assert await simulation.read_transcript(meeting.id) == [" ".join(words)]
