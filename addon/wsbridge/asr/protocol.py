"""The model-neutral interface of speech recognition: requests, results and `Recognizer`."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

from wsbridge.asr.search import PrefixScorer
from wsbridge.core.samples import SAMPLE_RATE, Samples, get_duration
from wsbridge.words import Word

CLEAR_SPEECH_STRENGTH = 0.93  # Minimum `speech_strength` at which the VAD alone proves speech
VAD_HANGOVER_SECONDS = 0.1  # Lag of the last voiced frame behind the end of the last word
_SLICE_PADDING_SECONDS = 0.3


@dataclass(frozen=True, eq=False)
class Window:
    """A transcription request: audio, its text context and the VAD evidence, in stream time."""

    audio: Samples = field(repr=False)
    start: float
    language: str  # A language code, or auto
    previous_language: str | None = None  # With auto: the source's last detected language
    ends_in_silence: bool = False
    prompt: str = field(default="", repr=False)  # Finalized text before `start`
    prefix: tuple[Word, ...] = field(default=(), repr=False)  # Finalized words inside the window
    speculative_text: str = field(default="", repr=False)  # The current draft, a decoding hint
    silences: tuple[tuple[float, float], ...] = ()  # (start, end) intervals
    segment_start: float = 0.0  # Start of the current speech segment; earlier audio is context
    speech_strength: float = 1.0  # Mean of the segment's highest VAD probabilities so far
    stream_id: str = ""  # Windows with the same id and start have the same audio where they overlap
    vocabulary: tuple[str, ...] | None = None  # Overrides the model's `model.vocabulary`
    skips_decoding: bool = False  # Requests only the language, which is several times cheaper
    is_command: bool = False  # A trigger search may have the same audio, and share its encoding.

    @property
    def end(self) -> float:
        return self.start + get_duration(self.audio)

    @property
    def times(self) -> tuple[float, float]:
        return self.start, self.end

    @property
    def speech_seconds(self) -> float:
        return self.get_speech_seconds(*self.times)

    @property
    def is_truncated(self) -> bool:
        """Whether the stream ends during speech, possibly inside a word."""
        return self.ends_in_silence and all(until < self.end for _, until in self.silences)

    def get_speech_seconds(self, start: float, end: float) -> float:
        """Return the voiced duration between `start` and `end`."""
        start, end = max(start, self.start), min(end, self.end)
        silent_seconds = sum(
            max(min(end, until) - max(start, since), 0) for since, until in self.silences
        )
        return max(end - start - silent_seconds, 0)

    def slice_after(self, time: float, end: float | None = None) -> Self:
        """Return the audio from the first speech after `time` to `end`, without text context."""
        onsets = [
            until - _SLICE_PADDING_SECONDS
            for since, until in self.silences
            if since - _SLICE_PADDING_SECONDS <= time <= until
        ]
        start = min(max([self.start, time, *onsets]), self.end)
        first, last = (
            round((timestamp - self.start) * SAMPLE_RATE) for timestamp in (start, end or self.end)
        )
        audio = self.audio[first : max(first, last)]
        return replace(self, audio=audio, start=start, prompt="", prefix=(), speculative_text="")


@dataclass(frozen=True)
class Hypothesis:
    """A transcription result. Without `words` it casts no vote, and the draft stays unchanged."""

    # The words after the window's prefix, in stream time
    words: tuple[Word, ...] = field(repr=False)
    language: str = "en"
    is_language_confident: bool = True
    speech_confidence: float = 1.0  # From 0 to 1, for the words after `Window.segment_start`
    # Probability that the final punctuation mark really ends a sentence
    sentence_end_probability: float = 1.0
    rejection_reason: str = ""  # User-facing, set if decoded text was removed; quotes no speech

    def is_speech(self, speech_strength: float) -> bool:
        """Return whether the model's and the VAD's evidence together prove speech.

        A segment's strength can rise during inference, so pass its current value.
        """
        return self.speech_confidence + speech_strength > 1


class Recognizer(Protocol):
    """A loaded model. Its methods block, and may run on several threads at once."""

    def transcribe_window(self, window: Window) -> Hypothesis:
        """Return the words in `window`, with the model's own artifacts removed."""

    def create_prefix_scorer(self, audio: Samples, language: str) -> PrefixScorer:
        """Encode `audio` for grammar-constrained decoding."""
