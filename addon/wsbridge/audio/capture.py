"""Reads a source and runs the VAD in a thread, and passes the chunks to the event loop."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Semaphore, Thread

from wsbridge.audio.batching import AudioChunk, VadBatcher
from wsbridge.audio.sources.base import Interruption, Source
from wsbridge.core.errors import SourceError
from wsbridge.core.samples import get_duration

_MAX_QUEUED_CHUNKS = 16


@dataclass(frozen=True)
class Closed:
    reason: str
    is_permanent: bool = False
    is_failure: bool = True


CLOSED_LOCALLY = Closed("connecting", is_failure=False)  # `reason` is the next status
_ENDED = Closed("the audio has ended", is_permanent=True, is_failure=False)


class Capture:
    def __init__(
        self, source: Source, create_batcher: Callable[[], VadBatcher] = VadBatcher
    ) -> None:
        """`create_batcher` is called on the capture thread."""
        self.source = source
        self._create_batcher = create_batcher
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[AudioChunk | Interruption | Closed] = asyncio.Queue()
        self._capacity = Semaphore(_MAX_QUEUED_CHUNKS)
        self._stop = Event()
        self._produced_seconds = self._consumed_seconds = 0.0
        self._batched_seconds = 0.0  # Audio duration that was read, but is not yet in a chunk
        self._sleep_start = math.inf  # While the thread sleeps, audio accumulates in the source.
        # A daemon thread, since a native call that hangs must not block the exit.
        Thread(target=self._read_source, name="capture", daemon=True).start()

    async def get_item(self) -> AudioChunk | Interruption | Closed:
        item = await self._queue.get()
        self._capacity.release()
        if isinstance(item, AudioChunk):
            self._consumed_seconds += get_duration(item.samples)
        return item

    def close(self) -> None:
        """Stop reading immediately: `get_item` returns no more audio."""
        self._stop.set()
        self._capacity.release()
        while not self._queue.empty():
            self._queue.get_nowait()
        self._queue.put_nowait(CLOSED_LOCALLY)

    def get_queued_seconds(self) -> float:
        """Return the duration of the audio that has arrived but has not been taken yet."""
        queued_seconds = self._produced_seconds - self._consumed_seconds
        unread_seconds = max(self.source.get_unread_seconds(), time.monotonic() - self._sleep_start)
        return queued_seconds + self._batched_seconds + unread_seconds

    def _read_source(self) -> None:
        batcher, read_start = self._create_batcher(), time.monotonic()
        try:
            for audio in self.source.read(self._stop):
                read_seconds = time.monotonic() - read_start
                if isinstance(audio, Interruption):
                    self._put_item(batcher.flush())
                    self._put_item(audio)
                    batcher = self._create_batcher()
                elif chunk := batcher.add_samples(audio):
                    self._put_item(chunk)
                else:
                    self._batched_seconds += get_duration(audio)
                if self.source.is_buffered:
                    self._sleep_start = time.monotonic()
                    while seconds := batcher.get_sleep_seconds(read_seconds):
                        time.sleep(seconds)
                    self._sleep_start = math.inf
                read_start = time.monotonic()
            closed = _ENDED if self.source.is_finite else Closed("the stream was closed")
        except SourceError as error:
            # A recording that fails is not reopened, which would repeat its phrases.
            closed = Closed(str(error), is_permanent=self.source.is_finite)
        except Exception as error:  # The exception's message may contain the URL
            closed = Closed(f"unexpected {type(error).__name__} while reading")
        # After a timeout, the remaining samples would be timestamped as new audio.
        if self.source.is_finite or time.monotonic() - read_start < 1:
            self._put_item(batcher.flush())
        self._put_item(closed)

    def _put_item(self, item: AudioChunk | Interruption | Closed | None) -> None:
        if item and not self._stop.is_set():
            if isinstance(item, AudioChunk):
                self._produced_seconds += get_duration(item.samples)
                self._batched_seconds = 0.0
            self._capacity.acquire()
            with suppress(RuntimeError):  # The loop is closed
                self._loop.call_soon_threadsafe(self._queue.put_nowait, item)
