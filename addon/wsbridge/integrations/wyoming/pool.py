"""Schedules Wyoming requests on the sources' recognizer, or on one of their own."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, nullcontext

from wsbridge.asr.settings import ModelConfig
from wsbridge.core.bus import EventBus
from wsbridge.core.errors import ModelError
from wsbridge.core.events import Speech
from wsbridge.core.tasks import TaskSupervisor
from wsbridge.inference.client import SecondPassClient
from wsbridge.inference.factory import create_recognizer
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.inference.supervisor import WORKER_SLOT_COUNT, WorkerSupervisor

# Trigger verification may still need the recognizer this long after speech
_IDLE_DELAY_SECONDS = 3.0


class ClientScheduler(InferenceScheduler):
    """Admits clients to the shared scheduler, so a source waits for one inference at most.

    Clients share a single slot unless every source is idle.
    """

    def __init__(
        self, shared: InferenceScheduler, slot_count: int, are_sources_idle: Callable[[], bool]
    ) -> None:
        super().__init__(slot_count)
        self._shared = shared
        self._single_slot = InferenceScheduler(1)
        self._are_sources_idle = are_sources_idle
        self._inferences: set[asyncio.Future[None]] = set()

    @asynccontextmanager
    async def acquire_slot(self, urgent: Callable[[], bool] = lambda: True) -> AsyncIterator[None]:
        async with (
            super().acquire_slot(urgent),
            nullcontext() if self._are_sources_idle() else self._single_slot.acquire_slot(urgent),
            self._shared.acquire_slot(urgent),
        ):
            self._inferences.add(finished := asyncio.get_running_loop().create_future())
            try:
                yield
            finally:
                self._inferences.remove(finished)
                finished.set_result(None)

    async def wait_for_inferences(self) -> None:
        """Wait until the inferences that are running have finished."""
        if self._inferences:
            await asyncio.wait(self._inferences)


class RecognizerPool:
    """A model that no source uses gets its own process, so its download blocks no source."""

    def __init__(
        self,
        model: ModelConfig,
        languages: Iterable[str],
        recognizer: WorkerSupervisor,
        bus: EventBus,
        tasks: TaskSupervisor,
        second_pass: SecondPassClient | None = None,
    ) -> None:
        self.second_pass = second_pass
        self.second_pass_scheduler = (
            ClientScheduler(second_pass.scheduler, WORKER_SLOT_COUNT, self._are_sources_idle)
            if second_pass
            else None
        )
        self.scheduler = ClientScheduler(
            recognizer.scheduler, WORKER_SLOT_COUNT, self._are_sources_idle
        )
        self._model, self._tasks, self._shared_recognizer = model, tasks, recognizer
        self._idle_times: dict[str, float] = {}  # By source
        # The sources' remote recognizer waits out an outage, after which a command would be late.
        shared_languages = () if model.server_url else languages
        self._recognizers = dict.fromkeys(map(self._get_location, shared_languages), recognizer)
        bus.subscribe(Speech, self._handle_speech)
        self._failures: dict[str, asyncio.Task[str]] = {}

    async def get_recognizer(self, language: str, timeout_seconds: float) -> WorkerSupervisor:
        """Return the recognizer for `language`. Raise `ModelError` if it is not ready in time."""
        location = self._get_location(language)
        if location not in self._recognizers:
            self._recognizers[location] = create_recognizer(
                self._model, [language], wait_online=False
            )
            self._failures[location] = self._tasks.spawn_task(self._run_recognizer(location))
        recognizer, failure = self._recognizers[location], self._failures.get(location)
        # A config reload may have changed the vocabulary.
        recognizer.vocabulary = self._shared_recognizer.vocabulary
        ready = asyncio.create_task(recognizer.wait_until_ready())
        try:
            await asyncio.wait(
                [ready, failure] if failure else [ready],
                timeout=timeout_seconds,
                return_when=asyncio.FIRST_COMPLETED,
            )
        finally:
            ready.cancel()
        if failure and failure.done():
            raise ModelError(failure.result())
        if recognizer.error_message:
            raise ModelError(f"Not ready yet: {recognizer.error_message}")
        return recognizer

    def _get_location(self, language: str) -> str:
        """Return the model key for `language`. An inference server may have one per language."""
        return language if self._model.server_url else self._model.get_location(language)

    def _handle_speech(self, event: Speech) -> None:
        self._idle_times[event.source] = (
            math.inf if event.active else time.monotonic() + _IDLE_DELAY_SECONDS
        )

    def _are_sources_idle(self) -> bool:
        return time.monotonic() > max(self._idle_times.values(), default=0)

    async def _run_recognizer(self, location: str) -> str:
        """Run a recognizer until it fails, and return the error. The next request retries."""
        try:
            while True:
                await self._recognizers[location].run()
        except ModelError as error:
            del self._recognizers[location]
            return str(error)
