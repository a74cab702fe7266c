"""Enrolls a speaker from a source's live audio, which is held in memory only."""

import asyncio
from collections.abc import Callable

import numpy as np

from wsbridge.audio.batching import AudioChunk
from wsbridge.core.errors import RecognitionError, UserError
from wsbridge.core.samples import FRAME_SECONDS, Samples
from wsbridge.pipeline.enrollment import create_enrollment, select_voiced_frames
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.enrollment import Enrollment
from wsbridge.speakers.labels import parse_speaker_name

_SPEECH_SECONDS = 20.0
_TIMEOUT_SECONDS = 45.0  # Shorter than the 60 s timeout of common reverse proxies
_POLL_SECONDS = 0.1


async def enroll_from_source(
    speakers: SpeakerService, pipeline: SourcePipeline, name: str, is_cancelled: Callable[[], bool]
) -> Enrollment:
    """Record until there is enough speech or the timeout passes. Raise `UserError` on failure."""
    name, source_name = parse_speaker_name(name), pipeline.config.name
    frames: list[Samples] = []

    def collect_frames(chunk: AudioChunk) -> None:
        frames.extend(select_voiced_frames(chunk.samples, chunk.speech_probabilities))

    with speakers.acquire_model() as model:
        pipeline.audio_callbacks.append(collect_frames)
        try:
            for _ in range(round(_TIMEOUT_SECONDS / _POLL_SECONDS)):
                if reason := _get_abort_reason(pipeline, is_cancelled()) or speakers.model_error:
                    raise UserError(reason)
                if len(frames) * FRAME_SECONDS >= _SPEECH_SECONDS:
                    break
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            pipeline.audio_callbacks.remove(collect_frames)
        try:
            speech = np.array(frames, np.float32).ravel()
            return await create_enrollment(model, name, {f"The audio of {source_name}": speech})
        except RecognitionError:
            raise UserError("The speaker model failed. Try again.") from None


def _get_abort_reason(pipeline: SourcePipeline, is_cancelled: bool) -> str | None:
    if is_cancelled:
        return "The enrollment was cancelled."
    if pipeline.status.state in ("muted", "disconnected"):
        return f"{pipeline.config.name} is {pipeline.status.state}."
    if pipeline.status.meeting != "off":
        return f"A meeting is running at {pipeline.config.name}. Enroll after it has ended."
    return None
