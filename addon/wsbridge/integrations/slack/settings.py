"""The `slack` section."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from voluptuous import Invalid

from wsbridge.core.schema import ListOf, Scope, Section, prefix_error_path
from wsbridge.core.validators import Choice, Flag, Pattern, Secret, Text, suggest_name
from wsbridge.meetings.commands import CHANNEL_ID, normalize_channel
from wsbridge.pipeline.settings import SourceNames

_CHANNEL_NAME = re.compile(r"#[^\s#@<>&,.:/|]{1,80}")
_QUOTING_HINT = 'YAML takes an unquoted # for a comment, so write the channel as "#name".'
_USER_ID = Pattern(
    r"[UW][A-Z0-9]{2,}", "a member ID such as U012AB3CD, from the profile's 'Copy member ID'"
)
_BASE_URL = Pattern(r"https?://[^\s/@?#]+(/[^\s?#]*)?", "an address such as https://slack.com/api/")


def _validate_channel(value: Any) -> str:
    key = normalize_channel(Text()(value))
    if not (CHANNEL_ID.fullmatch(key) or _CHANNEL_NAME.fullmatch(key)):
        raise Invalid('must be a channel\'s name such as "#standup", or its id such as C012AB3CD.')
    return key


def _validate_mention(value: Any) -> str:
    name = Text()(value).strip().removeprefix("@")
    if name.lower() in ("here", "channel"):
        return name.lower()
    if not re.fullmatch(r"[UWS][A-Z0-9]{2,}", name):
        raise Invalid(
            "must be here, channel, a user group's ID, or a member ID such as U012AB3CD, "
            "from the profile's 'Copy member ID'."
        )
    return name


@dataclass(frozen=True)
class _Token(Secret):
    prefix: str
    expected: str

    def __call__(self, value: Any) -> str:
        token = super().__call__(value).strip()
        if not re.fullmatch(f"{self.prefix}[!-~]+", token):
            raise Invalid(f"must start with {self.prefix} and contain no spaces: {self.expected}.")
        return token


_BOT_TOKEN = _Token("xoxb-", "the app's Bot User OAuth Token, under 'OAuth & Permissions'")
_APP_TOKEN = _Token("xapp-", "an App-Level Token, under the app's 'Basic Information'")


@dataclass(frozen=True, kw_only=True)
class ChannelConfig:
    channel: Annotated[str, _validate_channel]
    sources: Annotated[tuple[str, ...], Scope(Text())] = ()  # Slugs; empty means all
    post: Annotated[str, Choice(("meetings", "phrases", "triggers"))] = "meetings"
    default: Annotated[bool, Flag()] = False
    triggers: Annotated[tuple[str, ...], Scope(Text())] = ()  # Ids; empty means all
    mention: Annotated[str | None, _validate_mention] = None
    post_status: Annotated[bool, Flag()] = False

    def __post_init__(self) -> None:
        if self.triggers and self.post != "triggers":
            raise Invalid(f"applies only to 'post: triggers', got '{self.post}'.", ["triggers"])
        if self.mention and self.post != "triggers" and not self.post_status:
            raise Invalid("requires 'post: triggers' or 'post_status: true'.", ["mention"])
        if self.default and self.post != "meetings":
            raise Invalid(f"applies only to 'post: meetings', got '{self.post}'.", ["default"])

    def applies_to(self, slug: str) -> bool:
        return not self.sources or slug in self.sources


class _ChannelSection(Section):
    def __call__(self, value: Any) -> Any:
        if value is None or (isinstance(value, dict) and value.get("channel", "") is None):
            raise Invalid(f"is empty. {_QUOTING_HINT}", ["channel"] if value else [])
        return super().__call__({"channel": value} if isinstance(value, str) else value)


@dataclass(frozen=True, kw_only=True)
class SlackConfig:
    token: Annotated[str | None, _BOT_TOKEN] = field(default=None, repr=False)
    app_token: Annotated[str | None, _APP_TOKEN] = field(default=None, repr=False)
    allowed_users: Annotated[tuple[str, ...], ListOf(_USER_ID)] = ()
    base_url: Annotated[str, _BASE_URL] = "https://slack.com/api/"
    channels: Annotated[tuple[ChannelConfig, ...], ListOf(_ChannelSection(ChannelConfig))] = ()

    def __post_init__(self) -> None:
        for key in ("channels", "app_token"):
            if getattr(self, key) and not self.token:
                raise Invalid(f"needs a 'token': {_BOT_TOKEN.expected}.", [key])
        if self.token and not self.channels:
            raise Invalid(f"needs at least one entry under 'channels'. {_QUOTING_HINT}")
        if self.allowed_users and not self.app_token:
            raise Invalid(
                f"is for the slash command, which needs an 'app_token': {_APP_TOKEN.expected}.",
                ["allowed_users"],
            )

    @property
    def channel_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(entry.channel for entry in self.channels))

    def get_channels(self, post: str, slugs: Iterable[str]) -> tuple[str, ...]:
        """Return the channels that receive `post` from any source in `slugs`."""
        return tuple(
            {
                entry.channel: None
                for slug in slugs
                for entry in self.channels
                if entry.post == post and entry.applies_to(slug)
            }
        )

    def get_trigger_channels(self, slug: str, trigger_id: str) -> dict[str, tuple[str, ...]]:
        """Return each channel that receives this trigger, with its mentions."""
        channels: dict[str, tuple[str, ...]] = {}
        for entry in self.channels:
            is_selected = not entry.triggers or trigger_id in entry.triggers
            if entry.post == "triggers" and entry.applies_to(slug) and is_selected:
                mentions = (*channels.get(entry.channel, ()), entry.mention)
                channels[entry.channel] = tuple(dict.fromkeys(filter(None, mentions)))
        return channels

    def check_trigger_ids(self, known_ids: list[str]) -> None:
        for index, entry in enumerate(self.channels):
            for trigger_id in entry.triggers:
                if trigger_id not in known_ids:
                    hint = suggest_name(trigger_id, known_ids)
                    path = ["channels", index, "triggers"]
                    raise Invalid(f"no trigger has the id '{trigger_id}'.{hint}", [*path])

    def get_default_channels(self, slugs: Iterable[str]) -> tuple[str, ...]:
        """Return the only meeting channel of `slugs`, or among several those marked `default`."""
        slugs = tuple(slugs)
        channels = self.get_channels("meetings", slugs)
        entries = (e for e in self.channels if e.default and any(map(e.applies_to, slugs)))
        return channels if len(channels) == 1 else tuple(dict.fromkeys(e.channel for e in entries))

    def resolve_sources(self, names: SourceNames) -> Self:
        channels = []
        for index, channel in enumerate(self.channels):
            with prefix_error_path("channels", index):
                channels.append(replace(channel, sources=names.resolve_slugs(channel.sources)))
        return replace(self, channels=tuple(channels))
