"""Exactly-once, ordered delivery with the real SDK and a fake server, on a simulated clock."""

import random
import re
import sqlite3
from contextlib import suppress
from itertools import islice

import pytest

from tests.support.slack import FAULTS
from tests.support.slack_simulation import generate_sentences, read_stored_text
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.queues import DUPLICATE_PREFIX
from wsbridge.meetings.export import export_meeting


def speak_sentences(simulation, meeting, count, seed=0, **options):
    for sentence in islice(generate_sentences(seed), count):
        simulation.speak_phrase(meeting, sentence, **options)


def assert_thread_complete(simulation, meeting, channel="standup"):
    """Assert that there is one thread, equal to the stored transcript and ending in one file."""
    (parent,) = simulation.slack.channels[channel].posts
    assert "Ended" in parent.text
    assert (
        simulation.slack.get_thread_text(channel)
        == read_stored_text(simulation.repository, meeting.meeting.id)
        != ""
    )
    files = [reply.file for reply in simulation.slack.channels[channel].get_thread() if reply.file]
    assert files == [simulation.slack.get_thread_file(channel)]
    assert files[0]["content"] == export_meeting(simulation.repository, meeting.meeting.id, "txt")


def test_thread_is_extended_by_edits_and_ends_with_duration_and_file(simulation):
    meeting, channel = simulation.start_meeting("Planning"), simulation.slack.channels["standup"]
    simulation.speak_phrase(meeting, "Good morning to you all.")
    simulation.advance_time(60)
    simulation.speak_phrase(meeting, "Let us begin.")
    simulation.advance_time(2)
    assert channel.posts[0].text.startswith("Planning\nTranscribing")
    assert [reply.text for reply in channel.get_thread()] == [
        "[00:00] Good morning to you all.\n\n[01:02] Let us begin."
    ]
    meeting.set_state("paused")
    simulation.advance_time(2)
    assert channel.posts[0].text.startswith("Planning\nPaused")
    simulation.finish_meetings(meeting)
    assert channel.posts[0].text.startswith("Planning\nEnded · 1 min 7 s")
    assert_thread_complete(simulation, meeting)
    with simulation.database.begin_read() as db:
        assert not simulation.outbox.list_queues(db)


def test_nothing_is_sent_before_commit(simulation):
    simulation.start_meeting()
    assert simulation.dispatcher.dispatch_next() is None
    assert not simulation.slack.calls


def test_long_meeting_splits_messages_between_phrases(simulation):
    meeting = simulation.start_meeting()
    speak_sentences(simulation, meeting, 320, words_per_event=30)
    simulation.finish_meetings(meeting)
    assert len(simulation.slack.get_thread_text()) > 20_000
    assert_thread_complete(simulation, meeting)
    for reply in simulation.slack.channels["standup"].get_thread()[:-1]:
        assert re.fullmatch(r"\[[\d:]+\] Item .*\.", reply.text, re.DOTALL)


@pytest.mark.parametrize("word", ["&" * 9000, "語" * 5000, "<a> " * 1500], ids=len)
def test_oversized_phrase_is_split(simulation, word):
    meeting = simulation.start_meeting(title="&" * 200)
    simulation.speak_phrase(meeting, word, words_per_event=700)
    simulation.finish_meetings(meeting)
    assert simulation.slack.get_thread_text().replace(" ", "") == word.replace(" ", "")


def test_speech_and_titles_are_escaped(simulation):
    text = "<!channel> <@U1> @here *bold* _it_ `x` :smile: https://example.org <#C1|a> &amp; ~no~"
    meeting = simulation.start_meeting(title=text)
    simulation.speak_phrase(meeting, text)
    simulation.finish_meetings(meeting)
    assert simulation.slack.get_thread_text() == text
    assert simulation.slack.channels["standup"].posts[0].text.startswith(text)


def test_consecutive_rate_limits_are_retried(simulation):
    for method in ("chat.postMessage", "chat.update", "files.completeUploadExternal"):
        simulation.slack.inject_faults(method, "429", "429", "429")
    meeting = simulation.start_meeting()
    speak_sentences(simulation, meeting, 8)
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting)


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_on_parent_reply_edit_and_file_is_recovered(simulation, fault):
    simulation.slack.inject_faults("chat.postMessage", fault, None, fault)
    simulation.slack.inject_faults("chat.update", fault)
    simulation.slack.inject_faults("files.completeUploadExternal", fault)
    meeting = simulation.start_meeting(channels=("#board",))
    speak_sentences(simulation, meeting, 5)
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting, "board")


