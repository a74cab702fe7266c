"""Plays recordings through the service's pipeline, without a second pass, and scores the output."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace

import numpy as np

from benchmarks.corpus import Clip
from benchmarks.scoring import Errors, compute_delays, compute_percentiles
from wsbridge.app.config.load import parse_config
from wsbridge.app.offline import get_offline_source, run_offline
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.events import Event, Finalized, Phrase
from wsbridge.core.samples import SAMPLE_RATE, Samples, get_duration
from wsbridge.inference.in_process import InProcessClient
from wsbridge.pipeline.recording import detect_speech

LEADING_SILENCE_SECONDS = 0.5
_hypothesis_cache: dict[object, tuple[Hypothesis, float]] = {}


@cache
def _get_recognizer() -> LocalRecognizer:
    return LocalRecognizer(ModelConfig(device="cpu"), threads=1)


def recognize_window(window: Window) -> tuple[Hypothesis, float]:
    """Return the hypothesis and its CPU seconds, cached across runs."""
    key = (
        hash(window.audio.tobytes()),
        window.start,
        window.language,
        window.prompt,
        window.prefix,
        window.speech_strength,
        window.ends_in_silence,
    )
    if key not in _hypothesis_cache:
        model, start_time = _get_recognizer().get_model(window.language), time.thread_time()
        _hypothesis_cache[key] = model.transcribe_window(window), time.thread_time() - start_time
    return _hypothesis_cache[key]


def pad_audio(audio: Samples) -> Samples:
    return np.pad(audio, (round(LEADING_SILENCE_SECONDS * SAMPLE_RATE), 2 * SAMPLE_RATE))


@dataclass
class Run:
    clip: Clip
    language: str
    events: list[tuple[float, Event]] = field(default_factory=list)  # (time in the clip, event)
    model_seconds: float = 0.0
    seconds: float = 0.0

    @property
    def phrases(self) -> list[str]:
        return [event.text for _, event in self.events if isinstance(event, Phrase)]

    @property
    def errors(self) -> Errors:
        return Errors.from_texts(self.clip.text, " ".join(self.phrases), self.language)

    @property
    def delays(self) -> list[float]:
        finalized = [
            (event_time, event) for event_time, event in self.events if isinstance(event, Finalized)
        ]
        words = [(word.text, event_time) for event_time, event in finalized for word in event.words]
        return compute_delays(self.clip.word_ends, words) if words and self.clip.word_ends else []


def run_clip(
    clip: Clip,
    language: str = "en",
    change: Callable[[Samples], Samples] = lambda audio: audio,
    **keys: object,
) -> Run:
    """Play `clip` to the service's pipeline. Each inference takes its CPU time on the clock."""
    config = parse_config({"model": {"language": language}, "engine": keys})
    run, audio = Run(clip, language), pad_audio(change(clip.audio))
    durations = []

    def transcribe_window(window: Window) -> Hypothesis:
        hypothesis, seconds = recognize_window(window)
        durations.append(seconds)
        return hypothesis

    run_offline(
        config,
        get_offline_source(config),
        InProcessClient(
            SimpleNamespace(transcribe_window=transcribe_window), lambda _: durations[-1]
        ),
        detect_speech([audio]),
        lambda time, event: run.events.append((time - LEADING_SILENCE_SECONDS, event)),
    )
    run.model_seconds, run.seconds = sum(durations), get_duration(audio)
    return run


def format_error_rate(runs: Iterable[Run]) -> str:
    return f"{sum((run.errors for run in runs), Errors()).percent:.1f}"


def summarize_runs(
    read: Sequence[Clip], meeting: Sequence[Clip], **keys: object
) -> dict[str, object]:
    sets = [[run_clip(clip, **keys) for clip in clips] for clips in (read, meeting)]
    runs = [*sets[0], *sets[1]]
    median, p95 = compute_percentiles(delay for run in runs for delay in run.delays)
    cores = sum(run.model_seconds for run in runs) / sum(run.seconds for run in runs)
    return {
        "Read, errors %": format_error_rate(sets[0]),
        "Meetings, errors %": format_error_rate(sets[1]),
        "Delay p50 / p95, s": f"{median:.2f} / {p95:.2f}",
        "Cores": f"{cores:.2f}",
    }
