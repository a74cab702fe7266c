"""Real-time audio players, which output low-level noise when nothing is queued."""

import os
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Thread

from tests.support.processes import TIMEOUT_SECONDS
from tests.support.speech import build_audio, encode_pcm, generate_silence
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS


class AudioPlayer:
    """Writes 16 kHz s16le to the file from `open_output`, and reopens it after an error."""

    def __init__(self, open_output):
        self._open_output = open_output
        self._queue = SimpleQueue()
        self._closed = Event()
        self._thread = Thread(target=self._write_frames, daemon=True)
        self._thread.start()

    def play(self, *parts, wait=True, **options):
        """Play `build_audio(*parts)`. With `wait`, block and return its Unix start time."""
        audio, start_times = build_audio(*parts, **options), SimpleQueue()
        self._queue.put((audio, start_times))
        return start_times.get(timeout=TIMEOUT_SECONDS + len(audio) / 16000) if wait else None

    def close(self):
        self._closed.set()
        self._thread.join(2)

    def _write_frames(self):
        frames = self._generate_frames()
        while not self._closed.wait(0.02):
            with suppress(OSError), self._open_output() as output:
                self._due_time = time.monotonic()
                for frame in frames:
                    self._due_time += len(frame) / FRAME_SAMPLES * FRAME_SECONDS
                    if self._closed.wait(self._due_time - time.monotonic()):
                        return
                    output.write(encode_pcm(frame))
                    output.flush()

    def _generate_frames(self):
        silence = generate_silence(FRAME_SECONDS)
        while True:
            try:
                audio, start_times = self._queue.get_nowait()
            except Empty:
                yield silence
                continue
            start = self._due_time + time.time() - time.monotonic()
            for offset in range(0, len(audio), FRAME_SAMPLES):
                yield audio[offset : offset + FRAME_SAMPLES]
            start_times.put(start)


class PipePlayer(AudioPlayer):
    """Writes to a FIFO whenever it has a reader. With `is_lazy`, only from the first `play`."""

    def __init__(self, path, is_lazy=False):
        self.path, self._is_lazy = path, is_lazy
        if not path.exists():
            os.mkfifo(path)
        super().__init__(self._open_fifo)

    def _open_fifo(self):
        if self._is_lazy and self._queue.empty():
            raise BlockingIOError
        descriptor = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(descriptor, True)
        return os.fdopen(descriptor, "wb")
