"""One core at half speed, as on a small board. Target: keeps up, and commands within 2 s."""

from benchmarks.corpus import create_corpus_parser
from benchmarks.harness import speech
from benchmarks.harness.measurement import measure_playback
from benchmarks.harness.report import format_table, print_progress
from benchmarks.harness.service import PUBLISH, create_harness, play_commands, wait_for_second_pass
from benchmarks.harness.throttle import PERIOD_SECONDS, DutyCycle, pin_to_one_core


def main() -> None:
    parser = create_corpus_parser(__doc__)
    speech.add_excerpt_options(parser, 30, *speech.MIXED)
    speech.add_command_options(parser)
    parser.add_argument("--speed", type=float, default=0.5, help="default: %(default)s")
    arguments = parser.parse_args()
    continuous_speech, commands = (
        speech.Speech.from_parts(speech.select_excerpts(arguments)),
        speech.load_commands(arguments),
    )

    with create_harness() as harness:
        mqtt, service = harness.mqtt, harness.create_service("room", mqtt=PUBLISH)
        with pin_to_one_core():
            pid = service.start().process.pid
        throttle = harness.register_resource(DutyCycle(pid, arguments.speed))
        mqtt.wait_for_latest("wsbridge/room/state", state="listening")
        wait_for_second_pass(service)
        result = measure_playback([pid], [harness.create_probe("room")], [continuous_speech])
        rows = [
            print_progress(
                {"Audio": f"{continuous_speech.seconds:.0f} s of speech", **result.to_row()}
            ),
            print_progress(
                {"Audio": "commands", **play_commands(harness, harness.players, commands)}
            ),
        ]
        print(
            f"Pinned to one core, and stopped in every {1000 * PERIOD_SECONDS:.0f} ms so that it "
            f"could run for {throttle.measured_share:.0%} of the time.\n"
        )
    print(format_table(rows))


if __name__ == "__main__":
    main()
