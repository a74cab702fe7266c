"""The interface through which speaker embeddings are requested."""

from collections.abc import Callable, Sequence
from typing import Protocol

from wsbridge.core.samples import Samples
from wsbridge.inference.progress import LOADING_STATUS as LOADING_STATUS
from wsbridge.speakers.embeddings import Embedding
from wsbridge.speakers.turns import Activity

DISABLED_MESSAGE = "model.speaker_embedding is off."


class SpeakerClient(Protocol):
    error_message: str | None  # `LOADING_STATUS`, or why no request can be served at present
    callbacks: list[Callable[[], None]]  # Called when `error_message` changes
    probe: Embedding | None  # The embedding of `create_probe_audio()`, once the model has loaded

    async def run(self) -> None:
        """Keep the model loaded until cancelled."""

    async def wait_until_ready(self) -> None: ...

    async def compute_embeddings(self, clips: Sequence[Samples]) -> Embedding:
        """Return one row for each clip, or raise `RecognitionError`."""

    async def detect_activity(self, audio: Samples) -> Activity:
        """Raise `ModelError` without a segmentation model, or else `RecognitionError`."""
