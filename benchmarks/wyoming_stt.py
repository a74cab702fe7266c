"""Wyoming transcript latency, beside Parakeet run after audio-stop or wyoming-faster-whisper.

The latter's default for English is Parakeet v2, which decodes after audio-stop. The default
baseline does the same with our Parakeet in this process, so it pays for no protocol or VAD.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.corpus import Clip, create_corpus_parser, list_clips
from benchmarks.harness.service import create_harness
from benchmarks.peers.environments import (
    FASTER_WHISPER,
    Environment,
    get_environment_variables,
    prepare_ctranslate2_model,
)
from benchmarks.scoring import Errors, compute_percentiles
from benchmarks.splits import list_split
from tests.support.harness import ServiceHarness
from tests.support.processes import (
    LOOPBACK,
    Process,
    accepts_connections,
    find_free_port,
    wait_until,
)
from tests.support.speech import build_audio, encode_pcm
from tests.support.wyoming_client import request_transcript
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.protocol import Recognizer, Window
from wsbridge.asr.settings import PARAKEET, ModelConfig
from wsbridge.core.cpu import get_core_count
from wsbridge.core.samples import SAMPLE_RATE, Samples, get_duration
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import get_text

PEER = Environment("wyoming-faster-whisper", (*FASTER_WHISPER, "wyoming-faster-whisper==3.8.1"))
_ASSIST_PAUSE_SECONDS = 0.7  # the silence after which Assist sends audio-stop, by default
_OUR_PAUSE_SECONDS = EngineConfig().pause_seconds
_PHRASES = "wsbridge/room/phrase"

Requester = Callable[[Samples, bool], Awaitable[tuple[str, float]]]  # Returns text and latency


@dataclass(frozen=True)
class Scenario:
    name: str
    clips: list[Clip]
    pause: float = _ASSIST_PAUSE_SECONDS
    clients: int = 1
    real_time: bool = True


@dataclass(frozen=True)
class TimedTranscript:
    clip: Clip
    text: str
    seconds: float


def get_speech_end(clip: Clip) -> float:
    return clip.word_ends[-1][1] if clip.word_ends else get_duration(clip.audio)


def trim_after_speech(clip: Clip, pause: float) -> Samples:
    """Return the clip's audio up to `pause` seconds after its last word."""
    return build_audio(clip.audio, pause)[: round((get_speech_end(clip) + pause) * SAMPLE_RATE)]


async def time_transcript(port: int, audio: Samples, real_time: bool) -> tuple[str, float]:
    reply = await request_transcript(port, encode_pcm(audio), language="en", real_time=real_time)
    return reply.text, reply.seconds


async def decode_after_stop(
    model: Recognizer, audio: Samples, real_time: bool
) -> tuple[str, float]:
    await asyncio.sleep(get_duration(audio) if real_time else 0)
    start_time = time.monotonic()
    window = Window(audio, 0.0, "en", ends_in_silence=True, silences=((0.0, get_duration(audio)),))
    hypothesis = await asyncio.to_thread(model.transcribe_window, window)
    return get_text(hypothesis.words), time.monotonic() - start_time


async def run_scenario(request: Requester, scenario: Scenario) -> list[TimedTranscript]:
    pending, answers = list(scenario.clips), []

    async def run_client() -> None:
        while pending:
            clip = pending.pop()
            result = await request(trim_after_speech(clip, scenario.pause), scenario.real_time)
            answers.append(TimedTranscript(clip, *result))

    await asyncio.gather(*(run_client() for _ in range(scenario.clients)))
    return answers


def measure_mqtt_phrase(harness: ServiceHarness, clip: Clip) -> TimedTranscript:
    """Time the last word's end to its MQTT phrase. A timeout counts as its duration."""
    previous_count = len(harness.mqtt.get_messages(_PHRASES))
    speech_end_time = harness.players["room"].play(trim_after_speech(clip, 1.0)) + get_speech_end(
        clip
    )
    deadline = time.monotonic() + 3
    while (
        not (phrases := harness.mqtt.get_messages(_PHRASES)[previous_count:])
        and time.monotonic() < deadline
    ):
        time.sleep(0.05)
    text = " ".join(phrase.payload["text"] for phrase in phrases)
    return TimedTranscript(
        clip, text, (phrases[-1].time if phrases else time.time()) - speech_end_time
    )


