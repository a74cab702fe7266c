"""Loads the configured models into this process, each once, and routes requests by language.

Runtimes are imported on demand, so that a process loads only those that its models use.
"""

import logging
import time
from collections.abc import Callable
from threading import Lock

from wsbridge.asr.beam_search import search_texts
from wsbridge.asr.protocol import Hypothesis, Recognizer, Window
from wsbridge.asr.search import PrefixScorer, SearchQuery, SearchResult
from wsbridge.asr.settings import AUTO, ModelConfig, is_parakeet
from wsbridge.asr.word_graph import AutomatonCache
from wsbridge.core.errors import ModelError
from wsbridge.core.samples import SILENCE

log = logging.getLogger(__name__)


def select_device(config: ModelConfig) -> str:
    """Return the device on which loading `config.name` is attempted first: cpu or cuda."""
    if is_parakeet(config.name):
        from wsbridge.asr.parakeet.cuda import has_cuda_provider

        if not has_cuda_provider():
            return "cpu"
    if config.device != AUTO:
        return config.device
    import ctranslate2

    return "cuda" if ctranslate2.get_cuda_device_count() else "cpu"


class LocalRecognizer:
    def __init__(
        self,
        config: ModelConfig,
        threads: int,
        on_download: Callable[[float], None] = lambda _: None,
    ) -> None:
        self._config = config
        self.speaker_embedding = config.speaker_embedding
        self.speaker_segmentation = config.speaker_segmentation
        self._on_download = on_download
        self._threads = config.threads or threads
        self._models: dict[str, Recognizer] = {}  # By location
        self._load_lock = Lock()
        self._automata = AutomatonCache()
        self.device = select_device(config)

    def transcribe_window(self, window: Window) -> Hypothesis:
        return self.get_model(window.language).transcribe_window(window)

    def search_graph(self, query: SearchQuery) -> SearchResult | None:
        """Return None if `query.graph` is a reference to a graph that is not cached."""
        if not (automaton := self._automata.get_automaton(query.graph)):
            return None
        return search_texts(self.create_prefix_scorer(query), automaton)

    def create_prefix_scorer(self, query: SearchQuery) -> PrefixScorer:
        return self.get_model(query.source_language).create_prefix_scorer(
            query.audio, query.language
        )

    def warm_up(self, language: str) -> float:
        """Load the model for `language`, and return the seconds that a short window takes."""
        model, start_time = self.get_model(language), time.perf_counter()
        model.transcribe_window(Window(SILENCE, 0.0, language))
        return time.perf_counter() - start_time

    def get_model(self, language: str) -> Recognizer:
        location = self._config.get_location(language)
        with self._load_lock:
            if location not in self._models:
                self._models[location] = self._load_with_cpu_fallback(location, language)
        return self._models[location]

    def _load_with_cpu_fallback(self, location: str, language: str) -> Recognizer:
        if self.device == "cuda":
            try:
                return self._load_model(location, language)
            except ModelError:
                raise
            except Exception as error:  # Each runtime has its own exception types.
                # Parakeet requires a newer driver than Whisper, so CUDA is optional for it.
                if self._config.device == "cuda" and not is_parakeet(location):
                    raise ModelError(f"CUDA does not work (or set model.device): {error}") from None
                log.warning("CUDA does not work, so the CPU is used: %s", error)
                self.device = "cpu"
        return self._load_model(location, language)

    def _load_model(self, location: str, language: str) -> Recognizer:
        model: Recognizer
        if is_parakeet(location):
            from wsbridge.asr.parakeet.loading import load_parakeet

            model = load_parakeet(
                location, self._config, self.device, self._threads, self._on_download
            )
        else:
            from wsbridge.asr.whisper.loading import load_whisper

            model = load_whisper(
                location, self._config, self.device, self._threads, self._on_download
            )
        # GPU libraries load at the first inference.
        model.transcribe_window(Window(SILENCE, 0.0, language))
        return model
