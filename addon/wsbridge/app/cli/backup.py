"""Write a consistent copy of data_dir to a file, also while the service runs."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from wsbridge.app.cli.options import add_config_option


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the ZIP archive to write")
    add_config_option(parser)


def run_command(arguments: Namespace) -> int:
    from wsbridge.app.backup import create_backup
    from wsbridge.app.config.load import list_config_files, load_config

    config = load_config(arguments.config, needs_sources=False)
    meeting_count = create_backup(config.data_dir, arguments.file, list_config_files(config))
    print(f"Backed up {config.data_dir}, with {meeting_count} meeting(s).", file=sys.stderr)
    return 0
