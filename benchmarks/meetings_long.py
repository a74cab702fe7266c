"""An 8-hour meeting of continuous speech on a simulated clock: limits, memory and cost by the hour.

The store, the outbox and the SDK are real, and the words are scripted. Memory includes the fake
Slack server, which keeps the whole thread.
"""

import time
from argparse import ArgumentParser
from contextlib import closing

import psutil

from benchmarks.harness.report import format_table, print_progress
from tests.support.slack_simulation import Simulation, generate_sentences, read_stored_text


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=8)
    hours = parser.parse_args().hours
    with closing(Simulation()) as simulation:
        meeting, script, rows = simulation.start_meeting(), generate_sentences(), []
        for hour in range(1, hours + 1):
            cpu, calls = time.thread_time(), simulation.slack.calls.total()
            while meeting.now < hour * 3600:
                simulation.speak_phrase(meeting, next(script))
            row = {
                "Hour": hour,
                "CPU s": f"{time.thread_time() - cpu:.1f}",
                "Memory MB": f"{psutil.Process().memory_info().rss / 1e6:.1f}",
                "Calls to Slack": simulation.slack.calls.total() - calls,
                "Database MB": f"{simulation.database.path.stat().st_size / 1e6:.1f}",
            }
            rows.append(print_progress(row))
        simulation.finish_meetings(meeting)
        words, thread = (
            simulation.slack.get_thread_text(),
            simulation.slack.channels["standup"].get_thread(),
        )
        same = words == read_stored_text(simulation.repository, meeting.meeting.id)
        print(format_table(rows))
        print(
            f"{len(words.split())} words in {len(thread)} messages of at most "
            f"{max(len(reply.text) for reply in thread)} characters. "
            f"Thread equals store: {'yes' if same else 'NO'}. "
            f"Limits broken: {len(simulation.slack.violations)}."
        )


if __name__ == "__main__":
    main()
