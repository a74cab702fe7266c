"""Stock faster-whisper on the last 10 s of standard input, every 2 s. Prints each word once."""

import sys
from threading import Condition, Thread

import numpy as np
from faster_whisper import WhisperModel

SAMPLE_RATE, WINDOW_SECONDS, ADVANCE_SECONDS, EDGE_SECONDS = 16000, 10, 2, 0.5

model = WhisperModel(sys.argv[1], "cpu", compute_type="int8")
received, arrival = bytearray(), Condition()


def read_input() -> None:
    while data := sys.stdin.buffer.read(1024):
        with arrival:
            received.extend(data)
            arrival.notify()


def wait_for_window(after: int) -> tuple[np.ndarray, int]:
    """Return the latest window and its end position in samples."""
    with arrival:
        arrival.wait_for(lambda: len(received) // 2 >= after + ADVANCE_SECONDS * SAMPLE_RATE)
        samples = np.frombuffer(received[-2 * WINDOW_SECONDS * SAMPLE_RATE :], "<i2")
        return samples.astype(np.float32) / 32768, len(received) // 2


Thread(target=read_input, daemon=True).start()
list(model.transcribe(np.zeros(SAMPLE_RATE, np.float32), language="en", temperature=0)[0])
print("ready", flush=True)
position, printed_until = 0, 0.0
while True:
    audio, position = wait_for_window(position)
    start = (position - len(audio)) / SAMPLE_RATE
    segments, _ = model.transcribe(
        audio, language="en", beam_size=1, temperature=0, vad_filter=True, word_timestamps=True
    )
    for word in (word for segment in segments for word in segment.words):
        is_new = start + (word.start + word.end) / 2 > printed_until
        if is_new and start + word.end < position / SAMPLE_RATE - EDGE_SECONDS:
            print(word.word, flush=True)
            printed_until = start + word.end