def start_peer(harness: ServiceHarness, model: str, beam_size: int) -> int:
    port = find_free_port()
    command = [
        *(
            PEER.get_executable(),
            "-m",
            "wyoming_faster_whisper",
            "--uri",
            f"tcp://{LOOPBACK}:{port}",
        ),
        *(
            "--model",
            prepare_ctranslate2_model(model),
            "--data-dir",
            harness.directory,
            "--language",
            "en",
        ),
        *("--compute-type", "int8", "--cpu-threads", min(get_core_count(), 4)),
        *("--beam-size", beam_size),
    ]
    peer = harness.register_resource(
        Process(command, harness.directory / "peer.log", env=get_environment_variables())
    ).start()
    wait_until(lambda: accepts_connections(port), lambda: f"{PEER.name}:\n{peer.log}")
    return port


def format_row(
    name: str, own_results: list[TimedTranscript], peer_results: list[TimedTranscript]
) -> str:
    times = [
        compute_percentiles(answer.seconds for answer in side)
        for side in (own_results, peer_results)
    ]
    errors = [
        sum((Errors.from_texts(answer.clip.text, answer.text) for answer in side), Errors())
        for side in (own_results, peer_results)
    ]
    cells = [
        name,
        f"{len(own_results)}",
        *(f"{1000 * median:.0f} / {1000 * p95:.0f}" for median, p95 in times),
        f"{times[1][0] / times[0][0]:.1f}x",
        *(f"{side.percent:.1f}" for side in errors),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = create_corpus_parser(__doc__)
    parser.add_argument("--commands", default="commands/ha-en-*", help="a glob in the corpus")
    parser.add_argument("--recordings", type=int, default=3, help="the number of long recordings")
    parser.add_argument("--model", default="base.en")
    parser.add_argument(
        "--peer",
        action="store_true",
        help=f"compare {PEER.name} with second_pass: off, both on --model",
    )
    parser.add_argument("--beam-size", type=int, default=0, help="the peer's; 0 is its default")
    options = parser.parse_args()
    if not (commands := list_clips(options.corpus, options.commands)):
        parser.error(f"there is no {options.commands} in {options.corpus}")
    recordings = list_split(options.corpus, "untuned", "read")[: options.recordings]
    short_pause = Scenario(
        f"Real time, {_OUR_PAUSE_SECONDS} s pause", commands[1::2], _OUR_PAUSE_SECONDS
    )
    scenarios = [
        Scenario(f"Real time, {_ASSIST_PAUSE_SECONDS} s pause as in Assist", commands[::2]),
        short_pause,
        Scenario("Real time, 4 clients", commands, clients=4),
        Scenario("A command at once", commands, real_time=False),
        Scenario("A long recording in real time", recordings),
        Scenario("A long recording at once", recordings, real_time=False),
    ]

    with create_harness() as harness:
        wyoming = {"enabled": True, "port": find_free_port()}
        model = {"name": options.model, "second_pass": "off" if options.peer else "auto"}
        harness.start_service("room", model=model, wyoming=wyoming)
        if options.peer:
            peer_port = start_peer(harness, options.model, options.beam_size)
            baseline_name, baseline = PEER.name, partial(time_transcript, peer_port)
        else:
            parakeet = LocalRecognizer(ModelConfig(name=PARAKEET), min(get_core_count(), 4))
            baseline_name = "Parakeet after audio-stop"
            baseline = partial(decode_after_stop, parakeet.get_model("en"))
        systems = partial(time_transcript, wyoming["port"]), baseline
        for system in systems:
            asyncio.run(run_scenario(system, Scenario("warm-up", commands[:1], real_time=False)))
        print(
            f"| Audio-stop to transcript | Clips | wsbridge, p50 / p95 ms | {baseline_name} "
            "| Sooner | Word errors %, wsbridge | Peer |\n|" + " --- |" * 7
        )
        for scenario in filter(lambda scenario: scenario.clips, scenarios):
            own_results, peer_results = (
                asyncio.run(run_scenario(system, scenario)) for system in systems
            )
            print(format_row(scenario.name, own_results, peer_results), flush=True)
            if scenario is short_pause:
                from_end = [
                    TimedTranscript(a.clip, a.text, a.seconds + _OUR_PAUSE_SECONDS)
                    for a in peer_results
                ]
                by_mqtt = [measure_mqtt_phrase(harness, clip) for clip in scenario.clips]
                name = "The same from the end of speech, ours as an MQTT phrase"
                print(format_row(name, by_mqtt, from_end), flush=True)


if __name__ == "__main__":
    main()
