"""Runs wsbridge from the add-on's options. The defaults are those of its container."""

import os
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from wsbridge.app.cli import execute_command, exit_quietly_on_signals
from wsbridge.app.cpu_check import check_cpu
from wsbridge.core.errors import ModelError

# The watchdog restarts the add-on immediately, and a `ModelError` is not transient.
_EXIT_DELAY_MINUTES = 5


def run_command(arguments: Namespace) -> int:
    exit_quietly_on_signals()
    models = arguments.data / "models"
    os.environ.update(WSBRIDGE_MODELS=str(models), HF_HOME=str(models / "hub"))
    try:
        check_cpu()
        _run_service(arguments)
    except ModelError as error:
        print(f"{error}\nThe add-on stops in {_EXIT_DELAY_MINUTES} minutes.", file=sys.stderr)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(ModelError.exit_status))
        time.sleep(60 * _EXIT_DELAY_MINUTES)
        return error.exit_status
    return 0


def _run_service(arguments: Namespace) -> None:
    import asyncio
    from dataclasses import replace
    from urllib.parse import urlsplit

    from wsbridge.app.addon.audio import get_selected_input
    from wsbridge.app.addon.options import read_options
    from wsbridge.app.addon.serve import serve_addon
    from wsbridge.app.addon.supervisor import Supervisor

    supervisor = Supervisor(arguments.supervisor, os.environ.get("SUPERVISOR_TOKEN", ""))
    options = read_options(arguments.options, get_selected_input(), supervisor)
    config, host = options.config, arguments.host
    peer = urlsplit(arguments.supervisor).hostname
    config = replace(
        config,
        web=replace(
            config.web,
            host=host,
            port=arguments.web_port,
            ingress_peer=peer,
            tls_port=arguments.tls_port,
        ),
        # The Supervisor announces the server, under the host name that Home Assistant can reach.
        wyoming=replace(config.wyoming, host=host, port=arguments.wyoming_port, zeroconf=False),
        data_dir=arguments.data / "state",
    )
    asyncio.run(serve_addon(config, supervisor, has_custom_broker=options.has_custom_broker))


def _build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m wsbridge.app.addon", description=__doc__)
    parser.add_argument("--options", default="/data/options.json", help="a file, or - for stdin")
    parser.add_argument("--data", type=Path, default="/data")
    parser.add_argument("--supervisor", default="http://172.30.32.2", help="also the ingress peer")
    parser.add_argument("--host", default="0.0.0.0")
    parser.add_argument("--web-port", type=int, default=8099)
    parser.add_argument("--tls-port", type=int, default=8443)
    parser.add_argument("--wyoming-port", type=int, default=10300)
    parser.set_defaults(run_command=run_command, is_service=True)
    return parser


if __name__ == "__main__":
    sys.exit(execute_command(_build_parser().parse_args(), check_cpu=False))
