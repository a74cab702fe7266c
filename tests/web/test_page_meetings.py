"""Meeting controls and transcripts, in Chromium."""

import asyncio
import re
import time
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.processes import wait_until
from tests.support.speakers import enroll_fake_voice
from tests.web.browser import PHONE
from wsbridge.core.events import Finalized, Phrase, PhraseRejected
from wsbridge.meetings.commands import MeetingCommand
from wsbridge.meetings.editing import rename_speaker, replace_text
from wsbridge.meetings.entries import save_entries
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.model import Entry, Meeting
from wsbridge.triggers.events import Triggered
from wsbridge.words import Word

SLACK = {
    "token": "xoxb-unused",
    "channels": [
        {"channel": "#standup", "post": "meetings", "default": True},
        {"channel": "#cooking", "post": "meetings", "sources": ["Kitchen"]},
    ],
}


def execute_command(scripted_service, action):
    return scripted_service.call_in_loop(
        scripted_service.service.meetings.execute_command, "kitchen", MeetingCommand(action)
    )


def get_running_meeting(scripted_service, slug="kitchen"):
    return scripted_service.call_in_loop(
        scripted_service.service.meetings.get_running_meeting, slug
    )


def store_meeting(scripted_service, entries=(), **fields):
    defaults = {"id": "stored", "title": "Stored", "instance": "other", "entry_count": len(entries)}
    location = {"sources": {"kitchen": "Kitchen"}, "areas": {"kitchen": None}}
    meeting = Meeting(**defaults, **location, started=time.time(), updated=time.time(), **fields)
    with scripted_service.service.meetings.write_queue.database.begin_write() as connection:
        save_meeting(connection, meeting)
        save_entries(connection, meeting.id, entries)


@pytest.mark.parametrize("repeat", ["double click", "second tap", "held key"])
def test_repeated_pause_stays_paused(scripted_service, page, repeat):
    scripted_service.open_view(page, f"meetings/{execute_command(scripted_service, 'start').id}")
    actions, resume_button = [], page.get_by_role("button", name="Resume")
    page.on("request", lambda request: request.post_data and actions.append(request.post_data_json))
    page.get_by_role("button", name="Pause").focus()
    page.clock.install()
    page.clock.pause_at(time.time() + 1)
    if repeat == "held key":
        page.keyboard.down("Enter")
    else:
        page.get_by_role("button", name="Pause").click()
    expect(resume_button).to_be_disabled()
    if repeat == "second tap":
        resume_button.click(force=True)
    page.clock.fast_forward(1000)
    expect(resume_button).to_be_enabled()
    if repeat == "held key":
        page.keyboard.down("Enter")
    elif repeat == "double click":
        resume_button.dispatch_event("click", {"detail": 2})
    assert get_running_meeting(scripted_service).state == "paused"
    resume_button.click()
    expect(page.get_by_text("Transcribing")).to_be_visible()
    assert actions == [{"action": "pause"}, {"action": "resume"}]


def test_unavailable_slack_channel_falls_back_to_none(start_scripted_service, page):
    scripted_service = start_scripted_service(slack=SLACK)
    scripted_service.open_view(page, "meetings")
    location, channel = page.get_by_label("Where"), page.get_by_label("Slack")
    expect(channel.locator(":checked")).to_have_text("Post to #standup (default)")
    channel.select_option(label="Only to #cooking")
    location.select_option(label="Living Room")
    expect(channel).to_have_value("none")
    location.select_option(label="Kitchen")
    expect(channel).to_have_value("#cooking")

    channel.select_option(label="Keep out of Slack")
    for view in ("Sources", "Meetings"):
        page.get_by_role("link", name=view).click()
    location.select_option(label="Living Room")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Transcribing")).to_be_visible()
    assert get_running_meeting(scripted_service, "living_room").channels == ()


def test_stopped_meeting_with_backlog_cannot_control_next_meeting(scripted_service, page):
    backlog_done = asyncio.Event()
    scripted_service.service.pipelines["kitchen"].wait_for_boundary = backlog_done.wait
    first_id = execute_command(scripted_service, "start").id
    scripted_service.open_view(page, f"meetings/{first_id}")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped, saving the last words")).to_be_visible()
    expect(page.get_by_role("button", name="Pause")).to_be_hidden()

    execute_command(scripted_service, "start")
    late_response = page.request.post(
        f"{scripted_service.url}api/meetings/{first_id}/command",
        data={"action": "pause"},
        headers={"Authorization": f"Bearer {scripted_service.token}"},
    )
    assert (late_response.status, get_running_meeting(scripted_service).state) == (400, "on")
    scripted_service.call_in_loop(backlog_done.set)
    expect(page.get_by_role("button", name="Delete")).to_be_visible()


def test_meeting_can_be_stopped_with_store_unusable(scripted_service, page):
    (scripted_service.config.data_dir / "meetings.db").mkdir()
    execute_command(scripted_service, "start")
    page.set_viewport_size(PHONE)
    scripted_service.open_view(page, "meetings")
    expect(page.locator("#banner")).to_contain_text("Meetings")
    page.get_by_role("link", name="Meeting in Kitchen").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    assert get_running_meeting(scripted_service) is None


