"""The `homeassistant` section."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from voluptuous import Invalid

from wsbridge.core.schema import ListOf
from wsbridge.core.validators import Flag, Pattern, Secret, Text

_URL = Pattern(
    r"https?://[^\s/@?#]+(/[^\s?#]*)?", "an address such as http://homeassistant.local:8123"
)
_PREFIX = Pattern(r"[^\W_][^][(){}<>|;\\]{0,39}", "a word or a few words, such as 'computer'")
TOKEN_SOURCE = "a long-lived access token of an administrator, from Profile > Security"


def _validate_token(value: Any) -> str:
    return Secret()(value).strip()


def _validate_prefix(value: Any) -> str:
    return " ".join(_PREFIX(value).split())


@dataclass(frozen=True, kw_only=True)
class HomeAssistantConfig:
    intents_enabled: Annotated[bool, Flag()] = False
    url: Annotated[str, _URL] = ""
    token: Annotated[str, _validate_token] = field(default="", repr=False)
    prefixes: Annotated[tuple[str, ...], ListOf(_validate_prefix, max_items=10)] = ()
    allow_security_sensitive: Annotated[bool, Flag()] = False
    replies_enabled: Annotated[bool, Flag()] = True
    chime: Annotated[str | None, Text()] = None  # A media id or URL

    def __post_init__(self) -> None:
        object.__setattr__(self, "prefixes", self.prefixes or ("computer",))
        if self.intents_enabled and not (self.url and self.token):
            raise Invalid(
                f"requires Home Assistant's 'url' and a 'token': {TOKEN_SOURCE}.",
                ["intents_enabled"],
            )
