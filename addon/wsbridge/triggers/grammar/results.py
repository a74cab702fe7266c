"""Result types of trigger matching."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from wsbridge.triggers.settings import TriggerConfig

Slots: TypeAlias = dict[str, Any]  # JSON values


@dataclass(frozen=True)
class Match:
    trigger: TriggerConfig
    slots: Slots = field(repr=False)
    is_sensitive: bool = field(default=False, compare=False)  # see `security_sensitive`
    # The sentence with its wildcards filled in
    sentence: str = field(default="", repr=False, compare=False)
    has_wildcard: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Miss:
    trigger: TriggerConfig
    sentence: str = field(repr=False)  # the trigger's most similar sentence
    reason: str = field(repr=False)  # user-facing explanation


@dataclass(frozen=True)
class MatchResult:
    matches: tuple[Match, ...] = ()
    miss: Miss | None = None  # set only if `matches` is empty and a sentence is similar
    reason: str | None = None  # user-facing explanation, if there is neither a match nor a miss
