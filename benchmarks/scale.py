"""Scalability: many cameras, concurrent speech, a television, and overload."""

import os
import time
from argparse import Namespace
from contextlib import suppress

import numpy as np

from benchmarks.corpus import create_corpus_parser
from benchmarks.harness import speech
from benchmarks.harness.measurement import measure_playback
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.resources import ResourceMonitor
from benchmarks.harness.service import create_harness, parse_timestamp, play_commands
from benchmarks.harness.speech import Speech
from benchmarks.harness.throttle import pin_to_one_core
from tests.support.camera import CODECS
from tests.support.processes import wait_until
from wsbridge.core.samples import SAMPLE_RATE, Samples

_ACTIVE_SOURCE_COUNT = 4  # the other sources share one quiet stream, to save CPU
_STAGGER_SECONDS = 0.37  # desynchronizes the sources' pauses and inferences
_RECOVERY_TIMEOUT_SECONDS = 90


def format_resource_usage(service: ResourceMonitor, total: ResourceMonitor) -> Row:
    return {
        "Cores": f"{service.cores:.2f}",
        "MB": f"{service.peak_megabytes:.0f}",
        "Cores of the harness": f"{total.cores - service.cores:.2f}",
    }


def build_looped_speech(arguments: Namespace, seconds: float) -> Samples:
    return np.resize(
        Speech.from_parts(speech.select_excerpts(arguments)).audio, round(seconds * SAMPLE_RATE)
    )


def measure_commands(arguments: Namespace, source_count: int, television: bool = False) -> Row:
    commands = speech.load_commands(arguments)
    duration_seconds = sum(command.seconds + 2 for command in commands)
    with create_harness() as harness:
        server = harness.start_rtsp_server()
        paths = [f"room{n}" if n < _ACTIVE_SOURCE_COUNT else "quiet" for n in range(source_count)]
        paths += ["television"] * television
        players = {
            path: harness.register_resource(server.create_camera(path, arguments.codec))
            for path in {*paths}
        }
        sources = (
            {"name": f"room{n}", "url": server.get_url(path)} for n, path in enumerate(paths)
        )
        pid = harness.start_sources(*sources)
        if "quiet" in players:
            players.pop("quiet").play(speech.generate_room_tone(duration_seconds), wait=False)
        if television:
            players.pop("television").play(
                build_looped_speech(arguments, duration_seconds), wait=False
            )
        with (
            ResourceMonitor(pid, interval=2) as service,
            ResourceMonitor(os.getpid(), interval=10) as total,
        ):
            row = play_commands(harness, players, commands)
    name = f"{source_count} RTSP" + television * " and a television"
    return print_progress(
        {"Commands, with sources": name, **row, **format_resource_usage(service, total)}
    )


def run_commands(arguments: Namespace) -> None:
    """Targets: p95 under 1 s with 16 sources; no slower with a television; 25 MB a source."""
    single_source_row, multi_source_row = (
        measure_commands(arguments, 1),
        measure_commands(arguments, arguments.cameras),
    )
    print(
        format_table(
            [single_source_row, measure_commands(arguments, 1, television=True), multi_source_row]
        )
    )
    megabytes_per_source = (float(multi_source_row["MB"]) - float(single_source_row["MB"])) / (
        arguments.cameras - 1
    )
    print(f"Each further source takes {megabytes_per_source:.1f} MB.\n")


def measure_concurrent_speech(parts: list[Speech], source_count: int) -> Row:
    """Play the same excerpts to `source_count` sources, each in a rotated order."""
    offsets = [index % len(parts) for index in range(source_count)]
    speeches = [
        Speech.from_parts(parts[offset:] + parts[:offset], n * _STAGGER_SECONDS)
        for n, offset in enumerate(offsets)
    ]
    names = [f"room{index}" for index in range(source_count)]
    with create_harness() as harness:
        pid = harness.start_sources(*names)
        with (
            ResourceMonitor(pid, interval=10) as service,
            ResourceMonitor(os.getpid(), interval=10) as total,
        ):
            result = measure_playback(
                [pid], [harness.create_probe(name) for name in names], speeches
            )
    return print_progress(
        {
            "Sources that talk": source_count,
            **format_resource_usage(service, total),
            **result.to_row(),
        }
    )


