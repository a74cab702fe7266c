"""One transcription request: converts a client's audio to text."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.settings import AUTO, parse_language_code
from wsbridge.asr.whisper.chinese import CHINESE_SCRIPTS, convert_script
from wsbridge.audio.vad import SileroVad
from wsbridge.core.errors import RecognitionError
from wsbridge.core.events import AudioLost, Draft, Event, Finalized, Phrase
from wsbridge.core.samples import FRAME_SAMPLES
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.inference.supervisor import WORKER_SLOT_COUNT, WorkerSupervisor
from wsbridge.integrations.wyoming.connection import RequestError
from wsbridge.integrations.wyoming.pcm import PcmDecoder, PcmFormat
from wsbridge.integrations.wyoming.pool import RecognizerPool
from wsbridge.pipeline.direct import DirectRecognizer, Recognize
from wsbridge.pipeline.incremental import IncrementalTranscriber
from wsbridge.pipeline.recording import Frames, RecordingQueue
from wsbridge.pipeline.transcriber import Transcriber
from wsbridge.words import Word, get_text

# Audio that ends, or reaches _RECORDING_SECONDS, within this time is a recording, not live speech.
_RECORDING_DETECTION_SECONDS = 0.25
_RECORDING_SECONDS = 3.0
_BATCH_SECONDS = 5.0  # Audio duration per VAD call


class Request:
    """Run `transcribe_audio` concurrently with calls of `add_audio`, followed by `end_audio`."""

    def __init__(self, settings: EngineConfig, language_tag: str, pool: RecognizerPool) -> None:
        """`language_tag` is a language code, or one of `CHINESE_SCRIPTS`."""
        self.duration_seconds = 0.0
        self.text_changed = asyncio.Event()  # set when `text` has changed
        self._settings, self._language_tag, self._pool = settings, language_tag, pool
        self._chunks: list[tuple[PcmFormat, bytes]] = []  # Kept for a change of the language
        self._has_audio = asyncio.Event()
        self._is_recording = asyncio.Event()
        self._has_ended = self._is_cancelled = False
        self._reset_transcription()

    @property
    def text(self) -> str:
        words = [*self._finalized, *self._draft]
        return get_text(convert_script(self._script, words, ()) if self._script else words)

    def add_audio(self, pcm_format: PcmFormat, data: bytes) -> None:
        chunk_bytes = round(_BATCH_SECONDS * pcm_format.rate) * pcm_format.frame_bytes
        self._chunks.extend(
            (pcm_format, data[offset : offset + chunk_bytes])
            for offset in range(0, len(data), chunk_bytes)
        )
        self.duration_seconds += pcm_format.get_duration(data)
        self._has_audio.set()
        if self.duration_seconds >= _RECORDING_SECONDS:
            self._is_recording.set()

    def end_audio(self) -> None:
        self._has_ended = True
        self._has_audio.set()
        self._is_recording.set()

    def set_language(self, language_tag: str) -> None:
        """If `language_tag` differs, restart the transcription from the first chunk."""
        if language_tag != self._language_tag:
            self._language_tag = language_tag
            self._abort_transcription()

    def cancel(self) -> None:
        """Discard the pending audio, since the client no longer expects a transcript."""
        self._is_cancelled = True
        self._abort_transcription()
        self.end_audio()

    async def transcribe_audio(self, model_timeout_seconds: float) -> None:
        """Return when `text` is final."""
        await self._has_audio.wait()  # Until then, a change of the language loads no model.
        while not self._is_cancelled:
            self._reset_transcription()
            self._has_audio.set()
            await self._run_transcription(model_timeout_seconds)
            if not self._is_aborted:
                if self._has_failed:  # a partial command can change meaning
                    raise RequestError("recognizer", "The recognizer failed on this audio.")
                return

    def _reset_transcription(self) -> None:
        self.language = parse_language_code(self._language_tag)
        self._script = self._language_tag if self._language_tag in CHINESE_SCRIPTS else None
        self._is_aborted = self._has_failed = False
        self._drop_backlog: Callable[[], None] = lambda: None
        self._decoder = PcmDecoder()
        self._vad = SileroVad()
        self._finalized: list[Word] = []
        self._draft: Sequence[Word] = ()

    def _abort_transcription(self) -> None:
        """Make `_run_transcription` return once its running inferences have finished."""
        self._is_aborted = True
        self._drop_backlog()
        if self._chunks:
            self._has_audio.set()

    async def _run_transcription(self, model_timeout_seconds: float) -> None:
        recognizer = await self._pool.get_recognizer(self.language, model_timeout_seconds)
        settings = await self._select_settings()
        recognize: Recognize = partial(self._recognize_window, recognizer)
        second_pass = self._pool.second_pass
        # With auto, each window's own language decides whether the second-pass model serves it.
        if second_pass and not second_pass.is_available(
            "en" if self.language == AUTO else self.language
        ):
            second_pass = None
        if second_pass:
            direct = DirectRecognizer(recognize, second_pass, self._pool.second_pass_scheduler)
            recognize = partial(self._recognize_directly, direct)
        if settings.mode == "longest":
            queue = RecordingQueue(settings, self.language, recognize, WORKER_SLOT_COUNT)
            await queue.run(
                queue.prefetch_windows(self._generate_frames()),
                queue.emit_events(self._handle_event),
            )
        elif second_pass:
            transcriber = IncrementalTranscriber(self.language, recognize, self._replace_draft)
            await transcriber.run(self._generate_frames())
            self.language = transcriber.language
        else:
            engine = Engine(settings, self.language)
            engine.max_backlog_seconds = math.inf  # bounded by wyoming.max_seconds
            await self._transcribe_live(
                Transcriber(engine, recognizer, self._handle_event, self._pool.scheduler)
            )

    async def _transcribe_live(self, transcriber: Transcriber) -> None:
        async with asyncio.TaskGroup() as tasks:
            task = tasks.create_task(transcriber.run())
            self._drop_backlog = transcriber.abort_transcription
            async for frames in self._generate_frames():
                transcriber.process_audio(*frames)
            if not self._is_aborted:
                await transcriber.flush()
            if self._is_aborted:
                transcriber.abort_transcription()
                # The worker cannot abort an inference, so hold its slot until it finishes.
                await self._pool.scheduler.wait_for_inferences()
            task.cancel()

    async def _recognize_window(self, recognizer: WorkerSupervisor, window: Window) -> Hypothesis:
        async with self._pool.scheduler.acquire_slot(lambda: window.ends_in_silence):
            if not (self._is_aborted or self._has_failed):
                with suppress(RecognitionError):
                    return await recognizer.transcribe_window(window)
        self._has_failed = True
        return Hypothesis(())

    async def _recognize_directly(self, direct: DirectRecognizer, window: Window) -> Hypothesis:
        return Hypothesis(()) if self._is_aborted else await direct.transcribe_window(window)

    async def _select_settings(self) -> EngineConfig:
        """Use `longest` mode for a recording, which needs no partial results."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_recording.wait(), _RECORDING_DETECTION_SECONDS)
            return replace(self._settings, mode="longest")
        return self._settings

    async def _generate_frames(self) -> AsyncIterator[Frames]:
        index = 0
        while await self._has_audio.wait() and not self._is_aborted:
            batch, seconds = [], 0.0
            while index < len(self._chunks) and seconds < _BATCH_SECONDS:
                batch.append(chunk := self._chunks[index])
                seconds += chunk[0].get_duration(chunk[1])
                index += 1
            is_last = self._has_ended and index == len(self._chunks)
            if index == len(self._chunks):
                self._has_audio.clear()
            yield await asyncio.to_thread(self._detect_speech, batch, is_last)
            if is_last:
                return

    def _detect_speech(self, batch: list[tuple[PcmFormat, bytes]], is_last: bool) -> Frames:
        parts = [self._decoder.decode_chunk(*chunk) for chunk in batch]
        if is_last:  # zero padding completes the last frame
            parts += [self._decoder.flush(), np.zeros(FRAME_SAMPLES - 1, np.float32)]
        return self._vad.process_audio(np.concatenate([np.zeros(0, np.float32), *parts]))

    def _replace_draft(self, words: Sequence[Word]) -> None:
        self._draft = words
        self.text_changed.set()

    def _handle_event(self, event: Event) -> None:
        match event:
            case Finalized(words=words):
                self._finalized += words
                self.text_changed.set()
            case Draft(words=words):
                self._replace_draft(words)
            case Phrase(language=language):
                self.language = language
            case AudioLost():
                self._has_failed = True
