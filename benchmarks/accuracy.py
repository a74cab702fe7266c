"""Word errors beside offline faster-whisper: English, other languages, quiet speech and noise."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from benchmarks.corpus import (
    Clip,
    apply_gain,
    apply_impulse_response,
    create_corpus_parser,
    list_clips,
    read_audio,
)
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.peers.offline import get_transcripts
from benchmarks.scoring import Errors, compute_percentiles, compute_phrase_delays
from benchmarks.splits import SPLIT_NAMES, list_split
from wsbridge.app.config.load import parse_config
from wsbridge.app.offline import get_offline_source, run_offline
from wsbridge.app.transcribe import FileTranscriber
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.settings import PARAKEET, PARAKEET_LANGUAGES, ModelConfig
from wsbridge.core.events import Event, Finalized, Phrase
from wsbridge.core.samples import SAMPLE_RATE, Samples, get_duration
from wsbridge.inference.in_process import InProcessClient, InProcessSecondPass
from wsbridge.pipeline.recording import detect_speech

LANGUAGES = ("de", "es", "fr", "pt", "zh", "ja")
_LEAD_IN_SECONDS, _TAIL_SECONDS = 0.5, 2.0


@dataclass
class LiveRun:
    """A clip through the service's pipeline, where an inference lasts its one-thread CPU time."""

    clip: Clip
    word_texts: list[str] = field(default_factory=list)
    phrases: list[tuple[str, float]] = field(default_factory=list)  # (text, publication time)
    cpu_seconds: dict[str, float] = field(default_factory=lambda: {"first": 0.0, "second": 0.0})

    def handle_event(self, now: float, event: Event) -> None:
        if isinstance(event, Finalized):
            self.word_texts.append(event.text)
        elif isinstance(event, Phrase):
            self.phrases.append((event.text, now - _LEAD_IN_SECONDS))

    def record_inference(self, model: str, seconds: float) -> float:
        self.cpu_seconds[model] += seconds
        return seconds

    @property
    def text(self) -> str:
        return " ".join(text for text, _ in self.phrases)


@cache
def load_model(name: str, language: str) -> LocalRecognizer:
    recognizer = LocalRecognizer(ModelConfig(name=name, device="cpu"), threads=1)
    recognizer.warm_up(language)
    return recognizer


def run_live_pipeline(
    clip: Clip, language: str = "en", change: Callable[[Samples], Samples] = np.asarray
) -> LiveRun:
    run, config = LiveRun(clip), parse_config({"model": {"language": language}})
    whisper = load_model("base", "en" if language == "en" else "auto")
    first = InProcessClient(whisper, partial(run.record_inference, "first"))
    second = InProcessSecondPass(
        load_model(PARAKEET, "en"), PARAKEET_LANGUAGES, partial(run.record_inference, "second")
    )
    padding = [round(seconds * SAMPLE_RATE) for seconds in (_LEAD_IN_SECONDS, _TAIL_SECONDS)]
    audio = detect_speech([np.pad(change(clip.audio), padding)])
    run_offline(config, get_offline_source(config), first, audio, run.handle_event, second)
    return run


@cache
def load_transcriber() -> FileTranscriber:
    """Load the models as `wsbridge transcribe` does without a config, with language detection."""
    return FileTranscriber(parse_config({"model": {"device": "cpu"}}))


def transcribe_audio(audio: Samples) -> str:
    events: list[Event] = []
    load_transcriber().transcribe_audio(detect_speech([audio]), events.append)
    return " ".join(event.text for event in events if isinstance(event, Phrase))


def count_errors(clips: Sequence[Clip], texts: Sequence[str], language: str = "en") -> Errors:
    pairs = zip(clips, texts, strict=True)
    return sum((Errors.from_texts(clip.text, text, language) for clip, text in pairs), Errors())


def compare_systems(clips: Sequence[Clip], language: str = "en") -> Row:
    runs = [run_live_pipeline(clip, language) for clip in clips]
    load_transcriber()
    start_time = time.process_time()
    transcripts = [transcribe_audio(clip.audio) for clip in clips]
    transcribe_seconds = time.process_time() - start_time
    texts = {
        "Live phrases": [run.text for run in runs],
        "Live words": [" ".join(run.word_texts) for run in runs],
        "transcribe": transcripts,
        "Offline faster-whisper": get_transcripts(clips, language),
    }
    errors = {name: count_errors(clips, value, language) for name, value in texts.items()}
    seconds = sum(get_duration(clip.audio) for clip in clips)
    cores = (sum(run.cpu_seconds[key] for run in runs) / seconds for key in ("first", "second"))
    delays = [d for run in runs for d in compute_phrase_delays(run.clip.word_ends, run.phrases)]
    return {
        "Seconds": round(seconds),
        "Words": errors["transcribe"].words,
        **{f"{name}, errors %": f"{value.percent:.1f}" for name, value in errors.items()},
        "Phrase delay p50 / p95, s": "{:.2f} / {:.2f}".format(*compute_percentiles(delays))
        if delays
        else "",
        "Cores, first + second pass": "{:.2f} + {:.2f}".format(*cores),
        "Cores, transcribe": f"{transcribe_seconds / seconds:.2f}",
    }


def measure_english(arguments: Namespace) -> Iterator[Row]:
    for split in arguments.splits:
        for kind in ("read", "meetings"):
            clips = list_split(arguments.corpus, split, kind)
            yield {"Speech": f"{kind}, {split}", **compare_systems(clips)}


def measure_languages(arguments: Namespace) -> Iterator[Row]:
    for split in arguments.splits:
        for language in LANGUAGES:
            if clips := list_split(arguments.corpus, split, "languages", language):
                yield {"Speech": f"{language}, {split}", **compare_systems(clips, language)}


def measure_conditions(arguments: Namespace) -> Iterator[Row]:
    clips = list_split(arguments.corpus, "untuned", "read")[:2]
    changes = {
        "as recorded": partial(apply_gain, decibels=0),
        "-30 dB": partial(apply_gain, decibels=-30),
    }
    for room in list_clips(arguments.corpus, "rir/*"):
        changes[room.path.stem] = partial(apply_impulse_response, response=read_audio(room.path))
    for name, change in changes.items():
        errors = count_errors(
            clips, [run_live_pipeline(clip, change=change).text for clip in clips]
        )
        yield {"Read speech": name, "Live phrases, errors %": f"{errors.percent:.1f}"}


def measure_noise(arguments: Namespace) -> Iterator[Row]:
    clips = list_clips(arguments.corpus, "noise/*")
    for decibels in (0, 10, 20):
        change = partial(apply_gain, decibels=decibels)
        texts = {
            "Live, en": [run_live_pipeline(clip, "en", change).text for clip in clips],
            "Live, de": [run_live_pipeline(clip, "de", change).text for clip in clips],
            "transcribe": [transcribe_audio(change(clip.audio)) for clip in clips],
        }
        yield {
            "Noise": f"+{decibels} dB",
            "Minutes": round(sum(get_duration(clip.audio) for clip in clips) / 60),
            **{name: list(filter(None, value)) or 0 for name, value in texts.items()},
        }


def main() -> None:
    parts = {
        part.__name__.removeprefix("measure_"): part
        for part in (measure_english, measure_languages, measure_conditions, measure_noise)
    }
    parser = create_corpus_parser(__doc__)
    parser.add_argument("--splits", nargs="+", choices=SPLIT_NAMES, default=SPLIT_NAMES)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(format_table([print_progress(row) for row in parts[name](arguments)]), flush=True)


if __name__ == "__main__":
    main()
