"""A start on an old copy of meetings.db never changes what Slack already shows."""

from copy import deepcopy
from itertools import islice

import pytest

from tests.support.slack_simulation import generate_sentences, read_stored_text


def speak_sentences(simulation, session, count, seed=0):
    for sentence in islice(generate_sentences(seed), count):
        simulation.speak_phrase(session, sentence, 30)


def copy_database(simulation):
    simulation.write_queue.commit_writes()
    return simulation.database.path.read_bytes()


@pytest.mark.parametrize("phrases_before_copy", [0, 3])
@pytest.mark.parametrize("has_ended", [True, False])
def test_thread_that_is_ahead_of_copy_is_left_unchanged(simulation, phrases_before_copy, has_ended):
    session = simulation.start_meeting()
    speak_sentences(simulation, session, phrases_before_copy)
    old_copy = copy_database(simulation)
    speak_sentences(simulation, session, 2, seed=1)
    simulation.finish_meetings(*[session] * has_ended)
    expected = deepcopy(simulation.slack.channels)

    simulation.database.path.write_bytes(old_copy)
    simulation.slack.stop_listening()
    for _ in range(2):  # Local changes before the check must not hide that the copy is old
        session = simulation.restore_meeting(session.meeting.id)
        speak_sentences(simulation, session, 8, seed=2)
    assert simulation.thread_checks == {}
    simulation.slack.start_listening()
    simulation.advance_time(20)
    assert simulation.thread_checks == {session.meeting.id: True}
    simulation.speak_phrase(session, "Later private talk.")
    simulation.finish_meetings(session)
    assert simulation.slack.channels == expected


def test_ended_parent_without_revision_metadata_is_recognized(simulation):
    session = simulation.start_meeting()
    speak_sentences(simulation, session, 2)
    old_copy = copy_database(simulation)
    simulation.finish_meetings(session)
    for message in simulation.slack.channels["standup"].messages.values():
        message.metadata = None
    simulation.database.path.write_bytes(old_copy)
    simulation.restore_meeting(session.meeting.id)
    simulation.advance_time(5)
    assert simulation.thread_checks == {session.meeting.id: True}


def test_messages_delivered_after_copy_are_not_repeated_or_edited(simulation):
    simulation.channels = ["#standup", {"channel": "#log", "post": "phrases"}]
    simulation.restart_delivery()
    simulation.slack.stop_listening()
    session = simulation.start_meeting()
    speak_sentences(simulation, session, 3)
    session.end_meeting("command", session.now)
    simulation.composer.add_line("phrases", "#log", "One line.")
    old_copy = copy_database(simulation)
    simulation.slack.start_listening()
    simulation.finish_meetings()
    changes = []
    simulation.slack.on_change.append(changes.append)
    simulation.database.path.write_bytes(old_copy)
    simulation.restart_delivery()
    simulation.finish_meetings()
    assert changes == []


def test_ordinary_restart_continues_thread(simulation):
    session = simulation.start_meeting(channels=("#standup", "#board"))
    speak_sentences(simulation, session, 2)
    simulation.advance_time(0)
    session = simulation.restore_meeting(session.meeting.id)
    simulation.advance_time(5)
    assert simulation.thread_checks == {session.meeting.id: False}
    speak_sentences(simulation, session, 2, seed=1)
    simulation.finish_meetings(session)
    assert len(simulation.slack.channels["standup"].posts) == 1
    assert simulation.slack.get_thread_text() == read_stored_text(
        simulation.repository, session.meeting.id
    )


@pytest.mark.parametrize("error_code", ["missing_scope", "not_allowed_token_type"])
def test_unreadable_thread_gives_no_result_and_is_continued_in_new_thread(simulation, error_code):
    session = simulation.start_meeting()
    simulation.speak_phrase(session, "Before the restart.")
    simulation.advance_time(5)
    simulation.slack.select_fault = {"conversations.replies": error_code}.get
    session = simulation.restore_meeting(session.meeting.id)
    simulation.speak_phrase(session, "After it.")
    simulation.finish_meetings(session)
    assert simulation.thread_checks == {}
    assert [simulation.slack.get_thread_text(index=n) for n in (0, 1)] == [
        "Before the restart.",
        "After it.",
    ]
    assert simulation.slack.get_thread_file(index=1)
