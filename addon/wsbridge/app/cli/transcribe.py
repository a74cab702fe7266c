"""Transcribe recordings."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsbridge.app.cli.options import add_config_option, parse_file
from wsbridge.core.errors import ConfigError

if TYPE_CHECKING:
    from wsbridge.app.config.root import Config


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=parse_file, metavar="FILE", help="audio or video; - reads stdin"
    )
    parser.add_argument("--format", choices=("text", "jsonl", "srt", "vtt", "rttm"), default="text")
    parser.add_argument(
        "--output-dir", type=Path, metavar="DIR", help="write one file for each recording"
    )
    parser.add_argument(
        "--language", metavar="CODE", help="such as de; default: the config's, else detected"
    )
    parser.add_argument(
        "--model",
        metavar="NAME",
        help="parakeet, a Whisper size, a Hugging Face id or a directory; default: the best",
    )
    parser.add_argument(
        "--audio-track", type=int, metavar="N", help="counted from 0; default: the default track"
    )
    parser.add_argument(
        "--live", action="store_true", help="give the phrases that the service would publish"
    )
    parser.add_argument("--diarize", action="store_true", help="label each phrase with its speaker")
    add_config_option(parser)


def run_command(arguments: Namespace) -> int:
    from wsbridge.app.config.load import load_config
    from wsbridge.app.transcribe_output import TranscriptWriter

    config = _apply_options(load_config(arguments.config, needs_sources=False), arguments)
    files = list(dict.fromkeys(arguments.files))  # Overlapping globs repeat a file.
    writer = TranscriptWriter(files, arguments.format, arguments.output_dir)

    from wsbridge.app.transcribe import FileTranscriber
    from wsbridge.app.transcribe_files import is_short_input, transcribe_files

    diarize = arguments.diarize or arguments.format == "rttm"
    transcriber = FileTranscriber(
        config, is_live=arguments.live, diarize=diarize, is_short=is_short_input(files)
    )
    if arguments.format == "rttm":
        transcriber.check_segmentation_model()
    return 0 if transcribe_files(files, transcriber, writer, arguments.audio_track) else 1


def _apply_options(config: "Config", arguments: Namespace) -> "Config":
    from voluptuous import Invalid

    from wsbridge.asr.settings import OFF, parse_language_tag, parse_model_name

    changes: dict[str, Any] = {}
    if arguments.format != "rttm":  # No other format uses that model's output.
        changes["speaker_segmentation"] = OFF
    option = "--language"
    try:
        if arguments.language is not None:
            language = parse_language_tag(arguments.language)
            changes |= {"language": language, "is_language_default": False, "script": None}
        option = "--model"
        if arguments.model is not None:
            changes |= {"name": parse_model_name(arguments.model), "server_url": None}
            # The second-pass model would otherwise replace the requested model.
            if not arguments.live:
                changes["second_pass"] = OFF
        option = "--language and --model"
        return replace(config, model=replace(config.model, **changes))
    except Invalid as error:
        raise ConfigError(f"{option}: {error.msg}") from None
