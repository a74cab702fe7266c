"""Show which triggers a text or a recording fires."""

from argparse import ArgumentParser, Namespace

from wsbridge.app.cli.options import add_config_option, parse_file, parse_text
from wsbridge.core.errors import ConfigError, UserError


def configure_parser(parser: ArgumentParser) -> None:
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument(
        "text", type=parse_text, nargs="*", default=[], metavar="TEXT", help="as it would be said"
    )
    inputs.add_argument(
        "--audio",
        nargs="+",
        type=lambda text: str(parse_file(text)),
        metavar="FILE",
        help="run each recording through the service's pipeline",
    )
    parser.add_argument(
        "--source", type=parse_text, metavar="NAME", help="default: the triggers of all sources"
    )
    add_config_option(parser)


def run_command(arguments: Namespace) -> int:
    import json

    from voluptuous import Invalid

    from wsbridge.app.config.load import load_config
    from wsbridge.pipeline.settings import SourceNames
    from wsbridge.triggers.registry import TriggerRegistry

    config = load_config(arguments.config, needs_sources=False)
    try:
        slug = arguments.source and SourceNames(config.sources).resolve_slug(arguments.source)
    except Invalid as error:
        raise ConfigError(f"--source: {error.msg}") from None
    registry = TriggerRegistry(config.triggers, config.sources, config.model)
    result = registry.match_text(" ".join(arguments.text), slug)
    if arguments.audio and config.triggers:
        from wsbridge.app.match_audio import print_matches

        return 0 if print_matches(arguments.audio, config, slug) else 1
    for match in result.matches:
        print(json.dumps({"trigger": match.trigger.id, "slots": match.slots}, ensure_ascii=False))
    if result.matches:
        return 0
    if not (miss := result.miss):
        if config.triggers:
            raise UserError(f"No trigger fires. {result.reason}")
        location = f"in {config.path}" if config.path else "without a config file"
        raise UserError(f"There are no triggers to match {location}.")
    raise UserError(
        f'No trigger fires. The nearest is {miss.trigger.id}: "{miss.sentence}". {miss.reason}'
    )