def test_delivery_recovers_from_ten_minute_outage(simulation):
    meeting = simulation.start_meeting()
    speak_sentences(simulation, meeting, 3)
    simulation.slack.stop_listening()
    outage_end, script = simulation.now + 600, generate_sentences(1)
    while simulation.now < outage_end:
        simulation.speak_phrase(meeting, next(script), words_per_event=12)
    assert "does not answer" in simulation.dispatcher.rate_limiter.error_messages[0]
    simulation.slack.start_listening()
    simulation.advance_time(20)
    assert simulation.slack.get_thread_text() == read_stored_text(
        simulation.repository, meeting.meeting.id
    )
    assert simulation.dispatcher.rate_limiter.error_messages == []
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting)


class SimulatedCrash(BaseException):
    pass


@pytest.mark.parametrize("seed", range(4))
def test_random_faults_and_crashes_deliver_exactly_once(simulation, monkeypatch, seed):
    rng = random.Random(seed)
    simulation.slack.select_fault = lambda _: rng.choice(FAULTS) if rng.random() < 0.25 else None

    def inject_crashes(write):
        def write_or_crash(*arguments, **options):
            if rng.random() < 0.15:
                raise SimulatedCrash
            write(*arguments, **options)
            if rng.random() < 0.1:
                raise SimulatedCrash

        return write_or_crash

    def advance_time(seconds, advance_time=simulation.advance_time):
        while True:
            with suppress(SimulatedCrash):
                return advance_time(seconds)
            simulation.restart_delivery()

    for name in ("mark_posting", "mark_posted", "mark_edited", "mark_unsent", "reconcile_queue"):
        monkeypatch.setattr(Outbox, name, inject_crashes(getattr(Outbox, name)))
    monkeypatch.setattr(simulation, "advance_time", advance_time)
    meeting = simulation.start_meeting(channels=("#standup", "#board"))
    speak_sentences(simulation, meeting, 45, seed, words_per_event=12)
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting)
    assert_thread_complete(simulation, meeting, "board")


def test_unverifiable_post_is_repeated_with_prefix(simulation):
    simulation.slack.scopes.remove("channels:history")
    simulation.slack.inject_faults("chat.postMessage", None, "lost_response")
    meeting = simulation.start_meeting()
    simulation.speak_phrase(
        meeting, "Once upon a time there was a very long sentence about nothing much at all."
    )
    simulation.finish_meetings(meeting)
    first, second, _ = simulation.slack.channels["standup"].get_thread()
    assert second.text.startswith(DUPLICATE_PREFIX + first.text)
    assert second.text.endswith("at all.")


def test_lookup_works_with_private_channel_scopes_only(simulation):
    simulation.slack.scopes -= {"channels:read", "channels:history"}
    simulation.slack.inject_faults("chat.postMessage", "lost_response")
    meeting = simulation.start_meeting(channels=("#board",))
    speak_sentences(simulation, meeting, 1)
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting, "board")


def test_parent_status_is_corrected_after_unconfirmed_edit(simulation):
    meeting = simulation.start_meeting()
    simulation.advance_time(2)
    simulation.slack.inject_faults("chat.update", "lost_response")
    meeting.set_state("paused")
    simulation.advance_time(0)
    (parent,) = simulation.slack.channels["standup"].posts
    assert "Paused" in parent.text
    meeting.set_state("on")
    simulation.advance_time(10)
    assert "Transcribing" in parent.text


def test_persistent_rate_limit_is_reported(simulation):
    simulation.slack.select_fault = lambda _: "429"
    simulation.start_meeting()
    simulation.advance_time(7)
    assert simulation.dispatcher.rate_limiter.error_messages == []
    simulation.advance_time(60)
    assert "limiting" in simulation.dispatcher.rate_limiter.error_messages[0]


