"""Renaming speakers, replacing text, and notes."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from tests.support.simulation import simulate_scenario
from wsbridge.core.errors import UserError
from wsbridge.integrations.slack.slash import SlashCommand, execute_slash_command
from wsbridge.meetings.database import Database
from wsbridge.meetings.editing import (
    correct_displayed_phrase,
    correct_phrase,
    rename_speaker,
    replace_text,
)
from wsbridge.meetings.entries import save_entries
from wsbridge.meetings.export import export_meeting, format_transcript
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.layout import remove_disfluencies
from wsbridge.meetings.model import TEXT_FORMATS, Entry, Meeting, Transcript
from wsbridge.meetings.repository import MeetingRepository
from wsbridge.words import Word, find_word_spans

MEETING = Meeting(
    id="m",
    title="Plan",
    instance="",
    sources={"desk": "Desk"},
    areas={},
    started=0,
    updated=0,
    state="off",
    ending="command",
    entry_count=1,
    speaker_names={label: label for label in ("Speaker 1", "Speaker 2")},
)


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("Anne, Annex and anne's.", "ANNE", "Ann", "Ann, Annex and Ann's."),
        ("Ask zig bee, then zig bee.", "zig  bee", "Zigbee", "Ask Zigbee, then Zigbee."),
        ("It costs $5 (a+b).", "a+b", r"\1", r"It costs $5 (\1)."),
        ("We don’t know.", "don't", "do", "We do know."),
        ("Don, I don't know Don's cat.", "don", "Dawn", "Dawn, I don't know Dawn's cat."),
        ("I'd take plan D.", "d", "E", "I'd take plan E."),
        ("12, 12,000, 3.12 or 12:30.", "12", "13", "13, 12,000, 3.12 or 12:30."),
        ("Ask John uh Smith, John UM Smith.", "John Smith", "Jo", "Ask Jo, John UM Smith."),
        ("Granddad and granddad. Granddad!", "granddad", "pa", "Pa and pa. Pa!"),
        ("Eye phone sales.", "eye phone", "iPhone", "iPhone sales."),
        ("我们明天开会", "明天", "今天", "我们今天开会"),
    ],
)
def test_replace_text_changes_whole_words_everywhere(text, old, new, expected):
    words = tuple(Word(text[a:b], a, b) for a, b in find_word_spans(text))
    repository = MeetingRepository(Database(Path.cwd()))
    with repository.database.begin_write() as db:
        save_meeting(db, MEETING)
        save_entries(db, "m", [Entry(1, "desk", 0, len(text), text, language="en", words=words)])
    repository.edit_meeting("m", lambda db, meeting: replace_text(db, meeting, old, new))
    assert json.loads(export_meeting(repository, "m", "jsonl"))["text"] == expected
    assert [result.entry.text for result in repository.search_text(new)] == [expected]
    with pytest.raises(UserError, match="No phrase"):
        repository.edit_meeting("m", lambda db, meeting: replace_text(db, meeting, "nne", "x"))


@pytest.fixture
def repository():
    """A repository with three phrases, two of which start in the same second."""
    entries = []
    for number, (start, text) in enumerate(((2, "Ask an now."), (61, "No."), (61.5, "Yes.")), 1):
        words = tuple(Word(f" {w}", start + i, start + i + 1) for i, w in enumerate(text.split()))
        entries.append(Entry(number, "desk", start, words[-1].end, text, words=words))
    repository = MeetingRepository(Database(Path.cwd()))
    with repository.database.begin_write() as db:
        save_meeting(db, replace(MEETING, entry_count=3))
        save_entries(db, "m", entries)
    return repository


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("now. no", "later", ["Ask an", "later.", "Yes."]),
        ("an", "", ["Ask now.", "No.", "Yes."]),
        ("now", "", ["Ask an.", "No.", "Yes."]),
        ("ask", "", ["An now.", "No.", "Yes."]),
        ("no", " ", ["Ask an now.", "Yes."]),
    ],
)
def test_replace_text_spans_phrases_and_deletes_words(repository, old, new, expected):
    entries = repository.read_transcript("m", words=True).entries
    with repository.database.begin_write() as db:
        save_entries(db, "m", [replace(entries[1], opens_paragraph=False)])
    repository.edit_meeting("m", partial(replace_text, old=old, new=new))
    assert [entry.text for entry in repository.read_transcript("m").entries] == expected


def test_words_without_a_speaker_are_not_attributed():
    entries = [
        Entry(1, "desk", 0, 1, "Hello.", speaker="Ann"),
        Entry(2, "desk", 2, 3, "Good", opens_paragraph=False),
    ]
    text = format_transcript(Transcript(MEETING, entries), "txt")
    assert text.endswith("[00:00] Ann: Hello.\n\n[00:02] Good\n")


@pytest.mark.parametrize(
    ("phrase", "text", "expected_times"),
    [
        ("00:02", "Ask Mary Ann now!", [(2, 3), (3, 3.5), (3.5, 4), (4, 5)]),
        ("[0:02]", "So - ask an now, please.", [(2, 2), (2, 3), (3, 4), (4, 5), (5, 5)]),
        ("1", "Now.", [(4, 5)]),
        ("1", "问安妮", [(2, 3), (3, 4), (4, 5)]),
    ],
)
def test_correct_phrase_keeps_the_times_of_unchanged_words(
    repository, phrase, text, expected_times
):
    repository.edit_meeting("m", partial(correct_phrase, phrase=phrase, text=text))
    entries = repository.read_transcript("m", words=True).entries
    assert [entry.text for entry in entries] == [text, "No.", "Yes."]
    assert [(word.start, word.end) for word in entries[0].words] == expected_times
    assert [result.entry.text for result in repository.search_text(text)] == [text]


@pytest.mark.parametrize(
    ("phrase", "text", "message"),
    [
        ("01:01", "Maybe.", "2  No.\n  3  Yes."),
        ("00:03", "Maybe.", "no phrase"),
        ("1", " ? ", "must have a word"),
    ],
)
def test_invalid_phrase_correction_is_refused(repository, phrase, text, message):
    with pytest.raises(UserError, match=message):
        repository.edit_meeting("m", partial(correct_phrase, phrase=phrase, text=text))


def test_correction_of_a_deleted_phrase_is_a_conflict(repository):
    repository.edit_meeting("m", partial(replace_text, old="no", new=""))
    edit = partial(correct_displayed_phrase, number=2, displayed_text="No.", text="Now.")
    with pytest.raises(UserError, match="deleted elsewhere"):
        repository.edit_meeting("m", edit)


@pytest.mark.parametrize(
    ("names", "speaker", "name", "expected"),
    [
        (["Speaker 1", "Speaker 2"], "2", "1", ["Speaker 1", "Speaker 1"]),
        (["Ann", "Speaker 2"], "2", "Speaker 1", ["Ann", "Ann"]),
        (["2", "Speaker 2"], "2", "Ann", ["Ann", "Speaker 2"]),
    ],
)
def test_rename_resolves_numbers_and_labels(names, speaker, name, expected):
    meeting = replace(MEETING, speaker_names=dict(zip(MEETING.speaker_names, names, strict=True)))
    assert list(rename_speaker(meeting, speaker, name).speaker_names.values()) == expected


def test_merged_speakers_are_renamed_together():
    meeting = rename_speaker(rename_speaker(MEETING, "2", "speaker 1"), "Speaker 1", " Ann ")
    assert meeting.speaker_names == {"Speaker 1": "Ann", "Speaker 2": "Ann"}
    assert rename_speaker(meeting, "2", "Speaker 2").speaker_names["Speaker 2"] == "Speaker 2"
    with pytest.raises(UserError, match=r"Its speakers: Ann\."):
        rename_speaker(meeting, "Bo", "Cy")


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Um, so we, uh, need umbrellas.", "en", "So we, need umbrellas."),
        ("Um.", "en", ""),
        ("Uh-huh, at UM today.", "en", "Uh-huh, at UM today."),
        ("Es beginnt um acht.", "de", "Es beginnt um acht."),
    ],
)
def test_filled_pauses_are_removed_in_english_only(text, language, expected):
    assert remove_disfluencies(Entry(1, "desk", 0, 1, text, language=language)) == expected


def test_only_jsonl_keeps_filled_pauses():
    words = (Word(" Um,", 0, 1), Word(" yes.", 1, 3))
    transcript = Transcript(
        MEETING, [Entry(1, "desk", 0, 3, "Um, yes.", language="en", words=words)]
    )
    texts = {name: format_transcript(transcript, name) for name in TEXT_FORMATS}
    assert [name for name, text in texts.items() if "Um" in text] == ["jsonl"]
    assert "00:00:01,000 --> 00:00:03,000\nYes." in texts["srt"]


@simulate_scenario
async def test_slash_commands_and_spoken_note_reach_the_thread_and_its_parent(simulation):
    meetings = simulation.service.meetings
    config = replace(simulation.service.config.slack, allowed_users=("U1",), app_token="xapp-1")

    def send_command(text):
        return execute_slash_command(config, meetings, SlashCommand("U1", text, {"#meetings"}, 0))

    assert send_command("note early") == "No meeting is running here."
    meeting = simulation.execute_command("start")
    for command in ("rename “speaker1” to 'Ann'", "Note: Order lumber"):
        await simulation.play_speech(10, voice=0)
        await simulation.play_silence(2)
        assert " was " in send_command(command)
    now = simulation.clock.now
    simulation.fire_trigger(now - 1, now, "Make a note", meeting="note")
    simulation.execute_command("stop")
    await simulation.play_silence(1)
    await meetings.flush()
    posts = simulation.read_outbox("#meetings")
    assert "Speaker 1" not in posts
    assert "Speakers: Ann\n[00:10] Note: Order lumber\n[00:10] Note: Make a note\n" in posts
    assert "[00:00] Ann: w1x" in posts
    assert meetings.repository.search_text("lumber")[0].meeting.id == meeting.id


@simulate_scenario
async def test_spoken_stop_is_omitted_except_from_jsonl(simulation):
    meeting = simulation.execute_command("start")
    await simulation.play_speech(3)
    await simulation.play_silence(2)
    start = simulation.clock.now
    await simulation.play_speech(3)
    end = simulation.clock.now
    await simulation.play_silence(2)
    assert "w5x" in simulation.read_outbox("#meetings")
    simulation.fire_trigger(start, end, meeting="stop")
    await simulation.play_silence(1)
    await simulation.service.meetings.flush()
    repository = simulation.service.meetings.repository
    texts = {name: export_meeting(repository, meeting.id, name) for name in TEXT_FORMATS}
    texts["slack"] = simulation.read_outbox("#meetings")
    assert all("w2x" in text for text in texts.values())
    assert [name for name, text in texts.items() if "w5x" in text] == ["jsonl"]


@simulate_scenario
async def test_note_stays_in_time_order_when_a_phrase_is_split(simulation):
    meeting = simulation.execute_command("start")
    await simulation.play_speech(8, voice=0)
    simulation.service.meetings.add_note(meeting.id, "Lumber")
    await simulation.play_speech(2, voice=0)
    await simulation.play_speech(10, voice=1)
    await simulation.play_silence(3)
    texts = await simulation.read_transcript(meeting.id)
    assert [text.split()[0] for text in texts] == ["w1x", "Note:", "w11x"]
