"""Speakers in the simulated service."""

import asyncio
import json
import re

import pytest

from tests.support.simulation import simulate_scenario
from tests.support.speakers import enroll_fake_voice
from wsbridge.core.errors import UserError
from wsbridge.meetings.export import export_meeting, format_transcript, read_for_export
from wsbridge.pipeline.live_enrollment import enroll_from_source


def get_phrases(simulation):
    messages = simulation.mqtt_messages
    payloads = [json.loads(payload) for topic, payload in messages if topic.endswith("/phrase")]
    return [(payload["speaker"], payload["text"].split()) for payload in payloads]


async def speak_turn(simulation, voice, word_count=10, pause_seconds=2):
    words = await simulation.play_speech(word_count, voice=voice)
    await simulation.play_silence(pause_seconds)
    return words


def parse_paragraphs(text):
    return [(label, body.split()) for label, body in re.findall(r"\[\d\d:\d\d\] (.+?): (.*)", text)]


async def read_paragraphs(simulation, meeting):
    """Return each paragraph's label and words, after checking that Slack has the same."""
    await simulation.service.meetings.flush()
    text = export_meeting(simulation.service.meetings.repository, meeting.id, "txt")
    assert parse_paragraphs(simulation.read_outbox("#meetings")) == parse_paragraphs(text)
    return parse_paragraphs(text)


@simulate_scenario
async def test_model_runs_only_for_a_meeting_or_an_enrolled_speaker(simulation):
    model, speakers = simulation.speaker_model, simulation.service.speakers
    words = await speak_turn(simulation, 0)
    assert get_phrases(simulation) == [(None, words)]
    assert not model.is_running
    simulation.execute_command("start")
    await simulation.play_silence(0.1)
    assert model.is_running
    simulation.execute_command("stop")
    await simulation.play_silence(2)
    assert not model.is_running
    assert not speakers.diarizers


@simulate_scenario
async def test_phrases_name_only_enrolled_speakers_outside_meetings(simulation):
    enroll_fake_voice(simulation.data_directory, "Ann", 0)
    await simulation.play_silence(1.5)
    turns = [await speak_turn(simulation, voice) for voice in (0, 1)]
    assert get_phrases(simulation) == [("Ann", turns[0]), (None, turns[1])]


@simulate_scenario
async def test_meeting_has_one_paragraph_for_each_turn(simulation):
    enroll_fake_voice(simulation.data_directory, "Ann", 2)
    meeting = simulation.execute_command("start")
    turns = [await speak_turn(simulation, voice) for voice in (0, 0, 2, 1, 0)]
    assert await read_paragraphs(simulation, meeting) == [
        ("Speaker 1", turns[0] + turns[1]),
        ("Ann", turns[2]),
        ("Speaker 2", turns[3]),
        ("Speaker 1", turns[4]),
    ]


@simulate_scenario
async def test_split_phrase_keeps_its_position_before_later_entries(simulation):
    simulation.speaker_model.latency_seconds = 3  # The next phrase's live words are stored first.
    meeting = simulation.execute_command("start")
    words = await simulation.play_speech(10, voice=0) + await speak_turn(
        simulation, 1, pause_seconds=1
    )
    last_words = await speak_turn(simulation, 0, pause_seconds=6)
    first, second, third = paragraphs = await read_paragraphs(simulation, meeting)
    assert [label for label, _ in paragraphs] == ["Speaker 1", "Speaker 2", "Speaker 1"]
    assert (first[1] + second[1], third[1]) == (words, last_words)
    assert abs(len(first[1]) - 10) <= 1
    assert get_phrases(simulation) == paragraphs


@simulate_scenario
async def test_wrong_label_is_corrected_in_the_store_and_slack(simulation):
    meeting = simulation.execute_command("start")
    first = await speak_turn(simulation, 0)
    short = await speak_turn(simulation, 1, word_count=2)
    assert await read_paragraphs(simulation, meeting) == [("Speaker 1", first + short)]
    last = await speak_turn(simulation, 1)
    expected = [("Speaker 1", first), ("Speaker 2", short + last)]
    assert await read_paragraphs(simulation, meeting) == expected
    assert simulation.service.meetings.repository.get_meeting(meeting.id).edit_count == 1