def test_lookup_finds_post_among_other_users_replies(simulation):
    meeting = simulation.start_meeting()
    simulation.advance_time(2)
    simulation.slack.add_user_messages(
        "standup", 40, simulation.slack.channels["standup"].posts[0].ts
    )
    simulation.slack.inject_faults("chat.postMessage", "lost_response")
    simulation.speak_phrase(meeting, "Only once.")
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting)


@pytest.mark.parametrize("fault", ["lost_request", "lost_response"])
def test_lookup_finds_parent_in_long_channel_history(simulation, fault):
    simulation.slack.add_user_messages("standup", 5000)
    simulation.slack.inject_faults("chat.postMessage", fault)
    simulation.finish_meetings(simulation.start_meeting("Planning"))
    (parent,) = simulation.slack.channels["standup"].posts[5000:]
    assert parent.text.startswith("Planning")


def test_uneditable_message_continues_in_new_message(simulation):
    meeting = simulation.start_meeting()
    simulation.speak_phrase(meeting, "This is the first part.")
    simulation.advance_time(3)
    for message in simulation.slack.channels["standup"].messages.values():
        message.editable = False
    simulation.speak_phrase(meeting, "And this is the rest of it.")
    simulation.finish_meetings(meeting)
    assert (
        simulation.slack.get_thread_text() == "This is the first part. And this is the rest of it."
    )
    assert simulation.slack.get_thread_file()


def test_concurrent_meetings_respect_rate_limits_without_starvation(simulation):
    channels = ("standup", "standup", "standup", "general", "log", "board")
    meetings = [simulation.start_meeting(channels=(f"#{name}",)) for name in channels]
    for number in range(35):
        for meeting in meetings:
            simulation.speak_phrase(meeting, f"w{number}.")
    simulation.advance_time(1.3 * len(meetings))
    threads = [
        simulation.slack.get_thread_text(name, channels[:n].count(name))
        for n, name in enumerate(channels)
    ]
    assert threads == [
        read_stored_text(simulation.repository, meeting.meeting.id) for meeting in meetings
    ]
    simulation.finish_meetings(*meetings)


@pytest.mark.parametrize(
    ("owner", "name", "invalid_value", "fix"),
    [
        (None, "token", "xoxb-other", "Bot User OAuth Token"),
        (None, "scopes", {"files:write"}, "chat:write. Add it"),
        ("standup", "archived", True, "Unarchive"),
        ("standup", "member", False, "/invite @wsbridge"),
    ],
)
def test_setup_error_reports_fix_and_retains_text(simulation, owner, name, invalid_value, fix):
    target = simulation.slack.channels[owner] if owner else simulation.slack
    valid_value = getattr(target, name)
    setattr(target, name, invalid_value)
    meeting = simulation.start_meeting()
    speak_sentences(simulation, meeting, 5)
    meeting.end_meeting("command", meeting.now)
    simulation.advance_time(100)
    (error_message,) = simulation.dispatcher.rate_limiter.error_messages
    assert fix in error_message
    setattr(target, name, valid_value)
    simulation.advance_time(15)
    assert_thread_complete(simulation, meeting)
    assert simulation.dispatcher.rate_limiter.error_messages == []


def test_blocked_channel_or_upload_does_not_block_other_queues(simulation):
    simulation.slack.channels["general"].archived = True
    simulation.slack.scopes.remove("files:write")
    first = simulation.start_meeting(channels=("#general", "#standup"))
    simulation.speak_phrase(first, "The first.")
    first.end_meeting("command", first.now)
    simulation.advance_time(60)
    simulation.speak_phrase(simulation.start_meeting(), "The second.")
    simulation.advance_time(2)
    assert simulation.slack.get_thread_text(index=1) == "The second."
    assert len(simulation.dispatcher.rate_limiter.error_messages) == 2


def test_pending_messages_move_to_corrected_channel(simulation):
    simulation.restart_delivery(["#standpu", "#general"])
    meeting = simulation.start_meeting(channels=("#standpu",))
    speak_sentences(simulation, meeting, 2)
    assert "correct it" in simulation.dispatcher.rate_limiter.error_messages[0]
    simulation.restart_delivery(["#standup", "#general"])
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting)


