"""Format version 1.

The files in `data/` were written by release 0.1.0 on a simulated clock: its database, and its
exports with the fake Slack server's messages. `meeting0` is delivered, `meeting37` is running with
unsent words, and the last has ended with an unconfirmed post. One line waits for `#log`.
"""

import gzip
import json
import os
import random
import signal
import sqlite3
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.corruption import flip_bit, zero_sector
from tests.support.slack_simulation import read_stored_text
from tests.support.slack_workspace import Message
from wsbridge.app.cli import main
from wsbridge.meetings.database import Database
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.model import StoreError
from wsbridge.meetings.repository import MeetingRepository

COPY_COUNT = 100
DATA_DIRECTORY = Path(__file__).parent / "data"
DATABASE_BYTES = gzip.decompress((DATA_DIRECTORY / "version_1.db.gz").read_bytes())
EXPECTED = json.loads(gzip.decompress((DATA_DIRECTORY / "version_1.json.gz").read_bytes()))


@pytest.fixture
def database(simulation, monkeypatch):
    """The version 1 file, opened without the Slack schema as the command line does."""
    monkeypatch.setenv("TZ", "UTC")
    simulation.database.path.parent.mkdir()
    simulation.database.path.write_bytes(DATABASE_BYTES)
    return Database(simulation.database.path.parent)


def assert_exports_unchanged(database):
    repository = MeetingRepository(database)
    assert [meeting.id for meeting in repository.list_meetings()] == list(EXPECTED["exports"])
    for meeting_id, exports in EXPECTED["exports"].items():
        for format_name, expected in exports.items():
            actual = export_meeting(repository, meeting_id, format_name)
            if format_name == "jsonl":  # Later releases may add fields
                for line, old_line in zip(actual.splitlines(), expected.splitlines(), strict=True):
                    assert json.loads(line).items() >= json.loads(old_line).items()
            elif format_name in ("md", "txt"):
                assert actual == expected
            else:
                assert "twelve thousand" in actual or "twelve thousand" not in expected


def test_exports_and_search_survive_migration(database):
    assert_exports_unchanged(database)
    repository = MeetingRepository(database)
    (result,) = repository.search_text("£12,000 repair")
    assert result.entry.source == "call"
    assert [m.entry_count for m in repository.list_unfinished_meetings("simulated")] == [5]
    assert repository.is_intact()


@pytest.mark.parametrize("is_command_line_first", [False, True])
def test_unsent_messages_are_delivered_once(simulation, database, is_command_line_first):
    slack = simulation.slack
    for name, messages in EXPECTED["slack"].items():
        slack.channels[name].messages = {values["ts"]: Message(**values) for values in messages}
    slack.sequence = 1000
    if is_command_line_first:
        MeetingRepository(database).list_meetings()
    unsent_id, running_id, _ = EXPECTED["exports"]
    simulation.channels = ["#standup", "#general", "#board", {"channel": "#log", "post": "phrases"}]
    session = simulation.restore_meeting(running_id)
    simulation.speak_phrase(session, "After the upgrade.")
    simulation.finish_meetings(session)
    assert simulation.thread_checks[running_id] is False
    for name, meeting_id in {"general": running_id, "board": unsent_id}.items():
        (parent,) = slack.channels[name].posts
        assert "Ended" in parent.text
        assert slack.get_thread_text(name) == read_stored_text(simulation.repository, meeting_id)
        assert slack.get_thread_file(name)
    assert [post.text[-15:] for post in slack.channels["log"].posts] == ["An unsent line."]


def test_rttm_export_reports_that_version_1_has_no_speakers(database, tmp_path, capsys):
    (config_path := tmp_path / "export.yaml").write_text(f"data_dir: {database.path.parent}")
    assert main(["meetings", "export", "meeting0", "--format", "rttm", "-c", str(config_path)]) == 0
    output, error = capsys.readouterr()
    assert (output, "has no diarized speech" in error) == ("", True)


def test_read_only_file_is_read_without_migration(database, monkeypatch):
    connect = sqlite3.connect

    def connect_read_only(file, **options):
        return connect(file if file == ":memory:" else f"file:{file}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    assert_exports_unchanged(database)
    assert database.path.read_bytes() == DATABASE_BYTES


def test_delete_after_migration_leaves_no_text(simulation, database):
    for meeting_id in EXPECTED["exports"]:
        simulation.repository.delete_meeting(meeting_id)
    data = database.path.read_bytes().lower()
    assert not any(word in data for word in (b"sensor", b"running", b"<plan>", b"response"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_migration_survives_kill_before_any_statement(simulation, database, monkeypatch):
    connect = sqlite3.connect

    def migrate_until_killed(statement_count):
        countdown = iter(range(statement_count, -1_000_000, -1))

        def connect_with_kill(*arguments, **options):
            db = connect(*arguments, **options)
            db.execute("PRAGMA cache_size = 1")  # Uncommitted pages reach the file
            db.set_trace_callback(lambda _: next(countdown) or os.kill(os.getpid(), signal.SIGKILL))
            return db

        try:
            monkeypatch.setattr(sqlite3, "connect", connect_with_kill)
            with simulation.database.begin_write():
                pass
        finally:
            os._exit(0)

    partial_write_count = 0
    for statement_count in range(0, 1000, 9):
        database.path.write_bytes(DATABASE_BYTES)
        process_id = os.fork() or migrate_until_killed(statement_count)
        if os.waitpid(process_id, 0)[1] == 0:
            break
        partial_write_count += database.path.read_bytes() != DATABASE_BYTES
        assert_exports_unchanged(database)
        assert len(simulation.outbox.list_queue_heads()) == 3
    assert partial_write_count > 5


def test_flipped_bit_in_version_1_text_is_repaired_from_other_copies(database):
    offset = DATABASE_BYTES.index(b'"The repairs cost twelve') + 5
    database.path.write_bytes(DATABASE_BYTES[:offset] + b"s" + DATABASE_BYTES[offset + 1 :])
    assert_exports_unchanged(database)


def test_random_damage_to_version_1_gives_correct_phrases_or_error(simulation, database):
    def read_phrases():
        repository = simulation.repository
        repository.list_unfinished_meetings("simulated")
        simulation.outbox.list_queue_heads()
        for meeting in repository.list_meetings():
            export_meeting(repository, meeting.id, "md")
            yield from (e.text for e in repository.read_transcript(meeting.id).entries if e.source)

    rng, expected, readable_count = random.Random(0), set(read_phrases()), 0
    offsets = [offset for offset, value in enumerate(DATABASE_BYTES) if value]
    header_offset = DATABASE_BYTES.index(b"meeting0simulated")
    for offset in rng.sample(offsets, COPY_COUNT) + rng.sample(
        range(header_offset - 20, header_offset + 120), COPY_COUNT // 2
    ):
        corrupt = rng.choice([flip_bit, flip_bit, zero_sector])
        database.path.write_bytes(corrupt(DATABASE_BYTES, offset, rng.randrange(8)))
        with suppress(StoreError):
            assert set(read_phrases()) <= expected, offset
            readable_count += 1
    assert readable_count > COPY_COUNT / 2
