"""Meetings end to end, with the real service, model, broker and Slack SDK."""

import random
import resource
import signal
import time
from pathlib import Path

from tests.support.harness import normalize_text, run_wsbridge
from tests.support.processes import wait_until
from tests.support.slack import FAULTS
from tests.support.slack_simulation import read_stored_text
from tests.support.sound_server import SoundServer
from wsbridge.meetings.database import Database
from wsbridge.meetings.repository import MeetingRepository

LIGHTS, DOOR = "Turn on the kitchen lights.", "Is the front door open?"
BUDGET, SECRET = "We need to talk about the budget.", "This part is a secret."
WEATHER = "The weather is very nice today."
COMMAND, EVENTS, STATE = (f"wsbridge/desk/{name}" for name in ("meeting/set", "meeting", "state"))


def open_repository(service):
    return MeetingRepository(Database(Path(service.config["data_dir"])))


def read_entries(service):
    repository = open_repository(service)
    entries = [
        entry
        for meeting in repository.list_meetings(1)
        for entry in repository.read_transcript(meeting.id).entries
    ]
    return [(entry.source, normalize_text(entry.text)) for entry in entries if entry.source]


def send_command(harness, payload, state):
    harness.mqtt.publish(COMMAND, payload)
    harness.mqtt.wait_for_latest(STATE, meeting=state)


def test_meeting_lifecycle_from_start_to_deletion(harness, slack):
    resume = {"id": "resume", "sentences": [LIGHTS[:-1]], "meeting": "resume"}
    service = harness.start_service("desk", slack=slack.build_config(), triggers=[resume])
    desk = harness.players["desk"]

    invalid_commands = [
        "GO",
        "{",
        '{"action": 1}',
        '{"action": "start", "chanel": "none"}',
        "[" * 999,
    ]
    for payload in (b"\xff\xfe", "START" + " " * 5000, *invalid_commands):
        harness.mqtt.publish(COMMAND, payload)
    assert {
        event["event"] for event in harness.mqtt.wait_for_messages(EVENTS, len(invalid_commands))
    } == {"refused"}

    # Each command follows a sentence at once, before that has been transcribed.
    desk.play(SECRET, 0.2)
    send_command(harness, {"action": "start", "title": "Weekly <plan>"}, "on")
    desk.play(0.3, BUDGET, 0.2)
    send_command(harness, "pause", "paused")
    desk.play(0.3, SECRET, 2.5, LIGHTS)  # Resuming is security-sensitive
    harness.mqtt.wait_for_latest(STATE, meeting="on")
    harness.mqtt.publish("wsbridge/desk/listening/set", "OFF")
    harness.mqtt.wait_for_latest(STATE, state="muted")
    desk.play(SECRET, 0.3)
    harness.mqtt.publish("wsbridge/desk/listening/set", "ON")
    harness.mqtt.wait_for_latest(STATE, state="listening")
    desk.play(0.3, DOOR, 0.2)
    send_command(harness, "STOP", "off")
    desk.play(0.3, SECRET)

    file = wait_until(slack.get_thread_file, "the transcript's file")
    events = harness.mqtt.get_payloads(EVENTS)[len(invalid_commands) :]
    assert [event["event"] for event in events] == ["started", "paused", "resumed", "stopped"]
    meeting_id = events[0]["id"]
    assert read_entries(service) == [
        ("desk", normalize_text(BUDGET)),
        ("desk", normalize_text(DOOR)),
    ]
    assert slack.get_thread_text() == read_stored_text(open_repository(service), meeting_id)
    assert "(Paused) (Resumed) (Gap: desk is muted)" in slack.get_thread_text()

    def run_cli(*arguments):
        return run_wsbridge("meetings", *arguments, "-c", service.config_file, check=True).stdout

    assert run_cli("export", meeting_id, "--format", "txt") == file["content"]
    assert run_cli("delete", meeting_id) == ""
    assert service.stop() == 0
    for path in Path(service.config["data_dir"]).iterdir():
        assert b"budget" not in path.read_bytes()
    assert not any(word in service.log for word in ("budget", "Weekly", slack.token))


def test_crashes_slack_faults_and_full_disk_lose_and_duplicate_nothing(harness, slack):
    rng = random.Random(1)
    slack.select_fault = lambda _: rng.choice(FAULTS[:6]) if rng.random() < 0.15 else None
    trigger = {"id": "lights", "sentences": [LIGHTS[:-1]]}
    service = harness.start_service("desk", slack=slack.build_config(), triggers=[trigger])
    desk = harness.players["desk"]

    def restart_service():
        service.process.wait()
        count = len(harness.mqtt.get_messages(STATE))
        service.start()
        harness.mqtt.wait_for_messages(STATE, count + 1)
        harness.mqtt.wait_for_latest(STATE, state="listening", meeting="on")

    def kill_service_once(_):
        slack.on_change.clear()
        service.stop(signal.SIGKILL)

    # after Slack stores the parent message, before wsbridge gets the response
    slack.on_change.append(kill_service_once)
    harness.mqtt.publish(COMMAND, "START")
    restart_service()
    desk.play(BUDGET, 0.6, WEATHER, wait=False)
    wait_until(lambda: read_entries(service), "the first words")
    time.sleep(rng.uniform(0, 2))
    service.stop(signal.SIGKILL)
    restart_service()
    desk.play(1.2)

    limit = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (16_000, limit[1]))
    slack.stop_listening()
    desk.play(LIGHTS)
    harness.mqtt.wait_for_messages("wsbridge/desk/trigger/lights")
    service.wait_for_log("new text waits in memory")
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limit)
    slack.start_listening()
    send_command(harness, "STOP", "off")

    wait_until(slack.get_thread_file, "the transcript's file", 150)
    (meeting,) = open_repository(service).list_meetings()
    assert len(slack.channels["standup"].posts) == 1
    assert slack.get_thread_text() == read_stored_text(open_repository(service), meeting.id)
    assert "has audio again after a gap" in slack.get_thread_text()
    assert read_entries(service)[-1] == ("desk", normalize_text(LIGHTS))


def test_monitor_source_is_merged_into_room_without_crosstalk(harness):
    sound_server = harness.register_resource(SoundServer(harness.directory)).start()
    sound_server.add_microphone("Speakers")
    call = harness.register_resource(sound_server.create_player("Speakers"))
    service = harness.start_service(
        "desk",
        {"name": "call", "microphone": "Speakers_room.monitor"},
        meetings={"rooms": [{"name": "office", "sources": ["desk", "call"]}]},
        env=sound_server.environment,
    )
    desk = harness.players["desk"]
    send_command(harness, "START", "on")
    desk.play(0.3, DOOR, 1.0)
    call.play(BUDGET, wait=False)
    desk.play(0.15, BUDGET, 1.0)  # crosstalk from the loudspeaker
    call.play(WEATHER, 0.8)
    send_command(harness, "STOP", "off")
    wait_until(
        lambda: [
            meeting
            for meeting in open_repository(service).list_meetings()
            if meeting.state == "off"
        ],
        "the end",
    )
    entries = read_entries(service)
    assert " ".join(text for _, text in entries) == normalize_text(f"{DOOR} {BUDGET} {WEATHER}")
    assert (entries[0][0], entries[-1][0]) == ("desk", "call")