@simulate_scenario
async def test_paused_speech_is_not_diarized(simulation):
    meeting = simulation.execute_command("start")
    simulation.execute_command("pause")
    await speak_turn(simulation, 1)
    simulation.execute_command("resume")
    words = await speak_turn(simulation, 0)
    assert await read_paragraphs(simulation, meeting) == [("Speaker 1", words)]


@simulate_scenario
async def test_stored_turns_follow_a_rename_and_exclude_a_pause(simulation):
    meetings, meeting = simulation.service.meetings, simulation.execute_command("start")
    await speak_turn(simulation, 0, word_count=40)
    simulation.execute_command("pause")
    await speak_turn(simulation, 2)
    simulation.execute_command("resume")
    await simulation.play_speech(10, voice=1)
    meetings.rename_live_speaker(meeting.id, "Speaker 1", "Ann Lee")
    simulation.execute_command("stop")
    await simulation.play_silence(2)
    await meetings.flush()
    transcript = read_for_export(meetings.repository, meeting.id, "rttm")
    first, second = transcript.entries[0], [e for e in transcript.entries if e.source][-1]
    assert transcript.activity[-1].end == pytest.approx(second.end, abs=0.2)
    assert not any(window.probabilities[:, 2].any() for window in transcript.activity)
    rows = [line.split() for line in format_transcript(transcript, "rttm").splitlines()]
    assert [row[7] for row in rows] == ["Ann_Lee", "Speaker_2"]
    assert [float(row[3]) for row in rows] == pytest.approx([first.start, second.start], abs=0.1)


@simulate_scenario
async def test_stop_waits_for_a_held_phrase(simulation):
    simulation.speaker_model.latency_seconds = 2
    meeting = simulation.execute_command("start")
    words = await simulation.play_speech(10, voice=0)
    simulation.execute_command("stop")
    await simulation.play_silence(4)
    assert await read_paragraphs(simulation, meeting) == [("Speaker 1", words)]


@simulate_scenario
async def test_labels_are_not_reused_after_a_restart(simulation):
    meeting = simulation.execute_command("start")
    first = await speak_turn(simulation, 0)
    await simulation.stop()
    await simulation.start()
    second = await speak_turn(simulation, 1)
    expected = [("Speaker 1", first), ("Speaker 2", second)]
    assert [p for p in await read_paragraphs(simulation, meeting) if p[0][0] != "("] == expected


@simulate_scenario
async def test_failed_model_keeps_the_text_and_reports_why(simulation):
    simulation.speaker_model.error_message = "The model could not be downloaded."
    meeting = simulation.execute_command("start")
    words = await speak_turn(simulation, 0)
    assert get_phrases(simulation) == [(None, words)]
    assert await simulation.read_transcript(meeting.id) == [" ".join(words)]
    assert simulation.service.health.errors == {"Speakers": "The model could not be downloaded."}


@simulate_scenario
async def test_enrollment_from_another_model_is_ignored_and_reported(simulation):
    enroll_fake_voice(simulation.data_directory, "Ann", 0)
    simulation.speaker_model.probe = simulation.speaker_model.probe[::-1]
    await simulation.play_silence(1.5)
    words = await speak_turn(simulation, 0)
    assert get_phrases(simulation) == [(None, words)]
    assert "Enroll again: Ann" in simulation.service.health.errors["Speakers"]


def start_enrollment(simulation):
    speakers, pipeline = simulation.service.speakers, simulation.service.pipelines["desk"]
    return asyncio.create_task(enroll_from_source(speakers, pipeline, "Ann", lambda: False))


@simulate_scenario
async def test_live_enrollment_ends_after_20_seconds_of_speech(simulation):
    task = start_enrollment(simulation)
    await speak_turn(simulation, 3, word_count=65)
    enrollment = task.result()
    assert (enrollment.name, round(enrollment.speech_seconds)) == ("Ann", 20)
    assert enrollment.embedding[3] == pytest.approx(1)
    assert not simulation.speaker_model.is_running


@simulate_scenario
async def test_mute_aborts_live_enrollment(simulation):
    task = start_enrollment(simulation)
    await simulation.play_speech(3, voice=3)
    simulation.send_command("listening", "OFF")
    with pytest.raises(UserError, match="desk is muted"):
        await task
