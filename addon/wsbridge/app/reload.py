"""Reloads the triggers and `model.vocabulary` when the config file changes."""

import asyncio
import fcntl
import logging
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from voluptuous import Invalid

from wsbridge.app.cli import START_TIME_NS
from wsbridge.app.config.load import build_config, list_config_files
from wsbridge.app.config.root import Config
from wsbridge.core.clock import get_poll_delay
from wsbridge.core.errors import ConfigError
from wsbridge.core.health import HealthRegistry
from wsbridge.core.tasks import add_signal_handler
from wsbridge.core.yaml_file import YamlFile
from wsbridge.inference.supervisor import WorkerSupervisor
from wsbridge.triggers.service import TriggerService

log = logging.getLogger(__name__)

_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.5, 1.0  # With and without a pending change
_STABLE_POLL_COUNT = 3
_HEALTH_PART = "Config"
_RELOADED_KEYS = ("triggers", "lists", "sentence_files", "expansion_rules")


class ConfigWatcher:
    """Polls, since file notifications miss changes on mounts, and files that editors replace."""

    def __init__(
        self,
        path: Path,
        config: Config,
        triggers: TriggerService,
        recognizers: Sequence[WorkerSupervisor],
        health: HealthRegistry,
    ) -> None:
        self._recognizers = recognizers
        self._path, self._config, self._triggers, self._health = path, config, triggers, health
        self._files = list_config_files(config)
        signal.signal(signal.SIGIO, signal.SIG_IGN)  # Linux sends SIGIO if a leased file is opened
        self._reload_requested = asyncio.Event()
        add_signal_handler(signal.SIGHUP, self._reload_requested.set)

    async def watch_files(self) -> None:
        current, stable_polls = self._get_file_versions(), 0
        # A file that changed after the process started may have changed after it was loaded.
        loaded = [version for version in current if version[1] < START_TIME_NS]
        while True:
            interval_seconds = _IDLE_POLL_SECONDS if current == loaded else _POLL_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(get_poll_delay(interval_seconds)):
                    await self._reload_requested.wait()
            previous, current = current, self._get_file_versions()
            stable_polls = stable_polls + 1 if previous == current else 0
            # A partly written file may be valid, with "good night" cut to "good".
            is_stable = current != loaded and stable_polls >= _STABLE_POLL_COUNT
            if (is_stable or self._reload_requested.is_set()) and not self._has_writer():
                self._reload_requested.clear()
                loaded = current
                try:
                    file = await asyncio.to_thread(YamlFile, self._path)
                    if (files := list_config_files(file)) != self._files:
                        self._files, loaded = files, []  # A new sentence file must be stable too.
                        continue
                    config = await asyncio.to_thread(build_config, file)
                    if self._get_file_versions() == loaded:
                        self._apply_config(config)
                except ConfigError as error:
                    self._health.set_error("Triggers", str(error))
                    log.error("The triggers were not reloaded: %s", error)

    def _apply_config(self, config: Config) -> None:
        running = self._config
        running_slugs = {source.slug for source in running.sources}
        if (
            added := {slug for trigger in config.triggers for slug in trigger.sources}
            - running_slugs
        ):
            raise ConfigError(f"{self._path}: the new source '{min(added)}' needs a restart.")
        routed_ids = {item for channel in running.slack.channels for item in channel.triggers}
        if removed := routed_ids - {trigger.id for trigger in config.triggers}:
            raise ConfigError(
                f"{self._path}: a Slack channel posts '{min(removed)}', so removing or renaming "
                "that trigger needs a restart."
            )
        try:
            self._triggers.set_config_triggers(config.triggers, config.lists)
        except Invalid as error:
            raise ConfigError(f"{self._path}: a sentence in an automation: {error.msg}") from None
        self._health.set_error("Triggers", None)
        log.info("Reloaded %d triggers", len(config.triggers))
        if not running.model.server_url:  # Otherwise the server's vocabulary applies.
            for recognizer in self._recognizers:
                recognizer.vocabulary = config.model.vocabulary
            model = replace(config.model, vocabulary=running.model.vocabulary)
            config = replace(config, model=model)
        self._report_pending_changes(config)

    def _report_pending_changes(self, config: Config) -> None:
        """Report the sections of `config` that differ from the running ones, and do not reload."""
        changed_keys = [
            item.name
            for item in fields(config)
            if item.name not in _RELOADED_KEYS
            and getattr(config, item.name) != getattr(self._config, item.name)
        ]
        message = None
        if changed_keys:
            message = f"The changes to {', '.join(changed_keys)} apply only after a restart."
            log.warning("%s", message)
        if message or _HEALTH_PART in self._health.parts:
            self._health.set_error(_HEALTH_PART, message)

    def _has_writer(self) -> bool:
        """Return whether a process has the file open for writing: Linux then refuses a lease."""
        for path in self._files if hasattr(fcntl, "F_SETLEASE") else ():
            try:
                with path.open("rb") as file:
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except OSError as error:
                if isinstance(error, BlockingIOError):
                    return True
        return False

    def _get_file_versions(self) -> list[tuple[int, int, int]]:
        versions = []
        for path in self._files:
            with suppress(OSError):
                status = path.stat()
                versions.append((status.st_ino, status.st_ctime_ns, status.st_size))
        return versions
