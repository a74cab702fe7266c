"""`wsbridge transcribe` beside stock faster-whisper, as whole commands. Target: 2x faster."""

import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import create_corpus_parser
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.resources import ResourceMonitor
from benchmarks.harness.speech import (
    Speech,
    generate_room_tone,
    save_wav,
)
from benchmarks.peers import offline
from benchmarks.peers.environments import get_environment_variables
from benchmarks.scoring import Errors
from benchmarks.splits import SPLIT_NAMES, list_split
from tests.support.harness import WSBRIDGE
from wsbridge.app.config.root import Config
from wsbridge.app.transcribe import FileTranscriber
from wsbridge.core.samples import SAMPLE_RATE, Samples

OURS = "wsbridge"
OUR_OPTIONS = {
    OURS: (),
    "english": ("--language", "en"),
    "whisper": ("--language", "en", "--model", "base"),
}
PEERS = {
    "default": ("faster-whisper, defaults (beam 5)", ()),
    "greedy": ("faster-whisper, beam 1 and voice filter", ("--greedy",)),
    "batched": ("faster-whisper, beam 1, batched", ("--greedy", "--batched")),
}
_SPEECH_INTERVAL_SECONDS = 900  # Interval between speech clips in the long file


@dataclass(frozen=True)
class Run:
    name: str
    seconds: float
    cpu_seconds: float
    megabytes: float
    text: str

    def to_row(self, reference: str, recording: str) -> Row:
        return {
            "Recording": recording,
            "System": self.name,
            "Seconds": f"{self.seconds:.1f}",
            "CPU seconds": f"{self.cpu_seconds:.1f}",
            "Word errors %": f"{Errors.from_texts(reference, self.text).percent:.1f}",
            "Peak MB": f"{self.megabytes:.0f}",
        }


def run_transcription(system: str, files: list[Path]) -> Run:
    if system in OUR_OPTIONS:
        config = files[0].with_name("config.yaml")  # overrides the user's config
        config.write_text("model: {device: cpu}\n")
        options = OUR_OPTIONS[system]
        name, env = " ".join([OURS, *options]), None
        command = [*WSBRIDGE, "transcribe", *files, "-c", config, *options]
    else:
        name, options = PEERS[system]
        command, env = (
            offline.build_command(files, "en", "base.en", *options),
            get_environment_variables(),
        )
    start_time = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)
    with ResourceMonitor(process.pid, interval=0.2) as monitor:
        text, _ = process.communicate()
        seconds = time.perf_counter() - start_time
    if process.returncode:
        raise SystemExit(f"{name} ended with status {process.returncode}.")
    text = re.sub(r"(?m)^==> .* <==$", "", text)
    return Run(name, seconds, monitor.samples[-1].cpu_seconds, monitor.peak_megabytes, text)


def generate_sparse_speech(excerpts: list[Speech]) -> Iterator[Samples]:
    room_tone = generate_room_tone(_SPEECH_INTERVAL_SECONDS)
    for excerpt in excerpts:
        yield excerpt.audio
        yield room_tone[len(excerpt.audio) :]


def main() -> None:
    parser = create_corpus_parser(__doc__)
    parser.add_argument("--split", choices=SPLIT_NAMES, default="untuned")
    systems = {"nargs": "*", "choices": (*OUR_OPTIONS, *PEERS), "help": "default: %(default)s"}
    parser.add_argument("--systems", default=[*OUR_OPTIONS, *PEERS], **systems)
    parser.add_argument("--hours", type=float, default=3, help="of the long, mostly quiet file")
    parser.add_argument("--long-systems", default=[OURS], **systems)
    arguments = parser.parse_args()
    parts = [
        Speech.from_clip(clip)
        for kind in ("read", "meetings")
        for clip in list_split(arguments.corpus, arguments.split, kind)
    ]
    reference, rows, seconds = " ".join(part.text for part in parts), [], {}
    FileTranscriber(Config())  # Downloads and converts the models outside the timed runs

    with TemporaryDirectory() as directory:
        files = [
            save_wav(Path(directory) / f"{n}.wav", [part.audio]) for n, part in enumerate(parts)
        ]
        recording = f"{sum(part.seconds for part in parts):.0f} s in {len(parts)} files"
        for system in sorted(arguments.systems, key=lambda name: name != OURS):
            run = run_transcription(system, files)
            seconds[system] = run.seconds
            ratio = (
                {"Time over ours": f"{run.seconds / seconds[OURS]:.1f}x"} if OURS in seconds else {}
            )
            rows.append(print_progress(run.to_row(reference, recording) | ratio))

        if count := round(arguments.hours * 3600 / _SPEECH_INTERVAL_SECONDS):
            excerpts = [parts[index % len(parts)] for index in range(count)]
            reference = " ".join(excerpt.text for excerpt in excerpts)
            file = save_wav(Path(directory) / "long.wav", generate_sparse_speech(excerpts))
            recording = f"{file.stat().st_size / 2 / SAMPLE_RATE / 3600:.3g} h, mostly quiet"
            for system in arguments.long_systems:
                rows.append(
                    print_progress(run_transcription(system, [file]).to_row(reference, recording))
                )
    print(format_table(rows))


if __name__ == "__main__":
    main()
