"""Commands apply to audio by when it was spoken, and survive restarts and bad disks."""

import asyncio
import json
import shutil
import time
from types import SimpleNamespace

import pytest

from tests.support.simulation import simulate_scenario
from wsbridge.core.events import Event, Finalized, PhraseRejected, TextEvent
from wsbridge.core.privacy import EXTERNAL, LOCAL, PAUSED, TRIGGERS, UNRESTRICTED, PrivacyTimeline


def test_retroactive_restriction_never_adds_an_audience():
    timeline = PrivacyTimeline()
    timeline.set_audiences(10, UNRESTRICTED | {"meeting"})
    timeline.set_audiences(20, PAUSED)
    timeline.restrict_audiences(15, UNRESTRICTED)
    assert timeline.is_allowed("meeting", 11, 14)
    assert not timeline.is_allowed("meeting", 16, 16)
    assert timeline.is_allowed(EXTERNAL, 16, 19)
    assert not timeline.is_allowed(LOCAL, 21, 21)
    assert timeline.is_allowed(TRIGGERS, 0, 30)


def test_discarded_pause_stays_private():
    timeline = PrivacyTimeline()
    for start in range(0, 100, 10):
        timeline.set_audiences(start, PAUSED)
        timeline.set_audiences(start + 5, UNRESTRICTED)
    timeline.discard_before(88)
    assert not timeline.is_allowed(LOCAL, 2, 2)
    assert timeline.is_allowed(LOCAL, 87, 89)
    assert len(timeline._starts) == 4


@simulate_scenario
async def test_new_subscriber_receives_no_paused_or_confined_speech(simulation):
    texts = []
    simulation.service.bus.subscribe(TextEvent, lambda event: texts.append(event.text))
    simulation.execute_command("start", channel="none")
    await simulation.play_speech()
    simulation.execute_command("pause")
    await simulation.play_speech()
    simulation.execute_command("stop")
    public = await simulation.play_speech()
    await simulation.play_silence(2)
    assert set(" ".join(texts).split()) == set(public)


@pytest.mark.parametrize("is_input_stalled", [False, True])
@simulate_scenario
async def test_commands_apply_at_audio_arrival_time_despite_backlog(simulation, is_input_stalled):
    simulation.recognizer.latency_seconds, simulation.is_input_stalled = 3, is_input_stalled
    words, meetings = [await simulation.play_speech(4)], []
    for action in ("start", "pause", "resume", "stop", "start", "stop"):
        meetings.append(simulation.execute_command(action))
        words.append(await simulation.play_speech(1))
    simulation.is_input_stalled = False
    await simulation.play_silence(40)
    first = [*words[1], "Paused", "Resumed", *words[3]]
    assert await simulation.read_transcript(meetings[0].id) == first
    assert await simulation.read_transcript(meetings[-1].id) == words[5]
    assert words[2][0] not in simulation.get_mqtt_text("phrase", "words", "draft")


@simulate_scenario
async def test_spoken_pause_starts_where_the_command_ends(simulation):
    simulation.fire_trigger(0, simulation.clock.now, meeting="start", title="the budget")
    start, command = simulation.clock.now, await simulation.play_speech(2)
    end, simulation.has_pending_command = simulation.clock.now, True
    await simulation.play_silence(0.5)
    secret = await simulation.play_speech(8)
    simulation.fire_trigger(start, end, meeting="pause")
    simulation.has_pending_command = False
    await simulation.play_silence(2)
    meeting = simulation.service.meetings.get_running_meeting("desk")
    assert meeting.title == "the budget"
    assert await simulation.read_transcript(meeting.id) == [" ".join(command), "Paused"]
    assert secret[0] not in simulation.get_mqtt_text("phrase", "words", "draft")


@simulate_scenario
async def test_late_spoken_resume_does_not_undo_a_newer_pause(simulation):
    simulation.execute_command("start")
    await simulation.play_silence(1)
    spoken_at = simulation.clock.now
    await simulation.play_silence(1)
    simulation.execute_command("pause")
    simulation.fire_trigger(spoken_at - 0.5, spoken_at, meeting="resume")
    assert simulation.get_status().meeting == "paused"


@simulate_scenario
async def test_trigger_spoken_in_a_pause_has_text_on_mqtt_only(simulation):
    simulation.execute_command("start")
    simulation.execute_command("pause")
    await simulation.play_silence(1)
    end = simulation.clock.now - 0.2
    simulation.execute_command("resume")
    await simulation.play_silence(1)
    simulation.fire_trigger(end - 0.5, end, "xylophone", song="xylophone")
    await simulation.service.meetings.flush()
    assert "xylophone" in simulation.get_mqtt_text("trigger")
    assert simulation.read_outbox("#triggers").endswith("desk: spoken")
    assert "xylophone" not in str(simulation.service.web._dashboard.get_snapshot("triggers"))


@pytest.mark.parametrize(("action", "expected"), [("pause", "paused"), ("stop", "off")])
@simulate_scenario
async def test_command_survives_a_kill_right_after_it(simulation, action, expected):
    simulation.execute_command("start")
    await simulation.play_silence(1)
    simulation.execute_command(action)
    await simulation.kill()
    await simulation.start()
    assert simulation.get_status().meeting == expected


@simulate_scenario
async def test_recording_continues_after_a_kill(simulation):
    meeting = simulation.execute_command("start")
    await simulation.play_silence(1)
    await simulation.kill()
    await simulation.start()
    words = await simulation.play_speech()
    await simulation.play_silence(2)
    assert (await simulation.read_transcript(meeting.id))[-1] == " ".join(words)


