"""Checks the data directory and the ports, and detects a running service."""

import os
import shutil
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wsbridge.app.config.root import Config
from wsbridge.app.doctor.findings import Finding, create_failure, create_success, create_warning
from wsbridge.core.network import describe_port_error
from wsbridge.core.storage import DataDirectory
from wsbridge.integrations.wyoming.address import describe_address
from wsbridge.meetings.database import Database
from wsbridge.meetings.repository import MeetingRepository

_MIN_FREE_MEGABYTES = 50
_MIN_TOKEN_LENGTH = 12


@dataclass(frozen=True)
class LocalService:
    """The state of the config's service, as read from `data_dir`."""

    instance: str | None
    is_running: bool = False
    muted_slugs: frozenset[str] = frozenset()

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """Create no files: under sudo, the service could not write to them afterwards."""
        directory = config.data_dir
        if not os.access(directory if config.instance else directory / "instance", os.R_OK):
            return cls(config.instance)
        data = DataDirectory(directory, config.instance)
        muted_slugs = frozenset(path.stem for path in directory.glob("*.muted"))
        return cls(data.instance, data.is_locked(), muted_slugs)


def check_data_directory(directory: Path) -> Iterator[Finding]:
    existing = next(path for path in (directory, *directory.parents) if os.access(path, os.F_OK))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        yield create_failure(
            f"{directory} cannot be written, so sources start muted and meetings are not stored",
            "Give this user write access to it, or change data_dir.",
        )
        return
    if (free_megabytes := shutil.disk_usage(existing).free // 10**6) < _MIN_FREE_MEGABYTES:
        yield create_warning(
            f"{directory} has only {free_megabytes} MB free", "Free some space, or change data_dir."
        )
    else:
        yield create_success(f"{directory} can be written, {free_megabytes / 1000:.1f} GB free")
    for path in sorted(directory.glob("*")):
        if path.is_file() and not os.access(path, os.R_OK):
            yield create_failure(
                f"{path} is not readable",
                "Run doctor as the service's user, and make that user the owner of its files.",
            )
            return
    # The service reads this at start-up. It raises `StoreError`, and neither migrates nor writes.
    MeetingRepository(Database(directory)).list_unfinished_meetings("")


def check_ports(config: Config, service: LocalService) -> Iterator[Finding]:
    """Test that the ports can be bound, unless the running service has bound them."""
    web, wyoming = config.web, config.wyoming
    if web.enabled and web.token and len(web.token) < _MIN_TOKEN_LENGTH:
        yield create_warning(
            "web.token is short enough to guess, and it protects the transcripts",
            "Generate one with `openssl rand -hex 16`.",
        )
    if web.enabled and not service.is_running:
        if error_message := _probe_port("web", web.host, web.port):
            yield create_warning(f"web UI: {error_message}")
        else:
            yield create_success(f"the web UI can bind {web.host}:{web.port}")
    if wyoming.enabled:
        if not service.is_running and (
            error_message := _probe_port("wyoming", wyoming.host, wyoming.port)
        ):
            yield create_failure(f"Wyoming: {error_message}")
        else:
            yield create_success(f"Wyoming: {describe_address(wyoming)}")


def _probe_port(section: str, host: str, port: int) -> str | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        return describe_port_error(section, host, port, error)
    return None