def run_concurrent_speech(arguments: Namespace) -> None:
    """Targets: with 6 sources, p95 under 3 s, and errors within 1 point of one source."""
    parts = speech.select_excerpts(arguments)
    print(
        format_table(
            [
                measure_concurrent_speech(parts, source_count)
                for source_count in (1, arguments.talkers)
            ]
        )
    )


def run_overload(arguments: Namespace) -> None:
    """Targets: reports `overloaded`, keeps delay and memory bounded, and recovers."""
    audio = build_looped_speech(arguments, arguments.crowd_seconds)
    names = [f"room{index}" for index in range(arguments.crowd)]
    with create_harness() as harness:
        server = harness.start_rtsp_server()
        overload_player, hall = (
            harness.register_resource(server.create_camera(path, arguments.codec))
            for path in ("tv", "hall")
        )
        sources = [{"name": name, "url": server.get_url("tv")} for name in names]
        mqtt = harness.mqtt  # started first, so that it does not share the service's core
        with pin_to_one_core():
            pid = harness.start_sources(*sources, {"name": "hall", "url": server.get_url("hall")})

        def has_recovered() -> bool:
            latest = {
                message.topic: message.payload for message in mqtt.get_messages("wsbridge/+/state")
            }
            time.sleep(0.2)
            return all(status["state"] == "listening" for status in latest.values())

        with (
            ResourceMonitor(pid, interval=2) as service,
            ResourceMonitor(os.getpid(), interval=10) as total,
        ):
            start_time = overload_player.play(audio)
        end_time, recovery = time.time(), f"not in {_RECOVERY_TIMEOUT_SECONDS} s"
        with suppress(AssertionError):
            wait_until(has_recovered, "listening", _RECOVERY_TIMEOUT_SECONDS)
            recovery = f"{time.time() - end_time:.0f} s after the talk"
        after = play_commands(harness, {"hall": hall}, speech.load_commands(arguments)[:2])
        states = mqtt.get_messages("wsbridge/+/state")
        overloaded = [message for message in states if message.payload["state"] == "overloaded"]
        delays = [
            phrase.time - parse_timestamp(phrase, "end") for phrase in harness.get_phrases("+")
        ]
        memory = [service.samples[len(service.samples) * n // 4 - (n > 0)] for n in range(5)]
        findings = {
            "Say `overloaded`": f"{len({message.topic for message in overloaded})} sources",
            "First after": f"{overloaded[0].time - start_time:.0f} s"
            if overloaded
            else "never; raise --crowd",
            "Longest phrase delay": f"{max(delays, default=np.nan):.1f} s",
            "MB, quarter by quarter": ", ".join(f"{sample.megabytes:.0f}" for sample in memory),
            "Log lines on dropped speech": harness.services[0].log.count("untranscribed audio"),
            "All `listening` again": recovery,
            "Commands then": f"{after['Answered']}, p50 {after['Delay p50 s']} s",
            **format_resource_usage(service, total),
        }
    title = f"{arguments.crowd} RTSP sources talk for {arguments.crowd_seconds:.0f} s, on one core"
    print(format_table([{title: name, "Result": value} for name, value in findings.items()]))


PARTS = {"commands": run_commands, "talk": run_concurrent_speech, "overload": run_overload}


def main() -> None:
    parser = create_corpus_parser(__doc__)
    speech.add_excerpt_options(parser, 30, "read/*")
    speech.add_command_options(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cameras", type=int, default=16, help="number of mostly idle sources")
    parser.add_argument(
        "--talkers", type=int, default=6, help="number of sources with continuous speech"
    )
    parser.add_argument(
        "--crowd", type=int, default=32, help="number of active sources in `overload`"
    )
    parser.add_argument("--crowd-seconds", type=float, default=45, help="duration of the overload")
    parser.add_argument("--codec", choices=CODECS, default="aac")
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(PARTS[name].__doc__, end="\n\n")
        PARTS[name](arguments)


if __name__ == "__main__":
    main()
