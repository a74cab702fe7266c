"""An hour in real time with faults: checks for leaks, drift, losses and duplicates."""

import time
from argparse import ArgumentParser
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from math import nan
from statistics import median

from benchmarks.harness.faults import Fault, create_faults
from benchmarks.harness.report import Row, format_table
from benchmarks.harness.resources import ResourceMonitor, ResourceSample
from benchmarks.harness.service import PlayedCommand, create_harness, parse_timestamp
from benchmarks.harness.speech import Speech
from tests.support.broker import Message
from tests.support.harness import normalize_text
from tests.support.player import AudioPlayer
from tests.support.speech import synthesize_speech

CAMERA, PIPE = "camera", "pipe"
SENTENCES = ("Turn on the kitchen lights.", "Is the front door open?", "What time is it now?")
_OUTAGE_SECONDS = 12.0
_RECOVERY_SECONDS = 10.0  # Maximum time from the end of an outage until recognition resumes
_IN_FLIGHT_SECONDS = 2.0  # Maximum age of a sentence that may be unpublished at a fault


@dataclass(frozen=True)
class Outage:
    fault: Fault
    start_time: float
    end_time: float

    def overlaps_command(self, command: PlayedCommand) -> bool:
        overlaps = (
            command.end > self.start_time - _IN_FLIGHT_SECONDS
            and command.start < self.end_time + _RECOVERY_SECONDS
        )
        return overlaps and command.source in self.fault.sources


@dataclass(frozen=True)
class Record:
    played: Sequence[PlayedCommand]
    messages: Sequence[Message]
    outages: Sequence[Outage]
    samples: Sequence[ResourceSample]

    def find_command_phrases(self, command: PlayedCommand) -> list[Message]:
        return command.find_phrases(
            [
                message
                for message in self.messages
                if message.topic.endswith(f"{command.source}/phrase")
            ]
        )

    def count_unmatched_phrases(self) -> int:
        """Count the phrases that overlap no played sentence."""
        matched_ids = {
            id(phrase) for command in self.played for phrase in self.find_command_phrases(command)
        }
        return sum(message.topic.endswith("/phrase") for message in self.messages) - len(
            matched_ids
        )

    def summarize_period(self, since: float, until: float) -> Row:
        samples = [sample for sample in self.samples if since <= sample.time <= until]
        played = [
            (command, self.find_command_phrases(command))
            for command in self.played
            if since <= command.start < until
        ]
        lost = [command for command, phrases in played if not phrases]
        lost_in_outage = sum(
            any(outage.overlaps_command(command) for outage in self.outages) for command in lost
        )
        texts = [
            [normalize_text(phrase.payload["text"]) for phrase in phrases] for _, phrases in played
        ]
        recognized = [(command, phrases[0]) for command, phrases in played if phrases]
        offsets = [
            parse_timestamp(phrase, "start") - command.start for command, phrase in recognized
        ]
        delays = [phrase.time - command.end for command, phrase in recognized]
        return {
            "Until minute": f"{(until - self.samples[0].time) / 60:.1f}",
            "MB": f"{median(sample.megabytes for sample in samples):.0f}",
            "Threads": f"{median(sample.threads for sample in samples):.0f}",
            "File handles": f"{median(sample.descriptor_count for sample in samples):.0f}",
            "Cores": f"{samples[-1].get_cores_since(samples[0]):.2f}",
            "Timestamp error ms": f"{1000 * median(offsets or [nan]):+.0f}",
            "Longest delay s": f"{max(delays, default=nan):.1f}",
            "Played": len(played),
            "Lost in an outage": lost_in_outage,
            "Lost otherwise": len(lost) - lost_in_outage,
            "Duplicated": sum(len(found) - len(set(found)) for found in texts),
        }

    def summarize_outage(self, outage: Outage) -> Row:
        """Report the first source's state changes. None arrive while the broker is down."""
        topic = f"wsbridge/{outage.fault.sources[0]}/state"
        states = [
            (message.time, message.payload["state"] == "listening")
            for message in self.messages
            if message.topic == topic
            and outage.start_time < message.time < outage.end_time + 2 * _RECOVERY_SECONDS
        ]
        detection_times = [
            f"{state_time - outage.start_time:.1f}"
            for state_time, listening in states
            if not listening
        ]
        recovery_times = [
            f"{state_time - outage.start_time:.1f}"
            for state_time, listening in states[-1:]
            if listening
        ]
        return {
            "Fault": outage.fault.name,
            "At minute": f"{(outage.start_time - self.samples[0].time) / 60:.1f}",
            "State changed after s": next(iter(detection_times), "-"),
            f"`listening` after s (repair at {_OUTAGE_SECONDS:.0f})": next(
                iter(recovery_times), "-"
            ),
        }


def inject_faults(planned: Sequence[Fault], interval_seconds: float) -> list[Outage]:
    outages, start_time = [], time.time()
    for index, fault in enumerate(planned):
        time.sleep(max(start_time + (index + 0.25) * interval_seconds - time.time(), 0))
        fault_time = time.time()
        with fault.inject():
            time.sleep(_OUTAGE_SECONDS)
        outages.append(Outage(fault, fault_time, time.time()))
    return outages


def play_sentences(
    source: str, player: AudioPlayer, seconds: float, pause: float
) -> list[PlayedCommand]:
    sentences = cycle([Speech(synthesize_speech(text), text, []) for text in SENTENCES])
    played, deadline = [], time.time() + seconds - pause
    while time.time() < deadline:
        sentence = next(sentences)
        played.append(PlayedCommand(source, sentence, player.play(sentence.audio)))
        time.sleep(pause)
    return played


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument(
        "--fault-every", type=float, default=100, metavar="SECONDS", help="minimum 30"
    )
    parser.add_argument("--pause", type=float, default=6, help="seconds between sentences")
    parser.add_argument("--periods", type=int, default=6, help="rows of the table")
    arguments = parser.parse_args()
    seconds, interval_seconds = 60 * arguments.minutes, arguments.fault_every

    with ThreadPoolExecutor() as pool, create_harness() as harness:
        server = harness.start_rtsp_server()
        camera = harness.register_resource(server.create_camera(CAMERA))
        pid = harness.start_sources({"name": CAMERA, "url": server.get_url(CAMERA)}, PIPE)
        kinds = create_faults(pid, harness.broker, server, CAMERA, PIPE)
        with ResourceMonitor(pid, interval=5) as monitor:
            outages = pool.submit(
                inject_faults,
                [*islice(cycle(kinds), int(seconds / interval_seconds))],
                interval_seconds,
            )
            futures = [
                pool.submit(play_sentences, source, player, seconds, arguments.pause)
                for source, player in ((CAMERA, camera), (PIPE, harness.players[PIPE]))
            ]
            played = [command for future in futures for command in future.result()]
        record = Record(played, [*harness.mqtt.messages], outages.result(), monitor.samples)
        log, status = harness.services[0].log, harness.services[0].stop()

    first, last = monitor.samples[0].time, monitor.samples[-1].time
    edges = [first + (last - first) * n / arguments.periods for n in range(arguments.periods + 1)]
    print(format_table([record.summarize_period(*edge) for edge in pairwise(edges)]))
    print(format_table([record.summarize_outage(outage) for outage in record.outages]))
    print(
        f"Phrases that match no sentence: {record.count_unmatched_phrases()}. Lines in the log: "
        f"{len(log.splitlines())}, with {log.count('Traceback')} tracebacks. Exit status: {status}."
    )


if __name__ == "__main__":
    main()
