"""The SQLite file, with one connection per transaction.

Short-lived connections work on any thread, and recover from a disk error without a restart. The
file uses a rollback journal: a write-ahead log is unreadable on a read-only disk, and would
retain deleted text.

`secure_delete` zeroes freed pages, but not the copies that a row leaves when its b-tree is
rebalanced. Only a row's first page moves; the rest is in overflow pages. Speech and titles are
therefore stored after a page of `padding`, and are never indexed.
See https://sqlite.org/fileformat2.html#cell_payload_overflow_pages.
"""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import RLock

from wsbridge.meetings.migration import INVALID_VALUE_ERRORS, read_legacy_meetings
from wsbridge.meetings.model import DamagedStoreError, Meeting, StoreError
from wsbridge.meetings.schema import (
    ACTIVITY_SCHEMA,
    MEETINGS_SCHEMA,
    PAGE_BYTES,
    SCHEMA_VERSION,
    Schema,
)

_BUSY_TIMEOUT_SECONDS = 20
# SQLite's messages for these errors are fixed strings. Others can quote the file's content.
_ENVIRONMENT_ERRORS = tuple(
    f"SQLITE_{name}"
    for name in ("BUSY", "CANTOPEN", "FULL", "IOERR", "LOCKED", "PERM", "PROTOCOL", "READONLY")
)
_DISK_HINT = "Check the free disk space and the write permission."


class Database:
    """The first write creates the file. Each write creates or migrates missing tables."""

    def __init__(self, directory: Path) -> None:
        self.path = directory / "meetings.db"
        self.schemas: set[Schema] = set()  # The schemas of other components
        self._migration_lock = RLock()  # A migration can take longer than the busy timeout.

    def exists(self) -> bool:
        with self._translate_errors("read"):
            return self.path.exists()

    def get_modification_time(self) -> int | None:
        """Return a value that changes when any process commits; None without a readable file."""
        with suppress(OSError):
            return self.path.stat().st_mtime_ns
        return None

    def read_legacy_meetings(self) -> dict[str, Meeting | None] | None:
        """Return the headers of a version 1 file without migrating it; None for any other file."""
        if self.exists():
            with self._translate_errors("read"), _open_connection(self.path) as db:
                db.execute("BEGIN")
                self._check_version(db)
                if _has_table(db, MEETINGS_SCHEMA.legacy_table):
                    return read_legacy_meetings(db)
        return None

    @contextmanager
    def begin_read(self, schema: Schema = MEETINGS_SCHEMA) -> Iterator[sqlite3.Connection]:
        """Open a read transaction in which the tables of `schema` exist."""
        with self._translate_errors("read"), _open_connection(":memory:") as memory_db:
            if self.path.exists():
                with _open_connection(self.path) as db:
                    with self._migration_lock:
                        if _has_table(db, schema.legacy_table):
                            with suppress(StoreError), self.begin_write():
                                pass
                    db.execute("BEGIN")
                    self._check_version(db)
                    if _has_table(db, schema.legacy_table):
                        db.backup(memory_db)  # The file is not writable, so migrate a copy
                    elif _has_table(db, schema.table):
                        yield db
                        return
            self._create_tables(memory_db)
            yield memory_db

    @contextmanager
    def begin_write(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction, which commits atomically on exit."""
        with self._translate_errors("save to"):
            if not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.path.touch(0o600)  # SQLite gives the journal the same mode
            # A copied file may have group or other permissions
            elif self.path.stat().st_mode & 0o077:
                with suppress(OSError):  # Some file systems do not support modes
                    self.path.chmod(0o600)
            with _open_connection(self.path) as db:
                if not self.path.stat().st_size:  # These pragmas apply only to an empty file
                    db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
                    db.execute("PRAGMA auto_vacuum = FULL")  # Deleting shrinks the file
                with self._migration_lock:
                    db.execute("BEGIN IMMEDIATE")
                    self._check_version(db)
                    self._create_tables(db)
                yield db
                db.execute("COMMIT")

    def write_snapshot(self, target: "Database") -> None:
        """Copy the committed state to `target`. Writers wait meanwhile."""
        with (
            self._translate_errors("copy"),
            _open_connection(self.path) as db,
            _open_connection(target.path) as target_db,
        ):
            db.backup(target_db)

    def _create_tables(self, db: sqlite3.Connection) -> None:
        # First, since other schemas reference `meetings`
        for schema in (MEETINGS_SCHEMA, ACTIVITY_SCHEMA, *self.schemas):
            if not _has_table(db, schema.table):
                for statement in schema.statements.split(";"):  # `executescript` would commit
                    db.execute(statement)
                if _has_table(db, schema.legacy_table):
                    try:
                        schema.migrate(db)
                    except INVALID_VALUE_ERRORS:  # The old format has no checksums
                        raise DamagedStoreError(self.path) from None
                db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def _check_version(self, db: sqlite3.Connection) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"{self.path} has format version {version}, so it was written by a newer wsbridge "
                "or is damaged. Upgrade wsbridge, or restore the file from a backup."
            )
        table = MEETINGS_SCHEMA.table if version == SCHEMA_VERSION else MEETINGS_SCHEMA.legacy_table
        if version and not _has_table(db, table):
            raise DamagedStoreError(self.path)

    @contextmanager
    def _translate_errors(self, operation: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot {operation} {self.path}: {error.strerror}. {_DISK_HINT}"
            ) from None
        # The sqlite3 module raises the last two for an undecodable message or a corrupt size.
        except (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_ENVIRONMENT_ERRORS):
                raise StoreError(f"Cannot {operation} {self.path}: {error}. {_DISK_HINT}") from None
            raise DamagedStoreError(self.path) from None


class MemoryDatabase(Database):
    """Has the tables of the file, for rows that cannot be saved there. One shared connection."""

    def __init__(self) -> None:
        super().__init__(Path())
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._lock = RLock()
        weakref.finalize(self, self._db.close)

    @contextmanager
    def begin_read(self, schema: Schema = MEETINGS_SCHEMA) -> Iterator[sqlite3.Connection]:
        with self.begin_write() as db:
            yield db

    @contextmanager
    def begin_write(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db as db:
            db.execute("BEGIN")
            self._create_tables(db)
            yield db


@contextmanager
def _open_connection(file: Path | str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(file, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None)) as db:
        db.text_factory = lambda data: data.decode(errors="replace")
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA secure_delete = ON")
        yield db


def _has_table(db: sqlite3.Connection, table: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone())
