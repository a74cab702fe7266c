"""The interface through which pipelines and triggers request inference."""

from typing import Protocol

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.search import SearchQuery, SearchResult
from wsbridge.inference.deadline_queue import DeadlineQueue
from wsbridge.inference.scheduler import InferenceScheduler


class InferenceClient(Protocol):
    """Hold a slot of `scheduler` around each request."""

    scheduler: InferenceScheduler
    error_message: str | None  # Why no request can be served at present

    async def wait_until_ready(self) -> None: ...

    async def transcribe_window(self, window: Window) -> Hypothesis: ...

    async def search_graph(self, query: SearchQuery) -> SearchResult | None:
        """Return None if `query.graph` is a reference to a graph that must be sent in full."""


class SecondPassClient(InferenceClient, Protocol):
    """An optional, more accurate model. A request raises `RecognitionError` instead of waiting."""

    phrase_queue: DeadlineQueue  # Limits phrases to one slot, so that one is free for commands

    def is_available(self, language: str) -> bool:
        """Return whether the model is loaded, and selected for `language`."""
