"""Each operation on a damaged meetings.db gives the correct text or an error without speech."""

import os
import random
from collections import Counter
from contextlib import closing
from itertools import islice

import pytest

from tests.support.corruption import flip_bit, zero_sector
from tests.support.slack_simulation import Simulation, generate_sentences
from wsbridge.app.cli import main
from wsbridge.integrations.slack.queues import select_messages
from wsbridge.integrations.slack.schema import OUTBOX_SCHEMA
from wsbridge.meetings.export import format_transcript
from wsbridge.meetings.model import FORMATS, TEXT_FORMATS, StoreError, UnknownMeetingError

COPY_COUNT = int(os.environ.get("WSBRIDGE_DAMAGED_COPIES", "100"))


@pytest.fixture(scope="module")
def intact_bytes():
    """Two finished meetings, and a running one whose Slack messages are all unsent."""
    with closing(Simulation()) as simulation:
        simulation.slack.stop_listening()
        for seed, phrase_count in enumerate((40, 5, 10)):
            session = simulation.start_meeting(f"Sensor {seed}", ("#standup",) * (seed == 2))
            for sentence in islice(generate_sentences(seed), phrase_count):
                simulation.speak_phrase(session, sentence, 30)
            if seed < 2:
                session.end_meeting("command", session.now)
        simulation.advance_time(0)
        return simulation.database.path.read_bytes()


@pytest.fixture
def database(simulation, intact_bytes):
    simulation.database.path.parent.mkdir()
    simulation.database.path.write_bytes(intact_bytes)
    return simulation.database


def assert_correct_or_flagged(actual, expected):
    """Return whether `actual` is complete."""
    intact = [item for item in actual if not item.is_damaged]
    assert all(item in expected for item in intact)
    assert len(intact) == len(expected) or len(intact) < len(actual)
    return len(intact) == len(expected)


@pytest.mark.parametrize("corrupt", [flip_bit, zero_sector])
def test_random_damage_is_never_returned_as_text(
    simulation, database, intact_bytes, corrupt, caplog
):
    repository, rng, outcomes = simulation.repository, random.Random(0), Counter()
    meetings = repository.list_meetings()
    transcripts = [repository.read_transcript(meeting.id, words=True) for meeting in meetings]
    found_entries = [result.entry for result in repository.search_text("budget")]
    ((queue, _),) = simulation.outbox.list_queue_heads()

    def read_messages():
        with database.begin_read(OUTBOX_SCHEMA) as db:
            return list(select_messages(db, queue.id))

    def check_meeting_list():
        return assert_correct_or_flagged(repository.list_meetings(), meetings)

    def check_unfinished_meetings():
        assert repository.list_unfinished_meetings("simulated") == meetings[:1]
        return True

    def check_search():
        entries = [result.entry for result in repository.search_text("budget")]
        return assert_correct_or_flagged(entries, found_entries)

    def check_export(expected):
        actual = repository.read_transcript(expected.meeting.id, words=True)
        assert actual == expected or all(format_transcript(actual, f) is not None for f in FORMATS)
        assert actual.meeting == expected.meeting or actual.meeting.is_damaged
        return actual.meeting.is_damaged or assert_correct_or_flagged(
            actual.entries, expected.entries
        )

    def check_outbox():
        simulation.outbox.discard_damaged_rows()
        simulation.outbox.list_queue_heads()
        assert all(message in messages for message in read_messages())
        return True

    def check_meeting_write():
        session = simulation.restore_meeting(meetings[0].id)
        session.add_note("Resumed", 0)
        session.end_meeting("command", 1)
        simulation.write_queue.commit_writes()
        repository.delete_meeting(meetings[1].id)
        return True

    messages = read_messages()
    checks = [
        check_meeting_list,
        check_unfinished_meetings,
        check_search,
        check_outbox,
        check_meeting_write,
    ]
    checks[3:3] = [lambda expected=expected: check_export(expected) for expected in transcripts]
    # Most of the file is padding, so choose bytes that are in use, and often those of page headers.
    used_offsets = [offset for offset, value in enumerate(intact_bytes) if value]
    header_offsets = [offset for offset in range(len(intact_bytes)) if offset % 4096 < 16]
    for _ in range(COPY_COUNT):
        offset = rng.choice(rng.choice([used_offsets, used_offsets, header_offsets]))
        database.path.write_bytes(corrupt(intact_bytes, offset, rng.randrange(8)))
        for check in checks:
            try:
                outcomes["complete" if check() else "partial"] += 1
            except (StoreError, UnknownMeetingError) as error:
                outcomes["error"] += 1
                assert "ensor" not in str(error)
                assert isinstance(error, StoreError), offset
            except AssertionError as error:
                error.add_note(f"Damage at offset {offset}")
                raise
    assert "ensor" not in caplog.text
    assert outcomes["complete"] > outcomes["partial"] > 0
    assert outcomes["error"] > 0


def test_export_with_one_damaged_phrase_writes_the_rest_and_fails(
    database, intact_bytes, tmp_path, capsys
):
    (tmp_path / "config.yaml").write_text(f"data_dir: {database.path.parent}")
    offset = intact_bytes.index(b'"Item 20 ') + 2
    database.path.write_bytes(flip_bit(intact_bytes, offset))
    for format_name in TEXT_FORMATS:
        assert main(["meetings", "export", "meeting0", "--format", format_name]) == 1
        output, error = capsys.readouterr()
        assert output.count("Unreadable") == 1
        assert all(f"Item {number} " in output for number in (19, 21))
        assert "is damaged" in error
    assert main(["backup", str(tmp_path / "backup.zip")]) == 1
    assert not (tmp_path / "backup.zip").exists()


def test_meeting_with_damaged_header_is_listed_exported_and_deleted(
    simulation, database, intact_bytes
):
    repository = simulation.repository
    database.path.write_bytes(flip_bit(intact_bytes, intact_bytes.index(b"Sensor 0")))
    assert [meeting.is_damaged for meeting in repository.list_meetings()] == [False, False, True]
    assert len(repository.read_transcript("meeting0").entries) == 40
    assert len(repository.list_unfinished_meetings("simulated")) == 1
    repository.delete_meeting("meeting0")
    assert repository.is_intact()


def test_damaged_header_of_running_meeting_is_an_error(simulation, database, intact_bytes):
    database.path.write_bytes(flip_bit(intact_bytes, intact_bytes.index(b'"title":"Sensor 2')))
    with pytest.raises(StoreError, match="is damaged"):
        simulation.repository.list_unfinished_meetings("simulated")
