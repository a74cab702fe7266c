"""The web UI with 16 sources: load time, and the cost of an open or stalled client."""

import argparse
import secrets
import socket
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.harness.service import BenchmarkHarness
from tests.support.processes import LOOPBACK, wait_until
from tests.support.speech import build_audio
from tests.web.browser import DESKTOP, launch_chromium
from wsbridge.core.samples import SAMPLE_RATE, get_duration
from wsbridge.meetings.database import Database
from wsbridge.meetings.entries import save_entries
from wsbridge.meetings.headers import save_meeting
from wsbridge.meetings.model import Entry, Meeting

SOURCE_COUNT = 16
LOAD_COUNT = 5
TOKEN = secrets.token_hex(16)
SIGN_IN_SCRIPT = f"localStorage.setItem('wsbridge.token', '{TOKEN}')"
MEETING_HOURS = 8
SENTENCE = "The new heating schedule saved about ten percent last month."
# A WebSocket handshake, and a text frame with a zero mask that subscribes to the sources view.
HANDSHAKE = (
    b"GET /api/live HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
    b"Authorization: Bearer " + TOKEN.encode() + b"\r\n\r\n"
)
SUBSCRIBE_FRAME = b"\x81\x87\0\0\0\0sources"
# Timed inside the page, from the start of navigation until the frame after the selector matches.
TIMER_SCRIPT = """
window.renderTime = new Promise((resolve) => new MutationObserver(() => {
  const stop = () => resolve(performance.now());
  if (document.querySelector(%r)) requestAnimationFrame(() => setTimeout(stop));
}).observe(document, {subtree: true, childList: true}));
"""


def store_long_meeting(directory: Path) -> None:
    seconds = MEETING_HOURS * 3600
    meeting = Meeting(
        id="long",
        title="All day",
        instance="earlier",
        sources={"room": "Room"},
        areas={"room": None},
        started=time.time() - seconds,
        updated=time.time(),
        seconds=seconds,
        state="off",
        ending="command",
    )
    with Database(directory).begin_write() as db:
        save_meeting(db, meeting)
        for number, start in enumerate(range(0, seconds, 4), 1):
            entry = Entry(number, "room", start, start + 3, SENTENCE, number % 5 == 1)
            save_entries(db, meeting.id, [entry])


def measure_load_milliseconds(browser, url: str, selector: str) -> float:
    """Return the median time until `selector` is rendered, with an empty cache."""
    times = []
    for _ in range(LOAD_COUNT):
        with browser.new_context(viewport=DESKTOP) as context:
            page = context.new_page()
            page.add_init_script(SIGN_IN_SCRIPT)
            page.add_init_script(TIMER_SCRIPT % selector)
            page.goto(url)
            times.append(page.evaluate("renderTime"))
    return median(times)


@contextmanager
def open_page(browser, url: str):
    with browser.new_context(viewport=DESKTOP) as context:
        page = context.new_page()
        page.add_init_script(SIGN_IN_SCRIPT)
        page.goto(url)
        page.locator(".source").first.wait_for()
        yield


@contextmanager
def connect_stalled_clients(port: int, count: int):
    """Connect `count` clients that never read and have the minimum receive buffer size."""
    with ExitStack() as stack:
        for _ in range(count):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            client.connect((LOOPBACK, port))
            client.sendall(HANDSHAKE)
            assert b" 101 " in client.recv(256)
            client.sendall(SUBSCRIBE_FRAME)
        yield


def wait_for_phrase_time(harness: BenchmarkHarness, slug: str, after: float) -> float:
    def get_arrival_times() -> list[float]:
        return [
            message.time
            for message in harness.mqtt.get_messages(f"wsbridge/{slug}/phrase")
            if message.time > after
        ]

    return wait_until(get_arrival_times, f"a phrase from {slug}")[-1]


def measure_speech_load(harness: BenchmarkHarness, service: psutil.Process, rounds: int) -> str:
    """Play speech on one source at a time and noise on the others. Return the table cells."""
    speech = build_audio(SENTENCE, 1.5)
    speech_seconds, players = get_duration(speech) - 1.5, list(harness.players.items())
    rng = np.random.default_rng(0)
    start_time, start_cpu_seconds, delays = time.monotonic(), sum(service.cpu_times()[:2]), []
    for _, (name, player) in zip(range(rounds), cycle(players), strict=False):
        for _, other in players:
            if other is not player:
                amplitudes = rng.uniform(0.001, 0.004, len(speech) // 800 + 1).repeat(800)
                noise = rng.normal(size=len(speech)) * amplitudes[: len(speech)]
                other.play(noise[: -SAMPLE_RATE // 4].astype(np.float32), wait=False)
        start = player.play(speech)
        delays.append(wait_for_phrase_time(harness, name, after=start) - start - speech_seconds)
    cores = (sum(service.cpu_times()[:2]) - start_cpu_seconds) / (time.monotonic() - start_time)
    return f"{cores:.1%} | {service.memory_info().rss / 1e6:.0f} MB | {median(delays):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="sentences spoken in each case")
    rounds = parser.parse_args().rounds

    with (
        tempfile.TemporaryDirectory() as directory,
        BenchmarkHarness(Path(directory)) as harness,
        launch_chromium() as browser,
    ):
        store_long_meeting(data := Path(directory, "data"))
        service = harness.start_service(
            *(f"room{n}" for n in range(SOURCE_COUNT)), data_dir=str(data), web={"token": TOKEN}
        )
        port = service.config["web"]["port"]
        url, process = f"http://{LOOPBACK}:{port}/", psutil.Process(service.process.pid)

        print("| Opening, with an empty cache | Median |\n| --- | --- |")
        for name, view_url, selector in (
            (f"{SOURCE_COUNT} source cards", url, f".source:nth-child({SOURCE_COUNT})"),
            (f"A meeting of {MEETING_HOURS} hours", url + "#meetings/long", ".paragraph"),
        ):
            print(
                f"| {name} | {measure_load_milliseconds(browser, view_url, selector):.0f} ms |",
                flush=True,
            )

        print("\n| Clients | CPU without the recognizer | Memory | End of speech to MQTT |")
        print("| --- | --- | --- | --- |")
        measure_speech_load(harness, process, 1)  # warm-up
        for name, clients in (
            ("None", ExitStack()),
            ("One page", open_page(browser, url)),
            ("One stalled", connect_stalled_clients(port, 1)),
            ("Ten stalled", connect_stalled_clients(port, 10)),
        ):
            with clients:
                print(f"| {name} | {measure_speech_load(harness, process, rounds)} |", flush=True)


if __name__ == "__main__":
    main()
