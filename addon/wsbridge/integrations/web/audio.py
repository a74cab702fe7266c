"""The WebSocket endpoint through which a browser sends a source's audio.

The browser sends mono s16le at `?rate=`. The server sends `{capture, has_audio, meeting_id}` at
each change and every second, and the browser holds its microphone only while `capture` is true.

A meeting-only source is shared by all browsers, so its sender names its meeting with `?meeting_id=`
(empty before the start). It is refused if that is not the running one.
"""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from aiohttp import WSCloseCode, WSMsgType, web

from wsbridge.audio.resample import Resampler
from wsbridge.core.errors import UserError
from wsbridge.integrations.web.requests import get_query_integer, get_source
from wsbridge.meetings.service import MeetingService
from wsbridge.pipeline.source import NO_SENDER, SourcePipeline

MAX_MESSAGE_BYTES = 32_768
SOURCE_BUSY, MEETING_ENDED = 4409, 4410  # Close codes, also in static/capture/sender.js
_MIN_SAMPLE_RATE, _MAX_SAMPLE_RATE = 8_000, 192_000
_MAX_SPEED_RATIO = 1.1  # Maximum ratio of audio duration to wall time
_MAX_BURST_SECONDS = 5.0
_MIN_MESSAGE_SECONDS = 0.01  # Minimum token cost of a message, which limits the message rate
# Shorter than the pipeline's stall timeout, after which queued audio would get new timestamps
_STALL_TIMEOUT_SECONDS = 3.0
_MEETING_START_TIMEOUT_SECONDS = 15.0
_STATE_INTERVAL_SECONDS = 1.0
_PING_SECONDS = 4.0


class AudioRoutes:
    def __init__(self, pipelines: Mapping[str, SourcePipeline], meetings: MeetingService) -> None:
        self._meetings = meetings
        self._pipelines = {slug: item for slug, item in pipelines.items() if item.config.browser}
        self._connected_slugs: set[str] = set()

    async def handle_websocket(self, request: web.Request) -> web.WebSocketResponse:
        pipeline = get_source(request, self._pipelines)
        rate = get_query_integer(request, "rate", 0)
        if not _MIN_SAMPLE_RATE <= rate <= _MAX_SAMPLE_RATE:
            raise UserError(f"'rate' must be {_MIN_SAMPLE_RATE} to {_MAX_SAMPLE_RATE}, got {rate}.")
        socket = web.WebSocketResponse(
            protocols=["wsbridge"],
            heartbeat=_PING_SECONDS,
            max_msg_size=MAX_MESSAGE_BYTES,
            compress=False,
            timeout=_STATE_INTERVAL_SECONDS,
        )
        await socket.prepare(request)
        get_meeting_id = partial(self._get_meeting_id, pipeline)
        if request.query.get("meeting_id", get_meeting_id()) != get_meeting_id():
            await socket.close(code=MEETING_ENDED)
            return socket
        if pipeline.slug in self._connected_slugs:
            await socket.close(code=SOURCE_BUSY, message=b"Another browser is already sending.")
            return socket
        self._connected_slugs.add(pipeline.slug)
        try:
            code, reason = await _Sender(pipeline, socket, rate, get_meeting_id).serve_connection()
        finally:
            self._connected_slugs.remove(pipeline.slug)
            pipeline.interrupt_stream(NO_SENDER)
        await socket.close(code=code, message=reason.encode())
        return socket

    def _get_meeting_id(self, pipeline: SourcePipeline) -> str:
        """Return the id of a meeting-only source's running meeting, or an empty string."""
        meeting = self._meetings.get_running_meeting(pipeline.slug)
        return meeting.id if meeting and pipeline.config.is_meeting_only else ""


