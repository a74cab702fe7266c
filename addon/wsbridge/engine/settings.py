"""The `engine` section and its presets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from voluptuous import Invalid

from wsbridge.core.schema import Keys
from wsbridge.core.validators import Choice, Flag, Number
from wsbridge.engine.stitchers import list_stitcher_names

VOTES = {"low": 1, "medium": 2, "high": 3}

PAPER_NAMES = {
    "LiveWindowDurationSeconds": "engine.window_seconds",
    "LiveAdvanceIntervalSeconds": "engine.advance_seconds",
    "LiveStitchingAlgorithm": "engine.stitching_algorithm",
    "StitchMinimumWordMatch": "engine.minimum_word_match",
    "StitchDiscardPreviousWords": "engine.discard_previous_words",
    "StitchUseWeighting": "engine.use_weighting",
    "LiveConfidenceThreshold": "engine.confidence_threshold",
    "LiveTranscriptionDraftWords": "engine.draft_words",
}


def _build_paper_preset(
    window: float, advance: float, discard: int, threshold: str
) -> dict[str, Any]:
    return {
        "window_seconds": window,
        "advance_seconds": advance,
        "discard_previous_words": discard,
        "confidence_threshold": threshold,
        "anchor_window": False,
        "probability_votes": False,
    }


PRESETS: dict[str, dict[str, Any]] = {
    "live": {},
    "fast": _build_paper_preset(8, 2, 3, "low"),
    "balanced": _build_paper_preset(10, 2, 4, "medium"),
    "accurate": _build_paper_preset(12, 3, 5, "high"),
}

# Outside English the model needs more right context before a word is stable.
_NON_ENGLISH_LIVE_PRESET = {
    "window_seconds": 12,
    "confidence_threshold": "high",
    "probability_votes": False,
}

_THRESHOLD_CHOICE = Choice(tuple(VOTES), {str(votes): name for name, votes in VOTES.items()})


def _validate_stitcher_name(value: Any) -> str:
    return Choice(list_stitcher_names())(value)


@dataclass(frozen=True, kw_only=True)
class EngineConfig:
    """The defaults are the `live` preset."""

    preset: Annotated[str, Choice(tuple(PRESETS))] = "live"
    mode: Annotated[str, Choice(("sliding", "chunked", "longest"))] = "sliding"
    window_seconds: Annotated[float, Number(2, 30)] = 8
    advance_seconds: Annotated[float, Number(0.1, 30)] = 0.4
    stitching_algorithm: Annotated[str, _validate_stitcher_name] = "boundary_weighted"
    minimum_word_match: Annotated[int, Number(1, 10, whole=True)] = 2
    discard_previous_words: Annotated[int, Number(0, 10, whole=True)] = 10
    use_weighting: Annotated[bool, Flag()] = True
    confidence_threshold: Annotated[str, _THRESHOLD_CHOICE] = "medium"
    draft_words: Annotated[int, Number(1, 200, whole=True)] = 20
    anchor_window: Annotated[bool, Flag()] = True
    probability_votes: Annotated[bool, Flag()] = True
    chunk_seconds: Annotated[float, Number(2, 30)] = 8
    overlap_seconds: Annotated[float, Number(0, 15)] = 2
    pause_seconds: Annotated[float, Number(0.1, 4)] = 0.3
    trigger_pause_seconds: Annotated[float, Number(0.1, 4)] = 0.85
    max_phrase_seconds: Annotated[float, Number(2, 120)] = 20

    @property
    def votes_needed(self) -> int:
        """The votes that finalize a word: 1 outside sliding mode, where words are decoded once."""
        return VOTES[self.confidence_threshold] if self.mode == "sliding" else 1

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any], language: str = "en") -> "EngineConfig":
        """Apply `keys` over their preset. Raise `Invalid` for an inconsistent combination."""
        defaults = {"stitching_algorithm": "timestamp"} if keys.get("mode") == "chunked" else {}
        name = keys.get("preset", "live")
        preset = _NON_ENGLISH_LIVE_PRESET if name == "live" and language != "en" else PRESETS[name]
        config = cls(**{**preset, **defaults, **keys})

        def build_error(message: str, *related_keys: str) -> Invalid:
            return Invalid(message, [*[key for key in related_keys if key in keys][:1]])

        window, advance = config.window_seconds, config.advance_seconds
        if config.mode == "sliding" and advance > window:
            raise build_error(
                f"advance_seconds ({advance:g}) is longer than window_seconds ({window:g}), "
                "so the audio between windows would not be transcribed.",
                "advance_seconds",
                "window_seconds",
            )
        if advance * config.votes_needed > window and config.mode == "sliding":
            raise build_error(
                f"confidence_threshold {config.confidence_threshold} needs each word in "
                f"{config.votes_needed} windows, so advance_seconds ({advance:g}) may be at most "
                f"{window / config.votes_needed:.3g} with window_seconds {window:g}.",
                "advance_seconds",
                "confidence_threshold",
                "window_seconds",
            )
        if config.mode == "chunked" and config.overlap_seconds >= config.chunk_seconds / 2:
            raise build_error(
                f"overlap_seconds ({config.overlap_seconds:g}) must be under half of "
                f"chunk_seconds ({config.chunk_seconds:g}), where a chunk may be cut.",
                "overlap_seconds",
                "chunk_seconds",
            )
        return config


ENGINE_KEYS = Keys(EngineConfig, PAPER_NAMES)
