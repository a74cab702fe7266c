"""The capture thread's accounting, which positions meeting commands in the audio."""

import asyncio
from threading import Event

import numpy as np
import pytest

from tests.support.processes import TIMEOUT_SECONDS, wait_until
from wsbridge.audio.batching import VadBatcher
from wsbridge.audio.capture import Capture
from wsbridge.audio.sources.base import Source
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS


@pytest.mark.parametrize("frame_count", [1, 3, 13])
async def test_queued_seconds_include_audio_in_an_incomplete_batch(frame_count):
    class SilentSource(Source):
        def read(self, stop):
            yield from np.zeros((frame_count, FRAME_SAMPLES), np.float32)
            is_read.set()
            stop.wait()

    is_read = Event()
    capture = Capture(SilentSource())
    assert await asyncio.to_thread(is_read.wait, TIMEOUT_SECONDS)
    queued_seconds = capture.get_queued_seconds()
    capture.close()
    assert queued_seconds == pytest.approx(frame_count * FRAME_SECONDS)


async def test_queued_seconds_include_audio_that_arrives_while_the_thread_sleeps():
    class FrameSource(Source):
        def read(self, stop):
            yield np.zeros(FRAME_SAMPLES, np.float32)
            stop.wait()

    class SleepingBatcher(VadBatcher):
        def get_sleep_seconds(self, blocked_seconds):
            is_read.set()
            return TIMEOUT_SECONDS

    is_read = Event()
    capture = Capture(FrameSource(), SleepingBatcher)
    assert await asyncio.to_thread(is_read.wait, TIMEOUT_SECONDS)
    await asyncio.to_thread(
        wait_until, lambda: capture.get_queued_seconds() > 3 * FRAME_SECONDS, "queued audio"
    )
    capture.close()
