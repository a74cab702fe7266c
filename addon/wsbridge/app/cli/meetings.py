"""Import, list, search, correct, export, send and delete stored meetings."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import date, datetime
from functools import partial

from wsbridge.app.cli.options import add_action_parsers, parse_file, parse_integer, parse_text

_MAX_COUNT = 1_000_000
_ACTIONS = {
    "list": "One line for each meeting, newest first.",
    "search": "Phrases that contain the words, newest meeting first; exit status 1 if none.",
    "export": "Write a meeting's transcript to standard output.",
    "send": "Post a finished meeting to a configured Slack channel, as a new thread.",
    "import": "Transcribe a recording, store it as a meeting, and print its id.",
    "rename-speaker": "Name a speaker of a finished meeting. An existing name merges the two.",
    "correct-phrase": "Set the text of one phrase of a finished meeting.",
    "replace-text": "Replace whole words, in any case, throughout a finished meeting.",
    "delete": "Erase a meeting from this machine. What is already in Slack stays there.",
}


def configure_parser(parser: ArgumentParser) -> None:
    parsers = add_action_parsers(parser, _ACTIONS)
    for name in ("export", "send", "delete", "rename-speaker", "correct-phrase", "replace-text"):
        parsers[name].add_argument("id", metavar="ID")
    parsers["import"].add_argument("file", type=parse_file, metavar="FILE", help="audio or video")
    parsers["import"].add_argument(
        "--title", type=parse_text, default=None, help="default: the file's name"
    )
    parsers["rename-speaker"].add_argument(
        "speaker", type=parse_text, metavar="SPEAKER", help="such as 'Speaker 2'"
    )
    parsers["rename-speaker"].add_argument("name", type=parse_text, metavar="NAME")
    parsers["correct-phrase"].add_argument(
        "phrase", metavar="PHRASE", help="its timestamp as 'search' prints it, such as 01:23"
    )
    parsers["correct-phrase"].add_argument("text", type=parse_text, metavar="TEXT")
    parsers["replace-text"].add_argument("old", type=parse_text, metavar="OLD")
    parsers["replace-text"].add_argument(
        "new", type=parse_text, metavar="NEW", help="'' deletes the words"
    )
    parsers["send"].add_argument(
        "channel", type=parse_text, metavar="CHANNEL", help="a name without #, or an id"
    )
    parsers["export"].add_argument(
        "--format",
        choices=("md", "txt", "srt", "vtt", "jsonl", "rttm"),
        default="md",
        help="default: md",
    )
    search = parsers["search"]
    search.add_argument("words", type=parse_text, nargs="+", metavar="WORD")
    search.add_argument(
        "--limit",
        type=partial(parse_integer, 1, _MAX_COUNT),
        default=100,
        help="default: 100 phrases",
    )
    search.add_argument(
        "--since", type=_parse_date, default=None, metavar="DATE", help="such as 2026-03-01"
    )
    search.add_argument(
        "--context",
        type=partial(parse_integer, 0, _MAX_COUNT),
        default=0,
        metavar="N",
        help="also show N phrases before and after each match",
    )


def run_command(arguments: Namespace) -> int:
    from wsbridge.app.config.load import load_config
    from wsbridge.app.meeting_actions import execute_action

    return execute_action(arguments, load_config(arguments.config, needs_sources=False))


def _parse_date(text: str) -> datetime:
    try:
        parsed = datetime.fromisoformat(text.strip())
    except ValueError:
        parsed = None
    if not parsed or not date(1970, 1, 2) <= parsed.date() < date(9999, 1, 1):
        raise ArgumentTypeError("must be a date such as 2026-03-01, or '2026-03-01 14:00'")
    return parsed
