"""Answers to questions, through the whole service on a simulated clock."""

import asyncio
import json

import pytest

from tests.support.simulation import simulate_scenario


def ask_question(simulation, **fields):
    simulation.send_command("ask", json.dumps({"request": "door", "seconds": 10, **fields}))


def list_answers(simulation):
    payloads = [
        json.loads(text) for topic, text in simulation.mqtt_messages if topic.endswith("/answer")
    ]
    return [(item["request"], item["text"], item["reason"]) for item in payloads]


@pytest.mark.parametrize("gap_seconds", [0.35, 0.6, 1.5])
@simulate_scenario
async def test_answer_follows_the_spoken_question(simulation, gap_seconds):
    simulation.send_command("hold", "30")
    await simulation.play_speech(3)
    await simulation.play_silence(0.3)
    simulation.send_command("hold", "0")
    ask_question(simulation)
    await simulation.play_silence(gap_seconds - 0.3)
    words = await simulation.play_speech(1)
    await simulation.play_silence(0.5)
    words += await simulation.play_speech(2)
    await simulation.play_silence(2)
    assert list_answers(simulation) == [("door", " ".join(words), None)]


@pytest.mark.parametrize("is_asked_first", [False, True])
@simulate_scenario
async def test_end_of_a_question_with_a_pause_does_not_answer_it(simulation, is_asked_first):
    simulation.send_command("hold", "30")
    if is_asked_first:
        ask_question(simulation)
    await simulation.play_speech(3)
    await simulation.play_silence(0.5)
    await simulation.play_speech(2)
    simulation.send_command("hold", "0.1")
    await simulation.play_silence(0.3)
    if not is_asked_first:
        ask_question(simulation)
    await simulation.play_silence(1.5)
    words = await simulation.play_speech(1)
    await simulation.play_silence(2)
    assert list_answers(simulation) == [("door", " ".join(words), None)]


@simulate_scenario
async def test_speech_that_continues_through_the_question_does_not_answer(simulation):
    await simulation.play_speech(3)
    ask_question(simulation)
    for word_count in (4, 1, 3):
        await simulation.play_speech(word_count)
        await simulation.play_silence(1.5)
    await simulation.play_silence(10)
    assert list_answers(simulation) == [("door", "", "timeout")]


@pytest.mark.parametrize("is_continued", [False, True])
@simulate_scenario
async def test_long_answer_at_the_background_level_must_end_in_silence(simulation, is_continued):
    for recorder in simulation.service.triggers.questions.recorders.values():
        recorder.has_background_level = lambda _: True  # Simulated speech has no realistic level.
    ask_question(simulation, seconds=4)
    await simulation.play_silence(1.5)
    words = await simulation.play_speech(8)
    await simulation.play_silence(1.5)
    await simulation.play_speech(8 * is_continued)
    await simulation.play_silence(8)
    expected = ("", "timeout") if is_continued else (" ".join(words), None)
    assert list_answers(simulation) == [("door", *expected)]


@simulate_scenario
async def test_timeout_waits_for_an_answer_over_background_speech(simulation):
    playback = asyncio.create_task(simulation.play_speech(12))
    await asyncio.sleep(1)
    ask_question(simulation, seconds=2)
    await playback
    assert list_answers(simulation) == []
    await simulation.play_silence(6)
    assert list_answers(simulation) == [("door", "", "timeout")]


@simulate_scenario
async def test_empty_answers_state_their_reason(simulation):
    ask_question(simulation, request="a\u00a0b")
    ask_question(simulation, request="second")
    ask_question(simulation, request="long", seconds=300)
    simulation.send_command("listening", "OFF")
    await simulation.play_silence(1)
    assert list_answers(simulation) == [
        ("a\u00a0b", "", "replaced"),
        ("long", "", "invalid"),
        ("second", "", "muted"),
    ]