@pytest.mark.parametrize(
    ("confined", "configs"),
    [
        (False, [["#general"]]),
        (False, [["#board", "#general", "#standup"], ["#general", "#standup"]]),
        (False, [[{"channel": "#board", "sources": ["hall"]}, "#general"]]),
        (True, [["#standup", "#general"]]),
    ],
    ids=["removed", "removed after another was added", "other sources", "replaced but chosen"],
)
def test_removed_route_discards_pending_messages(simulation, confined, configs):
    simulation.restart_delivery(["#board", "#general"])
    simulation.slack.channels["board"].member = False
    meeting = simulation.start_meeting(channels=("#board",), confined=confined)
    speak_sentences(simulation, meeting, 2)
    simulation.slack.channels["board"].member = True
    for channels in configs:
        simulation.restart_delivery(channels)
    speak_sentences(simulation, meeting, 1)
    simulation.finish_meetings(meeting)
    assert not any(channel.messages for channel in simulation.slack.channels.values())


def test_deleting_meeting_removes_pending_messages(simulation):
    simulation.slack.stop_listening()
    meeting = simulation.start_meeting()
    simulation.speak_phrase(meeting, "Xylophone secret.")
    meeting.end_meeting("command", meeting.now)
    simulation.advance_time(10)
    simulation.repository.delete_meeting(meeting.meeting.id)
    simulation.slack.start_listening()
    simulation.finish_meetings()
    assert not simulation.slack.channels["standup"].messages
    assert b"ylophone" not in simulation.database.path.read_bytes()
    assert simulation.dispatcher.rate_limiter.error_messages == []


def test_burst_of_lines_is_delivered_once_in_order_and_erased(simulation):
    rng = random.Random(0)
    simulation.slack.select_fault = lambda _: rng.choice(FAULTS) if rng.random() < 0.2 else None
    lines = list(islice(generate_sentences(), 150))
    for line in lines:
        simulation.composer.add_line("phrases", "#log", line)
        simulation.advance_time(0.3)
    simulation.finish_meetings()
    assert (
        "\n".join(post.text for post in simulation.slack.channels["log"].posts).splitlines()
        == lines
    )
    assert b"Item" not in simulation.database.path.read_bytes()


def test_eight_hour_meeting_has_constant_cost(simulation, monkeypatch):
    """Measures cost in SQLite VM instructions. The benchmark also measures memory."""
    steps, connect = [0], sqlite3.connect

    def count_instruction():
        steps[-1] += 1

    def connect_with_counter(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_progress_handler(count_instruction, 1)
        return db

    monkeypatch.setattr(sqlite3, "connect", connect_with_counter)
    meeting = simulation.start_meeting()
    for _ in range(8):
        steps.append(0)
        for sentence in islice(generate_sentences(), 60):
            start_time = simulation.now
            simulation.speak_phrase(meeting, sentence, words_per_event=30)
            simulation.advance_time(60 - (simulation.now - start_time))
    assert steps[-1] < 1.05 * steps[2]
    simulation.finish_meetings(meeting)
    assert_thread_complete(simulation, meeting)
    assert "8 h" in simulation.slack.channels["standup"].posts[0].text


@pytest.mark.parametrize("method", ["files.getUploadURLExternal", "files.completeUploadExternal"])
def test_forbidden_upload_is_abandoned_and_logged_once(simulation, caplog, method):
    simulation.slack.select_fault = {method: "file_uploads_disabled"}.get
    for _ in range(2):
        meeting = simulation.start_meeting()
        speak_sentences(simulation, meeting, 1)
        simulation.finish_meetings(meeting)
    assert simulation.slack.calls[method] == 2
    assert caplog.text.count("file_uploads_disabled") == 1
    assert simulation.dispatcher.rate_limiter.error_messages == []


def test_token_type_error_on_lookup_does_not_stall_thread(simulation):
    simulation.slack.select_fault = {"conversations.replies": "not_allowed_token_type"}.get
    simulation.slack.inject_faults("chat.postMessage", None, "lost_request")
    meeting = simulation.start_meeting()
    simulation.speak_phrase(meeting, "Hello.")
    simulation.finish_meetings(meeting)
    reply, _ = simulation.slack.channels["standup"].get_thread()
    assert reply.text == f"{DUPLICATE_PREFIX}[00:00] Hello."
