"""Restore data_dir from a backup. The service must be stopped."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from wsbridge.app.cli.options import add_config_option


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="written by 'wsbridge backup'")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the files that data_dir already has"
    )
    add_config_option(parser)


def run_command(arguments: Namespace) -> int:
    from wsbridge.app.backup import restore_backup
    from wsbridge.app.config.load import load_config

    data_directory = load_config(arguments.config, needs_sources=False).data_dir
    unsent_ids = restore_backup(arguments.file, data_directory, overwrite=arguments.overwrite)
    print(f"Restored {data_directory}.", file=sys.stderr)
    for meeting_id in unsent_ids:
        print(
            f"The Slack thread of {meeting_id} was incomplete at the time of the backup. "
            "If it still is, post the meeting again with 'wsbridge meetings send'.",
            file=sys.stderr,
        )
    return 0
