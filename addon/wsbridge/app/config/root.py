"""The root config, composed of each package's settings."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from voluptuous import Invalid

from wsbridge.asr.settings import ModelConfig, parse_language_code
from wsbridge.core.schema import ListOf, Section, prefix_error_path
from wsbridge.core.validators import IDENTIFIER, Location
from wsbridge.engine.settings import ENGINE_KEYS, EngineConfig
from wsbridge.integrations.homeassistant.settings import HomeAssistantConfig
from wsbridge.integrations.mqtt.settings import MqttConfig
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.integrations.web.settings import WebConfig
from wsbridge.integrations.wyoming.settings import WyomingConfig
from wsbridge.meetings.settings import MeetingsConfig
from wsbridge.pipeline.settings import MAX_SOURCE_COUNT, SOURCE, SourceConfig, SourceNames
from wsbridge.triggers.lists import RULES_SCHEMA, ListConfig
from wsbridge.triggers.resolution import resolve_triggers
from wsbridge.triggers.sentence_files import SentenceFile, load_sentence_file
from wsbridge.triggers.settings import TriggerConfig


@dataclass(frozen=True, kw_only=True)
class Config:
    sources: Annotated[
        tuple[SourceConfig, ...], ListOf(SOURCE, unique="slug", max_items=MAX_SOURCE_COUNT)
    ] = ()
    model: Annotated[ModelConfig, Section(ModelConfig)] = field(default_factory=ModelConfig)
    engine: Annotated[dict[str, Any], ENGINE_KEYS] = field(default_factory=dict)
    mqtt: Annotated[MqttConfig, Section(MqttConfig)] = field(default_factory=MqttConfig)
    triggers: Annotated[tuple[TriggerConfig, ...], ListOf(Section(TriggerConfig), unique="id")] = ()
    lists: Annotated[tuple[ListConfig, ...], ListOf(Section(ListConfig), unique="name")] = ()
    expansion_rules: Annotated[dict[str, str], RULES_SCHEMA] = field(default_factory=dict)
    sentence_files: Annotated[
        tuple[SentenceFile, ...], ListOf(load_sentence_file, max_items=100)
    ] = ()
    homeassistant: Annotated[HomeAssistantConfig, Section(HomeAssistantConfig)] = field(
        default_factory=HomeAssistantConfig
    )
    meetings: Annotated[MeetingsConfig, Section(MeetingsConfig)] = field(
        default_factory=MeetingsConfig
    )
    slack: Annotated[SlackConfig, Section(SlackConfig)] = field(default_factory=SlackConfig)
    web: Annotated[WebConfig, Section(WebConfig)] = field(default_factory=WebConfig)
    wyoming: Annotated[WyomingConfig, Section(WyomingConfig)] = field(default_factory=WyomingConfig)
    instance: Annotated[str | None, IDENTIFIER] = None
    data_dir: Annotated[Path, Location()] = field(
        default_factory=lambda: user_data_path("wsbridge")
    )
    path: Path | None = None  # The config file's path

    def __post_init__(self) -> None:
        with prefix_error_path("engine"):
            _ = self.settings
        sources = []
        for index, source in enumerate(self.sources):
            with prefix_error_path("sources", index):
                object.__setattr__(self, "model", self.model.copy_with_script(source.language))
                sources.append(self._resolve_source(source))
                if source.pipe and any(source.pipe == other.pipe for other in sources[:-1]):
                    raise Invalid("is already read by another source.", ["pipe"])
                self._check_browser_source(source, sources[:-1])
        object.__setattr__(self, "sources", tuple(sources))
        if self.model.translate and {self.model.language, *self.languages} == {"en"}:
            raise Invalid(
                "requires the spoken language: set 'language' to its code, or to auto.",
                ["model", "translate"],
            )

        names = SourceNames(self.sources)
        triggers = resolve_triggers(
            self.triggers, self.lists, names, self.expansion_rules, self.sentence_files
        )
        object.__setattr__(self, "triggers", triggers)
        with prefix_error_path("meetings"):
            object.__setattr__(self, "meetings", self.meetings.resolve_sources(names))
        with prefix_error_path("slack"):
            object.__setattr__(self, "slack", self.slack.resolve_sources(names))
            self.slack.check_trigger_ids([trigger.id for trigger in triggers])

    @property
    def settings(self) -> EngineConfig:
        """The engine settings for audio that belongs to no configured source."""
        return EngineConfig.from_keys(self.engine, self.model.language)

    @property
    def languages(self) -> list[str]:
        """The languages whose models are loaded at start-up."""
        return [source.language for source in self.sources] or [self.model.language]

    def describe_command_sources(self) -> str:
        names = ", ".join(source.name for source in self.sources if source.accept_commands)
        return f"Sources that accept commands: {names or 'none'}"

    def describe_unreachable_triggers(self) -> str | None:
        """Return a warning if a trigger names no sources and no source accepts commands."""
        ids = [trigger.id for trigger in self.triggers if not trigger.sources]
        if not (ids and self.sources) or any(source.accept_commands for source in self.sources):
            return None
        return (
            f"No source accepts commands, so these triggers cannot fire: {', '.join(ids[:10])}. "
            "Set 'accept_commands: true' on a source, or list 'sources' in each trigger"
        )

    def _check_browser_source(self, source: SourceConfig, others: list[SourceConfig]) -> None:
        if source.browser and not self.web.enabled:
            raise Invalid("requires the web UI, but web.enabled is false.", ["browser"])
        if source.token and source.token in (self.web.token, *(other.token for other in others)):
            raise Invalid("must differ from web.token and from other sources' tokens.", ["token"])

    def _resolve_source(self, source: SourceConfig) -> SourceConfig:
        language = parse_language_code(source.language or self.model.language)
        self.model.check_language(language)
        with prefix_error_path("engine"):
            settings = EngineConfig.from_keys(self.engine | source.engine, language)
        if source.accept_commands is None:
            is_trusted = source.is_room_microphone or len(self.sources) == 1
            source = replace(source, accept_commands=is_trusted)
        return replace(source, language=language, settings=settings)
