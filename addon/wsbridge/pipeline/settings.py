"""The `sources` section."""

import re
import string
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

from slugify import slugify
from voluptuous import Invalid

from wsbridge.asr.settings import parse_language_tag
from wsbridge.audio.settings import PcmConfig
from wsbridge.audio.urls import add_credentials, check_login_length, contains_url, parse_stream_url
from wsbridge.core.schema import Section, get_validators, prefix_error_path
from wsbridge.core.validators import (
    IDENTIFIER,
    Choice,
    Flag,
    Location,
    Number,
    Pattern,
    Secret,
    Text,
    expand_path,
    normalize_name,
    suggest_name,
)
from wsbridge.engine.settings import ENGINE_KEYS, PAPER_NAMES, EngineConfig

if TYPE_CHECKING:
    from wsbridge.audio.sources.base import Source

MAX_SOURCE_COUNT = 256
_MAX_NAME_LENGTH = 100
_MEDIA_PLAYER = Pattern(r"media_player\.[a-z0-9_]+", "an entity id such as media_player.kitchen")
_PLAYBACK_DEVICE = re.compile("monitor|loopback|blackhole|soundflower", re.IGNORECASE)


@dataclass(frozen=True)
class SourceType:
    label: str  # the device model in Home Assistant
    # Imported on first use, since FFmpeg and NumPy would slow down every command. It is empty for
    # a type whose audio is pushed.
    class_path: str = ""
    option_keys: tuple[str, ...] = ()  # passed to the constructor as keyword arguments


# The registry of source types, by the config key that selects each and holds its address.
SOURCE_TYPES = {
    "microphone": SourceType(
        "Microphone", "wsbridge.audio.sources.microphone:Microphone", ("channel_index",)
    ),
    "url": SourceType(
        "Stream",
        "wsbridge.audio.sources.stream:Stream",
        ("transport", "audio_track", "channel_index", "ca_file", "verify_tls", "pcm"),
    ),
    "pipe": SourceType("Pipe", "wsbridge.audio.sources.pipe:Pipe"),
    "browser": SourceType("Browser", option_keys=("token",)),
}


def create_slug(name: str) -> str:
    return slugify(name, separator="_", max_length=64)


def _normalize_name(name: str) -> str:
    """Ignore case, spaces and ASCII punctuation."""
    return normalize_name(name).translate(dict.fromkeys(map(ord, string.punctuation)))


@dataclass(frozen=True)
class _LoggedText(Text):
    """Text that appears in logs and states, and therefore must not be a camera's URL."""

    def __call__(self, value: Any) -> str:
        if contains_url(text := super().__call__(value)):
            raise Invalid("must not be a URL. Put a camera's or stream's address under 'url'.")
        return text


def _parse_pipe_path(value: Any) -> str:
    text = _LoggedText()(value)
    return text if text == "-" else str(expand_path(text))


