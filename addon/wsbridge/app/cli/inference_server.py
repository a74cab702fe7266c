"""Serve the config's models to other machines."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from wsbridge.app.cli import exit_quietly_on_signals
from wsbridge.app.cli.options import add_config_option, parse_integer
from wsbridge.core.errors import ConfigError


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="0.0.0.0 admits other machines; default: %(default)s"
    )
    parser.add_argument(
        "--port", type=partial(parse_integer, 1, 65535), default=8098, help="default: %(default)s"
    )
    parser.add_argument("--cert-file", type=Path, metavar="FILE", help="a PEM certificate, for TLS")
    parser.add_argument(
        "--key-file", type=Path, metavar="FILE", help="its private key, unless it is in that file"
    )
    add_config_option(parser)
    parser.set_defaults(is_service=True)


def run_command(arguments: Namespace) -> int:
    exit_quietly_on_signals()
    if arguments.key_file and not arguments.cert_file:
        raise ConfigError("--key-file requires --cert-file.")

    from wsbridge.app.config.load import load_config

    config = load_config(arguments.config, needs_sources=False)

    import asyncio

    from wsbridge.app.inference_server import serve_models

    asyncio.run(
        serve_models(
            config, arguments.host, arguments.port, arguments.cert_file, arguments.key_file
        )
    )
    return 0
