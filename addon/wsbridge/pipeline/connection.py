"""Reads a source into its pipeline, and reconnects when it fails."""

import asyncio

from wsbridge.audio.batching import AudioChunk
from wsbridge.audio.capture import CLOSED_LOCALLY, Capture, Closed
from wsbridge.core.clock import Clock
from wsbridge.pipeline.source import INPUT_OVERRUN, SourcePipeline

_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.5, 5.0


class SourceConnection:
    def __init__(self, pipeline: SourcePipeline, clock: Clock) -> None:
        self._pipeline = pipeline
        self._clock = clock

    async def run(self) -> None:
        """Run until cancelled, or until a file or standard input has been transcribed."""
        pipeline, retry_seconds = self._pipeline, _MIN_RETRY_SECONDS
        while True:
            source = pipeline.config.create_source()
            if not source.supports_backpressure:
                await self._wait_for_enabled(True)
            start = self._clock.monotonic()
            closed = await self._read_capture(Capture(source, pipeline.create_batcher))
            pipeline.failure = closed.reason if closed.is_failure else None
            pipeline.interrupt_stream(closed.reason)
            if closed.is_permanent:
                return await pipeline.flush()
            if closed is CLOSED_LOCALLY or self._clock.monotonic() - start > 2 * _MAX_RETRY_SECONDS:
                retry_seconds = _MIN_RETRY_SECONDS
            await asyncio.sleep(retry_seconds)
            retry_seconds = min(2 * retry_seconds, _MAX_RETRY_SECONDS)

    async def _read_capture(self, capture: Capture) -> Closed:
        pipeline, source = self._pipeline, capture.source
        release_task = asyncio.create_task(self._close_disabled_capture(capture))
        pipeline.get_queued_seconds = capture.get_queued_seconds
        try:
            while not isinstance(item := await capture.get_item(), Closed):
                if not isinstance(item, AudioChunk):
                    pipeline.interrupt_stream(item.reason)
                elif source.supports_backpressure:
                    pipeline.process_chunk(
                        item, is_finite=source.is_finite, supports_backpressure=True
                    )
                    await pipeline.wait_for_capacity()
                elif not pipeline.process_chunk(item):
                    return Closed(INPUT_OVERRUN)
            return item
        finally:
            pipeline.get_queued_seconds = float
            release_task.cancel()
            capture.close()

    async def _close_disabled_capture(self, capture: Capture) -> None:
        """Close a muted device. A pipe stays open, so that its audio is read and discarded."""
        await self._wait_for_enabled(False)
        if not capture.source.supports_backpressure:
            capture.close()

    async def _wait_for_enabled(self, expected: bool) -> None:
        while self._pipeline.is_enabled != expected:
            self._pipeline.enabled_changed.clear()
            await self._pipeline.enabled_changed.wait()
