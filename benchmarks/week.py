"""A week of one source on a simulated clock. Targets: flat memory, and no timestamp drift.

The pipeline is the service's own. The sound card and the model are simulated.
"""

import asyncio
import gc
import logging
import random
import sys
from argparse import ArgumentParser
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import psutil

from benchmarks.harness.report import Row, format_table
from tests.support.simulation import FRAMES_PER_WORD, FakeRecognizer
from tests.support.speakers import SAMPLE_SCALE
from wsbridge.app.config.load import parse_config
from wsbridge.audio.batching import AudioChunk
from wsbridge.core.bus import EventBus
from wsbridge.core.clock import SimulatedClock
from wsbridge.core.events import Phrase, Status
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS
from wsbridge.pipeline.source import SourcePipeline

_SENTENCES = (range(1, 6), range(6, 17))  # The word numbers that `FakeRecognizer` decodes
_SENTENCE_GAP_SECONDS = 5
_SCENES_PER_OUTAGE = 6  # Gives one outage per hour with the default options
_OUTAGE_SECONDS = 7
_IDLE_CHUNK_FRAMES = 16
_MEAN_JITTER_SECONDS = 0.02
# Low-level noise that is neither digital silence nor an encoded word
_NOISE = np.resize(np.float32([0.25, -0.25]) / SAMPLE_SCALE, _IDLE_CHUNK_FRAMES * FRAME_SAMPLES)


@dataclass
class Period:
    played_count: int = 0
    recognized_count: int = 0
    max_time_error_seconds: float = 0.0
    states: set[str] = field(default_factory=set)
    allocated_blocks: int = 0  # Python's allocated memory blocks at the end of the period
    megabytes: float = 0.0


class SimulatedSource:
    """Pushes audio from a sound card whose sample rate is too high by the fraction `drift`."""

    def __init__(self, drift: float, has_outages: bool, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self.clock, bus = SimulatedClock(), EventBus()
        [config] = parse_config({"sources": [{"name": "room", "pipe": "room"}]}).sources
        self._pipeline = SourcePipeline(config, FakeRecognizer(), bus, self.clock)
        self._frame_seconds, self._has_outages = FRAME_SECONDS / (1 + drift), has_outages
        self._period, self._rng = Period(), random.Random(0)
        self._capture_time = 0.0  # Capture time of the latest sample
        self._end_times: dict[str, float] = {}  # End time of each sentence's latest occurrence
        bus.subscribe(Phrase, self._handle_phrase)
        bus.subscribe(Status, lambda status: self._period.states.add(status.state))

    async def run(self, periods: list[Period], period_seconds: float) -> None:
        task, scene_numbers = asyncio.create_task(self._pipeline.run()), count(1)
        for number, period in enumerate(periods, 1):
            self._period = period
            while self._capture_time < number * period_seconds:
                if self._has_outages and next(scene_numbers) % _SCENES_PER_OUTAGE == 0:
                    self._capture_time += _OUTAGE_SECONDS
                await self._play_noise(self._idle_seconds)
                for sentence in _SENTENCES:
                    await self._play_sentence(sentence)
                    await self._play_noise(_SENTENCE_GAP_SECONDS)
            gc.collect()
            period.allocated_blocks = sys.getallocatedblocks()
            period.megabytes = psutil.Process().memory_info().rss / 1e6
        task.cancel()

    async def _play_noise(self, seconds: float) -> None:
        for _ in range(round(seconds / FRAME_SECONDS / _IDLE_CHUNK_FRAMES)):
            await self._push_chunk(_NOISE, [0.0] * _IDLE_CHUNK_FRAMES)

    async def _play_sentence(self, word_numbers: range) -> None:
        for number in np.repeat(word_numbers, FRAMES_PER_WORD):
            await self._push_chunk(np.full(FRAME_SAMPLES, number / SAMPLE_SCALE, np.float32), [1.0])
        self._end_times[" ".join(f"w{number}x" for number in word_numbers)] = self._capture_time
        self._period.played_count += 1

    async def _push_chunk(self, samples: np.ndarray, probabilities: list[float]) -> None:
        self._capture_time += len(probabilities) * self._frame_seconds
        jitter = self._rng.expovariate(1 / _MEAN_JITTER_SECONDS)
        await asyncio.sleep(self._capture_time + jitter - self.clock.now)
        self._pipeline.process_chunk(AudioChunk(samples.copy(), probabilities, self.clock.now))

    def _handle_phrase(self, phrase: Phrase) -> None:
        if (end_time := self._end_times.get(phrase.text)) is not None:
            period, error = self._period, abs(phrase.end - end_time)
            period.max_time_error_seconds = max(period.max_time_error_seconds, error)
            period.recognized_count += 1


def simulate_periods(
    hours: float,
    period_count: int,
    drift: float,
    has_outages: bool = False,
    idle_seconds: float = 580,
) -> list[Period]:
    """Simulate `hours` of cycles that each have `idle_seconds` of noise and two sentences."""
    source = SimulatedSource(drift, has_outages, idle_seconds)
    periods = [Period() for _ in range(period_count)]
    source.clock.run(source.run(periods, hours * 3600 / period_count))
    return periods


def format_period(name: str, period: Period) -> Row:
    return {
        "Sound card, and day": name,
        "Phrases": f"{period.recognized_count} of {period.played_count}",
        "Largest time error ms": f"{1000 * period.max_time_error_seconds:.0f}",
        "Allocated blocks": period.allocated_blocks,
        "MB": f"{period.megabytes:.1f}",
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--ppm", type=float, default=-200, help="the sound card's rate error")
    arguments = parser.parse_args()
    logging.disable()
    days, ppm = arguments.days, arguments.ppm
    periods = simulate_periods(24 * days, days, ppm / 1e6)
    rows = [format_period(f"{ppm:+g} ppm, {day}", period) for day, period in enumerate(periods, 1)]
    [with_outages] = simulate_periods(24, 1, -ppm / 1e6, has_outages=True)
    rows.append(format_period(f"{-ppm:+g} ppm with an outage each hour, 1", with_outages))
    print(format_table(rows))


if __name__ == "__main__":
    main()
