"""Fires one utterance once, however many sources detect it."""

from collections import deque
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.fuzz import partial_ratio

from wsbridge.core.samples import Samples, split_frames
from wsbridge.pipeline.speaker_service import Identification
from wsbridge.triggers.grammar.nearest import compute_similarity
from wsbridge.triggers.grammar.results import Match
from wsbridge.triggers.text.language import Language, Token
from wsbridge.triggers.verification.contrasts import find_contradiction

MAX_LAG_SECONDS = 1.25  # Maximum lag of one source, such as a camera, behind another
_WAIT_TIMEOUT_SECONDS = 0.6  # Timeout for another source with concurrent speech
# Timeout for a source whose verification is running, on a busy machine
_VERIFICATION_TIMEOUT_SECONDS = 3.0
_MIN_SIMILARITY = 0.8
_HIGH_CONFIDENCE = 0.75
_MAX_ERROR_DISTANCE = 8  # Phonetic distance of "on" and "off", or "fifteen" and "fifty"
_CONFIDENCE_WEIGHT_DB = 20


@dataclass(frozen=True, eq=False)
class Detection:
    source: str
    audio_origin: float
    start: float
    end: float
    text: str = field(repr=False)
    language: Language
    confidence: float
    snr_db: float
    matches: tuple[Match, ...]
    has_wildcard: bool = False
    is_keyword: bool = False
    identification: Identification = field(default_factory=Identification, repr=False)

    @property
    def quality(self) -> float:
        return self.snr_db + _CONFIDENCE_WEIGHT_DB * self.confidence

    @cached_property
    def tokens(self) -> tuple[Token, ...]:
        return self.language.strip_fillers(self.language.tokenize_text(self.text))

    @cached_property
    def phonetic_code(self) -> str:
        return self.language.encode_phonetic(self.tokens)

    @property
    def interrupts_meeting(self) -> bool:
        return bool(self.matches) and all(item.trigger.interrupts_meeting for item in self.matches)

    def is_contradicting(self, other: "Detection") -> bool:
        """Return whether this is the same speech, with better quality and another meaning.

        A distant microphone may miss the "don't" that a close one records.
        """
        if (
            other.is_keyword
            or self.quality <= other.quality
            or abs(self.end - other.end) > MAX_LAG_SECONDS
        ):
            return False
        is_as_long = len(self.phonetic_code) >= _MIN_SIMILARITY * len(other.phonetic_code)
        if (
            not is_as_long
            or partial_ratio(self.phonetic_code, other.phonetic_code) < 100 * _MIN_SIMILARITY
        ):
            return False
        has_extra_words = len(self.tokens) > len(other.tokens) + 1
        return has_extra_words or bool(find_contradiction(self.language, self.tokens, other.tokens))


@dataclass
class _Group:
    detections: list[Detection]
    arrival_time: float
    is_decided: bool = False


class DetectionDeduplicator:
    def __init__(self) -> None:
        self._recent: deque[_Group] = deque(maxlen=64)

    @property
    def is_waiting(self) -> bool:
        return not all(group.is_decided for group in self._recent)

    def add_detection(self, detection: Detection, now: float) -> None:
        self._get_group(detection, now).detections.append(detection)

    def suppress_detection(self, detection: Detection, now: float) -> None:
        """Prevent a Home Assistant announcement, or an answer, from firing at any source."""
        group = self._get_group(detection, now)
        group.detections.append(detection)
        group.is_decided = True

    def take_best_detections(
        self,
        now: float,
        undecided_starts: Mapping[str, Sequence[float]],
        verifying: Set[str] = frozenset(),
    ) -> list[Detection]:
        """Return the highest-quality detection of each utterance that is complete.

        `undecided_starts` maps each source to the start times of speech that it has yet to decide.
        Those in `verifying` await the model, and get the longer timeout.
        """
        best_detections = []
        for group in self._recent:
            start = group.detections[0].start
            pending_sources = {
                source
                for source, times in undecided_starts.items()
                if any(abs(time - start) <= MAX_LAG_SECONDS for time in times)
            }
            pending_sources -= {detection.source for detection in group.detections}
            timeout = (
                _VERIFICATION_TIMEOUT_SECONDS
                if pending_sources & verifying
                else _WAIT_TIMEOUT_SECONDS
            )
            if not group.is_decided and (
                not pending_sources or now - group.arrival_time >= timeout
            ):
                group.is_decided = True
                best_detections.append(
                    max(group.detections, key=lambda detection: detection.quality)
                )
        return best_detections

    def _get_group(self, detection: Detection, now: float) -> _Group:
        for group in self._recent:
            # A second detection from the same source belongs to a different utterance.
            if all(other.source != detection.source for other in group.detections) and any(
                _are_duplicates(detection, other) for other in group.detections
            ):
                return group
        self._recent.append(_Group([], now))
        return self._recent[-1]


def _are_duplicates(a: Detection, b: Detection) -> bool:
    if a.interrupts_meeting != b.interrupts_meeting:
        return False  # Other speech must not suppress a request to stop recording.
    overlap = a.start < b.end and b.start < a.end
    if not overlap and abs(a.start - b.start) > MAX_LAG_SECONDS:
        return False
    if a.phonetic_code == b.phonetic_code or any(match in b.matches for match in a.matches):
        return True
    if (
        a.is_keyword
        or b.is_keyword
        or compute_similarity(a.phonetic_code, b.phonetic_code) < _MIN_SIMILARITY
    ):
        return False
    # Two people may give similar commands at once. Then both are recognized with confidence,
    # and differ by more than one recognition error.
    are_reliable = all(
        item.matches and not item.has_wildcard and item.confidence >= _HIGH_CONFIDENCE
        for item in (a, b)
    )
    return (
        not are_reliable or Indel.distance(a.phonetic_code, b.phonetic_code) <= _MAX_ERROR_DISTANCE
    )


def estimate_snr_db(audio: Samples) -> float:
    frames = split_frames(audio)
    if not len(frames):
        return 0.0
    noise_level, signal_level = np.percentile(frames.std(axis=1), [5, 90]) + 1e-5
    return float(20 * np.log10(signal_level / noise_level))
