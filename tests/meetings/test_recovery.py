"""The real service, started on a damaged database or on an old copy of `data_dir`."""

import shutil
from copy import deepcopy
from pathlib import Path

import pytest

from tests.support.corruption import flip_bit, zero_sector
from tests.support.harness import normalize_text
from tests.support.processes import wait_until
from tests.web.scripted_service import ScriptedService
from wsbridge.meetings.commands import MeetingCommand
from wsbridge.meetings.database import Database
from wsbridge.meetings.repository import MeetingRepository

BUDGET, WEATHER = "We need to talk about the budget.", "The weather is very nice today."
COMMAND_TOPIC, STATE_TOPIC = "wsbridge/desk/meeting/set", "wsbridge/desk/state"


def restart_service(harness, service):
    state_count = len(harness.mqtt.get_messages(STATE_TOPIC))
    service.start()
    harness.mqtt.wait_for_messages(STATE_TOPIC, state_count + 1)
    harness.mqtt.wait_for_latest(STATE_TOPIC, state="listening")


def test_start_on_old_copy_and_on_damaged_database(harness, slack, tmp_path):
    service = harness.start_service("desk", slack=slack.build_config())
    directory = Path(service.config["data_dir"])
    repository = MeetingRepository(Database(directory))
    harness.mqtt.publish(COMMAND_TOPIC, "START")
    harness.mqtt.wait_for_latest(STATE_TOPIC, meeting="on")
    harness.players["desk"].play(0.3, BUDGET, 1.0)
    wait_until(lambda: "budget" in slack.get_thread_text(), "the first words in Slack")
    with repository.database.begin_write():  # Keeps the files consistent during the copy
        shutil.copytree(directory, tmp_path / "copy")
    harness.mqtt.publish(COMMAND_TOPIC, "STOP")
    wait_until(slack.get_thread_file, "the transcript's file")
    assert service.stop() == 0
    expected_channels = deepcopy(slack.channels)

    shutil.rmtree(directory)
    shutil.copytree(tmp_path / "copy", directory)
    slack.stop_listening()
    restart_service(harness, service)
    harness.mqtt.wait_for_latest(STATE_TOPIC, meeting="paused")
    slack.start_listening()
    harness.mqtt.wait_for_latest(STATE_TOPIC, meeting="off")
    wait_until(lambda: repository.list_meetings()[0].state == "off", "the meeting's end")
    assert service.stop() == 0
    assert slack.channels == expected_channels
    (meeting,) = repository.list_meetings()
    assert "Paused" in [entry.text for entry in repository.read_transcript(meeting.id).entries]

    data = repository.database.path.read_bytes()
    repository.database.path.write_bytes(zero_sector(flip_bit(data, data.index(b"budget"), 7), 0))
    restart_service(harness, service)
    harness.players["desk"].play(0.3, WEATHER, 1.0)
    assert harness.wait_for_phrases("desk", 2)[-1] == normalize_text(WEATHER)
    assert service.stop() == 0
    assert "meetings.db is damaged" in service.log
    assert not any(text in service.log for text in ("budget", "Traceback"))


@pytest.mark.parametrize(("action", "expected_state"), [("resume", "on"), ("pause", "paused")])
def test_browser_meeting_keeps_its_state_and_mute_across_a_restart(
    tmp_path, action, expected_state
):
    slug = "browser.room"
    with ScriptedService(tmp_path, {}) as first:
        for command in map(MeetingCommand, ("start", "pause", action)):
            meeting = first.call_in_loop(first.service.meetings.execute_command, slug, command)
        first.call_in_loop(first.service.all_pipelines[slug].set_listening, False)
    assert {path.name for path in first.config.data_dir.glob(f"{slug}.*")} == {
        f"{slug}.meeting-{meeting.id}-{expected_state}",
        f"{slug}.meeting-muted",
    }
    with ScriptedService(tmp_path, {}) as second:
        second.call_in_loop(second.service.restore_mutes)
        assert second.service.meetings.get_running_meeting(slug).state == expected_state
        assert [key for key, item in second.service.all_pipelines.items() if item.is_muted] == [
            slug
        ]
