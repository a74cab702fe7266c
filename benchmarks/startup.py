"""Start-up time, shutdown time, and the run time of CLI commands."""

import statistics
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator

from benchmarks.harness.report import format_table
from benchmarks.harness.service import create_harness
from tests.support.harness import run_wsbridge

_TIMER = {"id": "timer", "sentences": ["(set|start) [a] timer for {1..120:minutes} minute[s]"]}
_HELP, _LISTENING = "`--help`", "`run`, with the model cached, to `listening`"
_TARGETS = {_HELP: 0.2, _LISTENING: 3}


def time_command(*arguments: object) -> float:
    start_time = time.perf_counter()
    run_wsbridge(*arguments, check=True)
    return time.perf_counter() - start_time


def run_round() -> Iterator[tuple[str, float]]:
    yield _HELP, time_command("--help")
    with create_harness() as harness:
        mqtt, service = harness.mqtt, harness.create_service("room", triggers=[_TIMER])
        start_time = time.time()
        service.start()
        mqtt.wait_for_latest("wsbridge/room/state", state="listening")
        yield _LISTENING, mqtt.get_messages("wsbridge/room/state")[-1].time - start_time
        start_time = time.time()
        service.process.terminate()
        if status := service.process.wait():
            raise SystemExit(f"The service ended with status {status}:\n{service.log}")
        yield "SIGTERM to exit", time.time() - start_time
        yield (
            "`match`",
            time_command("match", "Set a timer for five minutes.", "-c", service.config_file),
        )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="timed runs after one warm-up")
    arguments = parser.parse_args()
    list(run_round())
    times = defaultdict(list)
    for _ in range(arguments.rounds):
        for step, seconds in run_round():
            times[step].append(seconds)
    rows = [
        {
            "Step": step,
            "Median s": f"{statistics.median(seconds):.2f}",
            "Slowest s": f"{max(seconds):.2f}",
            "Target s": _TARGETS.get(step, ""),
        }
        for step, seconds in times.items()
    ]
    print(format_table(rows))


if __name__ == "__main__":
    main()
