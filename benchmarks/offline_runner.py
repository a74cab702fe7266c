"""Plays recordings through the service's pipeline, with the default models."""

from typing import TypeVar

from wsbridge.app.config.root import Config
from wsbridge.app.match_audio import collect_events
from wsbridge.app.offline import get_offline_source
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.parakeet.selection import select_second_pass
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.events import Event
from wsbridge.core.samples import Samples
from wsbridge.inference.in_process import InProcessClient, InProcessSecondPass

E = TypeVar("E", bound=Event)


class OfflineRunner:
    def __init__(self, second_pass: str = "auto") -> None:
        model = ModelConfig(second_pass=second_pass)
        self._client = InProcessClient(self._create_recognizer(model, is_second_pass=False))
        selection = select_second_pass(model, ["auto"])
        self._second_pass = selection.config and InProcessSecondPass(
            self._create_recognizer(selection.config, is_second_pass=True), selection.languages
        )

    def list_events(self, config: Config, audio: Samples, kind: type[E]) -> list[tuple[float, E]]:
        """Return each event of `kind` with its time on a simulated clock, which omits inference."""
        source = config.sources[0] if config.sources else get_offline_source(config)
        return collect_events((kind,), config, source, self._client, [audio], self._second_pass)

    def _create_recognizer(self, model: ModelConfig, is_second_pass: bool) -> LocalRecognizer:
        return LocalRecognizer(model, threads=1)
