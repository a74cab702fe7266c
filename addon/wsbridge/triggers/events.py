"""The events of trigger detection. Their source is the one that recognized the sentence."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

from wsbridge.core.events import Event, PrivacyCheck, TextEvent
from wsbridge.pipeline.speaker_service import Identification
from wsbridge.triggers.assist.trigger import AssistTrigger
from wsbridge.triggers.dialog import RequestId
from wsbridge.triggers.settings import TriggerConfig

NoAnswerReason: TypeAlias = Literal["timeout", "replaced", "muted", "disconnected", "invalid"]


@dataclass(frozen=True)
class Triggered(Event):
    id: str
    trigger: TriggerConfig
    text: str = field(repr=False)  # Empty if redacted
    slots: dict[str, str | int | float] = field(repr=False)
    start: float  # The start of the speech
    time: float  # The end of the speech
    speaker: str | None = field(default=None, repr=False)

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self:
        if is_allowed(self.start, self.time):
            return self
        return replace(self, text="", slots={}, speaker=None)


@dataclass(frozen=True)
class NearMiss(Event):
    """A trigger that almost fired."""

    trigger: TriggerConfig
    text: str = field(repr=False)
    reason: str = field(repr=False)  # Why it did not fire, as a sentence for the user
    start: float
    time: float
    sentence: str = field(default="", repr=False)  # The trigger's nearest sentence
    has_speech: bool = True  # If false, the event is also delivered while a meeting is paused.

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        return self if not self.has_speech or is_allowed(self.start, self.time) else None


@dataclass(frozen=True)
class TriggerDropped(Event):
    """A trigger expired before it reached the broker."""

    id: str | None  # The id of its `Triggered` event; None if it expired before it fired
    trigger: TriggerConfig


@dataclass(frozen=True)
class Answer(TextEvent):
    """The reply to a question. `words` is empty if no reply was recognized."""

    id: str
    language: str
    request: RequestId
    reason: NoAnswerReason | None = None  # Why there are no `words`
    is_dictated: bool = False  # A dictated answer may have ended with a silence timeout.
    identification: Identification = field(default_factory=Identification, repr=False)


@dataclass(frozen=True)
class AssistCommand(Event):
    """A built-in sentence was verified, and has passed the safety rules."""

    trigger: AssistTrigger
    text: str = field(repr=False)  # The utterance, which may hold several commands
    sentence: str = field(repr=False)  # The text that is sent to Assist
    is_sensitive: bool
    start: float
    time: float

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        return self if is_allowed(self.start, self.time) else None


@dataclass(frozen=True)
class AssistResult(Event):
    trigger: AssistTrigger
    text: str = field(repr=False)
    is_success: bool
    message: str = field(repr=False)  # Assist's reply, or why the command was not sent
    start: float
    time: float

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        return self if is_allowed(self.start, self.time) else None


class TriggersReloaded(Event):
    """The config's triggers changed."""
