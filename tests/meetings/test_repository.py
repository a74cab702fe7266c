"""The store, its exports, and `wsbridge meetings`."""

import json
import random
import sqlite3
import stat
from collections import Counter
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tests.support.slack_simulation import generate_sentences, store_meeting
from wsbridge.app.cli import main
from wsbridge.core.events import VoiceActivity
from wsbridge.core.storage import DataDirectory
from wsbridge.meetings.activity import read_activity, save_activity
from wsbridge.meetings.entries import save_entries
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.layout import format_local_time
from wsbridge.meetings.model import TEXT_FORMATS, Entry, StoreError
from wsbridge.words import get_text

MARKUP = "# *a* _b_ `c` [d](http://e.org) <b>f</b> ![g](h) ~~i~~ &amp; \\ | www.j.org :k: {\\an8}"


def test_database_file_is_owner_only_and_versioned(simulation):
    store_meeting(simulation, "One", "Hello.")
    assert stat.S_IMODE(simulation.database.path.stat().st_mode) == 0o600
    assert stat.S_IMODE(simulation.database.path.parent.stat().st_mode) == 0o700
    simulation.database.path.chmod(0o644)
    store_meeting(simulation, "After a restore")
    assert stat.S_IMODE(simulation.database.path.stat().st_mode) == 0o600
    with closing(sqlite3.connect(simulation.database.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(StoreError, match="newer wsbridge"):
        simulation.repository.list_meetings()


def test_delete_erases_text_from_file(simulation):
    kept = store_meeting(simulation, "Kept", *["Ordinary words stay."] * 30)
    deleted = store_meeting(
        simulation, "Zanzibar", *[f"Zanzibar number {n} is here. " * 9 for n in range(12)]
    )
    simulation.repository.delete_meeting(deleted)
    (file,) = simulation.database.path.parent.iterdir()
    assert b"anzibar" not in file.read_bytes().lower()
    assert len(simulation.repository.read_transcript(kept).entries) == 30


@pytest.mark.parametrize("seed", range(6))
def test_delete_erases_copies_of_rebalanced_rows(simulation, seed):
    """Interleaved short rows cause the most rebalancing. Odd seeds delete by age."""
    rng, meetings, numbers = random.Random(seed), [], Counter()
    for number in range(60):
        session = simulation.start_meeting(f"meeting{number}said " * rng.randint(1, 12))
        session.end_meeting("command", rng.uniform(0, 1e6))
        meetings.append(session.meeting)
    for meeting in rng.choices(meetings, k=300):
        numbers[meeting.id] += 1
        entry = Entry(numbers[meeting.id], "room", 0, 0, f"{meeting.id}said " * rng.randint(1, 6))
        simulation.write_queue.enqueue_write(save_entries, meeting.id, [entry])
        simulation.composer.handle_entry(meeting, entry)
    simulation.write_queue.commit_writes()

    for meeting in sorted(meetings, key=lambda meeting: meeting.updated):
        assert len(simulation.repository.read_transcript(meeting.id).entries) == numbers[meeting.id]
        assert f"{meeting.id}said".encode() in simulation.database.path.read_bytes()
        if seed % 2:
            simulation.repository.delete_expired_meetings(meeting.updated + 1)
        else:
            simulation.repository.delete_meeting(meeting.id)
        assert f"{meeting.id}said".encode() not in simulation.database.path.read_bytes().lower()


def test_delete_shrinks_file_without_rewriting_other_meetings(simulation):
    def read_pages():
        data = simulation.database.path.read_bytes()
        return [data[offset : offset + 4096] for offset in range(0, len(data), 4096)]

    first, *_ = [
        store_meeting(simulation, "Plan", *islice(generate_sentences(), 10)) for _ in range(40)
    ]
    before = read_pages()
    simulation.repository.delete_meeting(first)
    after = read_pages()
    assert len(after) < len(before)
    assert sum(old != new for old, new in zip(before, after, strict=False)) < len(before) / 5


@pytest.mark.parametrize("count", [0, 1, 31, 32, 33, 64, 70])
def test_read_transcript_starts_after_any_entry(simulation, count):
    texts, meeting = (
        list(islice(generate_sentences(), count)),
        simulation.start_meeting(channels=()),
    )
    for sentence in texts:
        simulation.speak_phrase(meeting, sentence, words_per_event=8)
    simulation.advance_time(0)
    assert [m.entry_count for m in simulation.repository.list_unfinished_meetings("simulated")] == [
        count
    ]
    for after in range(count + 2):
        entries = simulation.repository.read_transcript(
            meeting.meeting.id, after, words=True
        ).entries
        assert [entry.text for entry in entries] == texts[after:]
        assert [get_text(entry.words) for entry in entries] == texts[after:]
    assert [result.entry.text for result in simulation.repository.search_text("item", 40)] == texts[
        :40
    ]


def test_meeting_continues_after_database_file_is_removed(simulation):
    meeting = simulation.start_meeting(channels=())
    for _ in range(5):
        simulation.speak_phrase(meeting, "Before.")
    simulation.advance_time(0)
    simulation.database.path.unlink()
    after = ["This one grows a few words at a time.", "And so does the next one here."]
    for sentence in after:
        simulation.speak_phrase(meeting, sentence)
    simulation.finish_meetings(meeting)
    assert [
        entry.text for entry in simulation.repository.read_transcript(meeting.meeting.id).entries
    ] == ["Unreadable: 5 damaged phrase(s) in the database", *after]


def test_abandoned_meeting_expires(simulation):
    simulation.start_meeting(channels=())
    simulation.advance_time(0)
    assert simulation.repository.delete_expired_meetings(simulation.time() + 6 * 86_400) == 0
    assert simulation.repository.delete_expired_meetings(simulation.time() + 8 * 86_400) == 1


@pytest.mark.parametrize(
    ("zone", "expected"),
    [("US/Eastern", "17:13 EST"), (":Asia/Calcutta", "03:43 IST"), ("Europe/Typo", "22:13 UTC")],
)
def test_local_time_uses_legacy_zone_names_and_shows_zone(monkeypatch, zone, expected):
    monkeypatch.setenv("TZ", zone)
    assert format_local_time(1_700_000_000).endswith(expected)


def test_export_formats(simulation):
    meeting_id = store_meeting(simulation, "Plan", "Good morning.", "Let us begin.")
    md, txt, srt, vtt, jsonl = (
        export_meeting(simulation.repository, meeting_id, format_name)
        for format_name in TEXT_FORMATS
    )
    assert md.startswith("# Plan\n\nEnded · 2 s")
    assert md.endswith("\n\n**00:00** Good morning. Let us begin.\n")
    assert txt.endswith("\n\n[00:00] Good morning. Let us begin.\n")
    assert srt.startswith("1\n00:00:00,000 --> 00:00:00,800\nGood morning.\n\n2\n")
    assert vtt.startswith("WEBVTT\n\n00:00:00.000 --> 00:00:00.800\nGood morning.\n")
    last = json.loads(jsonl.splitlines()[-1])
    assert (last["text"], last["source"], last["language"]) == ("Let us begin.", "room", "en")
    assert last["words"][1] == {"text": "us", "start": 0.4, "end": 0.8, "probability": 0.9}


def test_turns_use_intact_voice_activity_which_is_deleted_with_its_meeting(simulation):
    meeting_id = store_meeting(simulation, "Plan", "Good morning.")
    activity = np.repeat(np.float32([[0.9, 0, 0]]), 592, axis=0)
    with simulation.database.begin_write() as db:
        for start in (0, 20):
            save_activity(db, meeting_id, VoiceActivity(start, start + 10, activity, source="room"))
        db.execute("UPDATE voice_activity SET record = substr(record, 1, 40) WHERE rowid = 1")
    [turn] = export_meeting(simulation.repository, meeting_id, "rttm").splitlines()
    assert turn == f"SPEAKER {meeting_id} 1 19.997 9.990 <NA> <NA> Speaker_1 <NA> <NA>"
    simulation.repository.delete_meeting(meeting_id)
    with simulation.database.begin_read() as db:
        assert read_activity(db, meeting_id) == []


def test_exports_escape_markup(simulation):
    meeting_id = store_meeting(
        simulation, MARKUP, MARKUP, "@team #12 at example.com ==l==", sources=("room", "call")
    )
    markdown = export_meeting(simulation.repository, meeting_id, "md")
    blocks = MarkdownIt().enable(["strikethrough", "table"]).parse(markdown)
    parts = [part for block in blocks for part in block.children or ()]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close"}
    assert "".join(part.content for part in parts).count(MARKUP) == 2
    assert not any(mark in markdown for mark in ("@team", "#12", "http://", "www.j", "e.com", "=="))
    assert "<b>" not in export_meeting(simulation.repository, meeting_id, "vtt")
    assert not {"<", "{"} & set(export_meeting(simulation.repository, meeting_id, "srt"))


def test_meetings_command_lists_searches_exports_and_deletes(simulation, capsys, tmp_path):
    def run_command(*arguments):
        return main(["meetings", *arguments]), *capsys.readouterr()

    (tmp_path / "config.yaml").write_text(f"data_dir: {simulation.database.path.parent}")
    assert run_command("list")[:2] == (0, "")
    assert not simulation.database.path.exists()
    first, second = (
        store_meeting(simulation, "Plan", "Good morning."),
        store_meeting(simulation, "Retro", "Good night."),
    )
    assert [line.split()[0] for line in run_command("list")[1].splitlines()] == [second, first]
    assert run_command("search", "MORNING")[:2] == (0, f"{first}  [00:00] Good morning.\n")
    assert run_command("search", "noon")[0] == 1
    assert "More phrases match" in run_command("search", "good", "--limit", "1")[2]
    for limit in ("0", "-1", "9" * 30, "many"):
        with pytest.raises(SystemExit, match="2"):
            run_command("search", "good", "--limit", limit)
        assert "whole number" in capsys.readouterr().err
    assert run_command("export", first)[1].startswith("# Plan")
    assert run_command("delete", first)[0] == 0
    for action in ("export", "delete"):
        status, _, error = run_command(action, first)
        assert (status, "There is no meeting" in error) == (1, True)

    (tmp_path / "other.yaml").write_text(f"data_dir: {tmp_path / 'empty'}")
    assert (
        run_command("-c", "other.yaml", "list")[1]
        == run_command("list", "-c", "other.yaml")[1]
        == ""
    )

    session = simulation.start_meeting(channels=())
    unfinished = session.meeting
    simulation.advance_time(0)
    with DataDirectory(simulation.database.path.parent, unfinished.instance).acquire_lock():
        assert "still running" in run_command("delete", unfinished.id)[2]
        session.mark_stopping("command")
        simulation.advance_time(0)
        assert "in a moment" in run_command("delete", unfinished.id)[2]
    assert run_command("delete", unfinished.id)[0] == 0

    simulation.database.path.write_text("not a database, " * 99)
    assert "Restore it" in run_command("list")[2]
