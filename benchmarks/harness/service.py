"""Runs the service with default settings, and observes it through the broker."""

import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness.measurement import InputProbe, TimedWords
from benchmarks.harness.report import Row
from benchmarks.harness.speech import Speech
from benchmarks.scoring import Errors, compute_percentiles
from tests.support.broker import Message
from tests.support.camera import RtspServer
from tests.support.harness import RunningService, ServiceHarness
from tests.support.player import AudioPlayer
from tests.support.processes import wait_until

PUBLISH = {"publish": ["words", "phrase"]}
_COMMAND_GAP_SECONDS = 0.8
_PHRASE_TIMEOUT_SECONDS = 6.0
_MODEL_TIMEOUT_SECONDS = 1800  # The first run downloads and converts the model
_SECOND_PASS_DECISION = re.compile(r"Second pass[^:]*: \S+, because .*")

Source = str | dict[str, Any]


def wait_for_second_pass(service: RunningService) -> None:
    """Wait until the second-pass model is loaded or ruled out, and print which.

    The service starts on Whisper alone, which is not the steady state that users get.
    """
    match = service.wait_until(
        lambda: _SECOND_PASS_DECISION.search(service.log),
        lambda: "the second-pass model",
        _MODEL_TIMEOUT_SECONDS,
    )
    print(match[0], file=sys.stderr)


class BenchmarkHarness(ServiceHarness):
    def start_service(self, *sources: Source, **config: Any) -> RunningService:
        service = super().start_service(*sources, **config)
        wait_for_second_pass(service)
        return service

    def start_sources(self, *sources: Source) -> int:
        """Start the service, wait until `sources` are listening, and return its process id."""
        return self.start_service(*sources, mqtt=PUBLISH).process.pid

    def start_rtsp_server(self) -> RtspServer:
        return self.register_resource(RtspServer(self.directory)).start()

    def create_probe(self, name: str) -> InputProbe:
        """Return the probe of the pipe source `name`."""
        return InputProbe(self.players[name], lambda: self.get_words(name))

    def get_words(self, name: str) -> TimedWords:
        messages = self.mqtt.get_messages(f"wsbridge/{name}/words")
        return [
            (word, message.time) for message in messages for word in message.payload["text"].split()
        ]

    def get_phrases(self, name: str) -> list[Message]:
        return self.mqtt.get_messages(f"wsbridge/{name}/phrase")


@contextmanager
def create_harness() -> Iterator[BenchmarkHarness]:
    with TemporaryDirectory() as directory, BenchmarkHarness(Path(directory)) as harness:
        yield harness


def parse_timestamp(phrase: Message, field: str) -> float:
    return datetime.fromisoformat(phrase.payload[field]).timestamp()


@dataclass(frozen=True)
class PlayedCommand:
    source: str
    speech: Speech
    start: float

    @property
    def end(self) -> float:
        """The end time of the last word, or of the audio if there are no word timestamps."""
        ends = (end for _, end in self.speech.word_ends)
        return self.start + max(ends, default=self.speech.seconds)

    def find_phrases(self, phrases: Sequence[Message]) -> list[Message]:
        """Return the `phrases` whose time range overlaps this command."""
        return [
            phrase
            for phrase in phrases
            if parse_timestamp(phrase, "start") < self.end
            and parse_timestamp(phrase, "end") > self.start
        ]


def play_commands(
    harness: BenchmarkHarness, players: dict[str, AudioPlayer], commands: Sequence[Speech]
) -> Row:
    """Play `commands` round-robin, timing each from its last word to its phrase."""
    played = []
    for speech, source in zip(commands, cycle(players)):
        played.append(PlayedCommand(source, speech, players[source].play(speech.audio)))
        time.sleep(_COMMAND_GAP_SECONDS)
    last = played[-1]
    with suppress(AssertionError):  # A timeout counts as a missing phrase
        wait_until(
            lambda: last.find_phrases(harness.get_phrases(last.source)),
            "a phrase",
            _PHRASE_TIMEOUT_SECONDS,
        )
    delays, errors = [], Errors()
    for command in played:
        phrases = command.find_phrases(harness.get_phrases(command.source))
        delays += [phrase.time - command.end for phrase in phrases[-1:]]
        recognized = " ".join(phrase.payload["text"] for phrase in phrases)
        errors += Errors.from_texts(command.speech.text, recognized)
    median, p95 = compute_percentiles(delays)
    return {
        "Answered": f"{len(delays)} of {len(played)}",
        "Word errors %": f"{errors.percent:.1f}",
        "Delay p50 s": f"{median:.2f}",
        "Delay p95 s": f"{p95:.2f}",
    }