def test_meeting_of_other_instance_can_be_stopped(scripted_service, page):
    store_meeting(scripted_service)
    scripted_service.open_view(page, "meetings")
    page.get_by_role("link", name="Left open by another instance").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Delete")).to_be_visible()


def test_second_pass_revises_running_transcript(scripted_service, page):
    scripted_service.open_view(page, f"meetings/{execute_command(scripted_service, 'start').id}")
    transcript = page.locator(".paragraphs span")
    words = {
        text: scripted_service.build_words(text)
        for text in ("wreck a nice beach", "noise", "today")
    }
    for text, phrase_words in words.items():
        scripted_service.publish(Finalized(phrase_words, text))
    expect(transcript).to_have_text(list(words))
    scripted_service.publish(
        Phrase(scripted_service.build_words("recognize speech"), "wreck a nice beach", "en")
    )
    scripted_service.publish(PhraseRejected("noise"))
    expect(transcript).to_have_text(["recognize speech", "today"])


def test_times_equal_those_of_export(scripted_service, page):
    entries = [Entry(1, "kitchen", 4.96, 6, "Hello.")]
    store_meeting(scripted_service, entries, seconds=89.6, state="off", ending="command")
    scripted_service.open_view(page, "meetings/stored")
    export = export_meeting(scripted_service.service.meetings.repository, "stored", "txt")
    expect(page.locator(".paragraph time")).to_have_text(re.search(r"\[(.*)\]", export)[1])
    expect(page.locator(".titles")).to_contain_text(re.search(r"· (\d+ min \d+ s) ·", export)[1])


@pytest.mark.parametrize("deleter", ["page", "other process"])
def test_deletion_removes_only_text_of_meeting(start_scripted_service, page, monkeypatch, deleter):
    monkeypatch.setattr("wsbridge.integrations.web.dashboard._POLL_SECONDS", 0.1)
    scripted_service = start_scripted_service(
        triggers=[{"id": "note", "sentences": "take a note {text}"}]
    )

    def publish_speech(text):
        scripted_service.publish_phrase(text)
        now = scripted_service.service.clock.monotonic()
        scripted_service.publish(
            Triggered("id", scripted_service.config.triggers[0], text, {"text": text}, now, now)
        )

    publish_speech("earlier")
    meeting_id = execute_command(scripted_service, "start").id
    scripted_service.open_view(page, f"meetings/{meeting_id}")
    expect(page.get_by_text("Transcribing")).to_be_visible()
    publish_speech("confidential")
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Delete").wait_for()
    publish_speech("later")
    if deleter == "page":
        page.get_by_role("button", name="Delete").click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_text("No finished meetings")).to_be_visible()
    else:
        scripted_service.service.meetings.repository.delete_meeting(meeting_id)
        expect(page.get_by_text("There is no such meeting")).to_be_visible()

    page.get_by_role("link", name="Triggers").click()
    expect(page.locator(".trigger-results q")).to_have_text(["later", "earlier"])
    expect(page.locator(".trigger-results .fired")).to_have_count(3)
    assert "confidential" not in page.content()
    page.get_by_role("link", name="Captions").click()
    expect(page.get_by_role("log").locator("p")).to_have_text(["Kitchenearlier", "Kitchenlater"])


def test_corrections_update_the_speaker_paragraphs(scripted_service, page):
    entries = [
        Entry(n, "kitchen", n, n + 1, text, n == 1, words=(Word(text, n, n + 1),), speaker=label)
        for n, label, text in ((1, "Speaker 1", "Ask Anne."), (2, "Speaker 2", "Fine."))
    ]
    names = {entry.speaker: entry.speaker for entry in entries}
    fields = {"state": "off", "ending": "command", "final_entry_count": 2, "speaker_names": names}
    store_meeting(scripted_service, entries, **fields)
    scripted_service.open_view(page, "meetings/stored")
    expect(page.locator(".paragraph .speaker")).to_have_text(["Speaker 1", "Speaker 2"])
    page.get_by_role("button", name="Rename speaker").click()
    page.get_by_label("New name").fill("Speaker 2")
    page.keyboard.press("Enter")
    expect(page.locator(".paragraph .speaker")).to_have_text(["Speaker 2"])
    page.get_by_role("button", name="Replace text").click()
    page.get_by_label("Old text").fill("anne")
    page.keyboard.press("Enter")  # Must not submit the empty new text, which would delete
    expect(page.get_by_label("New text")).to_be_focused()
    page.get_by_label("New text").fill("<b>Ann")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".paragraph p")).to_have_text(["Ask <b>Ann. Fine."])
    page.get_by_role("button", name="Correct a phrase").click()
    page.get_by_role("button", name="Fine.").click()
    expect(page.get_by_label("Text", exact=True)).to_have_value("Fine.")
    page.get_by_label("Text", exact=True).fill("Nine it is.")
    page.keyboard.press("Enter")
    expect(page.locator(".paragraph p")).to_have_text(["Ask <b>Ann. Nine it is."])


