"""The command line. Each command is a module with `configure_parser` and `run_command`.

Those modules import their slow dependencies inside `run_command`, which keeps `--help` fast.
"""

import argparse
import errno
import logging
import os
import signal
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

from wsbridge import __version__
from wsbridge.app import cpu_check
from wsbridge.core.errors import UserError
from wsbridge.core.logs import flush_logs, start_logging

START_TIME_NS = time.time_ns()  # Taken before any config file is read

_COMMANDS = (
    "run",
    "demo",
    "transcribe",
    "devices",
    "match",
    "doctor",
    "meetings",
    "speakers",
    "backup",
    "restore",
    "inference-server",
)
_DISK_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(argv: Sequence[str] | None = None) -> int:
    return execute_command(_build_parser().parse_args(argv))


def execute_command(arguments: argparse.Namespace, *, check_cpu: bool = True) -> int:
    """Run a command. One that sets `is_service` ends the process instead of returning."""
    # Child processes inherit these. Idle BLAS threads spin, and both libraries send telemetry.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The parent process closed this stream
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, TextIOWrapper):  # JSON and WebVTT are UTF-8 in every locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    start_logging()
    if not getattr(arguments, "is_service", False):
        return _run_with_error_handling(arguments, check_cpu)
    try:
        status = _run_with_error_handling(arguments, check_cpu)
    except Exception:
        logging.exception("wsbridge stopped because of an internal error")
        status = 1
    return _exit_process(status)


def _run_with_error_handling(arguments: argparse.Namespace, check_cpu: bool) -> int:
    try:
        if check_cpu and cpu_check.is_below_baseline():
            cpu_check.check_cpu()
        status = int(arguments.run_command(arguments))
        if not getattr(arguments, "is_service", False):
            sys.stdout.flush()
        return status
    except UserError as error:
        flush_logs()
        print(error, file=sys.stderr, flush=True)
        return error.exit_status
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if error.errno in _DISK_FULL_ERRORS:
            print(f"Cannot write the output: {error.strerror}.", file=sys.stderr)
        elif not isinstance(error, BrokenPipeError):  # As in `wsbridge transcribe | head`
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _exit_process(status: int) -> NoReturn:
    """Skip interpreter shutdown, which aborts if a capture thread is inside a native library."""
    flush_logs()
    os._exit(status)


def exit_quietly_on_signals() -> None:
    """Install start-up signal handlers, which the running service replaces with its own."""
    # `ConfigWatcher` detects changes made during start-up
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: _exit_process(0))


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="wsbridge", description="Live local speech to text for MQTT, Home Assistant and Slack."
    )
    parser.add_argument("--version", action="version", version=f"wsbridge {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"wsbridge.app.cli.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure_parser(command)
        command.set_defaults(run_command=module.run_command)
    return parser
