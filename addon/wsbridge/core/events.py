"""The events of the engine and the pipeline.

The engine emits them in audio time: seconds since the stream began. On the bus, times are
monotonic, and `audio_origin` converts them back.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from statistics import fmean
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wsbridge.core.samples import Samples
from wsbridge.words import Word, get_text

State: TypeAlias = Literal["listening", "muted", "disconnected", "silent", "overloaded"]
MeetingState: TypeAlias = Literal["off", "on", "paused"]
PrivacyCheck: TypeAlias = Callable[[float, float], bool]  # Whether (start, end) is allowed


@dataclass(frozen=True, kw_only=True)
class Event:
    source: str = ""  # The source's id; empty for an event of the whole service
    audio_origin: float = 0.0  # Audio time 0, on the clock of this event's times

    def shift_times(self, seconds: float, **changes: Any) -> Self:
        """Return the event with `seconds` added to all its times, and the fields in `changes`."""
        values = dict(vars(self))
        for name in values.keys() & {"start", "end", "time", "audio_origin"}:
            values[name] += seconds
        for name in values.keys() & {"words", "previous"}:
            values[name] = tuple(word.shift_times(seconds) for word in values[name])
        return type(self)(**values | changes)

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        """Return the event without disallowed speech, or None to withhold it.

        Every event type that holds speech overrides this.
        """
        return self


@dataclass(frozen=True)
class TextEvent(Event):
    """The base of all events that hold recognized words."""

    words: tuple[Word, ...] = field(repr=False)

    @property
    def text(self) -> str:
        return get_text(self.words)

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        words = tuple(word for word in self.words if is_allowed(word.middle, word.middle))
        if len(words) == len(self.words):
            return self
        return replace(self, words=words) if words else None


@dataclass(frozen=True)
class Draft(TextEvent):
    """The words that may still change."""


@dataclass(frozen=True)
class Finalized(TextEvent):
    """Words that will never change, each emitted once."""

    phrase_id: str


@dataclass(frozen=True)
class Phrase(TextEvent):
    id: str
    language: str
    speaker: str | None = None  # An enrolled speaker's name, or `Speaker N` from diarization

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def confidence(self) -> float:
        return fmean(word.probability for word in self.words)


@dataclass(frozen=True)
class PhraseSplit(TextEvent):
    """Precedes the phrases into which speaker changes split one. The first of them keeps its id."""

    parts: tuple[tuple[str, int], ...]  # The id and the word count of each
    language: str

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        return self if super().redact_speech(is_allowed) == self else None


@dataclass(frozen=True)
class SpeakerRevised(Event):
    """Diarization relabelled an earlier phrase, of any source in the same meeting."""

    phrase_id: str
    speaker: str | None


@dataclass(frozen=True)
class VoiceActivity(Event):
    """Who speaks when, in one of several overlapping windows. Its voices have no labels."""

    start: float
    end: float
    # Of shape (frames, voices). The order of the voices differs between windows.
    probabilities: NDArray[np.float32] = field(repr=False, compare=False)

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        if is_allowed(self.start, self.end):
            return self
        times = np.linspace(self.start, self.end, len(self.probabilities)).tolist()
        mask = np.array([[is_allowed(time, time)] for time in times])
        return replace(self, probabilities=self.probabilities * mask) if mask.any() else None


@dataclass(frozen=True)
class PhraseRejected(Event):
    """Emitted instead of a `Phrase` when the second pass rejects all of its live words."""

    phrase_id: str


class UtteranceStage(IntEnum):
    """The duration of the silence after an utterance, as thresholds."""

    TENTATIVE = 0  # The minimum silence at which verification starts
    PAUSED = 1  # `pause_seconds`
    FINAL = 2  # `trigger_pause_seconds`; further speech starts a new utterance
    ISOLATED = 3  # The silence that a security-sensitive trigger requires


@dataclass(frozen=True)
class AudioEvent(TextEvent):
    """The base of the events that hold audio. Their `words` are the first pass's."""

    start: float
    end: float
    language: str
    audio: Samples = field(repr=False, compare=False)

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        return self if is_allowed(self.start, self.end) else None


@dataclass(frozen=True)
class Utterance(AudioEvent):
    """The speech since the last long silence, emitted at each stage of each pause in it.

    All stages of one pause share one `audio` object. `words` may be empty.
    """

    stage: UtteranceStage
    silence_before: float  # In seconds; 0 if a discontinuity cut off its start
    is_foreground: bool = False  # Delimited by level from background speech, not by silence
    # For foreground speech: the audio from the end of `audio` to this stage, if it holds speech
    trailing_audio: Samples | None = field(default=None, repr=False, compare=False)
    # For foreground speech: the other speech adjacent to `audio`
    background_clips: Sequence[Samples] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class RecentSpeech(AudioEvent):
    """The latest seconds of continuous speech, emitted whenever words are finalized."""

    is_final: bool  # Whether a long silence follows `end`


@dataclass(frozen=True)
class Stitched(TextEvent):
    """How a window's `words` were joined to the `previous` words, for the tuning view."""

    start: float
    end: float
    previous: tuple[Word, ...] = field(repr=False)
    keep: int  # previous[keep:] was discarded
    skip: int  # words[skip:] was appended
    match: int  # The length of the matching run that ends at both indexes
    votes: tuple[int, ...]  # For each of `words`; 0 for one that was finalized or omitted
    changes: tuple[
        tuple[int, str], ...
    ] = ()  # Each removed draft word: (index in `previous`, reason)
    rejection_reason: str = ""  # Set if the recognizer's text was filtered out

    def redact_speech(self, is_allowed: PrivacyCheck) -> Self | None:
        times = [word.middle for word in (*self.previous, *self.words)] or [self.end]
        return self if is_allowed(min(times), max(times)) else None


@dataclass(frozen=True)
class Speech(Event):
    """The VAD detected the start or the end of speech."""

    active: bool
    time: float


@dataclass(frozen=True)
class AudioLost(Event):
    """Audio that was dropped without being transcribed."""

    start: float
    end: float


@dataclass(frozen=True)
class Status(Event):
    state: State
    reason: str = ""
    meeting: MeetingState = "off"


class MessageExpired(Event):
    """An integration dropped a message, because it would have arrived too late."""


class MeetingInterruption(Event):
    """The source's meeting is about to pause or stop, and still accepts notes."""


class HealthChanged(Event):
    """An entry of the health registry changed."""
