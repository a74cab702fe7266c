"""Transcribe the configured sources and publish their phrases and triggers."""

import gc
from argparse import ArgumentParser, Namespace

from wsbridge.app.cli import exit_quietly_on_signals
from wsbridge.app.cli.options import add_config_option


def configure_parser(parser: ArgumentParser) -> None:
    add_config_option(parser)
    parser.set_defaults(is_service=True)


def run_command(arguments: Namespace) -> int:
    exit_quietly_on_signals()
    gc.disable()  # The imported modules are permanent, and scanning them pauses for 0.1 s.

    from wsbridge.app.config.load import load_config

    config = load_config(arguments.config)

    import asyncio

    from wsbridge.app.service import Service

    gc.freeze()
    gc.enable()

    async def run_service() -> None:
        await Service(config).run()

    asyncio.run(run_service())
    return 0
