"""Command-line options shared by the trigger benchmarks."""

from argparse import ArgumentParser

from benchmarks.corpus import SPLITS, create_corpus_parser


def create_trigger_parser(description: str | None, default_split: str | None) -> ArgumentParser:
    """With `default_split` None, the parser has no --split option."""
    parser = create_corpus_parser(description)
    if default_split:
        parser.add_argument("--split", choices=SPLITS, default=default_split)
    parser.add_argument("--second-pass", choices=["auto", "off"], default="auto")
    return parser
