"""Keeps a warm worker process running, and forwards requests to it."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.search import SearchQuery, SearchResult
from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.core.cpu import get_core_count
from wsbridge.core.errors import DownloadError, ModelError, RecognitionError
from wsbridge.core.samples import get_duration
from wsbridge.inference.messages import GetDevice, Request, Search, T, Transcribe, WarmUp
from wsbridge.inference.process import (
    CUDA_SLOT_COUNT,
    WorkerExitedError,
    WorkerProcess,
    WorkerSetup,
)
from wsbridge.inference.progress import LOADING_STATUS, Progress
from wsbridge.inference.scheduler import InferenceScheduler

log = logging.getLogger(__name__)

WORKER_SLOT_COUNT = min(get_core_count(), 2)  # Concurrent inferences
MAX_THREAD_COUNT = 4  # Limit per inference; more threads give little speed-up
DOWNLOAD_STATUS = Progress("downloading the model")
_MAX_ATTEMPTS = 3
_RESTART_DELAY_SECONDS = 5.0  # Delay before restarting a worker that exited while loading
_DOWNLOAD_RETRY_SECONDS = 2.0
_MIN_REQUEST_TIMEOUT_SECONDS = 7.0
_PING_TIMEOUT_SECONDS = 5.0
_LOADING_PING_TIMEOUT_SECONDS = 300.0  # Model conversion holds the GIL for long periods
_REQUEST_TIMEOUT_FACTOR = 60  # Multiplies the duration of a warm-up inference
_TIMEOUT_WINDOW_SECONDS = 8.0  # A longer window gets a proportionally longer timeout.


class WorkerSupervisor:
    """An asynchronous recognizer. Hold a slot of `scheduler` during each request."""

    def __init__(self, config: ModelConfig, languages: Iterable[str], *, wait_online: bool = True):
        self._config = config
        self._languages = dict.fromkeys(languages)
        self._wait_online = wait_online
        self._worker: WorkerProcess | None = None
        self._ready = asyncio.Event()
        self.scheduler = InferenceScheduler(WORKER_SLOT_COUNT)
        self._timeout_seconds = _MIN_REQUEST_TIMEOUT_SECONDS
        self.device: str | None = None  # cpu or cuda, once a model has loaded
        self.error_message: str | None = LOADING_STATUS
        self.callbacks: list[Callable[[], None]] = []  # Called when `error_message` changes
        self.vocabulary: tuple[str, ...] | None = None  # Overrides that of `config`

    @property
    def is_preparing(self) -> bool:
        """Whether `error_message` reports the normal progress of a start, not a failure."""
        return isinstance(self.error_message, Progress)

    async def run(self) -> None:
        """Run until cancelled. Raise `ModelError` if the model cannot be loaded."""
        while True:
            await self._run_worker()

    async def _run_worker(self) -> None:
        """Start one worker process, and return after it has exited."""
        setup = self._get_setup()
        worker = await WorkerProcess.start(setup)
        watchdog = asyncio.create_task(
            worker.run_watchdog(self._get_ping_timeout, self._handle_download_progress)
        )
        uses_cuda = False
        try:
            uses_cuda = await worker.send_request(GetDevice()) == "cuda"
            await self._warm_up(worker)
            self.device = await worker.send_request(
                GetDevice()
            )  # Loading can fall back to the CPU.
            self.scheduler.set_slot_count(
                CUDA_SLOT_COUNT if self.device == "cuda" else setup.slot_count
            )
            self._worker = worker
            self._set_error_message(None)
            exit_reason = await worker.wait_for_exit()
        except WorkerExitedError:
            exit_reason = await worker.wait_for_exit()
            if uses_cuda and self._config.device == AUTO:  # A CUDA failure can abort the process.
                log.warning("CUDA does not work, so the CPU is used: %s", exit_reason)
                self._config = replace(self._config, device="cpu")
                return
            if self._worker is None:
                summary = "CUDA does not work" if uses_cuda else "The model could not be loaded"
                raise ModelError(f"{summary}: {exit_reason}.") from None
            await asyncio.sleep(_RESTART_DELAY_SECONDS)
        finally:
            watchdog.cancel()
            worker.kill()
            await worker.wait_for_exit()
        self._set_error_message(f"the recognizer stopped ({exit_reason}) and is restarting")

    def _get_setup(self) -> WorkerSetup:
        thread_count = min(max(get_core_count() // WORKER_SLOT_COUNT, 1), MAX_THREAD_COUNT)
        return WorkerSetup(self._config, thread_count, WORKER_SLOT_COUNT)

    async def wait_until_ready(self) -> None:
        await self._ready.wait()

    async def transcribe_window(self, window: Window) -> Hypothesis:
        return await self.execute_request(Transcribe(replace(window, vocabulary=self.vocabulary)))

    async def search_graph(self, query: SearchQuery) -> SearchResult | None:
        return await self.execute_request(Search(query))

    def _get_ping_timeout(self) -> float:
        return _LOADING_PING_TIMEOUT_SECONDS if self.error_message else _PING_TIMEOUT_SECONDS

    def _handle_download_progress(self, fraction: float) -> None:
        if self.error_message:  # Otherwise the model became ready after this ping.
            self._set_error_message(DOWNLOAD_STATUS)

    async def _warm_up(self, worker: WorkerProcess) -> None:
        while True:
            try:
                durations = [
                    await worker.send_request(WarmUp(language)) for language in self._languages
                ]
            except RecognitionError as error:
                raise ModelError(f"The model could not be loaded: {error}.") from None
            except DownloadError as error:
                if not self._wait_online:
                    raise
                self._set_error_message(f"{error} Trying again.")
                await asyncio.sleep(_DOWNLOAD_RETRY_SECONDS)
            else:
                self._timeout_seconds = max(
                    _MIN_REQUEST_TIMEOUT_SECONDS, _REQUEST_TIMEOUT_FACTOR * max(durations)
                )
                return

    async def execute_request(self, request: Request[T]) -> T:
        """Send `request`, retrying on a new worker after a crash, timeout or error."""
        for _ in range(_MAX_ATTEMPTS):
            await self._ready.wait()
            with suppress(RecognitionError):
                return await self._send_request(request)
        raise RecognitionError

    async def _send_request(self, request: Request[T]) -> T:
        """Make one attempt. On failure, kill the worker and raise `RecognitionError`."""
        worker = self._worker
        assert worker
        audio_seconds = get_duration(request.window.audio) if isinstance(request, Transcribe) else 0
        timeout_seconds = self._timeout_seconds * max(audio_seconds / _TIMEOUT_WINDOW_SECONDS, 1)
        try:
            return await worker.call_with_timeout(request, timeout_seconds)
        except (WorkerExitedError, RecognitionError) as error:
            if isinstance(error, RecognitionError):
                log.warning("The recognizer failed: %s", error)
            if worker is self._worker:
                self._ready.clear()
            worker.kill()
            raise RecognitionError from None

    def _set_error_message(self, message: str | None) -> None:
        if message is None:
            self._ready.set()
        else:
            self._ready.clear()
        if message != self.error_message:
            self._log_status(message)
            self.error_message = message
            for callback in self.callbacks:
                callback()

    def _log_status(self, message: str | None) -> None:
        if message not in (None, DOWNLOAD_STATUS):  # The download logs its own start.
            log.warning("Model: %s", message)
