"""Recordings and reference transcripts, in the layout that docs/benchmarks.md describes."""

import os
from argparse import ArgumentParser
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event

import numpy as np

from wsbridge.audio.sources.stream import Stream
from wsbridge.core.samples import Samples

DEFAULT_DIRECTORY = Path(
    os.environ.get("WSBRIDGE_CORPUS") or Path(__file__).parents[2] / "shared" / "corpus"
)
SPLITS = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}
_AUDIO_SUFFIXES = (".flac", ".wav", ".opus", ".ogg", ".mp3")


def create_corpus_parser(description: str | None, epilog: str | None = None) -> ArgumentParser:
    """Return a parser with the --corpus option."""
    parser = ArgumentParser(description=description, epilog=epilog)
    parser.add_argument("--corpus", type=Path, default=DEFAULT_DIRECTORY)
    return parser


def read_audio(path: Path) -> Samples:
    return np.concatenate(list(Stream(str(path), real_time=False).read(Event())))


@dataclass(frozen=True)
class Clip:
    path: Path

    @cached_property
    def audio(self) -> Samples:
        return read_audio(self.path)

    @property
    def text(self) -> str:
        """The reference transcript; empty for a recording without speech."""
        reference = self.path.with_suffix(".txt")
        return reference.read_text().strip() if reference.exists() else ""

    @property
    def word_ends(self) -> list[tuple[str, float]]:
        """(word, end time) pairs, or [] if the corpus has no word timestamps."""
        table = self.path.with_suffix(".words.tsv")
        lines = table.read_text().splitlines() if table.exists() else []
        return [(row[2], float(row[1])) for row in (line.split("\t") for line in lines)]


def list_clips(directory: Path, pattern: str, half: str = "all") -> list[Clip]:
    """Return the clips that match the glob `pattern`. Splits alternate in name order."""
    paths = sorted(path for path in directory.glob(pattern) if path.suffix in _AUDIO_SUFFIXES)
    return [Clip(path) for path in paths[SPLITS[half]]]


def apply_impulse_response(audio: Samples, response: Samples) -> Samples:
    """Convolve `audio` with a room's impulse `response`, preserving its level."""
    length = len(audio) + len(response) - 1
    size = 1 << length.bit_length()
    reverberant = np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(response, size))[:length]
    return (reverberant * np.linalg.norm(audio) / np.linalg.norm(reverberant)).astype(np.float32)


def add_noise(audio: Samples, noise: Samples, decibels_down: float) -> Samples:
    noise = np.resize(noise, len(audio))
    return audio + apply_gain(noise * (audio.std() / noise.std()), -decibels_down)


def apply_gain(audio: Samples, decibels: float) -> Samples:
    return np.clip(audio * np.float32(10 ** (decibels / 20)), -1, 1)
