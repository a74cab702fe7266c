"""Meeting audio through the running service to the fake Slack server, with outages and kills."""

import random
import signal
import time
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired

from benchmarks.corpus import create_corpus_parser
from benchmarks.harness.report import Row, format_table
from benchmarks.harness.service import BenchmarkHarness, create_harness
from benchmarks.harness.speech import Speech, add_excerpt_options, select_excerpts
from benchmarks.scoring import Errors, compute_delays, compute_percentiles
from tests.support.harness import RunningService
from tests.support.processes import wait_until
from tests.support.slack import FAULTS, FakeSlackServer
from tests.support.slack_simulation import read_stored_text
from tests.support.speech import synthesize_speech
from wsbridge.core.samples import SAMPLE_RATE, get_duration
from wsbridge.meetings.database import Database
from wsbridge.meetings.repository import MeetingRepository

SENTENCE = "Turn on the kitchen lights"
TRIGGER_TOPIC = "wsbridge/room/trigger/lights"


def send_meeting_command(harness: BenchmarkHarness, action: str, state: str) -> None:
    harness.mqtt.publish("wsbridge/room/meeting/set", action)
    harness.mqtt.wait_for_latest("wsbridge/room/state", meeting=state)


def verify_stopped_meeting(
    harness: BenchmarkHarness, slack: FakeSlackServer, repository: MeetingRepository, index: int
) -> str:
    send_meeting_command(harness, "STOP", "off")
    wait_until(lambda: slack.get_thread_file(index=index), "the transcript's file")
    is_equal = slack.get_thread_text(index=index) == read_stored_text(
        repository, repository.list_meetings(1)[0].id
    )
    return "yes" if is_equal else "NO"


def measure_word_delay(
    harness: BenchmarkHarness, slack: FakeSlackServer, repository: MeetingRepository, speech: Speech
) -> Row:
    posted_words: list[tuple[str, float]] = []

    def record_new_words(_: object) -> None:
        posted_words.extend(
            (word, time.time()) for word in slack.get_thread_text().split()[len(posted_words) :]
        )

    slack.on_change.append(record_new_words)
    send_meeting_command(harness, "START", "on")
    start = harness.players["room"].play(speech.audio, 3.0)
    is_equal = verify_stopped_meeting(harness, slack, repository, 0)
    slack.on_change.remove(record_new_words)
    median, p95 = compute_percentiles(
        compute_delays([(w, start + end) for w, end in speech.word_ends], posted_words)
    )
    return {
        "Audio s": f"{speech.seconds:.0f}",
        "Word errors %": f"{Errors.from_texts(speech.text, slack.get_thread_text()).percent:.1f}",
        "Word to Slack p50 s (target 3)": f"{median:.2f}",
        "p95 s": f"{p95:.2f}",
        "Thread equals store": is_equal,
    }


def measure_trigger_delay(harness: BenchmarkHarness, count: int) -> Row:
    delays, audio = [], synthesize_speech(f"{SENTENCE}.")
    for _ in range(count):
        before = len(harness.mqtt.get_messages(TRIGGER_TOPIC))
        end = harness.players["room"].play(audio, 1.5) + get_duration(audio)
        harness.mqtt.wait_for_messages(TRIGGER_TOPIC, before + 1)
        delays.append(harness.mqtt.get_messages(TRIGGER_TOPIC)[before].time - end)
    median, p95 = compute_percentiles(delays)
    return {"Trigger delay p50 s": f"{median:.3f}", "p95 s": f"{p95:.3f}"}


def inject_kills(
    harness: BenchmarkHarness,
    slack: FakeSlackServer,
    service: RunningService,
    speech: Speech,
    count: int,
) -> None:
    """Kill the service `count` times; every second time between a Slack call and its response."""
    rng, state = random.Random(0), "wsbridge/room/state"
    slack.select_fault = lambda _: rng.choice(FAULTS) if rng.random() < 0.15 else None
    for number in range(count):
        harness.players["room"].play(speech.audio[: 8 * SAMPLE_RATE], wait=False)
        time.sleep(rng.uniform(2, 6))
        if number % 2:
            slack.on_change.append(lambda _: service.process.kill())
            with suppress(TimeoutExpired):
                service.process.wait(5)
            slack.on_change.clear()
        service.stop(signal.SIGKILL)
        before = len(harness.mqtt.get_messages(state))
        service.start()
        harness.mqtt.wait_for_messages(state, before + 1)
        harness.mqtt.wait_for_latest(state, state="listening", meeting="on")
    slack.select_fault = lambda _: None


def main() -> None:
    parser = create_corpus_parser(__doc__)
    add_excerpt_options(parser, 60, "meeting/*")
    parser.add_argument("--commands", type=int, default=5, help="commands per Slack state")
    parser.add_argument("--kills", type=int, default=4, help="SIGKILLs during Slack faults")
    arguments = parser.parse_args()
    speech = Speech.from_parts(select_excerpts(arguments), lead_in=1.0)

    with create_harness() as harness:
        slack = harness.register_resource(FakeSlackServer())
        trigger = {"id": "lights", "sentences": [SENTENCE]}
        service = harness.start_service("room", slack=slack.build_config(), triggers=[trigger])
        repository = MeetingRepository(Database(Path(service.config["data_dir"])))
        print(format_table([measure_word_delay(harness, slack, repository, speech)]))

        send_meeting_command(harness, "START", "on")
        rows = [{"Slack": "answers", **measure_trigger_delay(harness, arguments.commands)}]
        slack.select_fault = lambda _: "hang"
        rows.append({"Slack": "hangs", **measure_trigger_delay(harness, arguments.commands)})
        slack.stop_listening()
        rows.append(
            {"Slack": "is unreachable", **measure_trigger_delay(harness, arguments.commands)}
        )
        slack.select_fault = lambda _: None
        slack.start_listening()
        print(format_table(rows))
        print(
            "Thread equals store after the outage:",
            verify_stopped_meeting(harness, slack, repository, 1),
        )

        send_meeting_command(harness, "START", "on")
        inject_kills(harness, slack, service, speech, arguments.kills)
        print(
            "Thread equals store after the kills:",
            verify_stopped_meeting(harness, slack, repository, 2),
        )
        print(f"Threads for 3 meetings: {len(slack.channels['standup'].posts)}.")
        print(f"Limits broken: {len(slack.violations)}.")


if __name__ == "__main__":
    main()
