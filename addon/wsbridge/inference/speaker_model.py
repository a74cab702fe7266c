"""Clients of the speaker embedding model: in a worker process of its own, or in this process."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import numpy as np

from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.settings import OFF, ModelConfig
from wsbridge.core.errors import ModelError, RecognitionError
from wsbridge.core.samples import Samples
from wsbridge.inference.messages import DetectActivity, Embed, Request, T
from wsbridge.inference.process import WorkerProcess, WorkerSetup
from wsbridge.inference.speaker_client import DISABLED_MESSAGE, LOADING_STATUS
from wsbridge.inference.supervisor import WorkerSupervisor
from wsbridge.speakers.embeddings import Embedding, create_probe_audio
from wsbridge.speakers.turns import SEGMENTATION_DISABLED_MESSAGE, Activity

_SLOT_COUNT = 2  # Background work uses one slot at most, so that a command never waits for it.
_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 1.0, 600.0


class SpeakerModel(WorkerSupervisor):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(replace(config, device="cpu"), [], wait_online=False)
        self.probe: Embedding | None = None
        self.error_message = LOADING_STATUS

    async def run(self) -> None:
        retry_seconds = _MIN_RETRY_SECONDS
        try:
            while True:
                try:
                    await self._run_worker()
                    retry_seconds = _MIN_RETRY_SECONDS
                except (ModelError, OSError) as error:
                    self._set_error_message(str(error))
                await asyncio.sleep(retry_seconds)
                retry_seconds = min(4 * retry_seconds, _MAX_RETRY_SECONDS)
        finally:
            self._worker = None
            self._set_error_message(LOADING_STATUS)

    async def compute_embeddings(self, clips: Sequence[Samples]) -> Embedding:
        """Send one clip at a time, so that a slow machine stays within the request timeout."""
        rows = [row for clip in clips for row in await self._execute_once(Embed((clip,)))]
        return np.array(rows, np.float32)

    async def detect_activity(self, audio: Samples) -> Activity:
        return await _detect_activity(self._execute_once, self._config, audio)

    async def _execute_once(self, request: Request[T]) -> T:
        if not self._ready.is_set():
            raise RecognitionError
        return await self._send_request(request)

    def _get_setup(self) -> WorkerSetup:
        return WorkerSetup(self._config, 1, _SLOT_COUNT)

    async def _warm_up(self, worker: WorkerProcess) -> None:
        try:
            [probe] = await worker.send_request(Embed((create_probe_audio(),)))
            self.probe = np.array(probe, np.float32)
            await worker.send_request(DetectActivity(create_probe_audio()))  # Loads its model
        except RecognitionError as error:
            raise ModelError(f"The speaker model could not be loaded: {error}.") from None

    def _log_status(self, message: str | None) -> None:
        """`SpeakerService` logs its errors."""


class PreloadedSpeakerModel(ABC):
    """For commands that read files. Its constructor loads the model, or sets `error_message`."""

    def __init__(self, config: ModelConfig, error_message: str) -> None:
        self._config = config
        self.error_message: str | None = error_message
        self.callbacks: list[Callable[[], None]] = []
        self.probe: Embedding | None = None

    async def run(self) -> None:
        return

    async def wait_until_ready(self) -> None:
        return

    async def compute_embeddings(self, clips: Sequence[Samples]) -> Embedding:
        return np.array(await self._execute_once(Embed(tuple(clips))), np.float32)

    async def detect_activity(self, audio: Samples) -> Activity:
        return await _detect_activity(self._execute_once, self._config, audio)

    async def _execute_once(self, request: Request[T]) -> T:
        if self.error_message:
            raise RecognitionError
        return await asyncio.to_thread(self._execute_blocking, request)

    @abstractmethod
    def _execute_blocking(self, request: Request[T]) -> T: ...


class InProcessSpeakerModel(PreloadedSpeakerModel):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, DISABLED_MESSAGE)
        self._models = LocalRecognizer(replace(config, device="cpu"), threads=1)
        if config.speaker_embedding != OFF:
            try:
                [probe] = self._execute_blocking(Embed((create_probe_audio(),)))
                self.probe, self.error_message = np.array(probe, np.float32), None
            except ModelError as error:
                self.error_message = str(error)

    def _execute_blocking(self, request: Request[T]) -> T:
        return request.execute_request(self._models)


async def _detect_activity(
    execute: Callable[[DetectActivity], Awaitable[list[list[float]] | str]],
    config: ModelConfig,
    audio: Samples,
) -> Activity:
    """Raise `ModelError` if the model is off in `config`, even though a server may have one."""
    if config.speaker_segmentation == OFF:
        raise ModelError(SEGMENTATION_DISABLED_MESSAGE)
    if isinstance(result := await execute(DetectActivity(audio)), str):
        raise ModelError(result)
    return np.array(result, np.float32)
