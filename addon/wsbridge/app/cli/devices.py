"""List the microphones, by the names to use in the config."""

from argparse import ArgumentParser, Namespace

from wsbridge.core.errors import UserError


def configure_parser(parser: ArgumentParser) -> None:
    parser.epilog = "Any substring that matches exactly one name is accepted."


def run_command(arguments: Namespace) -> int:
    from wsbridge.audio.sources.devices import list_input_devices

    devices = list_input_devices()
    if not devices:
        raise UserError(
            "No microphone was found. Check the connection and this user's permissions."
        )
    for device in devices:
        print(device.name)
    return 0
