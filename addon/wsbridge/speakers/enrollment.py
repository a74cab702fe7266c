"""Enrolled speakers: one owner-only file each in `data_dir`, with an embedding and no audio."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec import DecodeError, Struct, json

from wsbridge.core.errors import UserError
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.core.storage import write_file_atomically
from wsbridge.speakers.embeddings import Embedding, compute_similarity, is_same_model
from wsbridge.speakers.labels import get_name_key

_MIN_SIMILARITY = 0.54  # A cosine of 0.42 with 1.5 s of speech, and 0.51 with 8 s
_MIN_CORRECTION_SECONDS = 1.5  # The threshold is constant below this duration
_MIN_COSINE_MARGIN = 0.1  # Minimum margin over the second most similar enrolled speaker
_CLIP_SAMPLES = round(1.1 * SAMPLE_RATE)  # Embedding two such clips takes 45 ms of CPU time.
_SEARCH_SAMPLES = round(1.5 * SAMPLE_RATE)  # Span that holds one clip and an utterance's padding
_MAX_SHORT_SAMPLES = round(2.5 * SAMPLE_RATE)  # Padding included; less gives two unreliable clips
# A clip with a higher cosine may hold the voice briefly, or under other speech.
MAX_ABSENT_COSINE = 0.2  # 95th percentile for short clips of other voices
MAX_BACKGROUND_COSINE = 0.3  # A clip with a higher cosine may be mainly this voice.
_MAX_COSINE_RANGE = 0.35  # 98th percentile of the difference between clips of one utterance
_SAME_VOICE_SIMILARITY = 0.75


class Enrollment(Struct, frozen=True):
    name: str
    embedding: tuple[float, ...]
    model_probe: tuple[float, ...]  # The model's embedding of `create_probe_audio()`
    speech_seconds: float
    created: float  # Unix time

    def is_from_model(self, probe: Embedding) -> bool:
        return len(probe) == len(self.embedding) and is_same_model(probe, self.model_probe)

    def matches_all_clips(self, clip_embeddings: Embedding) -> bool:
        """Return False if a clip lacks this voice, or matches it far worse than another clip."""
        cosines = clip_embeddings @ self.embedding
        return bool(cosines.min() > max(MAX_ABSENT_COSINE, cosines.max() - _MAX_COSINE_RANGE))


@dataclass(frozen=True)
class EnrollmentList:
    enrollments: list[Enrollment] = field(default_factory=list, repr=False)
    error_message: str | None = None  # Names the unreadable file or directory

    def find_missing_names(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` under which nobody is enrolled."""
        keys = {get_name_key(item.name) for item in self.enrollments}
        return [name for name in names if get_name_key(name) not in keys]


class EnrollmentStore:
    """Reads and writes the enrollment files. All methods block."""

    def __init__(self, data_directory: Path) -> None:
        self.directory = data_directory / "speakers"

    def read_enrollments(self) -> EnrollmentList:
        enrollments, error_message = [], None
        try:
            paths = [path for path in self.directory.iterdir() if path.match("[!.]*.json")]
        except (FileNotFoundError, NotADirectoryError):
            paths = []
        except OSError as error:
            paths, error_message = [], f"Cannot read {self.directory}: {error.strerror}."
        for path in paths:
            try:
                enrollments.append(json.decode(path.read_bytes(), type=Enrollment))
            except FileNotFoundError:  # The file was deleted after the directory was listed
                continue
            except (OSError, DecodeError, UnicodeDecodeError):
                error_message = f"{path} is unreadable. Delete it, and enroll that speaker again."
        return EnrollmentList(sorted(enrollments, key=lambda item: item.name), error_message)

    def save_enrollment(self, enrollment: Enrollment) -> None:
        """Atomically add `enrollment`, or replace the one with the same name."""
        try:
            self.directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.directory.mkdir(mode=0o700, exist_ok=True)
            write_file_atomically(self._get_path(enrollment.name), json.encode(enrollment))
        except OSError as error:
            raise UserError(f"Cannot write to {self.directory}: {error.strerror}.") from None

    def delete_enrollment(self, name: str) -> None:
        try:
            self._get_path(name).unlink()
        except FileNotFoundError:
            raise UserError(f"No speaker named {name!r} is enrolled in {self.directory}.") from None
        except OSError as error:
            raise UserError(f"Cannot delete from {self.directory}: {error.strerror}.") from None

    def find_similar_speaker(self, enrollment: Enrollment) -> str | None:
        """Return the name of another enrolled speaker who may be confused with this one."""
        probe = np.array(enrollment.model_probe, np.float32)
        for other in self.read_enrollments().enrollments:
            is_comparable = other.name != enrollment.name and other.is_from_model(probe)
            if (
                is_comparable
                and np.dot(other.embedding, enrollment.embedding) >= _SAME_VOICE_SIMILARITY
            ):
                return other.name
        return None

    def _get_path(self, name: str) -> Path:
        digest = hashlib.sha256(get_name_key(name).encode(errors="replace")).hexdigest()
        return self.directory / f"{digest[:16]}.json"


def select_identification_clips(audio: Samples, command_count: int = 1) -> list[Samples]:
    """Return a clip for each command, and at least one for each end of `audio` unless it is short.

    One embedding of two consecutive speakers often matches either, so each clip gets its own.
    """
    if command_count == 1 and len(audio) <= _MAX_SHORT_SAMPLES:
        return [_select_loudest_clip(audio, 2 * _CLIP_SAMPLES)]
    span_length = min(len(audio) // command_count, _SEARCH_SAMPLES)
    starts = np.linspace(0, len(audio) - span_length, max(command_count, 2), dtype=int)
    return [_select_loudest_clip(audio[start:][:span_length], _CLIP_SAMPLES) for start in starts]


def _select_loudest_clip(audio: Samples, length: int) -> Samples:
    if len(audio) <= length:
        return audio
    energy = np.cumsum(np.square(audio, dtype=np.float64))
    start = int(np.argmax(energy[length:] - energy[:-length]))
    return audio[start : start + length]


def identify_speaker(
    embedding: Embedding, seconds: float, enrollments: Iterable[Enrollment]
) -> str | None:
    """Return the name of the enrolled speaker, or None if there is none or it is uncertain."""
    scores = [(float(np.dot(embedding, item.embedding)), item.name) for item in enrollments]
    (score, name), (next_score, _), *_ = [*sorted(scores, reverse=True), (-1.0, ""), (-1.0, "")]
    similarity = compute_similarity(score, max(seconds, _MIN_CORRECTION_SECONDS), math.inf)
    return (
        name if similarity >= _MIN_SIMILARITY and score - next_score >= _MIN_COSINE_MARGIN else None
    )
