"""Computes a speaker's enrollment from recordings."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wsbridge.core.errors import ModelError, UserError
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS, Samples, get_duration
from wsbridge.inference.speaker_client import SpeakerClient
from wsbridge.pipeline.recording import detect_speech
from wsbridge.speakers.augmentation import simulate_distance, simulate_narrowband
from wsbridge.speakers.diarization import Diarizer
from wsbridge.speakers.embeddings import Embedding, normalize_embedding
from wsbridge.speakers.enrollment import Enrollment

MIN_SPEECH_SECONDS = 5.0
_MAX_SPEECH_SECONDS = 90.0  # Limit per recording; the rest is not read
_SPEECH_PROBABILITY = 0.5
_CLIP_SECONDS = 3.0
_TURN_SECONDS = 1.0  # A longer clip often spans two turns, and matches only the louder voice.
_MIN_DOMINANT_FRACTION = 0.8  # Minimum share of one speaker in a recording's speech


def select_voiced_frames(samples: Samples, probabilities: Sequence[float]) -> Samples:
    return samples.reshape(-1, FRAME_SAMPLES)[np.array(probabilities) >= _SPEECH_PROBABILITY]


def extract_speech(audio: Iterable[Samples]) -> Samples:
    """Return the first `_MAX_SPEECH_SECONDS` of voiced frames."""
    frames: list[Samples] = []
    max_frame_count = round(_MAX_SPEECH_SECONDS / FRAME_SECONDS)
    for samples, probabilities in detect_speech(audio):
        frames.extend(select_voiced_frames(samples, probabilities))
        if len(frames) >= max_frame_count:
            break
    return np.array(frames[:max_frame_count], np.float32).ravel()


async def create_enrollment(
    model: SpeakerClient, name: str, recordings: Mapping[str, Samples]
) -> Enrollment:
    """`recordings` maps a name for error messages to the result of `extract_speech`."""
    if (seconds := sum(map(get_duration, recordings.values()))) < MIN_SPEECH_SECONDS:
        raise UserError(
            f"Enrollment needs at least {MIN_SPEECH_SECONDS:.0f} s of speech, and works best with "
            f"20 s, but found {int(seconds)} s."
        )
    if model.error_message or model.probe is None:
        raise ModelError(f"The speaker model is not available: {model.error_message}")
    totals = {
        origin: await _sum_embeddings(model, await _select_dominant_speaker(model, origin, speech))
        for origin, speech in recordings.items()
        if len(speech)
    }
    speakers = _group_by_speaker(
        (origin, total, get_duration(recordings[origin])) for origin, total in totals.items()
    )
    if len(speakers) > 1:
        raise UserError(
            f"{speakers[0][0]} and {speakers[1][0]} have different speakers. "
            "Enroll one person at a time."
        )
    embedding = normalize_embedding(np.sum(list(totals.values()), axis=0))
    return Enrollment(
        name, tuple(embedding.tolist()), tuple(model.probe.tolist()), seconds, time.time()
    )


async def _select_dominant_speaker(model: SpeakerClient, origin: str, speech: Samples) -> Samples:
    """Return the main speaker's part of `speech`, or raise `UserError` if that is too small."""
    clips = _split_speech(speech, _TURN_SECONDS)
    speakers = _group_by_speaker(
        (str(index), embedding, get_duration(clips[index]))
        for index, embedding in enumerate(await model.compute_embeddings(clips))
    )
    indexes = [int(key) for key in max(speakers, key=len)]
    if len(indexes) < _MIN_DOMINANT_FRACTION * len(clips):
        raise UserError(
            f"{origin} has more than one speaker, or too much noise. "
            "Record the speaker alone, in a quiet room."
        )
    return np.concatenate([clips[index] for index in indexes])


async def _sum_embeddings(model: SpeakerClient, speech: Samples) -> Embedding:
    """Sum the embeddings of the clips of `speech` on three channels, weighted by seconds."""
    clips = _split_speech(speech, _CLIP_SECONDS)
    distant_clips = [simulate_distance(clip, seed) for seed, clip in enumerate(clips)]
    variants = [*clips, *distant_clips, *map(simulate_narrowband, clips)]
    embeddings = await model.compute_embeddings(variants)
    return np.asarray(embeddings.sum(axis=0) * get_duration(clips[0]), np.float32)


def _split_speech(speech: Samples, clip_seconds: float) -> list[Samples]:
    return np.array_split(speech, max(round(get_duration(speech) / clip_seconds), 1))


def _group_by_speaker(segments: Iterable[tuple[str, Embedding, float]]) -> list[list[str]]:
    """Return the keys of each speaker's `segments`, given as key, embedding and seconds."""
    diarizer, labels = Diarizer(), dict[str, str]()
    for key, embedding, seconds in segments:
        labels |= diarizer.add_segment(key, normalize_embedding(embedding), seconds)
    groups = defaultdict(list)
    for key, label in labels.items():
        groups[label].append(key)
    return list(groups.values())
