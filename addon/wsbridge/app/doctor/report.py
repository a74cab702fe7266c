"""Selects the checks for a config, and prints their findings."""

import platform
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.text import Text

from wsbridge import __version__
from wsbridge.app.config.load import load_config
from wsbridge.app.config.root import Config
from wsbridge.app.doctor.assist import check_assist
from wsbridge.app.doctor.broker import check_broker
from wsbridge.app.doctor.checks import Check
from wsbridge.app.doctor.findings import Finding, Level, create_success, create_warning
from wsbridge.app.doctor.machine import LocalService, check_data_directory, check_ports
from wsbridge.app.doctor.model import check_model
from wsbridge.app.doctor.pronunciation import INSTALL_FIX, check_pronunciation
from wsbridge.app.doctor.server import check_server
from wsbridge.app.doctor.slack import check_slack
from wsbridge.app.doctor.sources import check_source
from wsbridge.app.doctor.speakers import check_speakers
from wsbridge.core.cpu import get_core_count
from wsbridge.core.errors import ConfigError

_TIMEOUT_SECONDS = 25.0  # With start-up time, the total stays under 30 s on a slow machine
_STYLES = {"ok": "green", "skip": "dim", "warn": "yellow", "FAIL": "bold red"}
_DISK_TIMEOUT_FIX = "Check that the disk or network share that stores it responds."


class Report:
    def __init__(self, start_time: float) -> None:
        self._deadline = start_time + _TIMEOUT_SECONDS
        self._console = Console(soft_wrap=True)
        self._counts: Counter[Level] = Counter()
        self._loaded: tuple[Config, LocalService] | None = None

    def run_checks(self, path: Path | None) -> int:
        """Print the report and return the exit status."""
        self._console.print(Text(_format_heading()))
        self._print_findings(Check("config", partial(self._load_config, path), _DISK_TIMEOUT_FIX))
        if self._loaded is None:
            return ConfigError.exit_status
        for check in _start_checks(*self._loaded, self._deadline):
            self._print_findings(check)
        failures = _format_count(self._counts["FAIL"], "failure")
        self._console.print(Text(f"{failures}, {_format_count(self._counts['warn'], 'warning')}"))
        return 1 if self._counts["FAIL"] else 0

    def _load_config(self, path: Path | None) -> Iterator[Finding]:
        config = load_config(path)
        self._loaded = config, (service := LocalService.from_config(config))
        yield create_success(
            f"{config.path} has {_format_count(len(config.sources), 'source')} and "
            f"{_format_count(len(config.triggers), 'trigger')}; "
            f"its service is {'' if service.is_running else 'not '}running"
        )
        if message := config.describe_unreachable_triggers():
            yield create_warning(message)
        elif config.sources:
            yield create_success(config.describe_command_sources())

    def _print_findings(self, check: Check) -> None:
        for finding in check.iterate_findings(self._deadline):
            self._counts[finding.level] += 1
            text = Text("\n".join(finding.format_lines(check.subject)))
            text.stylize(_STYLES[finding.level], 0, len(finding.level))
            self._console.print(text)


def _start_checks(config: Config, service: LocalService, deadline: float) -> list[Check]:
    return [
        Check("data directory", partial(check_data_directory, config.data_dir), _DISK_TIMEOUT_FIX),
        Check("ports", partial(check_ports, config, service), "Check web.host and wyoming.host."),
        *(
            Check(
                f"source {source.name}",
                partial(check_source, source, service),
                "It returned neither audio nor an error. Restart the device or its sound server.",
            )
            for source in config.sources
        ),
        Check(
            "broker",
            partial(check_broker, config, service),
            "Check mqtt.host, and that this machine's DNS server responds.",
        ),
        Check("homophones", check_pronunciation, INSTALL_FIX),
        Check("Assist", partial(check_assist, config), "Check homeassistant.url."),
        Check(
            "Slack",
            partial(check_slack, config.slack),
            "Check that this machine reaches slack.base_url, through a proxy if required.",
        ),
        Check("model", partial(check_server, config), "Read the inference server's log.")
        if config.model.server_url
        else Check(
            "model",
            partial(check_model, config, deadline),
            "The first start downloads the model from huggingface.co: let `wsbridge run` finish "
            "that, then try again. If it has, choose a smaller model.name.",
        ),
        Check(
            "speakers",
            partial(check_speakers, config),
            "The first use downloads 34 MB from huggingface.co. Try again: the download resumes.",
        ),
    ]


def _format_heading() -> str:
    return (
        f"wsbridge {__version__}, Python {platform.python_version()}, "
        f"{platform.system()} on {platform.machine()}, {_format_count(get_core_count(), 'core')}"
    )


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
