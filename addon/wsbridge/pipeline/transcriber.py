"""Drives one engine against the shared inference client."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

from wsbridge.core.errors import RecognitionError
from wsbridge.core.events import Event
from wsbridge.core.samples import Samples
from wsbridge.engine.core import Engine
from wsbridge.inference.client import InferenceClient, SecondPassClient
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.pipeline.second_pass import SecondPass
from wsbridge.pipeline.speaker_labeler import SpeakerLabeler


class Transcriber:
    """Requires a task for `run`. The engine must be modified only through this class."""

    def __init__(
        self,
        engine: Engine,
        recognizer: InferenceClient,
        emit: Callable[[Event], None],
        scheduler: InferenceScheduler | None = None,
        second_pass: SecondPassClient | None = None,
        labeler: SpeakerLabeler | None = None,
    ) -> None:
        """A `labeler` receives the events in place of `emit`, and passes them on itself."""
        self.engine = engine
        self.decoded_until = 0.0  # The end of the latest transcribed window
        self._recognizer = recognizer
        self._scheduler = scheduler or recognizer.scheduler
        self._emit = labeler.handle_event if labeler else emit
        self._labeler = labeler
        self._second_pass = SecondPass(second_pass, self._forward_event) if second_pass else None
        self._changed = asyncio.Event()
        if labeler:
            labeler.on_release = self._changed.set
        self._due_since: float | None = None  # The loop's time; None while no window is due

    @property
    def lag_seconds(self) -> float:
        """How long speech has waited for inference, as opposed to for its window to fill."""
        if self._due_since is None:
            return 0.0
        return min(self.engine.backlog_seconds, asyncio.get_running_loop().time() - self._due_since)

    @property
    def flushed_until(self) -> float:
        """The discontinuity before which all events, including corrected phrases, were emitted."""
        stages = (self.engine, self._second_pass, self._labeler)
        return min(stage.flushed_until for stage in stages if stage)

    def process_audio(self, samples: Samples, speech_probabilities: Iterable[float]) -> None:
        engine = self.engine
        if self._second_pass:
            window_seconds = engine.settings.window_seconds if engine.has_pending_speech else 0
            self._second_pass.add_audio(
                samples, engine.now - engine.backlog_seconds - window_seconds
            )
        if self._labeler:
            self._labeler.add_audio(samples, engine)
        self.emit_events(engine.process_audio(samples, speech_probabilities))

    def interrupt_stream(self) -> None:
        if self._second_pass:
            self._second_pass.add_discontinuity()
        if self._labeler:
            self._labeler.interrupt_stream()
        self.emit_events(self.engine.interrupt_stream())

    def resume_stream(self, gap_seconds: float) -> None:
        if self._second_pass:
            self._second_pass.add_discontinuity(gap_seconds)
        self.emit_events(self.engine.resume_stream(gap_seconds))

    def abort_transcription(self) -> None:
        """Emit the words so far as they are, without waiting for either model."""
        self.emit_events(self.engine.drop_backlog())
        if self._second_pass:
            self._second_pass.release_phrases()
        if self._labeler:
            self._labeler.release_phrases()

    def emit_events(self, events: Sequence[Event]) -> None:
        if self._second_pass:
            self._second_pass.handle_events(events)
            if phrase := self.engine.imminent_phrase:
                self._second_pass.prefetch_phrase(phrase)
        else:
            for event in events:
                self._emit(event)
        self._changed.set()

    async def wait_until(self, predicate: Callable[[], object]) -> None:
        """Wait until `predicate`, a condition on the engine's state, is true."""
        while not predicate():
            self._changed.clear()
            await self._changed.wait()

    async def flush(self) -> None:
        """Interrupt the audio, and wait until all earlier speech has been emitted."""
        end = self.engine.now
        self.interrupt_stream()
        await self.wait_until(lambda: self.flushed_until >= end)

    async def run(self) -> None:
        loops = [
            self._transcribe_windows(),
            *(stage.run() for stage in (self._second_pass, self._labeler) if stage),
        ]
        await asyncio.gather(*loops)  # Unlike a task group, this raises a `ModelError` unwrapped.

    def _forward_event(self, event: Event) -> None:
        self._emit(event)
        self._changed.set()

    async def _transcribe_windows(self) -> None:
        while True:
            if self._due_since is None or not self.engine.get_due_bounds():
                self._due_since = None
                await self.wait_until(self.engine.get_due_bounds)
                self._due_since = asyncio.get_running_loop().time()
            # The window is taken only once a slot is free, so that it includes the newest audio.
            async with self._scheduler.acquire_slot(self._is_closing_window_due):
                await self._recognizer.wait_until_ready()
                if window := self.engine.take_window():
                    try:
                        hypothesis = await self._recognizer.transcribe_window(window)
                    except RecognitionError:
                        self.emit_events(self.engine.drop_backlog())
                    else:
                        self.decoded_until = window.end
                        self.emit_events(self.engine.accept_hypothesis(window, hypothesis))

    def _is_closing_window_due(self) -> bool:
        bounds = self.engine.get_due_bounds()
        return bool(bounds and bounds.ends_in_silence)
