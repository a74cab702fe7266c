"""Run the service on a bundled clip, with an embedded MQTT broker."""

from argparse import ArgumentParser, Namespace


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        metavar="MIC|URL|FILE",
        help="use this source instead; 'default' is the default microphone",
    )
    parser.add_argument("--port", help="serve the web UI on this port")


def run_command(arguments: Namespace) -> int:
    import asyncio

    from wsbridge.app.demo.run import run_demo

    asyncio.run(run_demo(arguments.source, arguments.port))
    return 0
