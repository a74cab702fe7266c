"""A client's delay, errors, CPU, memory and bandwidth with an inference server, beside local."""

import subprocess
from dataclasses import replace

import psutil

from benchmarks.corpus import create_corpus_parser
from benchmarks.harness.measurement import measure_playback, wait_until_idle
from benchmarks.harness.network import (
    CLIENT_LINK,
    IN_SERVER_NAMESPACE,
    SERVER_ADDRESS,
    create_lossy_link,
)
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.resources import ResourceMonitor
from benchmarks.harness.service import (
    PUBLISH,
    BenchmarkHarness,
    create_harness,
)
from benchmarks.harness.speech import MIXED, Speech, add_excerpt_options, select_excerpts
from benchmarks.scoring import Errors
from tests.support.inference_server import RunningInferenceServer
from tests.support.player import PipePlayer
from tests.support.processes import wait_until

_SYSTEMS = ("local", "loopback", "lossy")
_LEAD_IN_SECONDS = 0.5
_DELAY_SECONDS, _LOSS_PROBABILITY = 0.03, 0.01  # The lossy link's impairments, in each direction


def start_server(harness: BenchmarkHarness, is_lossy: bool) -> RunningInferenceServer:
    options = ("--host", SERVER_ADDRESS) if is_lossy else ()
    server = harness.register_resource(RunningInferenceServer(harness.directory, *options))
    if is_lossy:
        harness.enter_context(create_lossy_link(_DELAY_SECONDS, _LOSS_PROBABILITY))
        server.url = f"http://{SERVER_ADDRESS}:{server.port}"
    server.start(*(IN_SERVER_NAMESPACE if is_lossy else ()))
    wait_until(lambda: ", because " in server.log, "the second-pass model", 1800)
    return server


def get_sent_bytes(server: RunningInferenceServer, is_lossy: bool) -> int:
    """Return the bytes sent to `server`: on the link, or in its open TCP connections."""
    if is_lossy:
        return psutil.net_io_counters(pernic=True)[CLIENT_LINK].bytes_sent
    command = ["ss", "--tcp", "--info", "--numeric", "dport", f"= :{server.port}"]
    fields = subprocess.check_output(command, text=True).split()
    return sum(int(item.partition(":")[2]) for item in fields if item.startswith("bytes_sent:"))


def restart_stream(harness: BenchmarkHarness, source: str) -> None:
    """Make the next playback start a stream, so that every run's VAD gets the same samples."""
    player = harness.players[source]
    player.close()
    harness.mqtt.wait_for_latest(f"wsbridge/{source}/state", state="disconnected")
    harness.players[source] = harness.register_resource(PipePlayer(player.path, is_lazy=True))


def run_system(name: str, speech: Speech, talker_count: int) -> tuple[Row, str]:
    """Return the figures of all talkers together, and the text of the first one's phrases."""
    sources = [f"room{index}" for index in range(talker_count)]
    # Each talker has its own gain and delay, since identical audio would be deduplicated.
    speeches = [speech] + [
        Speech.from_parts([replace(speech, audio=speech.audio * 0.9**index)], 0.37 * index)
        for index in range(1, talker_count)
    ]
    with create_harness() as harness:
        server = None if name == "local" else start_server(harness, name == "lossy")
        keys = server.client_keys if server else {}
        service = harness.start_service(*sources, mqtt=PUBLISH, model=keys)
        restart_stream(harness, sources[0])
        with ResourceMonitor(*([server.process.pid] if server else [])) as monitor:
            probes = [harness.create_probe(source) for source in sources]
            result = measure_playback([service.process.pid], probes, speeches)
        if server:  # The client is idle while the server decodes the last phrase.
            wait_until_idle([server.process.pid])
        text = " ".join(phrase.payload["text"] for phrase in harness.get_phrases(sources[0]))
        errors = Errors.from_texts(speech.text, text)
        row = {"System": name, **result.to_row(), "Phrase errors %": f"{errors.percent:.1f}"}
        row["Cores"] = f"{result.cores:.3f}"
        # A phrase that misses the second pass's deadline keeps its live words, so the texts differ.
        row["Second pass in time"] = "no" if "keep their live words" in service.log else "yes"
        if server:
            megabits = 8e-6 * get_sent_bytes(server, name == "lossy")
            cpu_seconds = monitor.samples[-1].cpu_seconds - monitor.samples[0].cpu_seconds
            row["Mbit/s"] = f"{megabits / speech.seconds:.2f}"
            row["Server cores"] = f"{cpu_seconds / speech.seconds:.2f}"
        return row, text


def main() -> None:
    parser = create_corpus_parser(__doc__, epilog="lossy requires root.")
    add_excerpt_options(parser, 45, *MIXED)
    parser.add_argument("--systems", nargs="+", choices=_SYSTEMS, default=_SYSTEMS[:2])
    parser.add_argument("--talkers", type=int, default=1, help="default: %(default)s")
    arguments = parser.parse_args()
    speech, rows, texts = Speech.from_parts(select_excerpts(arguments), _LEAD_IN_SECONDS), [], []
    for name in arguments.systems:
        row, text = run_system(name, speech, arguments.talkers)
        texts.append(text)
        difference = Errors.from_texts(texts[0], text).percent
        rows.append(print_progress({**row, "Words unlike the first row's %": f"{difference:.1f}"}))
    print(f"{speech.seconds:.0f} s, {len(speech.text.split())} words.\n")
    print(format_table(rows))


if __name__ == "__main__":
    main()
