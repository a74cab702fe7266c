"""List, search, export and delete among 1,000 stored meetings of an hour each."""

import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness.report import Row, format_table, print_progress
from tests.support.harness import run_wsbridge
from tests.support.slack_simulation import create_timed_words, generate_sentences
from wsbridge.meetings.database import Database
from wsbridge.meetings.entries import save_entries
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.model import FORMATS, Entry, Meeting
from wsbridge.meetings.repository import MeetingRepository

_RUN_COUNT = 3


def generate_entries(seconds: float) -> Iterator[Entry]:
    start = 0.0
    for number, sentence in enumerate(generate_sentences(), 1):
        if start >= seconds:
            return
        words = create_timed_words(sentence, start)
        end, opens_paragraph = words[-1].end, number % 6 == 1
        yield Entry(number, "room", start, end, sentence, opens_paragraph, "0" * 32, "en", words)
        start = end


def populate_database(database: Database, count: int) -> None:
    first = Meeting(
        id="hour0",
        title="Weekly planning",
        instance="benchmark",
        sources={"room": "room"},
        areas={"room": None},
        started=1.7e9,
        updated=1.7e9,
        seconds=3600,
        state="off",
        ending="command",
    )
    entries = {seconds: list(generate_entries(seconds)) for seconds in (3600, 8 * 3600)}
    meetings = [replace(first, id=f"hour{n}", started=1.7e9 + n * 86_400) for n in range(count)]
    with database.begin_write() as db:
        for meeting in (replace(first, id="day", seconds=8 * 3600), *meetings):
            save_meeting(db, replace(meeting, entry_count=len(entries[meeting.seconds])))
            save_entries(db, meeting.id, entries[meeting.seconds])


def measure_milliseconds(function: Callable[[], object], runs: int) -> str:
    def measure_call() -> float:
        start_time = time.perf_counter()
        function()
        return time.perf_counter() - start_time

    return f"{1000 * median(measure_call() for _ in range(runs)):.0f}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--meetings", type=int, default=1000)
    count = parser.parse_args().meetings
    with TemporaryDirectory() as directory:
        database, config = Database(Path(directory)), Path(directory) / "benchmark.yaml"
        config.write_text(f"data_dir: {directory}")
        populate_database(database, count)
        repository = MeetingRepository(database)

        def measure_task(
            name: str, call: Callable[[], object], *command: str, runs: int = _RUN_COUNT
        ) -> Row:
            def run_command() -> None:
                assert "Traceback" not in run_wsbridge("meetings", *command, "-c", config).stderr

            times = measure_milliseconds(call, runs), measure_milliseconds(run_command, runs)
            return print_progress(
                {"Task": name, "In the service ms": times[0], "Command ms": times[1]}
            )

        rows = [measure_task("List all", repository.list_meetings, "list")]
        for kind, word in {"a common word": "budget", "an absent word": "zebra"}.items():
            rows.append(
                measure_task(
                    f"Search, {kind}", partial(repository.search_text, word), "search", word
                )
            )
        for length, name in {"1 h": "hour0", "8 h": "day"}.items():
            for format_name in FORMATS:
                call = partial(export_meeting, repository, name, format_name)
                rows.append(
                    measure_task(
                        f"Export {length}, {format_name}",
                        call,
                        "export",
                        name,
                        "--format",
                        format_name,
                    )
                )
        rows.append(
            measure_task(
                "Delete", partial(repository.delete_meeting, "hour1"), "delete", "hour2", runs=1
            )
        )
        print(format_table(rows))
        print(f"{count} meetings take {database.path.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
