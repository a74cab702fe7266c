"""`wsbridge backup` and `restore`, and the add-on's hot backup."""

import os
import random
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from zipfile import ZipFile

import pytest

from tests.support.processes import wait_until
from tests.support.slack_simulation import generate_sentences, read_stored_text, store_meeting
from wsbridge.app.backup import create_backup, restore_backup
from wsbridge.app.cli import main
from wsbridge.core.storage import DataDirectory
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.meetings.database import Database
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.repository import MeetingRepository


@pytest.fixture
def data_directory(simulation, tmp_path):
    store_meeting(simulation, "Plan", "Good morning.")
    (tmp_path / "config.yaml").write_text(f"data_dir: {simulation.database.path.parent}")
    return simulation.database.path.parent


def test_backups_at_random_times_restore_text_up_to_that_time(simulation, tmp_path):
    rng, session = random.Random(0), simulation.start_meeting()
    simulation.speak_phrase(session, "Good morning.")
    meeting_id, minimum_texts = session.meeting.id, []

    def speak_sentences():
        for sentence in islice(generate_sentences(), 50):
            simulation.speak_phrase(session, sentence)

    simulation.advance_time(0)
    with ThreadPoolExecutor() as executor:
        speech = executor.submit(speak_sentences)
        while len(minimum_texts) < 8:
            time.sleep(rng.uniform(0, 0.1))
            minimum_texts.append(read_stored_text(simulation.repository, meeting_id))
            create_backup(simulation.database.path.parent, tmp_path / f"{len(minimum_texts)}.zip")
        speech.result()
    simulation.finish_meetings(session)
    for number, minimum_text in enumerate(minimum_texts, 1):
        directory = tmp_path / str(number)
        assert restore_backup(tmp_path / f"{number}.zip", directory, overwrite=False) == [
            meeting_id
        ]
        repository = MeetingRepository(Database(directory))
        text = read_stored_text(repository, meeting_id)
        assert text.startswith(minimum_text)
        assert simulation.slack.get_thread_text().startswith(text)
        assert repository.is_intact()
        assert repository.list_unfinished_meetings("simulated") == []
        assert Outbox(repository.database, "simulated").list_queue_heads() == []


def test_backup_holds_all_state_owner_only_and_no_process_state(data_directory, tmp_path):
    (data_directory / "speakers").mkdir()
    for name in ("hall.muted", "speakers/Ann", "a.lock", "hall.meeting-1-on"):
        (data_directory / name).touch()
    file, target = data_directory / "backup.zip", tmp_path / "restored"
    for _ in range(2):  # The second replaces the first, and does not include it
        assert main(["backup", str(file)]) == 0
    restore_backup(file, target, overwrite=False)
    names = {str(path.relative_to(target)) for path in target.rglob("*")}
    assert names == {"hall.muted", "meetings.db", "speakers", "speakers/Ann"}
    assert not any(
        stat.S_IMODE(p.stat().st_mode) & 0o077 for p in (file, target, *target.rglob("*"))
    )


def test_paused_source_is_muted_after_a_restore(data_directory, tmp_path):
    (data_directory / "desk.meeting-1-paused").touch()
    create_backup(data_directory, tmp_path / "backup.zip")
    (target := tmp_path / "restored").mkdir()
    (target / "hall.meeting-2-paused").touch()
    restore_backup(tmp_path / "backup.zip", target, overwrite=False)
    assert {path.name for path in target.iterdir()} == {"desk.muted", "hall.muted", "meetings.db"}


def test_pause_that_only_the_database_records_is_restored_as_a_mute(simulation, tmp_path):
    meeting = simulation.start_meeting().meeting
    simulation.advance_time(0)
    with simulation.database.begin_write() as db:
        save_meeting(db, replace(meeting, state="paused"))
    create_backup(simulation.database.path.parent, tmp_path / "backup.zip")
    restore_backup(tmp_path / "backup.zip", tmp_path / "restored", overwrite=False)
    assert {path.stem for path in tmp_path.glob("restored/*.muted")} == {*meeting.sources} != set()


def test_backup_omits_config_files_and_lost_and_found_in_the_data_directory(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / "config.yaml").write_text("data_dir: .\nmqtt: {username: a, password: !secret b}")
    for name in ("secrets.yaml", "hall.muted", "lost+found/#12"):
        (tmp_path / name).write_text("b: s3cret")
    assert main(["backup", "backup.zip"]) == 0
    with ZipFile("backup.zip") as archive:
        assert archive.namelist() == ["hall.muted"]


@pytest.mark.skipif(os.geteuid() != 0, reason="chown requires root")
def test_root_cannot_restore_to_the_directory_of_another_user(data_directory, capsys):
    assert main(["backup", "backup.zip"]) == 0
    os.chown(data_directory, 1000, 1000)
    assert main(["restore", "backup.zip", "--overwrite"]) == 1
    assert "sudo -u '#1000'" in capsys.readouterr().err


def test_restore_needs_overwrite_and_stopped_service(simulation, data_directory, capsys):
    assert main(["backup", "backup.zip"]) == 0
    store_meeting(simulation, "Later")
    (data_directory / "hall.muted").touch()
    assert main(["restore", "backup.zip"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    with DataDirectory(data_directory, "running").acquire_lock():
        assert main(["restore", "backup.zip", "--overwrite"]) == 1
    assert "Stop it first" in capsys.readouterr().err
    assert len(simulation.repository.list_meetings()) == 2
    assert main(["restore", "backup.zip", "--overwrite"]) == 0
    assert len(simulation.repository.list_meetings()) == 1
    assert (data_directory / "hall.muted").exists()


def test_invalid_files_are_rejected_without_loss(data_directory, tmp_path, capsys):
    main(["backup", "backup.zip"])
    data = (tmp_path / "backup.zip").read_bytes()
    expected = {path: path.read_bytes() for path in data_directory.iterdir()}
    for content in (b"", data[:-40], data[:200] + bytes(99) + data[299:]):
        (tmp_path / "bad.zip").write_bytes(content)
        assert main(["restore", "bad.zip", "--overwrite"]) == 1
        assert "damaged, or not a wsbridge backup" in capsys.readouterr().err
    for arguments, message in {
        ("restore", "missing.zip"): "No such file",
        ("backup", "missing/backup.zip"): "No such file",
        ("backup", "config.yaml"): "not a wsbridge backup",
        ("backup", str(data_directory / "meetings.db")): "not a wsbridge backup",
        ("backup", "."): "Is a directory",
    }.items():
        assert main(arguments) == 1
        assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in data_directory.iterdir()} == expected
    (tmp_path / "config.yaml").write_text(f"data_dir: {tmp_path / 'typo'}")
    assert main(["backup", "backup.zip"]) == 1
    assert (tmp_path / "backup.zip").read_bytes() == data


def test_addon_freeze_blocks_writers_until_marker_is_deleted(simulation, data_directory, tmp_path):
    def is_writable():
        with closing(sqlite3.connect(simulation.database.path, timeout=0)) as db:
            try:
                return bool(db.execute("BEGIN IMMEDIATE"))
            except sqlite3.OperationalError:
                return False

    marker_file = tmp_path / "frozen"
    command = [sys.executable, "-m", "wsbridge.app.addon.freeze", data_directory, marker_file]
    subprocess.run(command, check=True, capture_output=True)
    assert not is_writable()
    assert len(simulation.repository.list_meetings()) == 1
    marker_file.unlink()
    wait_until(is_writable, "the end of the freeze")
