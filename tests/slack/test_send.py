"""`wsbridge meetings send`."""

from functools import partial
from itertools import islice

import pytest
import yaml

from tests.support.slack_simulation import generate_sentences, read_stored_text, store_meeting
from wsbridge.app.cli import main
from wsbridge.core.schema import Section
from wsbridge.integrations.slack.send import edit_meeting, enqueue_meeting
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.meetings.editing import replace_text
from wsbridge.meetings.model import USER_NOTE_PREFIX


@pytest.fixture
def send(simulation, slack, tmp_path, capsys):
    config = {"data_dir": str(simulation.database.path.parent), "slack": slack.build_config()}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    return lambda *arguments: (main(["meetings", "send", *arguments]), capsys.readouterr().err)


def test_command_continues_after_error_without_second_thread(simulation, slack, send):
    meeting_id = store_meeting(simulation, "Plan", "Good morning.")
    slack.inject_faults("files.getUploadURLExternal", "missing_scope")
    status, error = send(meeting_id, "standup")
    assert (status, "Repeat the command" in error) == (1, True)
    assert send(meeting_id, "#Standup")[0] == 0
    (parent,) = slack.channels["standup"].posts
    assert parent.text.startswith("Plan\nEnded")
    assert slack.get_thread_text() == "Good morning."
    assert "Good morning." in slack.get_thread_file()["content"]


def test_command_rejects_running_meeting_and_unconfigured_channel(simulation, slack, send):
    meeting_id = store_meeting(simulation, "Plan", "Good morning.")
    running_id = simulation.start_meeting(channels=()).meeting.id
    simulation.advance_time(0)
    assert "must be one of #standup" in send(meeting_id, "general")[1]
    assert "still running" in send(running_id, "standup")[1]
    assert "There is no meeting" in send("typo", "standup")[1]
    assert not slack.calls


def test_long_meeting_is_sent_whole_across_restart(simulation):
    meeting_id = store_meeting(simulation, "Plan", *islice(generate_sentences(), 80))
    config = Section(SlackConfig)(simulation.slack.build_config())
    for _ in range(2):  # Repeats the request, like a double click
        enqueue_meeting(simulation.outbox, config, meeting_id, "standup")
    simulation.advance_time(2)
    simulation.restart_delivery()
    simulation.finish_meetings()
    assert len(simulation.slack.channels["standup"].posts) == 1
    assert simulation.slack.get_thread_text() == read_stored_text(simulation.repository, meeting_id)


def test_command_corrects_a_sent_thread(simulation, slack, send):
    send(meeting_id := store_meeting(simulation, "Plan", "Ask Anne."), "standup")
    assert main(["meetings", "replace-text", meeting_id, "anne", "Ann"]) == 0
    assert len(slack.channels["standup"].posts) == 1
    assert slack.get_thread_text() == "Ask Ann."


def test_correction_edits_a_finished_live_thread_across_a_restart(simulation):
    session = simulation.start_meeting("Plan")
    simulation.speak_phrase(session, "Ask Anne.", 30)
    simulation.finish_meetings(session)
    config = Section(SlackConfig)(simulation.slack.build_config())
    edit = partial(replace_text, old="anne", new="Ann")
    edit_meeting(simulation.outbox, config, session.meeting.id, edit)
    simulation.restart_delivery()
    simulation.finish_meetings()
    assert len(simulation.slack.channels["standup"].posts) == 1
    assert simulation.slack.get_thread_text() == "Ask Ann."


def test_command_prints_the_phrase_that_it_overwrites(simulation, send, capsys):
    meeting_id = store_meeting(simulation, "Plan", "Ask Anne.")
    assert main(["meetings", "correct-phrase", meeting_id, "1", "Ask Ann."]) == 0
    assert capsys.readouterr().err == f"Changed {meeting_id}. The phrase was: Ask Anne.\n"


def test_long_note_keeps_its_timestamp_and_displaces_no_other(simulation):
    session = simulation.start_meeting("Plan", channels=())
    for text, seconds in (("long " * 700 + "end", 1), ("short", 2)):
        session.add_note(USER_NOTE_PREFIX + text, seconds)
    simulation.finish_meetings(session)
    config = Section(SlackConfig)(simulation.slack.build_config())
    enqueue_meeting(simulation.outbox, config, session.meeting.id, "standup")
    simulation.finish_meetings()
    channel = simulation.slack.channels["standup"]
    assert [reply.text[:7] for reply in channel.get_thread()] == ["[00:01]", "[00:01]"]
    assert channel.posts[0].text.endswith("…\n[00:02] Note: short")
