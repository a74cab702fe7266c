"""The command line that these benchmarks share."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from benchmarks.corpus import SPLITS, Clip, create_corpus_parser, list_clips
from benchmarks.harness.report import Row, format_table, print_progress


def run_parts(
    summary: str | None, parts: Mapping[str, Callable[[Namespace], Iterable[Row]]]
) -> None:
    parser = create_corpus_parser(summary)
    parser.add_argument("--half", choices=SPLITS, default="held-out")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--plots", type=Path, help="output directory for plots, such as docs/images"
    )
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(format_table([print_progress(row) for row in parts[name](arguments)]), flush=True)


def list_speech_clips(arguments: Namespace) -> tuple[list[Clip], list[Clip]]:
    """Return the read-speech clips and the meeting clips."""
    read, meeting = (
        list_clips(arguments.corpus, f"{kind}/*", arguments.half) for kind in ("read", "meeting")
    )
    return read, meeting
