"""Word errors and delay of a browser source in Chromium, beside a pipe's.

`accuracy` records the audio that the page sends, and transcribes it and the original on a simulated
clock. The two are aligned to the sample, since the offset of the windows alone changes the word
errors by more than a point. `delay` runs in real time, and needs an idle machine.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np

from benchmarks.corpus import create_corpus_parser
from benchmarks.harness.measurement import Score, measure_playback, wait_until_idle
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.service import PUBLISH, create_harness, wait_for_second_pass
from benchmarks.harness.speech import MIXED, Speech, add_excerpt_options, save_wav, select_excerpts
from benchmarks.scoring import Errors, compute_percentiles
from tests.web.browser import get_microphone_flags, launch_chromium, read_sign_in_link
from wsbridge.app.config.load import parse_config
from wsbridge.app.transcribe import FileTranscriber
from wsbridge.audio.resample import Resampler
from wsbridge.core.events import Event, Phrase
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.pipeline.recording import detect_speech

# Silence around the speech; the recording loops after its tail
_LEAD_SECONDS, _TAIL_SECONDS = 2, 30
_BROWSER_SOURCE = {"name": "tablet", "browser": True}
# The recording starts when the microphone opens, which is shortly before this time.
_RECORD_START_TIME = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = (constraints) =>
  open(constraints).finally(() => (window.startTime = Date.now() / 1000));
"""


@contextmanager
def play_in_browser(link: str, speech: Speech, directory: Path, on_socket=None) -> Iterator[float]:
    """Play `speech` as the page's microphone, and then yield the Unix time of its start."""
    lead, tail = (np.zeros(n * SAMPLE_RATE, np.float32) for n in (_LEAD_SECONDS, _TAIL_SECONDS))
    recording = save_wav(directory / "microphone.wav", [lead, speech.audio, tail])
    with launch_chromium(*get_microphone_flags(recording)) as browser:
        page = browser.new_page()
        page.add_init_script(_RECORD_START_TIME)
        if on_socket:
            page.on("websocket", on_socket)
        page.goto(link)
        page.get_by_role("button", name="Use this microphone").click()
        page.get_by_text("Capturing this microphone").wait_for()
        start_time = page.evaluate("window.startTime") + _LEAD_SECONDS
        page.wait_for_timeout(1000 * (_LEAD_SECONDS + speech.seconds + 1))
        yield start_time


def record_sent_audio(speech: Speech) -> Samples:
    """Return what the page sends for `speech`, resampled as the service does it."""
    messages, rates = [], []

    def observe_socket(socket) -> None:
        if rate := parse_qs(urlsplit(socket.url).query).get("rate"):
            rates.append(int(rate[0]))
            socket.on("framesent", lambda data: messages.append(data))

    with create_harness() as harness:
        # The service's own text is not scored, so it gets the cheapest settings.
        keys = {"engine": {"mode": "longest"}, "model": {"second_pass": "off"}}
        service = harness.create_service(_BROWSER_SOURCE, **keys).start()
        harness.mqtt.wait_for_messages("wsbridge/tablet/state")
        link = read_sign_in_link(service)
        with play_in_browser(link, speech, harness.directory, observe_socket):
            [rate] = rates  # A reconnection would have lost audio.
            return Resampler().convert_pcm(b"".join(messages), rate, 1, "s16")


def align_audio(audio: Samples, original: Samples) -> Samples:
    """Return the part of `audio` that has the highest cross-correlation with `original`."""
    size = len(audio) + len(original)
    spectrum = np.fft.rfft(audio, size) * np.fft.rfft(original, size).conj()
    offset = int(np.fft.irfft(spectrum, size)[: len(audio)].argmax())
    return np.pad(audio, (0, len(original)))[offset : offset + len(original)]


def measure_accuracy(speech: Speech) -> list[Row]:
    sent = align_audio(record_sent_audio(speech), speech.audio)
    transcriber, rows = FileTranscriber(parse_config({}), is_live=True), []
    for name, audio in (("pipe", speech.audio), ("browser", sent)):
        events: list[Event] = []
        transcriber.transcribe_audio(detect_speech([audio]), events.append)
        text = " ".join(event.text for event in events if isinstance(event, Phrase))
        row = {
            "Source": name,
            "Word errors %": f"{Errors.from_texts(speech.text, text).percent:.1f}",
            "Correlation with the original": f"{np.corrcoef(audio, speech.audio)[0, 1]:.4f}",
        }
        rows.append(print_progress(row))
    return rows


def measure_delay(speech: Speech) -> list[Row]:
    with create_harness() as harness:
        service = harness.create_service("room", _BROWSER_SOURCE, mqtt=PUBLISH).start()
        harness.mqtt.wait_for_messages("wsbridge/tablet/state")
        wait_for_second_pass(service)
        pids = [service.process.pid]
        scores = {"pipe": measure_playback(pids, [harness.create_probe("room")], [speech]).score}
        with play_in_browser(read_sign_in_link(service), speech, harness.directory) as start_time:
            wait_until_idle(pids)
        scores["browser"] = Score.from_words(speech, start_time, harness.get_words("tablet"))
    return [print_progress(build_delay_row(name, score)) for name, score in scores.items()]


def build_delay_row(name: str, score: Score | None) -> Row:
    if score is None:
        return {"Source": name, "Delay p50 s": "aborted"}
    median, p95 = compute_percentiles(score.delays)
    return {"Source": name, "Delay p50 s": f"{median:.2f}", "Delay p95 s": f"{p95:.2f}"}


def main() -> None:
    parts = {"accuracy": measure_accuracy, "delay": measure_delay}
    parser = create_corpus_parser(__doc__)
    parser.add_argument("part", choices=parts)
    add_excerpt_options(parser, 45, *MIXED)
    arguments = parser.parse_args()
    speech = Speech.from_parts(select_excerpts(arguments))
    rows = parts[arguments.part](speech)
    print(f"{speech.seconds:.0f} s, {len(speech.text.split())} words.\n\n{format_table(rows)}")


if __name__ == "__main__":
    main()
