"""A disk that can be made read-only within the test's own process, also for root."""

import errno
import os
import sqlite3
from pathlib import Path

import pytest

from wsbridge.core.markers import MarkerStore


class FakeDisk:
    is_read_only = False


@pytest.fixture
def disk(monkeypatch):
    disk, connect = FakeDisk(), sqlite3.connect

    def connect_database(file, **options):
        database = connect(file, **options)
        database.execute(f"PRAGMA query_only = {disk.is_read_only and file != ':memory:'}")
        return database

    def guard_method(method):
        def call_method(*arguments, **options):
            if disk.is_read_only:
                raise OSError(errno.EROFS, os.strerror(errno.EROFS))
            return method(*arguments, **options)

        return call_method

    monkeypatch.setattr(sqlite3, "connect", connect_database)
    for name in ("touch", "rename", "unlink"):
        monkeypatch.setattr(Path, name, guard_method(getattr(Path, name)))
    monkeypatch.setattr(MarkerStore, "is_writable", property(lambda _: not disk.is_read_only))
    yield disk
    disk.is_read_only = False
