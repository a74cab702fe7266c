"""Transcribes recordings with the best available model."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from wsbridge.app.config.root import Config
from wsbridge.app.offline import get_offline_source, run_offline
from wsbridge.app.speaker_actions import load_speaker_service
from wsbridge.asr.settings import AUTO, ModelConfig, is_parakeet
from wsbridge.core.cpu import get_core_count
from wsbridge.core.errors import DownloadError, UnsupportedLanguageError
from wsbridge.core.events import Event, Phrase, SpeakerRevised
from wsbridge.core.privacy import EXTERNAL, PrivacyTimeline
from wsbridge.core.samples import Samples
from wsbridge.engine.core import Engine
from wsbridge.inference.factory import load_file_recognizer, load_file_second_pass
from wsbridge.inference.supervisor import MAX_THREAD_COUNT
from wsbridge.pipeline.direct import DirectRecognizer
from wsbridge.pipeline.recording import Frames, RecordingQueue
from wsbridge.pipeline.speaker_labeler import SpeakerLabeler, resolve_speakers
from wsbridge.speakers.embeddings import create_probe_audio

log = logging.getLogger(__name__)

EventHandler: TypeAlias = Callable[[Event], None]

_MAX_SLOT_COUNT = 4


class Recording(NamedTuple):
    audio: Iterable[Frames]
    # Entered after the previous recording's `output` has exited
    output: AbstractContextManager[EventHandler]


class FileTranscriber:
    """Loads the models once, waiting for any download, and transcribes any number of files."""

    def __init__(
        self,
        config: Config,
        *,
        is_live: bool = False,
        diarize: bool = False,
        is_short: bool = False,
    ) -> None:
        """With `is_short`, which suits one short recording, each inference uses all cores."""
        self._speakers, self._diarize = load_speaker_service(config, is_required=diarize), diarize
        self._config, self._is_live = replace(config, triggers=()), is_live
        model = config.model if is_live else _enable_language_detection(config.model)
        self._slot_count = min(get_core_count(), _MAX_SLOT_COUNT)
        # The threads of one inference spin while they wait for each other, so more threads than
        # cores waste a fifth of the CPU time.
        concurrency = 1 if is_short or is_live else self._slot_count
        thread_count = min(get_core_count() // concurrency, MAX_THREAD_COUNT)
        try:
            self._client = load_file_recognizer(model, model.language, thread_count)
        except (DownloadError, UnsupportedLanguageError) as error:
            if model == config.model:
                raise
            log.warning("Assuming English, since language detection is unavailable: %s", error)
            model = config.model
            self._client = load_file_recognizer(model, model.language, thread_count)
        self._language = model.language
        self._second_pass = load_file_second_pass(model, model.language, thread_count)

    def check_segmentation_model(self) -> None:
        """Raise `ModelError` if a diarized recording would get no `VoiceActivity` events."""
        with self._speakers.acquire_model() as model:
            asyncio.run(model.detect_activity(create_probe_audio()))

    def transcribe_audio(self, audio: Iterable[Frames], on_event: EventHandler) -> None:
        self.transcribe_recordings([Recording(audio, nullcontext(on_event))])

    def transcribe_recordings(self, recordings: Sequence[Recording]) -> None:
        """Emit the events of `recordings` in order, although their inferences may overlap."""
        if not self._is_live:
            asyncio.run(self._transcribe_windows(recordings))
            return
        for audio, output in recordings:
            with output as on_event:
                self._simulate_service(audio, on_event)

    def _simulate_service(self, audio: Iterable[Frames], on_event: EventHandler) -> None:
        if self._diarize:
            self._speakers.start_diarization(EXTERNAL)
        run_offline(
            self._config,
            get_offline_source(self._config),
            self._client,
            audio,
            lambda _, event: on_event(event),
            self._second_pass,
            self._speakers,
        )

    async def _transcribe_windows(self, recordings: Sequence[Recording]) -> None:
        recognize = self._client.transcribe_window
        if self._second_pass:
            recognize = DirectRecognizer(recognize, self._second_pass).transcribe_window
        settings = replace(self._config.settings, mode="longest")
        queue = RecordingQueue(settings, self._language, recognize, self._slot_count)

        async def prefetch_recordings() -> None:
            for recording in recordings:
                await queue.prefetch_windows(_read_in_thread(iter(recording.audio)))

        async def emit_recordings() -> None:
            for recording in recordings:
                with recording.output as on_event:
                    await self._emit_labelled_events(queue, on_event)

        await queue.run(prefetch_recordings(), emit_recordings())

    async def _emit_labelled_events(self, queue: RecordingQueue, on_event: EventHandler) -> None:
        held_events: list[Event] = []

        def emit_event(event: Event) -> None:
            """Diarized phrases are held until the recording ends, when their labels are final."""
            if self._diarize and isinstance(event, Phrase | SpeakerRevised):
                held_events.append(event)
            else:
                on_event(event)

        async def add_audio(samples: Samples, engine: Engine) -> None:
            await labeler.label_pending_phrases()
            labeler.add_audio(samples, engine)

        if self._diarize:
            self._speakers.start_diarization(EXTERNAL)
        labeler = SpeakerLabeler(self._speakers, PrivacyTimeline(), emit_event)
        await queue.emit_events(labeler.handle_event, add_audio)
        labeler.interrupt_stream()
        await labeler.label_pending_phrases()
        for phrase in resolve_speakers(held_events):
            on_event(phrase)


async def _read_in_thread(audio: Iterator[Frames]) -> AsyncIterator[Frames]:
    """A read from a pipe can block, which must not delay the output of earlier windows."""
    while frames := await asyncio.to_thread(next, audio, None):
        yield frames


def _enable_language_detection(model: ModelConfig) -> ModelConfig:
    """Return `model` with `language: auto`, unless it names a language or knows only English."""
    if not model.is_language_default or model.name.endswith(".en"):
        return model
    if is_parakeet(model.name):  # Parakeet does not report the language, so Whisper detects it.
        return replace(model, name="base", second_pass=model.name, language=AUTO)
    return replace(model, language=AUTO)
