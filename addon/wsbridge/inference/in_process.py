"""Inference in the caller's process, for commands that read files."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.parakeet.selection import select_second_pass
from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.search import SearchQuery, SearchResult
from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.core.cpu import get_core_count
from wsbridge.core.errors import ModelError
from wsbridge.inference.deadline_queue import DeadlineQueue
from wsbridge.inference.messages import CheckResources
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.inference.supervisor import MAX_THREAD_COUNT

log = logging.getLogger(__name__)

T = TypeVar("T")


class InProcessClient:
    error_message: str | None = None

    def __init__(
        self, recognizer: LocalRecognizer, get_latency: Callable[[float], float] = lambda _: 0.0
    ) -> None:
        """On a simulated clock, a request takes `get_latency(measured_seconds)` seconds."""
        self.scheduler = InferenceScheduler(2)
        self._recognizer = recognizer
        self._get_latency = get_latency

    async def wait_until_ready(self) -> None:
        """Return immediately, since each model loads at its first request."""

    async def transcribe_window(self, window: Window) -> Hypothesis:
        return await self._call_model(self._recognizer.transcribe_window, window)

    async def search_graph(self, query: SearchQuery) -> SearchResult | None:
        return await self._call_model(self._recognizer.search_graph, query)

    async def _call_model(self, function: Callable[..., T], *arguments: Any) -> T:
        start = time.process_time()
        result = await asyncio.to_thread(function, *arguments)
        return await asyncio.sleep(self._get_latency(time.process_time() - start), result)


class InProcessSecondPass(InProcessClient):
    def __init__(
        self,
        recognizer: LocalRecognizer,
        languages: Collection[str],
        get_latency: Callable[[float], float] = lambda _: 0.0,
    ) -> None:
        super().__init__(recognizer, get_latency)
        self.phrase_queue = DeadlineQueue()
        self._languages = languages

    def is_available(self, language: str) -> bool:
        return language in self._languages


def load_second_pass(
    config: ModelConfig, languages: Collection[str], thread_count: int | None = None
) -> InProcessSecondPass | None:
    """Load the second-pass model for `languages`, waiting for its download, if one is selected.

    With `second_pass: auto`, a model that cannot be loaded logs a warning instead of raising.
    """
    selection = select_second_pass(config, languages)
    if selection.config is None:
        return None
    threads = thread_count or min(get_core_count(), MAX_THREAD_COUNT)
    recognizer = LocalRecognizer(selection.config, threads)
    try:
        if config.second_pass == AUTO and (
            shortage := CheckResources().execute_request(recognizer)
        ):
            raise ModelError(shortage)
        recognizer.get_model(selection.config.language)
    except ModelError as error:
        if config.second_pass != AUTO:
            raise
        log.warning("Continuing without the second pass: %s", error)
        return None
    return InProcessSecondPass(recognizer, selection.languages)
