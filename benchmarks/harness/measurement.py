"""Plays speech into a live system and scores its output."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from queue import Empty
from threading import Thread
from typing import Self

from benchmarks.harness.report import Row
from benchmarks.harness.resources import ResourceMonitor
from benchmarks.harness.speech import Speech
from benchmarks.scoring import Errors, compute_delays, compute_percentiles
from tests.support.player import AudioPlayer
from wsbridge.core.samples import Samples

MAX_MEDIAN_DELAY_SECONDS = 8.0
_ABORT_DELAY_SECONDS = 12.0
_DRAIN_TIMEOUT_SECONDS = 12.0
_IDLE_CORES = 0.15

TimedWords = list[tuple[str, float]]


@dataclass(frozen=True)
class InputProbe:
    """One audio input of a running system."""

    player: AudioPlayer
    get_words: Callable[[], TimedWords]  # finalized words and their Unix arrival times
    get_draft: Callable[[], str] = str  # scored for errors, but not for delay


@dataclass(frozen=True)
class Score:
    errors: Errors
    delays: list[float]
    tail_word_count: int  # Recognized words in the last third of the speech
    tail_delays: list[float]

    @classmethod
    def from_words(
        cls, speech: Speech, start: float, recognized: TimedWords, draft: str = ""
    ) -> Self:
        reference = [(word, start + end) for word, end in speech.word_ends]
        text = " ".join([*(word for word, _ in recognized), draft])
        delays = compute_delays(reference, recognized)
        ends = compute_delays(
            reference, [(word, 0.0) for word, _ in recognized]
        )  # Negated word end times, in the same order
        tail_ends = [end for _, end in reference[len(reference) * 2 // 3 :]]
        tail_start = min(tail_ends, default=inf)
        tail_delays = [delay for delay, end in zip(delays, ends, strict=True) if -end >= tail_start]
        return cls(Errors.from_texts(speech.text, text), delays, len(tail_ends), tail_delays)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(value + vars(other)[name] for name, value in vars(self).items()))

    @property
    def is_real_time(self) -> bool:
        """Whether the last third has output, with a median delay within the limit."""
        has_output = len(self.tail_delays) >= self.tail_word_count / 3
        return has_output and compute_percentiles(self.tail_delays)[0] < MAX_MEDIAN_DELAY_SECONDS


@dataclass(frozen=True)
class Result:
    score: Score | None  # None if the run was aborted for lagging too far
    cores: float
    megabytes: float

    @property
    def is_real_time(self) -> bool:
        return self.score is not None and self.score.is_real_time

    def to_row(self) -> Row:
        cost = {"Cores": f"{self.cores:.2f}", "MB": f"{self.megabytes:.0f}"}
        if self.score is None:
            return {**cost, "Keeps up": "no, aborted"}
        median, p95 = compute_percentiles(self.score.delays)
        return {
            "Word errors %": f"{self.score.errors.percent:.1f}",
            "Delay p50 s": f"{median:.2f}",
            "Delay p95 s": f"{p95:.2f}",
            "Last third p50 s": f"{compute_percentiles(self.score.tail_delays)[0]:.2f}",
            **cost,
            "Keeps up": "yes" if self.is_real_time else "no",
        }


class Playback(Thread):
    """Plays in the background. `start_time` is accurate to a frame until playback ends."""

    def __init__(self, player: AudioPlayer, audio: Samples) -> None:
        super().__init__(daemon=True)
        self.start_time = time.time()
        self._player, self._audio = player, audio
        self.start()

    def run(self) -> None:
        with suppress(Empty):  # the run was aborted and the player closed
            self.start_time = self._player.play(self._audio)


def measure_playback(
    pids: Sequence[int], probes: Sequence[InputProbe], speeches: Sequence[Speech]
) -> Result:
    """Play `speeches` into `probes` concurrently, measuring resources during playback."""
    with ResourceMonitor(*pids) as monitor:
        runs = [
            (probe, speech, Playback(probe.player, speech.audio))
            for probe, speech in zip(probes, speeches, strict=True)
        ]
        for probe, speech, playback in runs:
            while playback.is_alive():
                if exceeds_max_lag(
                    speech, time.time() - playback.start_time, len(probe.get_words())
                ):
                    return Result(None, monitor.cores, monitor.peak_megabytes)
                playback.join(2)
    wait_until_idle(pids)
    first, *rest = (
        Score.from_words(speech, playback.start_time, probe.get_words(), probe.get_draft())
        for probe, speech, playback in runs
    )
    return Result(sum(rest, first), monitor.cores, monitor.peak_megabytes)


def exceeds_max_lag(speech: Speech, elapsed: float, word_count: int) -> bool:
    overdue_count = sum(end < elapsed - _ABORT_DELAY_SECONDS for _, end in speech.word_ends)
    return overdue_count >= 20 and word_count < overdue_count / 2


def wait_until_idle(pids: Sequence[int]) -> None:
    monitor, deadline = ResourceMonitor(*pids), time.time() + _DRAIN_TIMEOUT_SECONDS
    while (previous := monitor.take_sample()).time < deadline:
        time.sleep(1.5)
        if monitor.take_sample().get_cores_since(previous) < _IDLE_CORES:
            return
