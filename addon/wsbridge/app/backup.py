"""Backs up and restores `data_dir`, as a ZIP archive. All functions block."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from filelock import FileLock, Timeout

from wsbridge.core.errors import UserError
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.meetings.database import Database
from wsbridge.meetings.model import DamagedStoreError
from wsbridge.meetings.repository import MeetingRepository
from wsbridge.pipeline.mute import get_mute_filename, list_meeting_slugs

_ARCHIVE_COMMENT = b"wsbridge backup 1"
_STAGING_PREFIX = ".wsbridge-staging-"
# Locks and meeting markers are valid for one process only. SQLite copies the database itself.
_EXCLUDED_PATTERNS = ("*.lock", "*.meeting-*", "meetings.db*", "outbox-*.pending/*")
# Of directories. On a volume of its own, `data_dir` has a lost+found that only root can read.
_EXCLUDED_PREFIXES = (_STAGING_PREFIX, "lost+found")
_MAX_LISTED_FILES = 5


def create_backup(data_directory: Path, file: Path, excluded_files: Iterable[Path] = ()) -> int:
    """Atomically write `file`, which must be new or a backup, and return the meeting count."""
    with _translate_errors(f"Cannot back up {data_directory} to {file}"):
        database = Database(data_directory)
        excluded_paths = {path.resolve() for path in excluded_files}
        paths = [
            path
            for path in _list_files(data_directory)
            if path.resolve() not in excluded_paths and not _is_backup(path)
        ]
        if not paths and not database.exists():
            raise UserError(
                f"{data_directory} has no data to back up. "
                "Check 'data_dir', or name the service's config with -c."
            )
        if file.exists() and not _is_backup(file):
            raise UserError(f"{file} exists and is not a wsbridge backup. Choose another name.")
        with TemporaryDirectory(prefix=_STAGING_PREFIX, dir=file.parent) as directory:
            snapshot, staged_file = Database(Path(directory)), Path(directory, "backup.zip")
            if database.exists():
                database.write_snapshot(snapshot)
            repository = MeetingRepository(snapshot)
            if not repository.is_intact():  # A corrupt copy must not replace a valid backup
                raise DamagedStoreError(database.path)
            staged_file.touch(0o600)
            with staged_file.open("wb") as stream:
                with ZipFile(stream, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
                    archive.comment = _ARCHIVE_COMMENT
                    for path in paths:
                        with suppress(FileNotFoundError):  # The running service may delete `path`
                            archive.write(path, path.relative_to(data_directory))
                    for name in _list_pause_mutes(data_directory) - {*archive.namelist()}:
                        archive.writestr(name, b"")
                    if snapshot.exists():
                        archive.write(snapshot.path, snapshot.path.name, compresslevel=1)
                stream.flush()
                os.fsync(stream.fileno())
            staged_file.replace(file)
            return len(repository.list_meetings())


def restore_backup(file: Path, data_directory: Path, *, overwrite: bool) -> list[str]:
    """Restore `file`, and return the ids of the meetings whose Slack thread was incomplete.

    Unfinished meetings are ended and the Slack outbox is emptied, because the service may have
    continued both after the backup.
    """
    with _translate_errors(f"Cannot restore {file} to {data_directory}"), ExitStack() as stack:
        archive = stack.enter_context(ZipFile(file))
        if archive.comment != _ARCHIVE_COMMENT:
            raise BadZipFile
        data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.geteuid() == 0 and (owner_id := data_directory.stat().st_uid):
            raise UserError(
                f"{data_directory} belongs to the user with uid {owner_id}, who could not read "
                f"files that root restores. Run this as that user: sudo -u '#{owner_id}' ..."
            )
        for lock_file in data_directory.glob("*.lock"):
            stack.enter_context(FileLock(lock_file).acquire(blocking=False))
        existing_names = [name for name in archive.namelist() if (data_directory / name).exists()]
        if existing_names and not overwrite:
            raise UserError(
                f"{data_directory} already has {', '.join(existing_names[:_MAX_LISTED_FILES])}. "
                "Add --overwrite to replace its files with those of the backup."
            )
        staging = TemporaryDirectory(prefix=_STAGING_PREFIX, dir=data_directory)
        directory = Path(stack.enter_context(staging))
        archive.extractall(directory)
        database, unsent_ids = Database(directory), []
        if database.exists():
            unsent_ids = Outbox(database, "").discard_all_queues()
            repository = MeetingRepository(database)
            # Release 0.1.0 stored a pause in the database only, without a marker.
            for meeting in repository.list_meetings():
                for slug in meeting.sources if meeting.state == "paused" else ():
                    (directory / get_mute_filename(slug)).touch()
            repository.end_unfinished_meetings()
            # SQLite would roll the old file's journal back into the new file.
            Path(f"{Database(data_directory).path}-journal").unlink(missing_ok=True)
        for name in _list_pause_mutes(data_directory):
            (data_directory / name).touch(0o600)
        for path in data_directory.glob("*.meeting-*"):
            path.unlink()
        for path in sorted(directory.rglob("*")):  # Each directory precedes its files
            target = data_directory / path.relative_to(directory)
            if path.is_dir():
                target.mkdir(mode=0o700, exist_ok=True)
            else:
                path.chmod(0o600)
                path.replace(target)
        os.sync()
        return unsent_ids


def _list_files(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.iterdir()) if directory.exists() else ():
        if path.is_file():
            yield from () if any(map(path.match, _EXCLUDED_PATTERNS)) else (path,)
        elif (
            path.is_dir() and not path.name.startswith(_EXCLUDED_PREFIXES) and not _has_models(path)
        ):
            yield from _list_files(path)


def _list_pause_mutes(directory: Path) -> set[str]:
    """Return a mute marker's name for each paused source, since a restore ends its meeting."""
    return set(map(get_mute_filename, list_meeting_slugs(directory, "paused")))


def _has_models(directory: Path) -> bool:
    """Return whether `directory` is the model cache, which is large and can be downloaded again."""
    return directory.resolve() == Path(os.environ.get("WSBRIDGE_MODELS", "/")).resolve()


def _is_backup(file: Path) -> bool:
    with suppress(BadZipFile, FileNotFoundError), ZipFile(file) as archive:
        return archive.comment == _ARCHIVE_COMMENT
    return False


@contextmanager
def _translate_errors(prefix: str) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise UserError(f"{prefix}: wsbridge is running there. Stop it first.") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise UserError(f"{prefix}: it is damaged, or not a wsbridge backup.") from None
    except OSError as error:
        raise UserError(f"{prefix}: {error.strerror}.") from None
