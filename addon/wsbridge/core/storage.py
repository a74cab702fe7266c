"""The data directory, and the name of the instance that uses it."""

import hashlib
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from uuid import uuid4

from filelock import FileLock, Timeout

from wsbridge.core.errors import UserError

log = logging.getLogger(__name__)


class DataDirectory:
    """A full or read-only disk does not stop the service. `MarkerStore` reports it."""

    def __init__(self, path: Path, instance: str | None) -> None:
        self.path = path
        with suppress(OSError):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.instance = instance or self._load_instance_name()

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Lock `instance`, since two services with one MQTT client id disconnect each other."""
        lock = FileLock(self.path / f"{self.instance}.lock")
        with suppress(OSError):
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise UserError(
                    f"Another wsbridge is running as '{self.instance}' from {self.path}. "
                    "Stop it, or give this one its own 'instance'."
                ) from None
        try:
            yield
        finally:
            lock.release()

    def is_locked(self) -> bool:
        """Return whether a running service holds the lock. This creates no file."""
        try:
            if any(self.path.glob(f"{self.instance}.lock")):
                with self.acquire_lock():
                    pass
        except UserError:
            return True
        return False

    def _load_instance_name(self) -> str:
        file = self.path / "instance"
        with suppress(OSError, UnicodeDecodeError):
            if (name := file.read_text().strip()) and name.isprintable():
                return name
        try:
            file.write_text(name := uuid4().hex[:8])
        except OSError as error:
            log.error("Could not save the instance name in %s: %s", self.path, error.strerror)
            return hashlib.sha256(f"{socket.gethostname()}{self.path}".encode()).hexdigest()[:8]
        return name


def write_file_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with an owner-only file that holds `data`, or raise `OSError`."""
    with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        try:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def sync_directory(directory: Path) -> None:
    """Make the creations, renames and deletions of files in `directory` durable."""
    descriptor = os.open(directory, os.O_RDONLY)
    with suppress(OSError):  # Some file systems cannot sync a directory
        os.fsync(descriptor)
    os.close(descriptor)
