"""Transcribes recordings in `longest` mode, with several windows in inference at once."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.audio.batching import VadBatcher
from wsbridge.core.errors import SourceError
from wsbridge.core.events import Event
from wsbridge.core.samples import Samples
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig

T = TypeVar("T")
Frames: TypeAlias = tuple[Samples, list[float]]  # Whole VAD frames, and their speech probabilities
_Prefetched: TypeAlias = dict[tuple[float, float], asyncio.Future[Hypothesis]]  # By `Window.times`

_MAX_LOOKAHEAD_BATCH_COUNT = 240  # Bounds the audio in memory while no further window is found


def detect_speech(
    audio: Iterable[Samples], on_error: Callable[[SourceError], None] | None = None
) -> Iterator[Frames]:
    """Run the VAD over a recording. With `on_error`, a read error ends it instead of raising."""
    batcher = VadBatcher(is_live=False)
    try:
        for chunk in filter(None, map(batcher.add_samples, audio)):
            yield chunk.samples, chunk.speech_probabilities
    except SourceError as error:
        if on_error is None:
            raise
        on_error(error)
    if last := batcher.flush():
        yield last.samples, last.speech_probabilities


class RecordingQueue:
    """Each recording is passed to `prefetch_windows`, and then consumed by `emit_events`.

    The two run concurrently, in `run`, so the slots stay busy across the end of a recording.
    """

    def __init__(
        self,
        settings: EngineConfig,
        language: str,
        recognize: Callable[[Window], Awaitable[Hypothesis]],
        slot_count: int,
    ) -> None:
        self._settings, self._language, self._recognize = settings, language, recognize
        self._slots = asyncio.Semaphore(slot_count)
        self._tasks: set[asyncio.Future[Any]] = set()
        # Frames of None end a recording.
        self._batches = asyncio.Queue[tuple[Frames | None, _Prefetched]](_MAX_LOOKAHEAD_BATCH_COUNT)

    async def run(self, producer: Awaitable[None], consumer: Awaitable[None]) -> None:
        """Await both. Unlike a task group, this raises the first exception unwrapped."""
        try:
            await asyncio.gather(self._start_task(producer), self._start_task(consumer))
        finally:
            for task in self._tasks:
                task.cancel()

    async def prefetch_windows(self, audio: AsyncIterator[Frames]) -> None:
        """Start recognizing each window of `audio`, whose bounds depend only on the VAD."""
        engine = self._create_engine()
        async for frames in audio:
            await self._prefetch_batch(engine, frames)
        await self._prefetch_batch(engine, None)

    async def emit_events(
        self,
        emit: Callable[[Event], None],
        on_audio: Callable[[Samples, Engine], Awaitable[None]] | None = None,
    ) -> None:
        """Emit the next recording's events. `on_audio` gets samples before the engine does."""
        engine = self._create_engine()
        while True:
            frames, prefetched = await self._batches.get()
            if frames and on_audio:
                await on_audio(frames[0], engine)
            events = _feed_engine(engine, frames)
            while window := engine.take_window():
                hypothesis = await self._get_hypothesis(window, prefetched)
                events += engine.accept_hypothesis(window, hypothesis)
            for event in events:
                emit(event)
            if frames is None:
                return

    def _create_engine(self) -> Engine:
        engine = Engine(self._settings, self._language)
        engine.max_backlog_seconds = math.inf
        return engine

    def _start_task(self, awaitable: Awaitable[T]) -> asyncio.Future[T]:
        self._tasks.add(task := asyncio.ensure_future(awaitable))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _prefetch_batch(self, engine: Engine, frames: Frames | None) -> None:
        prefetched: _Prefetched = {}
        _feed_engine(engine, frames)
        while window := engine.take_window():
            await self._slots.acquire()
            task = prefetched[window.times] = self._start_task(self._recognize(window))
            task.add_done_callback(lambda _: self._slots.release())
            engine.accept_hypothesis(window, Hypothesis(()))
        await self._batches.put((frames, prefetched))

    async def _get_hypothesis(self, window: Window, prefetched: _Prefetched) -> Hypothesis:
        """A prefetched window lacks `previous_language`, which matters only if the two differ."""
        if task := prefetched.get(window.times):
            hypothesis = await task
            if window.previous_language in (None, hypothesis.language):
                return hypothesis
        async with self._slots:
            return await self._recognize(window)


def _feed_engine(engine: Engine, frames: Frames | None) -> list[Event]:
    return engine.process_audio(*frames) if frames else engine.interrupt_stream()
