"""CPU and memory per source in a quiet room. Target: 2% of a core."""

import time
from argparse import ArgumentParser

from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.resources import ResourceMonitor
from benchmarks.harness.service import create_harness
from benchmarks.harness.speech import generate_room_tone
from tests.support.camera import CODECS


def measure_idle_cost(codec: str | None, count: int, seconds: float) -> Row:
    """Measure `count` cameras that send `codec`, or one pipe if `codec` is None."""
    with create_harness() as harness:
        if codec:
            server = harness.start_rtsp_server()
            player = harness.register_resource(server.create_camera("room", codec))
            sources = [{"name": f"room {n}", "url": server.get_url("room")} for n in range(count)]
        else:
            sources, player = [harness.create_pipe_source("room")], harness.players["room"]
        pid = harness.start_sources(*sources)
        player.play(generate_room_tone(seconds + 2), wait=False)
        time.sleep(1)
        with ResourceMonitor(pid, interval=seconds) as monitor:
            time.sleep(seconds)
        return {
            "Sources": f"{count} RTSP, {codec}" if codec else "1 pipe",
            "% of a core": f"{100 * monitor.cores:.1f}",
            "For each source": f"{100 * monitor.cores / count:.2f}",
            "MB": f"{monitor.peak_megabytes:.0f}",
            "Phrases": len(harness.get_phrases("+")),
        }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="duration per measurement")
    parser.add_argument("--cameras", type=int, nargs="*", default=(1, 8), help="camera counts")
    parser.add_argument("--codec", choices=CODECS, default="aac")
    arguments = parser.parse_args()
    cases = [(None, 1), *((arguments.codec, count) for count in arguments.cameras)]
    print(
        format_table(
            [print_progress(measure_idle_cost(*case, arguments.seconds)) for case in cases]
        )
    )


if __name__ == "__main__":
    main()
