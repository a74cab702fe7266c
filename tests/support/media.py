"""Writes audio files in any format that FFmpeg supports."""

import subprocess

from tests.support.processes import find_program
from tests.support.speech import encode_pcm

RAW_INPUT = ("-f", "s16le", "-ar", "16000", "-ac", "1", "-i", "pipe:")


def build_ffmpeg_command(*arguments):
    return [
        find_program("ffmpeg"),
        "-hide_banner",
        "-loglevel",
        "error",
        "-y",
        *map(str, arguments),
    ]


def save_audio(samples, path, *options):
    subprocess.run(
        build_ffmpeg_command(*RAW_INPUT, *options, path), input=encode_pcm(samples), check=True
    )
    return path