@simulate_scenario
async def test_pause_survives_a_damaged_database(simulation):
    simulation.execute_command("start")
    simulation.execute_command("pause")
    await simulation.stop()
    (simulation.data_directory / "meetings.db").write_bytes(b"\xff" * 8192)
    await simulation.start()
    secret = await simulation.play_speech()
    await simulation.play_silence(2)
    simulation.execute_command("stop")
    public = await simulation.play_speech()
    await simulation.play_silence(2)
    assert secret[0] not in simulation.get_mqtt_text("phrase")
    assert public[0] in simulation.get_mqtt_text("phrase")


@pytest.mark.parametrize(("is_ended", "expected"), [(True, "off"), (False, "on")])
@simulate_scenario
async def test_copied_data_directory_stays_paused_until_slack_confirms(
    simulation, is_ended, expected
):
    simulation.clock.time = lambda: time.time() - 60
    meeting = simulation.execute_command("start")
    await simulation.stop()
    del simulation.clock.time
    copy = shutil.copytree(simulation.data_directory, simulation.data_directory.with_name("copy"))
    await simulation.start(data_dir=str(copy))
    assert simulation.get_status().meeting == "paused"
    simulation.service.meetings.resolve_restored_meeting(meeting.id, is_ended=is_ended)
    assert simulation.get_status().meeting == expected


@simulate_scenario
async def test_failed_mute_is_shown_and_retried(simulation, disk):
    disk.is_read_only = True
    simulation.send_command("listening", "OFF")
    assert "Read-only file system" in simulation.get_status().reason
    assert "Read-only file system" in simulation.service.health.errors["Listening switch"]
    disk.is_read_only = False
    await simulation.play_silence(3)
    assert not simulation.get_status().reason
    assert not simulation.service.health.errors
    await simulation.kill()
    await simulation.start()
    assert simulation.get_status().state == "muted"


@simulate_scenario
async def test_source_starts_muted_on_a_read_only_disk(simulation, disk):
    await simulation.stop()
    disk.is_read_only = True
    await simulation.start()
    assert simulation.get_status().state == "muted"
    assert "not writable" in simulation.get_status().reason
    simulation.send_command("listening", "ON")
    await simulation.play_silence(0.1)
    assert simulation.get_status().state == "listening"


@simulate_scenario
async def test_mute_marker_of_the_first_release_is_read(simulation):
    await simulation.stop()
    shutil.rmtree(simulation.data_directory)
    simulation.data_directory.mkdir()
    (simulation.data_directory / "desk.muted").touch()
    await simulation.start()
    assert (simulation.get_status().state, simulation.get_status().reason) == ("muted", "")


@simulate_scenario
async def test_rejection_is_delivered_after_its_held_words(simulation):
    bus, events = simulation.service.bus, []
    simulation.execute_command("start")
    simulation.has_pending_command = True
    await simulation.play_speech()
    await simulation.play_silence(2)
    bus.subscribe(Event, lambda event: events.append(type(event)))
    bus.publish(PhraseRejected("id", source="desk"))
    simulation.has_pending_command = False
    await bus.flush()
    assert events.index(Finalized) < events.index(PhraseRejected)


@simulate_scenario
async def test_question_to_a_muted_source_is_answered_with_a_reason(simulation):
    simulation.send_command("listening", "OFF")
    simulation.send_command("ask", '{"request": 7}')
    answer = json.loads(simulation.get_mqtt_text("answer"))
    assert (answer["request"], answer["text"], answer["reason"]) == (7, "", "muted")


def deliver_retained(simulation, topic_filter, topic, payload):
    message = SimpleNamespace(topic=topic, payload=payload.encode(), retain=True)
    simulation.service.mqtt.connection.handlers[topic_filter](message)


@pytest.mark.parametrize(
    ("payload", "expected"), [("PAUSE", "paused"), ("STOP", "paused"), ("START", "on")]
)
@simulate_scenario
async def test_retained_meeting_command_can_only_pause(simulation, payload, expected):
    topic = "wsbridge/desk/meeting/set"
    simulation.execute_command("start")
    deliver_retained(simulation, "wsbridge/+/meeting/set", topic, payload)
    assert simulation.get_status().meeting == expected
    assert ((topic, "") in simulation.mqtt_messages) == (expected == "paused")


@simulate_scenario
async def test_pause_that_only_the_broker_retains_mutes_the_source(simulation):
    state = '{"state": "disconnected", "meeting": "paused", "instance": "simulated"}'
    deliver_retained(simulation, "wsbridge/+/state", "wsbridge/desk/state", state)
    assert simulation.get_status().state == "muted"


@simulate_scenario
async def test_maximum_length_does_not_end_a_pause(simulation):
    await simulation.stop()
    await simulation.start(meetings={"max_hours": 0.001})
    simulation.execute_command("start")
    simulation.execute_command("pause")
    await simulation.play_silence(5)
    assert simulation.get_status().meeting == "paused"
    simulation.execute_command("resume")
    await simulation.play_silence(1)
    assert simulation.get_status().meeting == "off"


@simulate_scenario
async def test_notes_keep_their_order_while_a_boundary_is_in_queued_audio(simulation):
    meeting = simulation.execute_command("start")
    await simulation.play_silence(1)
    simulation.service.pipelines["desk"].get_queued_seconds = lambda: 0.064
    simulation.execute_command("pause")
    await asyncio.sleep(0.001)
    simulation.send_command("listening", "OFF")
    await simulation.play_silence(3)
    await simulation.service.meetings.flush()
    entries = simulation.service.meetings.repository.read_transcript(meeting.id).entries
    assert [entry.text for entry in entries] == ["Paused", "Gap: desk is muted"]
