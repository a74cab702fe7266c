"""The token-level interface of a Whisper runtime. `recognizer.py` handles text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from wsbridge.core.samples import Floats

Tokens: TypeAlias = Sequence[int]
TokenPredictor: TypeAlias = Callable[[Sequence[tuple[int, ...]]], list[Floats]]
Encoding: TypeAlias = Any  # Runtime-specific encoder output

POSITIONS_PER_SECOND = 50  # Frame rate of the encoder output


class WindowKey(NamedTuple):
    stream_id: str
    start: float


@dataclass(frozen=True)
class DecodingOptions:
    prompt: Tokens  # Earlier text, including the start-of-previous token
    start_sequence: Tokens  # Start-of-transcript, language, task and no-timestamps tokens
    prefix: Tokens  # Forced beginning of the result
    speculative_tokens: Tokens  # Likely continuation; affects only speed
    max_new_tokens: int  # Token limit, excluding the prefix
    position_count: int  # Encoder positions that are not padding
    requires_text: bool = False  # Suppresses end-of-text directly after the prefix


@dataclass(frozen=True)
class DecodingResult:
    tokens: list[int]  # Includes the prefix, excludes end-of-text
    probabilities: list[float]
    boundaries: list[int]  # Each token's start position, then the last token's end
    no_speech_probability: float
    token_limit_reached: bool


class WhisperBackend(Protocol):
    mel_bins: int
    multilingual: bool
    search_width: int  # Beam width for searches, chosen by the token predictor's cost

    def encode_features(self, features: Floats, key: WindowKey | None = None) -> Encoding:
        """Encode `features`. Calls with an equal `key` may share work on their common audio."""

    def decode_tokens(self, encoding: Encoding, options: DecodingOptions) -> DecodingResult: ...

    def detect_language(self, encoding: Encoding) -> dict[str, float]:
        """Return the probability of each language code."""

    def create_token_predictor(self, encoding: Encoding, start_sequence: Tokens) -> TokenPredictor:
        """Return a function from text prefixes to the distribution of each one's next token."""

    def score_sequences(
        self, encoding: Encoding, start_sequence: Tokens, sentences: Sequence[Tokens]
    ) -> list[list[float]]:
        """Return each sentence's token log-probabilities as a transcript of `encoding`."""
