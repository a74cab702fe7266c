"""Test audio of a given duration, with its reference text and word timestamps."""

import wave
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks.corpus import SPLITS, Clip, list_clips
from tests.support.speech import encode_pcm, generate_silence
from wsbridge.core.samples import SAMPLE_RATE, Samples, get_duration

# Read speech is last, because `is_real_time` is evaluated on the last third.
MIXED = ("meeting/*", "read/*")
_MIN_EXCERPT_SECONDS = 10.0
_CUT_TOLERANCE_SECONDS = 2.5  # Maximum distance by which a cut moves to reach a pause
_PAUSE_SAMPLES = SAMPLE_RATE // 4
_GAP_SECONDS = 0.6


@dataclass(frozen=True)
class Speech:
    audio: Samples
    text: str
    word_ends: list[tuple[str, float]]

    @classmethod
    def from_clip(cls, clip: Clip, seconds: float = np.inf) -> Self:
        """Take about `seconds` of `clip`, cut at a pause; all of it without word timestamps."""
        if not clip.word_ends or get_duration(clip.audio) <= seconds + _CUT_TOLERANCE_SECONDS:
            return cls(clip.audio, clip.text, clip.word_ends)
        cut = _find_quietest_index(
            clip.audio,
            max(seconds - _CUT_TOLERANCE_SECONDS, seconds / 2),
            seconds + _CUT_TOLERANCE_SECONDS,
        )
        words = [(word, end) for word, end in clip.word_ends if end * SAMPLE_RATE <= cut]
        return cls(clip.audio[:cut], " ".join(word for word, _ in words), words)

    @classmethod
    def from_parts(cls, parts: Sequence[Self], lead_in: float = 0.0) -> Self:
        audio, words, offset = [generate_silence(lead_in)], [], lead_in
        for part in parts:
            audio += [part.audio, generate_silence(_GAP_SECONDS)]
            words += [(word, offset + end) for word, end in part.word_ends]
            offset += get_duration(part.audio) + _GAP_SECONDS
        return cls(np.concatenate(audio), " ".join(part.text for part in parts), words)

    @property
    def seconds(self) -> float:
        return get_duration(self.audio)


def add_excerpt_options(parser: ArgumentParser, seconds: float, *patterns: str) -> None:
    add = parser.add_argument
    add("--half", choices=SPLITS, default="held-out")
    add("--clips", nargs="+", default=patterns, metavar="GLOB", help="default: %(default)s")
    add(
        "--seconds",
        type=float,
        default=seconds,
        help="audio duration, or inf; default: %(default)s",
    )


def select_excerpts(arguments: Namespace) -> list[Speech]:
    """Divide `arguments.seconds` evenly among the patterns, then among their clips."""
    excerpts, seconds_per_pattern = [], arguments.seconds / len(arguments.clips)
    for pattern in arguments.clips:
        clips = _find_clips(arguments.corpus, pattern, arguments.half)
        clips = clips[: max(int(min(seconds_per_pattern / _MIN_EXCERPT_SECONDS, len(clips))), 1)]
        excerpts += [Speech.from_clip(clip, seconds_per_pattern / len(clips)) for clip in clips]
    return excerpts


def add_command_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--commands", type=int, default=16, help="command count; default: %(default)s")
    add("--command-clips", default="commands/*-en-*", metavar="GLOB", help="default: %(default)s")


def load_commands(arguments: Namespace) -> list[Speech]:
    clips = _find_clips(arguments.corpus, arguments.command_clips, "all")
    return [Speech.from_clip(clips[index % len(clips)]) for index in range(arguments.commands)]


def generate_room_tone(seconds: float) -> Samples:
    """Return pink noise at -55 dBFS, like a quiet room through a low-cost microphone."""
    length = round(seconds * SAMPLE_RATE)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=length))
    frequencies = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    noise = np.fft.irfft(spectrum / np.sqrt(np.maximum(frequencies, 50)), length)
    return (noise / noise.std() * 10 ** (-55 / 20)).astype(np.float32)


def save_wav(path: Path, parts: Iterable[Samples]) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for part in parts:
            file.writeframes(encode_pcm(part))
    return path


def _find_clips(corpus: Path, pattern: str, half: str) -> list[Clip]:
    if clips := list_clips(corpus, pattern, half):
        return clips
    raise SystemExit(f"No recordings match {pattern} in {corpus} ({half} half); see --help.")


def _find_quietest_index(audio: Samples, earliest: float, latest: float) -> int:
    first = round(earliest * SAMPLE_RATE)
    energy = np.cumsum(np.square(audio[first : round(latest * SAMPLE_RATE)], dtype=np.float64))
    window_energy = energy[_PAUSE_SAMPLES:] - energy[:-_PAUSE_SAMPLES]
    return first + int(window_energy.argmin()) + _PAUSE_SAMPLES // 2
