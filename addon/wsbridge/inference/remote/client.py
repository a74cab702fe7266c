"""The service's models when they run on an inference server. Requests wait during an outage."""

import asyncio
import logging
from collections.abc import Collection

from wsbridge.asr.parakeet.selection import Selection
from wsbridge.asr.settings import OFF, ModelConfig
from wsbridge.core.clock import get_poll_delay
from wsbridge.core.errors import RecognitionError
from wsbridge.inference.deadline_queue import DeadlineQueue
from wsbridge.inference.messages import Request, T
from wsbridge.inference.progress import Progress
from wsbridge.inference.remote.connection import (
    ServerConnection,
    ServerError,
    describe_ignored_vocabulary,
)
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.inference.second_pass import SecondPassModel
from wsbridge.inference.supervisor import WorkerSupervisor

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_READY_SECOND_PASS_POLL_SECONDS = 5.0  # The first pass's polls already detect an outage.
_CONNECTING_STATUS = "connecting to the inference server"


class RemoteRecognizer(WorkerSupervisor):
    """Polls the server's status instead of running a worker."""

    def __init__(
        self, config: ModelConfig, languages: Collection[str], *, wait_online: bool = True
    ) -> None:
        """`languages` has one entry for each source, and each source gets a slot.

        Without `wait_online`, an outage ends `run` and fails all requests.
        """
        super().__init__(config, languages, wait_online=wait_online)
        self.scheduler = InferenceScheduler(len(languages) + 1)
        self.error_message = _CONNECTING_STATUS
        self._connection = ServerConnection(config)
        self._has_new_reply = False  # If true, the server is reachable without a poll.

    async def run(self) -> None:
        """Run until cancelled. Without `wait_online`, raise the first `ServerError`."""
        try:
            while True:
                try:
                    if self.error_message or not self._has_new_reply:
                        await self._update_status()
                except ServerError as error:
                    self._set_error_message(str(error))
                    if not self._wait_online:
                        raise
                self._has_new_reply = False
                await asyncio.sleep(get_poll_delay(_POLL_SECONDS))
        finally:
            await self._connection.aclose()
            if not self._wait_online:
                self._ready.set()  # Releases the waiting requests, which then fail

    async def execute_request(self, request: Request[T]) -> T:
        """Send `request`. With `wait_online`, retry it after any outage."""
        while True:
            await self._ready.wait()
            if self.error_message and not self._wait_online:
                raise RecognitionError
            try:
                result = await self._connection.execute_request("first_pass", request)
            except ServerError as error:
                if not self._wait_online:
                    raise RecognitionError from None
                self._set_error_message(str(error))
            else:
                self._has_new_reply = True
                return result

    async def _update_status(self) -> None:
        status, name = await self._connection.get_status(self._languages), self._connection.name
        if self.error_message and not status.error_message:
            log.info("Model: %s, on %s", status.model_name, name)
            if warning := describe_ignored_vocabulary(self._config, status):
                log.warning("%s", warning)
        reason = status.error_message
        self._set_error_message(reason and f"{name} is not ready: {reason}")


class RemoteSecondPass(SecondPassModel):
    """The server's second-pass model, unless the client's `model.second_pass` is off."""

    def __init__(self, config: ModelConfig, languages: Collection[str]) -> None:
        super().__init__(config, languages)
        if config.second_pass != OFF:
            self.selection = Selection("", config)
        self.error_message = None
        self.scheduler = InferenceScheduler(len(languages) + 1)
        self._connection = ServerConnection(config)
        self.phrase_queue = DeadlineQueue(self._connection.name)
        self._client_config = config

    async def run(self) -> None:
        if not self.selection.config:
            log.info("Second pass: %s", self.selection.describe_choice())
        try:
            while self.selection.config:
                try:
                    await self._update_status()
                except ServerError:  # `RemoteRecognizer` reports it.
                    self._ready.clear()
                is_ready = self._ready.is_set()
                interval_seconds = _READY_SECOND_PASS_POLL_SECONDS if is_ready else _POLL_SECONDS
                await asyncio.sleep(get_poll_delay(interval_seconds))
        finally:
            await self._connection.aclose()

    async def execute_request(self, request: Request[T]) -> T:
        if not self._ready.is_set():
            raise RecognitionError
        try:
            return await self._connection.execute_request("second_pass", request)
        except ServerError:
            raise RecognitionError from None

    async def _update_status(self) -> None:
        status = (await self._connection.get_status(())).second_pass
        if status.description != self.selection.reason:
            log.info("Second pass, on the inference server: %s", status.description)
        self.selection = Selection(status.description, self._client_config, status.languages)
        message = status.error_message
        self._set_error_message(Progress(message) if status.is_preparing else message)

    def _log_status(self, message: str | None) -> None:
        """Log nothing, since the server logs its model's progress and failures."""
