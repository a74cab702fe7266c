"""Assist in a large home: time until ready, added memory, and time from speech to a light's state.

Home Assistant and Mosquitto run beside the service. A light is an optimistic MQTT device, whose
state changes when its command is published.
"""

import time
from argparse import ArgumentParser

from benchmarks.assist_home import build_vocabulary, iterate_discovery_messages
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.resources import ResourceMonitor
from benchmarks.harness.service import BenchmarkHarness, create_harness, wait_for_second_pass
from benchmarks.scoring import compute_percentiles
from tests.support.homeassistant import HomeAssistant
from tests.support.processes import LOOPBACK, wait_until
from tests.support.speech import VOICES, synthesize_speech
from wsbridge.core.samples import get_duration
from wsbridge.triggers.service import MAX_AGE_SECONDS

_DISCOVERY_TIMEOUT_SECONDS = 600
_GAP_SECONDS = 2.5
_COMMANDS = {
    "a light": (
        "Turn on the bedroom lamp.",
        "Switch off the bathroom ceiling light.",
        "Turn the kitchen lamp off.",
    ),
    "an area": (
        "Turn on the lights in the living room.",
        "Switch the garage lights on.",
        "Turn off the kitchen lights.",
    ),
    "nothing": ("Turn on the lights.", "Turn the lights off.", "Switch off the lights."),
}


def start_home(harness: BenchmarkHarness, entity_count: int) -> HomeAssistant:
    directory, vocabulary = harness.directory / "ha", build_vocabulary(entity_count)
    home = HomeAssistant(directory, harness.broker.port, conversation={})
    harness.register_resource(home).start()
    entity_ids = []
    for topic, payload in iterate_discovery_messages(vocabulary):
        harness.mqtt.publish(topic, payload, retain=True)
        entity_ids.append(payload["default_entity_id"])
    wait_until(
        lambda: time.sleep(1) or {*entity_ids} <= home.get_entities().keys(),
        "every entity",
        _DISCOVERY_TIMEOUT_SECONDS,
    )
    home.send_command(
        "homeassistant/expose_entity",
        assistants=["conversation"],
        entity_ids=entity_ids,
        should_expose=True,
    )
    return home


def measure_delays(harness: BenchmarkHarness, texts: tuple[str, ...]) -> list[float]:
    """Return the time from the end of each executed command to its first light's message."""
    delays = []
    for audio in [synthesize_speech(text, voice) for voice in VOICES for text in texts]:
        end = harness.players["desk"].play(audio, _GAP_SECONDS) + get_duration(audio)
        if not list_message_times(harness, end):
            time.sleep(MAX_AGE_SECONDS - _GAP_SECONDS)  # A command is dropped only after that.
        delays += [first_time - end for first_time in list_message_times(harness, end)[:1]]
    return delays


def list_message_times(harness: BenchmarkHarness, start: float) -> list[float]:
    return [item.time for item in harness.mqtt.get_messages("home/+") if item.time > start]


def measure_service(harness: BenchmarkHarness, section: Row) -> tuple[Row, list[Row]]:
    """Run the service with the `homeassistant` `section`. Return its cost and its delays."""
    source = harness.create_pipe_source("desk") | {"area": "Office"}
    trigger = {"id": "other", "sentences": ["good morning"]}  # Loads the verifier in both runs
    service = harness.create_service(source, homeassistant=section, triggers=[trigger])
    start_time, rows, all_delays = time.monotonic(), [], []
    service.start().wait_for_log("Assist is connected" if section else ": connected")
    ready_seconds = time.monotonic() - start_time
    wait_for_second_pass(service)
    if section:
        service.wait_for_log("the area of desk is Office")
    time.sleep(_GAP_SECONDS)
    with ResourceMonitor(service.process.pid) as monitor:
        for target, texts in list(_COMMANDS.items())[: None if section else 1]:
            all_delays += (delays := measure_delays(harness, texts))
            rows.append({"Names": target, **describe_delays(delays, len(texts) * len(VOICES))})
    trial_count = sum(map(len, _COMMANDS.values())) * len(VOICES)
    rows.append({"Names": "all", **describe_delays(all_delays, trial_count)})
    service.stop()
    cost = {"Assist": bool(section), "Ready s": f"{ready_seconds:.1f}"}
    return print_progress(cost | {"Peak MB": round(monitor.peak_megabytes)}), rows


def describe_delays(delays: list[float], trial_count: int) -> Row:
    median, p95 = (f"{value:.2f}" for value in compute_percentiles(delays))
    return {"Executed": f"{len(delays)} of {trial_count}", "p50 s": median, "p95 s": p95}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=2000)
    options = parser.parse_args()
    with create_harness() as harness:
        home = start_home(harness, options.entities)
        url = f"http://{LOOPBACK}:{home.port}"
        baseline, _ = measure_service(harness, {})
        section = {"intents_enabled": True, "url": url, "token": home.token}
        cost, rows = measure_service(harness, section)
    print(format_table([baseline, cost]), format_table(rows), sep="\n")


if __name__ == "__main__":
    main()
