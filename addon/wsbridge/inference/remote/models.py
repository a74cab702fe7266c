"""The models of an inference server. Only the server's own config selects them."""

import asyncio
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from voluptuous import Invalid

from wsbridge.asr.settings import OFF, ModelConfig
from wsbridge.core.errors import ModelError, UnsupportedLanguageError
from wsbridge.core.tasks import TaskSupervisor
from wsbridge.inference.remote.protocol import Role, SecondPassStatus, ServerStatus
from wsbridge.inference.second_pass import SecondPassModel
from wsbridge.inference.speaker_model import SpeakerModel
from wsbridge.inference.supervisor import WorkerSupervisor

_RETRY_SECONDS = 30.0


class ServedModels:
    """A Whisper size has an English and a multilingual variant. Each loads at its first use."""

    def __init__(self, config: ModelConfig, languages: Collection[str]) -> None:
        self.tasks = TaskSupervisor()  # Requests shutdown if a configured model cannot be loaded
        self._config = config
        self._default = WorkerSupervisor(config, languages)
        self._first_passes = dict.fromkeys(map(config.get_location, languages), self._default)
        self._default_task: asyncio.Task[None] | None = None
        self._failures: dict[WorkerSupervisor, str] = {}
        self._second_pass = SecondPassModel(config, languages)

    @property
    def is_ready(self) -> bool:
        return self._default.error_message is None

    def start(self) -> asyncio.Task[None]:
        """Start the workers unless they run. Return the task that supervises the default model."""
        if self._default_task is None:
            self._default_task = self.tasks.spawn_task(self._default.run())
            self.tasks.spawn_task(self._run_second_pass())
        return self._default_task

    async def load_default_model(self) -> None:
        """Start the workers, and wait for the default model. Raise `ModelError` if it fails."""
        ready = self.tasks.spawn_task(self._default.wait_until_ready())
        await next(asyncio.as_completed([ready, self.start()]))

    def get_model(self, role: Role, language: str | None) -> WorkerSupervisor:
        if role == "speakers":
            return self._speaker_model
        if role == "second_pass":
            if language and language not in self._second_pass.selection.languages:
                raise UnsupportedLanguageError(f"it has no second pass for '{language}'")
            return self._second_pass
        if language is None:
            return self._default
        try:
            self._config.check_language(language)
        except Invalid:
            message = f"its model, {self._model_name}, does not support the language '{language}'"
            raise UnsupportedLanguageError(message) from None
        if (location := self._config.get_location(language)) not in self._first_passes:
            model = WorkerSupervisor(self._config, [language], wait_online=False)
            self._first_passes[location] = model
            self.tasks.spawn_task(self._run_variant(model))
        return self._first_passes[location]

    def get_status(self, languages: Collection[str]) -> ServerStatus:
        """Start loading the models for `languages`, and report their state."""
        models = [self.get_model("first_pass", language) for language in languages]
        pending = next((model for model in models if model.error_message), None)
        failure = self._failures.get(pending) if pending else None
        config, second_pass = self._config, self._second_pass
        return ServerStatus(
            self._model_name,
            self._default.device,
            failure or (pending.error_message if pending else None),
            failure is not None,
            config.translate,
            config.script,
            config.vocabulary,
            SecondPassStatus(
                second_pass.selection.describe_choice(),
                second_pass.selection.languages,
                second_pass.error_message,
                second_pass.is_preparing,
                second_pass.device,
            ),
        )

    @property
    def _model_name(self) -> str:
        return Path(self._config.name).name

    @cached_property
    def _speaker_model(self) -> SpeakerModel:
        model = SpeakerModel(self._config)
        if self._config.speaker_embedding == OFF:
            model.error_message = "its model.speaker_embedding is off"
        else:
            self.tasks.spawn_task(model.run())
        return model

    async def _run_second_pass(self) -> None:
        await self._default.wait_until_ready()
        await self._second_pass.run()

    async def _run_variant(self, model: WorkerSupervisor) -> None:
        while True:
            try:
                await model.run()
            except ModelError as error:
                self._failures[model] = str(error)
            await asyncio.sleep(_RETRY_SECONDS)
            self._failures.pop(model, None)