def test_dialog_does_not_overwrite_a_concurrent_edit(scripted_service, page):
    entries = [
        Entry(n, "kitchen", n, n + 1, text, True, "", "en", (Word(text, n, n + 1),), "Speaker 1")
        for n, text in ((1, "Um, ask Anne."), (2, "Um."))
    ]
    names = {"Speaker 1": "Speaker 1"}
    store_meeting(scripted_service, entries, state="off", ending="command", speaker_names=names)
    edit_meeting = partial(scripted_service.service.meetings.repository.edit_meeting, "stored")
    scripted_service.open_view(page, "meetings/stored")
    expect(page.locator(".paragraph p")).to_have_text(["Ask Anne."])
    page.get_by_role("button", name="Correct a phrase").click()
    page.get_by_role("button", name="Ask Anne.").click()
    edit_meeting(partial(replace_text, old="Anne", new="Ann"))
    page.get_by_label("Text", exact=True).fill("Tell Anne.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("changed elsewhere, to “Ask Ann.”")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Rename speaker").click()
    edit_meeting(lambda _, meeting: rename_speaker(meeting, "1", "Bo"))
    page.get_by_label("New name").fill("Cy")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Speaker 1 was renamed elsewhere")
    page.reload()
    page.get_by_role("button", name="Correct a phrase").click()
    page.get_by_role("button", name="Ask Ann.").click()
    page.get_by_label("Text", exact=True).fill("Tell Ann.")
    page.keyboard.press("Enter")
    expect(page.locator(".paragraph > div")).to_have_text(["BoTell Ann."])


def test_open_transcript_follows_an_edit_by_another_process(
    start_scripted_service, page, monkeypatch
):
    monkeypatch.setattr("wsbridge.integrations.web.dashboard._POLL_SECONDS", 0.1)
    scripted_service = start_scripted_service()
    entries = [Entry(1, "kitchen", 0, 1, "Anne", words=(Word("Anne", 0, 1),))]
    store_meeting(scripted_service, entries, state="off", ending="command", final_entry_count=1)
    scripted_service.open_view(page, "meetings/stored")
    expect(page.locator(".paragraph p")).to_have_text(["Anne"])
    repository = scripted_service.service.meetings.repository
    repository.edit_meeting("stored", partial(replace_text, old="Anne", new="Ann"))
    expect(page.locator(".paragraph p")).to_have_text(["Ann"])


def test_speakers_view_deletes_a_speaker_and_shows_why_enrollment_fails(scripted_service, page):
    enroll_fake_voice(scripted_service.config.data_dir, "Ann", 0)
    scripted_service.open_view(page, "meetings")
    page.get_by_role("link", name="Enroll speakers").click()
    page.get_by_label("Name", exact=True).fill(" ann")
    page.get_by_role("button", name="Record").click()
    page.get_by_role("dialog", name="Replace Ann?").get_by_text("Record again").click()
    expect(page.locator("#toast")).to_contain_text("speaker_embedding is off")
    page.get_by_role("button", name="Delete Ann").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("Nobody is enrolled.")).to_be_visible()


def test_leaving_the_speakers_view_cancels_the_enrollment(scripted_service, page, monkeypatch):
    cancellation_checks = []

    async def enroll_from_source(_speakers, _pipeline, _name, is_cancelled):
        cancellation_checks.append(is_cancelled)
        await asyncio.Future()

    monkeypatch.setattr("wsbridge.integrations.web.speakers.enroll_from_source", enroll_from_source)
    scripted_service.open_view(page, "meetings/speakers")
    page.get_by_label("Name", exact=True).fill("Bo")
    page.get_by_role("button", name="Record").click()
    (is_cancelled,) = wait_until(lambda: cancellation_checks, "the enrollment's start")
    assert not is_cancelled()
    page.get_by_role("link", name="Sources").click()
    expect(page.locator("#toast")).to_have_text("The enrollment was cancelled.")
    wait_until(is_cancelled, "the cancellation")


def test_dialog_keeps_its_text_after_an_error(scripted_service, page):
    scripted_service.open_view(page, f"meetings/{execute_command(scripted_service, 'start').id}")
    page.get_by_role("button", name="Add note").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Note").fill("Order lumber")
    page.route("**/notes", lambda route: route.abort(), times=1)
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_have_text("wsbridge cannot be reached.")
    page.keyboard.press("Enter")
    expect(page.locator(".paragraph p")).to_have_text(["Note: Order lumber"])
    expect(dialog).to_have_count(0)


def test_phrase_is_corrected_without_losing_the_scroll_position(scripted_service, page):
    entries = [Entry(n, "kitchen", n, n + 1, f"Phrase {n}.", True) for n in range(1, 100)]
    store_meeting(scripted_service, entries, state="off", ending="command")
    scripted_service.open_view(page, "meetings/stored")
    page.get_by_role("button", name="Correct a phrase").click()
    expect(page.get_by_role("button", name="Phrase 1.")).to_be_in_viewport()
