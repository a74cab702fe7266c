"""Enroll, list and delete the speakers whom wsbridge identifies by voice."""

from argparse import ArgumentParser, Namespace

from wsbridge.app.cli.options import add_action_parsers, parse_file, parse_text

_ACTIONS = {
    "enroll": "Enroll a speaker, or replace one, from about 20 s of that speaker alone.",
    "list": "One line for each enrolled speaker.",
    "delete": "Erase a speaker's embedding.",
}


def configure_parser(parser: ArgumentParser) -> None:
    parsers = add_action_parsers(parser, _ACTIONS)
    for name in ("enroll", "delete"):
        parsers[name].add_argument("name", type=parse_text, metavar="NAME")
    parsers["enroll"].add_argument(
        "files", nargs="+", type=parse_file, metavar="FILE", help="audio or video; - reads stdin"
    )


def run_command(arguments: Namespace) -> int:
    from wsbridge.app import speaker_actions
    from wsbridge.app.config.load import load_config

    config = load_config(arguments.config, needs_sources=False)
    if arguments.action == "enroll":
        speaker_actions.enroll_speaker(config, arguments.name, arguments.files)
    elif arguments.action == "delete":
        speaker_actions.delete_speaker(config, arguments.name)
    else:
        speaker_actions.print_speakers(config)
    return 0
