"""Runs the second-pass model in a separate worker process, so that it never blocks the first."""

import asyncio
import logging
import time
from collections.abc import Collection

from wsbridge.asr.parakeet.selection import Selection, select_second_pass
from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.core.cpu import get_core_count
from wsbridge.core.errors import ModelError, RecognitionError
from wsbridge.core.health import HealthRegistry
from wsbridge.inference.deadline_queue import DeadlineQueue
from wsbridge.inference.messages import CheckResources, Request, T
from wsbridge.inference.process import WorkerProcess, WorkerSetup
from wsbridge.inference.progress import LOADING_STATUS, Progress
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.inference.supervisor import DOWNLOAD_STATUS, MAX_THREAD_COUNT, WorkerSupervisor

log = logging.getLogger(__name__)

_HEALTH_PART = "Second pass"
_SLOT_COUNT = 2  # Phrases use one slot at most, so that a command never waits for a phrase.
_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 1.0, 600.0
_PROGRESS_STEP_PERCENT = 5
_CONVERTING_STATUS = Progress("converting the model")


class _InsufficientResourcesError(Exception):
    pass


class SecondPassModel(WorkerSupervisor):
    """An optional recognizer. Its requests never wait for a worker, and are never retried."""

    def __init__(self, config: ModelConfig, languages: Collection[str]) -> None:
        self.selection = select_second_pass(config, languages)
        selected = self.selection.config or config
        super().__init__(selected, [selected.language], wait_online=False)
        self.scheduler = InferenceScheduler(_SLOT_COUNT)
        self.phrase_queue = DeadlineQueue()
        self.error_message = LOADING_STATUS if self.selection.config else None
        self._needs_resource_check = config.second_pass == AUTO

    def is_available(self, language: str) -> bool:
        return self._ready.is_set() and language in self.selection.languages

    async def run(self) -> None:
        """Keep the selected model loaded, with exponential backoff. Return if none is selected."""
        retry_seconds = _MIN_RETRY_SECONDS
        while self.selection.config:
            start_time = time.monotonic()
            try:
                await self._run_worker()
            except _InsufficientResourcesError as error:
                self.selection = Selection(str(error))
                break
            except (ModelError, OSError) as error:
                self._set_error_message(f"{error} Trying again.")
            if time.monotonic() - start_time > _MAX_RETRY_SECONDS:
                retry_seconds = _MIN_RETRY_SECONDS
            await asyncio.sleep(retry_seconds)
            retry_seconds = min(2 * retry_seconds, _MAX_RETRY_SECONDS)
        log.info("Second pass: %s", self.selection.describe_choice())
        self._set_error_message(None)

    def report_health(self, health: HealthRegistry) -> None:
        """Keep `health` up to date with the progress of the start, and with failures."""

        def update_health() -> None:
            progress = self.error_message if self.is_preparing else None
            health.set_progress(_HEALTH_PART, progress)
            health.set_error(_HEALTH_PART, None if progress else self.error_message)

        if self.selection.config:
            self.callbacks.append(update_health)
            update_health()

    async def execute_request(self, request: Request[T]) -> T:
        """Send `request`. Raise `RecognitionError` if the model is not loaded, or fails."""
        if not (self.selection.config and self._ready.is_set()):
            raise RecognitionError
        return await self._send_request(request)

    def _get_setup(self) -> WorkerSetup:
        thread_count = min(get_core_count(), MAX_THREAD_COUNT)
        return WorkerSetup(self._config, thread_count, _SLOT_COUNT, is_background=True)

    async def _warm_up(self, worker: WorkerProcess) -> None:
        if self._needs_resource_check and (shortage := await worker.send_request(CheckResources())):
            raise _InsufficientResourcesError(shortage)
        self._needs_resource_check = False
        await super()._warm_up(worker)

    def _handle_download_progress(self, fraction: float) -> None:
        if self.error_message:
            percent = int(100 * fraction) // _PROGRESS_STEP_PERCENT * _PROGRESS_STEP_PERCENT
            status = Progress(f"{DOWNLOAD_STATUS} ({percent}%)")
            self._set_error_message(status if fraction < 1 else _CONVERTING_STATUS)

    def _log_status(self, message: str | None) -> None:
        if message and message != _CONVERTING_STATUS:  # The conversion logs its own start.
            level = logging.INFO if isinstance(message, Progress) else logging.WARNING
            log.log(level, "Second pass: %s", message)
        elif not message and self.selection.config:
            log.info("Second pass: %s", self.selection.describe_choice())
