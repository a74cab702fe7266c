"""The speaker embedding model of an inference server, which loads it at the first request."""

import asyncio
import time
from collections.abc import Sequence

import numpy as np

from wsbridge.asr.settings import ModelConfig
from wsbridge.core.errors import RecognitionError
from wsbridge.core.samples import Samples
from wsbridge.inference.messages import Embed, Request, T
from wsbridge.inference.remote.blocking import BlockingConnection
from wsbridge.inference.remote.connection import ServerConnection, ServerError, ServerLoadingError
from wsbridge.inference.speaker_client import LOADING_STATUS
from wsbridge.inference.speaker_model import PreloadedSpeakerModel, SpeakerModel
from wsbridge.speakers.embeddings import Embedding, create_probe_audio

_RETRY_SECONDS = 1.0
_PROBE_INTERVAL_SECONDS = 5.0  # The server may restart with another model.


class RemoteSpeakerModel(SpeakerModel):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self._connection = ServerConnection(config)

    async def run(self) -> None:
        request = Embed((create_probe_audio(),))
        try:
            while True:
                try:
                    [probe] = await self._connection.execute_request("speakers", request)
                except (ServerError, RecognitionError) as error:
                    self._set_error_message(_describe_error(error))
                else:
                    self.probe = np.array(probe, np.float32)
                    self._set_error_message(None)
                await asyncio.sleep(
                    _RETRY_SECONDS if self.error_message else _PROBE_INTERVAL_SECONDS
                )
        finally:
            self._set_error_message(LOADING_STATUS)
            await self._connection.aclose()

    async def compute_embeddings(self, clips: Sequence[Samples]) -> Embedding:
        return np.array(await self._execute_once(Embed(tuple(clips))), np.float32)

    async def _execute_once(self, request: Request[T]) -> T:
        if self.error_message:
            raise RecognitionError
        try:
            return await self._connection.execute_request("speakers", request)
        except ServerError:
            raise RecognitionError from None


class BlockingSpeakerModel(PreloadedSpeakerModel):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, LOADING_STATUS)
        self._connection = BlockingConnection(config)
        # Raises an error that affects all models, so that it is not also logged as a warning.
        self._connection.wait_for_status((), lambda _: None)
        while self.error_message == LOADING_STATUS:
            try:
                request = Embed((create_probe_audio(),))
                [probe] = self._connection.execute_request("speakers", request, 0.0)
                self.probe, self.error_message = np.array(probe, np.float32), None
            except (ServerError, RecognitionError) as error:
                self.error_message = _describe_error(error)
                time.sleep(_RETRY_SECONDS)

    def _execute_blocking(self, request: Request[T]) -> T:
        return self._connection.execute_request("speakers", request)


def _describe_error(error: Exception) -> str:
    if isinstance(error, ServerLoadingError):
        return LOADING_STATUS
    return str(error) or "the inference server's speaker model failed"
