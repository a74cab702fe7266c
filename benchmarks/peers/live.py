"""Starts each live peer on loopback, warmed up, with a client that records its words."""

import json
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from benchmarks.harness.measurement import InputProbe, TimedWords
from benchmarks.harness.speech import save_wav
from benchmarks.peers import environments
from benchmarks.peers.environments import (
    PROGRAMS,
    get_environment_variables,
    prepare_ctranslate2_model,
    prepare_original_model,
)
from tests.support.harness import ServiceHarness, normalize_text
from tests.support.player import AudioPlayer
from tests.support.processes import (
    LOOPBACK,
    Process,
    accepts_connections,
    find_free_port,
    wait_until,
)
from tests.support.speech import synthesize_speech

_START_TIMEOUT_SECONDS = 300

StartedPeer = tuple[int, InputProbe]  # (process id, probe)


class CumulativeTranscript:
    """A transcript resent in full. A word's arrival time is that of its last change."""

    def __init__(self) -> None:
        self.words: TimedWords = []
        self.draft = ""

    def update_text(self, text: str, now: float) -> None:
        words = [(word, now) for word in text.split()]
        for index, ((word, _), (previous, arrival_time)) in enumerate(
            zip(words, self.words, strict=False)
        ):
            if word == previous or normalize_text(word) == normalize_text(previous):
                words[index] = word, arrival_time
        self.words = words


def start_whisperlivekit(
    model: str, policy: Sequence[str | Path], harness: ServiceHarness
) -> StartedPeer:
    port, text = find_free_port(), CumulativeTranscript()
    warm_up = save_wav(
        harness.directory / "warm-up.wav", [synthesize_speech("Turn on the kitchen lights.")]
    )
    command = [
        *(
            environments.WHISPERLIVEKIT.get_executable(),
            PROGRAMS / "whisperlivekit_server.py",
            model,
        ),
        *("--host", LOOPBACK, "--port", port, "--pcm-input", "--log-level", "WARNING"),
        *("--model", model, "--language", "en", "--backend", "faster-whisper"),
        *("--warmup-file", warm_up, *policy),
    ]

    def handle_message(message: dict[str, Any]) -> None:
        if "lines" in message:
            text.update_text(" ".join(line["text"] or "" for line in message["lines"]), time.time())
            text.draft = message["buffer_transcription"]

    pid, client = _start_server(harness, command, port, "/asr")
    client.recv()
    return pid, _create_probe(harness, client, handle_message, text)


def start_alignatt(model: str, harness: ServiceHarness) -> StartedPeer:
    encoder, decoder = prepare_ctranslate2_model(model), prepare_original_model(model)
    policy = ("--encoder-model-path", encoder, "--decoder-model-path", decoder)
    return start_whisperlivekit(model, ("--backend-policy", "simulstreaming", *policy), harness)


def start_localagreement(model: str, harness: ServiceHarness) -> StartedPeer:
    # This policy decodes its whole buffer each time, and the default of 15 s overloads a CPU.
    policy = ("--model_dir", prepare_ctranslate2_model(model), "--buffer_trimming_sec", "6")
    return start_whisperlivekit(model, ("--backend-policy", "localagreement", *policy), harness)


def start_whisperlive(model: str, harness: ServiceHarness) -> StartedPeer:
    port, text = find_free_port(), CumulativeTranscript()
    program = (environments.WHISPERLIVE.get_executable(), PROGRAMS / "whisperlive_server.py")
    completed: dict[str, str] = {}

    def handle_message(message: dict[str, Any]) -> None:
        if segments := message.get("segments"):
            completed.update(
                (part["start"], part["text"]) for part in segments if part["completed"]
            )
            text.update_text(" ".join(completed.values()), time.time())
            text.draft = "" if segments[-1]["completed"] else segments[-1]["text"]

    pid, client = _start_server(
        harness, [*program, LOOPBACK, port, prepare_ctranslate2_model(model)], port, "/"
    )
    session = {"uid": "benchmark", "language": "en", "task": "transcribe", "model": model}
    # By default a segment is final after 10 equal inferences, which take a CPU ten seconds or more.
    session |= {"use_vad": True, "audio_format": "int16", "same_output_threshold": 2}
    client.send(json.dumps(session))
    if "SERVER_READY" not in (reply := client.recv()):
        raise RuntimeError(f"WhisperLive answered {reply}")
    return pid, _create_probe(harness, client, handle_message, text)


def start_windowed_whisper(model: str, harness: ServiceHarness) -> StartedPeer:
    command = [
        environments.STOCK.get_executable(),
        PROGRAMS / "windows.py",
        prepare_ctranslate2_model(model),
    ]
    peer = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=get_environment_variables()
    )
    harness.callback(peer.wait)
    harness.callback(peer.kill)
    if not peer.stdout.readline():
        raise RuntimeError("faster-whisper did not start")
    words: TimedWords = []
    _consume_in_thread(lambda line: words.append((line.decode().strip(), time.time())), peer.stdout)
    return peer.pid, InputProbe(
        harness.register_resource(AudioPlayer(lambda: nullcontext(peer.stdin))), words.copy
    )


PEERS: dict[str, Callable[[ServiceHarness], StartedPeer]] = {
    f"{name}-{model}": partial(start, f"{model}.en")
    for name, start in {
        "whisperlivekit-alignatt": start_alignatt,
        "whisperlivekit-localagreement": start_localagreement,
        "whisperlive": start_whisperlive,
        "faster-whisper-windows": start_windowed_whisper,
    }.items()
    for model in ("base", "tiny")
}


def _start_server(
    harness: ServiceHarness, command: list[Any], port: int, path: str
) -> tuple[int, ClientConnection]:
    server = harness.register_resource(
        Process(command, harness.directory / "peer.log", env=get_environment_variables())
    ).start()

    def is_listening() -> bool:
        if server.process.poll() is not None:
            raise RuntimeError(f"The peer ended:\n{server.log}")
        time.sleep(0.1)
        return accepts_connections(port)

    wait_until(is_listening, lambda: f"the peer:\n{server.log}", _START_TIMEOUT_SECONDS)
    options = {"proxy": None, "compression": None, "ping_interval": None, "close_timeout": 0.1}
    client = connect(
        f"ws://{LOOPBACK}:{port}{path}", open_timeout=_START_TIMEOUT_SECONDS, **options
    )
    return server.process.pid, harness.register_resource(client)


def _create_probe(
    harness: ServiceHarness,
    client: ClientConnection,
    handle_message: Callable[[Any], None],
    text: CumulativeTranscript,
) -> InputProbe:
    def write_audio(data: bytes) -> None:
        with suppress(ConnectionClosed):  # words in unsent audio are scored as deletions
            client.send(data)

    _consume_in_thread(handle_message, map(json.loads, client))
    output = SimpleNamespace(write=write_audio, flush=lambda: None)
    player = harness.register_resource(AudioPlayer(lambda: nullcontext(output)))
    return InputProbe(player, lambda: text.words, lambda: text.draft)


def _consume_in_thread(handle: Callable[[Any], None], items: Iterable[Any]) -> None:
    def consume_items() -> None:
        with suppress(ConnectionClosed):
            for item in items:
                handle(item)

    Thread(target=consume_items, daemon=True).start()
