"""The protocol state of one client connection."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager

from voluptuous import Invalid
from wyoming.asr import Transcribe, Transcript, TranscriptChunk, TranscriptStart, TranscriptStop
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event
from wyoming.info import Describe
from wyoming.ping import Ping, Pong

from wsbridge.asr.settings import AUTO, ModelConfig, parse_language_tag
from wsbridge.integrations.wyoming.connection import EventConnection, RequestError
from wsbridge.integrations.wyoming.info import build_info, list_languages
from wsbridge.integrations.wyoming.pcm import PcmFormat
from wsbridge.integrations.wyoming.request import Request
from wsbridge.integrations.wyoming.settings import WyomingConfig

AdmitRequest = Callable[[str], AbstractContextManager[Request]]

_PROBE_INTERVAL_SECONDS = 0.25  # After audio-stop, the text so far is repeated at this interval.


class Session:
    def __init__(
        self,
        connection: EventConnection,
        config: WyomingConfig,
        model: ModelConfig,
        admit_request: AdmitRequest,
    ) -> None:
        self._connection = connection
        self._model = model
        self._config = config
        self._timeout_seconds = self._config.max_seconds + self._config.idle_seconds
        self._admit_request = admit_request

    async def run(self) -> None:
        """Serve requests until `RequestError`, `EOFError` or `OSError`, possibly in a group."""
        language = self._model.language
        while True:
            event = await self._receive_event()
            if Transcribe.is_type(event.type):
                language = self._parse_language(event)
            elif any(kind.is_type(event.type) for kind in (AudioStart, AudioChunk, AudioStop)):
                with self._admit_request(language) as request:
                    await self._serve_request(request, event)
                language = self._model.language

    async def _receive_event(self) -> Event:
        """Return the next event, after replying if it is `describe` or `ping`."""
        event = await self._connection.receive_event()
        if Describe.is_type(event.type):
            await self._connection.send_event(build_info(self._model))
        elif Ping.is_type(event.type):
            await self._connection.send_event(Pong(Ping.from_event(event).text))
        return event

    def _parse_language(self, event: Event) -> str:
        try:
            code = parse_language_tag(event.data.get("language") or self._model.language)
        except Invalid:
            raise RequestError(
                "language", "Whisper does not support the requested language."
            ) from None
        if code not in (AUTO, *list_languages(self._model)):
            raise RequestError(
                "language", f"This model does not support '{code}'; check model.name."
            )
        return code

    async def _serve_request(self, request: Request, first_event: Event) -> None:
        await self._connection.send_event(
            TranscriptStart(language=_get_reported_language(request.language))
        )
        async with asyncio.TaskGroup() as tasks:
            transcription_task = tasks.create_task(
                request.transcribe_audio(self._config.idle_seconds)
            )
            streaming_task = tasks.create_task(self._stream_text(request))
            try:
                await self._receive_audio(request, first_event)
                await self._wait_for_transcription(request, transcription_task)
            except (RequestError, EOFError, OSError):
                request.cancel()
                streaming_task.cancel()
                await asyncio.wait([transcription_task], timeout=self._config.idle_seconds)
                raise
            if not transcription_task.done():
                raise RequestError("recognizer", "The recognizer does not answer.")
            streaming_task.cancel()
        await self._connection.send_event(
            Transcript(request.text, language=_get_reported_language(request.language))
        )
        await self._connection.send_event(TranscriptStop())

    async def _receive_audio(self, request: Request, event: Event) -> None:
        max_seconds = self._config.max_seconds
        too_long_error = RequestError(
            "too-long", f"A request may last {max_seconds:g} s (wyoming.max_seconds)."
        )
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._timeout_seconds  # Timeout for a client that sends too slowly
        while not AudioStop.is_type(event.type):
            if AudioChunk.is_type(event.type):
                request.add_audio(PcmFormat.from_event(event), event.payload or b"")
            elif Transcribe.is_type(event.type) and event.data.get("language"):
                request.set_language(self._parse_language(event))
            if round(request.duration_seconds, 3) > max_seconds or clock() > deadline:
                raise too_long_error
            event = await self._receive_event()
        request.end_audio()

    async def _wait_for_transcription(self, request: Request, task: asyncio.Task[None]) -> None:
        """Wait until `task` is done or times out. Raise `OSError` if the client disconnects.

        Only a write detects that, since a client that has closed its output may still read.
        """
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._timeout_seconds
        while clock() < deadline:
            if (await asyncio.wait([task], timeout=_PROBE_INTERVAL_SECONDS))[0]:
                return
            await self._connection.send_event(TranscriptChunk(request.text))

    async def _stream_text(self, request: Request) -> None:
        """Send each change of the text. A slow reader skips chunks, as each replaces the last."""
        sent_text = ""
        while await request.text_changed.wait():
            request.text_changed.clear()
            if request.text != sent_text:
                await self._connection.send_event(TranscriptChunk(sent_text := request.text))


def _get_reported_language(language: str) -> str | None:
    return None if language == AUTO else language
