"""A microphone, captured by a child process at its native sample rate and channel count."""

import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from threading import Event, Timer
from typing import IO

from wsbridge.audio.resample import Resampler
from wsbridge.audio.sources.base import OPEN_TIMEOUT_SECONDS, STALL_TIMEOUT_SECONDS, Source
from wsbridge.audio.sources.pipe import read_frames
from wsbridge.core.errors import SourceError
from wsbridge.core.samples import Samples


class Microphone(Source):
    is_buffered = False  # with many channels, the recorder's pipe buffer fills quickly

    def __init__(self, name: str, channel_index: int | None = None) -> None:
        self._name = name
        self._channel_index = channel_index

    def read(self, stop: Event) -> Iterator[Samples]:
        request = json.dumps([self._name, self._channel_index])
        command = [sys.executable, "-P", "-m", "wsbridge.audio.sources.recorder", request]
        with Popen(
            command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True
        ) as recorder:
            assert recorder.stdout
            kill_timer = Timer(OPEN_TIMEOUT_SECONDS, recorder.kill)
            kill_timer.daemon = True
            try:
                kill_timer.start()
                header = recorder.stdout.readline()
                kill_timer.cancel()
                yield from self._read_samples(header, recorder.stdout, stop)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(recorder.pid, signal.SIGKILL)

    def _read_samples(self, header: bytes, output: IO[bytes], stop: Event) -> Iterator[Samples]:
        if not header:
            raise SourceError("timed out opening the audio device")
        if "error" in (metadata := json.loads(header)):
            raise SourceError(metadata["error"])
        sample_rate, channel_count = metadata["sample_rate"], metadata["channel_count"]
        self.description = f"{metadata['name']}, {sample_rate} Hz, {channel_count} channels"
        if (channel_index := metadata["channel_index"]) is not None:
            self.description += f", using channel {channel_index}"
        resampler, last_audio_time = Resampler(channel_index), time.monotonic()
        for data in read_frames(output.fileno(), 2 * channel_count, stop):
            yield resampler.convert_pcm(data, sample_rate, channel_count, "s16")
            if data:
                last_audio_time = time.monotonic()
            elif time.monotonic() - last_audio_time > STALL_TIMEOUT_SECONDS:
                break
        if not stop.is_set():
            raise SourceError(f"the microphone '{self._name}' stopped delivering audio")
