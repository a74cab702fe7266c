"""Options shared by several commands."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from pathlib import Path


def add_config_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-c",
        "--config",
        type=Path,
        metavar="FILE",
        help="default: ./config.yaml, then config.yaml in your config directory",
    )


def parse_file(text: str) -> Path:
    if "://" in text:  # The message omits `text`, which may hold a password.
        raise ArgumentTypeError("takes files, not URLs. For a stream: wsbridge demo --source URL")
    return Path(text)


def parse_text(text: str) -> str:
    """Decode as UTF-8 the bytes of an argument that the locale's encoding could not decode."""
    try:
        return text.encode(errors="surrogateescape").decode()
    except UnicodeDecodeError:
        raise ArgumentTypeError("must be text in UTF-8, or in the locale's encoding") from None


def parse_integer(minimum: int, maximum: int, text: str) -> int:
    if not (text.isdecimal() and minimum <= int(text) <= maximum):
        raise ArgumentTypeError(f"must be a whole number from {minimum} to {maximum}, got '{text}'")
    return int(text)


def add_action_parsers(
    parser: ArgumentParser, descriptions: dict[str, str]
) -> dict[str, ArgumentParser]:
    """Add one subparser for each action. The -c option is valid before and after the action."""
    add_config_option(parser)
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")
    parsers = {}
    for name, description in descriptions.items():
        # With `SUPPRESS`, an action's parser does not overwrite a preceding -c.
        parsers[name] = actions.add_parser(
            name, help=description, description=description, argument_default=SUPPRESS
        )
        add_config_option(parsers[name])
    return parsers
