"""Check the config, sources, model, broker and Slack, and print a fix for each failure."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace

from wsbridge.app.cli.options import add_config_option


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sign-in-link",
        action="store_true",
        help="print only the web UI's sign-in link, which contains its token",
    )
    add_config_option(parser)


def run_command(arguments: Namespace) -> int:
    if arguments.sign_in_link:
        from wsbridge.app.config.load import load_config
        from wsbridge.integrations.web.token import get_sign_in_link

        config = load_config(arguments.config)
        print(get_sign_in_link(config.web, config.data_dir))
        return 0

    start_time = time.monotonic()

    from wsbridge.app.doctor.report import Report

    exit_status = Report(start_time).run_checks(arguments.config)
    sys.stdout.flush()
    os._exit(exit_status)  # Skips joining hung checks; child processes also exit
