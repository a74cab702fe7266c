"""A Wyoming client that behaves like Assist, built on the `wyoming` library."""

import asyncio
import time
from dataclasses import dataclass

from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS


@dataclass(frozen=True)
class Reply:
    events: list
    seconds: float  # Latency from audio-stop to the last event

    @property
    def text(self):
        return self.events[-1].data["text"]


def connect(port):
    return AsyncTcpClient(LOOPBACK, port)


async def send_audio(client, data, pcm_format=(16000, 2, 1), *, real_time=False, chunk_bytes=1024):
    bytes_per_second, start_time = pcm_format[0] * pcm_format[1] * pcm_format[2], time.monotonic()
    for offset in range(0, len(data), chunk_bytes):
        chunk = data[offset : offset + chunk_bytes]
        if real_time:
            await asyncio.sleep(
                start_time + (offset + len(chunk)) / bytes_per_second - time.monotonic()
            )
        await client.write_event(AudioChunk(*pcm_format, chunk).event())


async def read_until(client, *types):
    """Read events up to the first whose type is in `types` or is `error`."""
    events = []
    async with asyncio.timeout(2 * TIMEOUT_SECONDS):
        while not events or events[-1].type not in (*types, "error"):
            events.append(await client.read_event())
            assert events[-1], f"the server closed the connection after {events[:-1]}"
    return events


async def request_transcript(
    port, data, pcm_format=(16000, 2, 1), *, language=None, **send_options
):
    async with connect(port) as client:
        await client.write_event(Transcribe(language=language).event())
        await client.write_event(AudioStart(*pcm_format).event())
        await send_audio(client, data, pcm_format, **send_options)
        stop_time = time.monotonic()
        await client.write_event(AudioStop().event())
        return Reply(await read_until(client, "transcript"), time.monotonic() - stop_time)