class _Sender:
    """One browser's connection to one source."""

    def __init__(
        self,
        pipeline: SourcePipeline,
        socket: web.WebSocketResponse,
        rate: int,
        get_meeting_id: Callable[[], str],
    ) -> None:
        self._get_meeting_id, self._meeting_id = get_meeting_id, get_meeting_id()
        self._pipeline, self._socket, self._rate = pipeline, socket, rate
        self._reset_audio()
        self._start_time = self._budget_time = time.monotonic()
        self._budget_seconds = _MAX_BURST_SECONDS
        self._last_audio_time = math.inf  # Infinite until audio flows
        self._has_audio = False

    async def serve_connection(self) -> tuple[int, str]:
        """Return the close code and its reason."""
        if self._pipeline.config.is_meeting_only and not self._meeting_id:
            self._pipeline.set_listening(True)  # Clears a mute from the previous meeting
        self._pipeline.interrupt_stream("waiting for the browser's audio")
        tasks = [asyncio.create_task(loop) for loop in (self._receive_audio(), self._send_states())]
        try:
            return await next(asyncio.as_completed(tasks))
        except ConnectionError:
            return WSCloseCode.GOING_AWAY, ""
        finally:
            for task in tasks:
                task.cancel()

    async def _receive_audio(self) -> tuple[int, str]:
        async for message in self._socket:
            if message.type is not WSMsgType.BINARY or len(message.data) % 2:
                return WSCloseCode.UNSUPPORTED_DATA, "The audio must be 16-bit samples."
            if not self._consume_tokens(len(message.data) / 2 / self._rate):
                return WSCloseCode.POLICY_VIOLATION, "The audio arrives faster than real time."
            if close_reason := self._get_close_reason():
                return close_reason
            if self._pipeline.is_enabled:
                self._process_audio(message.data)
        return WSCloseCode.GOING_AWAY, ""

    async def _send_states(self) -> tuple[int, str]:
        changed = self._pipeline.enabled_changed
        while not (close_reason := self._get_close_reason()):
            changed.clear()
            if not (is_enabled := self._pipeline.is_enabled):  # Discards audio from before a mute
                self._reset_audio()
                self._last_audio_time = math.inf
            await self._socket.send_json(
                {
                    "capture": is_enabled,
                    "has_audio": self._has_audio,
                    "meeting_id": self._meeting_id,
                }
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _STATE_INTERVAL_SECONDS)
        return close_reason

    def _reset_audio(self) -> None:
        self._resampler = Resampler()
        self._batcher = self._pipeline.create_batcher()

    def _process_audio(self, data: bytes) -> None:
        self._last_audio_time = time.monotonic()
        samples = self._resampler.convert_pcm(data, self._rate, 1, "s16")
        if len(samples) and (chunk := self._batcher.add_samples(samples)):
            self._pipeline.process_chunk(chunk)
            if not self._has_audio:
                self._has_audio = True
                self._pipeline.enabled_changed.set()

    def _consume_tokens(self, audio_seconds: float) -> bool:
        """Debit the token bucket, and return whether the sender is within the rate limit."""
        elapsed, self._budget_time = time.monotonic() - self._budget_time, time.monotonic()
        self._budget_seconds = min(
            self._budget_seconds + _MAX_SPEED_RATIO * elapsed, _MAX_BURST_SECONDS
        )
        self._budget_seconds -= max(audio_seconds, _MIN_MESSAGE_SECONDS)
        return self._budget_seconds >= 0

    def _get_close_reason(self) -> tuple[int, str] | None:
        """Return the close code and its reason, if the connection must end."""
        now, running_id = time.monotonic(), self._get_meeting_id()
        self._meeting_id = self._meeting_id or running_id
        is_start_overdue = (
            not running_id and now - self._start_time > _MEETING_START_TIMEOUT_SECONDS
        )
        if self._pipeline.config.is_meeting_only and (
            running_id != self._meeting_id or is_start_overdue
        ):
            return MEETING_ENDED, "The meeting has ended."
        if now - self._last_audio_time > _STALL_TIMEOUT_SECONDS:
            return WSCloseCode.TRY_AGAIN_LATER, "The audio has stalled."
        return None