@dataclass(frozen=True, kw_only=True)
class SourceConfig:
    name: Annotated[str, _LoggedText(_MAX_NAME_LENGTH)]
    id: Annotated[str | None, IDENTIFIER] = None
    area: Annotated[str | None, _LoggedText(_MAX_NAME_LENGTH)] = None
    microphone: Annotated[str | None, _LoggedText()] = None
    url: Annotated[str | None, parse_stream_url] = field(default=None, repr=False)
    pipe: Annotated[str | None, _parse_pipe_path] = None
    browser: Annotated[bool, Flag()] = False
    token: Annotated[str | None, Secret()] = field(default=None, repr=False)
    accept_commands: Annotated[bool | None, Flag()] = None  # never None after loading
    media_player: Annotated[str | None, _MEDIA_PLAYER] = None
    username: Annotated[str | None, Text()] = None
    password: Annotated[str | None, Secret()] = field(default=None, repr=False)
    transport: Annotated[str, Choice(("tcp", "udp"))] = "tcp"
    ca_file: Annotated[Path | None, Location(must_be_file=True)] = None
    verify_tls: Annotated[bool, Flag()] = True
    audio_track: Annotated[int | None, Number(0, 63, whole=True)] = None
    channel_index: Annotated[int | None, Number(0, 63, whole=True)] = None
    pcm: Annotated[PcmConfig | None, Section(PcmConfig)] = None
    language: Annotated[str, parse_language_tag] = ""  # defaults to `model.language` at load
    engine: Annotated[dict[str, Any], ENGINE_KEYS] = field(default_factory=dict, hash=False)
    settings: EngineConfig = field(default_factory=EngineConfig)  # resolved engine settings
    is_meeting_only: bool = False  # built in; visible only to meetings and the web UI

    def __post_init__(self) -> None:
        kinds = [kind for kind in SOURCE_TYPES if getattr(self, kind)]
        if len(kinds) != 1:
            raise Invalid(
                f"needs exactly one of {', '.join(SOURCE_TYPES)}, with a value.", list(kinds[1:2])
            )
        for key in ("ca_file", "audio_track", "channel_index", "pcm", "token"):
            if getattr(self, key) is not None and key not in SOURCE_TYPES[self.kind].option_keys:
                raise Invalid(f"does not apply to a source with '{self.kind}'.", [key])
        if self.pcm and not (self.url or "").startswith(("http:", "https:", "tcp:", "udp:")):
            raise Invalid("requires an http, https, tcp or udp URL.", ["pcm"])
        if self.ca_file and not self.verify_tls:
            raise Invalid("is false, but ca_file is set. Remove one of them.", ["verify_tls"])
        if self.token and not re.fullmatch(r"[!-~]{8,256}", self.token):
            raise Invalid("must be 8 to 256 ASCII characters, without spaces.", ["token"])
        if self.password and not self.username:
            raise Invalid("requires a username.", ["password"])
        if self.url:
            check_login_length(add_credentials(self.url, self.username, self.password))
        if self.slug in ("", "bridge"):
            reason = "is reserved" if self.slug else "has no letters or digits for a topic"
            raise Invalid(
                f"'{self.id or self.name}' {reason}. Change it, or give the source another 'id'.",
                ["id" if self.id else "name"],
            )

    @cached_property
    def slug(self) -> str:
        """The identifier in topics and entity ids."""
        return self.id or create_slug(self.name)

    @property
    def kind(self) -> str:
        """The source's key in `SOURCE_TYPES`."""
        return next(kind for kind in SOURCE_TYPES if getattr(self, kind))

    @property
    def is_room_microphone(self) -> bool:
        """Whether this is a microphone other than one that captures playback, such as a call."""
        return bool(self.microphone and not _PLAYBACK_DEVICE.search(self.microphone))

    def create_source(self) -> "Source":
        source_type = SOURCE_TYPES[self.kind]
        address = add_credentials(getattr(self, self.kind), self.username, self.password)
        options = {key: getattr(self, key) for key in source_type.option_keys}
        source: Source = resolve_name(source_type.class_path)(address, **options)
        return source


@dataclass(frozen=True)
class SourceNames:
    """Resolves references to sources by name, id or slug."""

    sources: tuple[SourceConfig, ...]

    def resolve_slugs(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Return the distinct slugs for `names`, the value of a `sources` key."""
        slugs = []
        for index, name in enumerate(names):
            with prefix_error_path("sources", index):
                slugs.append(self.resolve_slug(name))
        return tuple(dict.fromkeys(slugs))

    def resolve_slug(self, name: str) -> str:
        matches = [source for source in self.sources if name == source.slug] or [
            # `name` is not transliterated, since different names can have the same slug.
            source
            for source in self.sources
            if _normalize_name(name)
            in map(_normalize_name, (source.name, create_slug(source.name)))
        ]
        if len(matches) == 1:
            return matches[0].slug
        hint = suggest_name(name, [source.slug for source in self.sources])
        reason = "several sources are" if matches else "no source is"
        raise Invalid(f"{reason} named '{name}'.{hint}")


class SourceSection(Section):
    """Also accepts engine keys directly in a source, which the add-on's flat form requires."""

    def __call__(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return super().__call__(value)
        engine_keys = {
            key: item for key, item in value.items() if key in get_validators(EngineConfig)
        }
        source_keys = {key: item for key, item in value.items() if key not in engine_keys}
        source = super().__call__(source_keys)
        for key, item in ENGINE_KEYS(engine_keys).items():
            if key in source.engine:
                raise Invalid("is also set under this source's 'engine'.", [key])
            source.engine[key] = item
        return source


SOURCE = SourceSection(SourceConfig, PAPER_NAMES)
