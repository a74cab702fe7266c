"""Identifies and diarizes speakers for all sources. The model runs only while it is needed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from wsbridge.core.clock import get_poll_delay
from wsbridge.core.errors import ModelError, RecognitionError, UserError
from wsbridge.core.health import HealthRegistry
from wsbridge.core.privacy import PrivacyTimeline
from wsbridge.core.samples import Samples, get_duration
from wsbridge.inference.speaker_client import DISABLED_MESSAGE, LOADING_STATUS, SpeakerClient
from wsbridge.speakers.diarization import Diarizer
from wsbridge.speakers.embeddings import MIN_CLIP_SECONDS, Embedding, normalize_embedding
from wsbridge.speakers.enrollment import (
    MAX_BACKGROUND_COSINE,
    Enrollment,
    EnrollmentList,
    EnrollmentStore,
    identify_speaker,
    select_identification_clips,
)
from wsbridge.speakers.labels import get_label_number, get_name_key
from wsbridge.speakers.turns import SEGMENTATION_DISABLED_MESSAGE, Activity

log = logging.getLogger(__name__)

T = TypeVar("T")

_HEALTH_PART = "Speakers"
_POLL_SECONDS = 1.0
_IDENTIFICATION_TIMEOUT_SECONDS = 1.5
_QUEUE_TIMEOUT_SECONDS = 5.0  # Includes the worker's start-up time


@dataclass(frozen=True)
class Identification:
    name: str | None = None  # An enrolled speaker's name, verified on this audio alone
    reason: str = ""  # Why `name` is None, as a sentence for the user
    meeting_label: str | None = None  # `Speaker N`; never a name, which may authorize an action

    @property
    def speaker(self) -> str | None:
        return self.name or self.meeting_label

    def get_refusal(self, allowed_speakers: Sequence[str]) -> str | None:
        """Return why this is none of `allowed_speakers`. An empty list allows any voice."""
        if not allowed_speakers:
            return None
        if not self.name:
            return f"It has allowed_speakers, and the speaker is unknown. {self.reason}"
        if get_name_key(self.name) not in map(get_name_key, allowed_speakers):
            return f"{self.name} is not in its allowed_speakers."
        return None


class SpeakerService:
    """Identification is disabled if `model` is None, and enrollment if `store` is None."""

    def __init__(
        self,
        model: SpeakerClient | None = None,
        store: EnrollmentStore | None = None,
        health: HealthRegistry | None = None,
    ) -> None:
        self.diarizers: dict[str, Diarizer] = {}  # By the audience whose speech they receive
        self.stored = store.read_enrollments() if store else EnrollmentList()
        self._model, self._store, self._health = model, store, health
        self._use_count = 0
        self._segmentation_error: str | None = None
        self._background_lock = asyncio.Lock()
        self._demand_changed = asyncio.Event()
        if model and health:
            model.callbacks.append(self._update_health)

    @property
    def is_active(self) -> bool:
        return bool(self._model and (self.diarizers or self.stored.enrollments or self._use_count))

    @property
    def model_error(self) -> str | None:
        """The model's failure message, which is unset while it loads."""
        message = self._model.error_message if self._model else None
        return None if message == LOADING_STATUS else message

    @property
    def error_message(self) -> str | None:
        """Why some or all speakers cannot be recognized, and the fix."""
        if not self._model:
            return DISABLED_MESSAGE if self.stored.enrollments else self.stored.error_message
        if self.is_active and self.model_error:
            return self.model_error
        usable = self._get_usable_enrollments()
        names = [item.name for item in self.stored.enrollments if item not in usable]
        if names and self._model.probe is not None:
            return f"model.speaker_embedding has changed. Enroll again: {', '.join(names)}."
        return self.stored.error_message

    async def run(self) -> None:
        """Poll the enrollment store, and start and stop the model."""
        async with asyncio.TaskGroup() as tasks:
            model_task = None
            while True:
                if self._model and self.is_active and not model_task:
                    model_task = tasks.create_task(self._model.run())
                elif model_task and not self.is_active:
                    model_task.cancel()
                    await asyncio.wait([model_task])
                    model_task = None
                    continue
                self._update_health()
                with suppress(TimeoutError):
                    async with asyncio.timeout(get_poll_delay(_POLL_SECONDS)):
                        await self._demand_changed.wait()
                self._demand_changed.clear()
                if self._store:
                    self.stored = await asyncio.to_thread(self._store.read_enrollments)

    @contextmanager
    def acquire_model(self) -> Iterator[SpeakerClient]:
        """Keep the model running, or raise `UserError` if it is off. It may still be loading."""
        if not self._model:
            raise UserError(DISABLED_MESSAGE)
        self._use_count += 1
        self._demand_changed.set()
        try:
            yield self._model
        finally:
            self._use_count -= 1

    def start_diarization(self, audience: str, speaker_count: int = 0) -> None:
        """Label the speech that `audience` may receive, from `Speaker <speaker_count + 1>` on."""
        self.diarizers[audience] = Diarizer(self.identify_embedding, speaker_count)
        self._demand_changed.set()

    def stop_diarization(self, audience: str) -> None:
        """Discard the embeddings of that audience's speakers."""
        del self.diarizers[audience]

    def find_diarizer(self, timeline: PrivacyTimeline, time: float) -> Diarizer | None:
        """Return the diarizer that may receive the speech at the audio time `time`."""
        audiences = (key for key in self.diarizers if timeline.is_allowed(key, time, time))
        return self.diarizers.get(next(audiences, ""))

    def identify_embedding(self, embedding: Embedding, seconds: float) -> str | None:
        return identify_speaker(embedding, seconds, self._get_usable_enrollments())

    def describe_missing_names(self, names: Sequence[str]) -> str:
        """Return a sentence that lists those of `names` that are not enrolled, or ""."""
        missing_names = self.stored.find_missing_names(names)
        return f"Nobody is enrolled as {' or '.join(missing_names)}." if missing_names else ""

    async def identify_audio(
        self,
        audio: Samples,
        timeline: PrivacyTimeline,
        time: float,
        background_clips: Sequence[Samples] = (),
        command_count: int = 1,
        max_background_cosine: float = MAX_BACKGROUND_COSINE,
    ) -> Identification:
        """Identify the speaker of a command or an answer at the audio time `time` of `timeline`.

        A mixture often matches its quieter voice, so a voice in `background_clips` is rejected.
        """
        diarizer = self.find_diarizer(timeline, time)
        if not (self._model and (self.stored.enrollments or diarizer)):
            return Identification(reason=self.error_message or "No speaker is enrolled.")
        if get_duration(audio) < MIN_CLIP_SECONDS:
            return Identification(reason="The speech is too short to identify its speaker.")
        clips = select_identification_clips(audio, command_count)
        if (embeddings := await self._embed_clips(clips)) is None:
            return Identification(reason=self.error_message or "The speaker model is not ready.")
        embedding = normalize_embedding(embeddings.sum(axis=0))
        seconds = sum(map(get_duration, clips))
        name = self.identify_embedding(embedding, seconds)
        if speaker := next((item for item in self.stored.enrollments if item.name == name), None):
            if not speaker.matches_all_clips(embeddings):
                return Identification(reason=f"Only a part of the speech matches {name}.")
            for clip in background_clips:
                background = await self._embed_clips([clip])
                if background is None or background[0] @ speaker.embedding > max_background_cosine:
                    reason = f"{name} may have been speaking in the background."
                    return Identification(reason=reason)
            return Identification(name)
        label = diarizer.find_label(embedding, seconds) if diarizer else None
        reason = self.error_message or self._describe_mismatch(embedding, seconds)
        return Identification(None, reason, label if get_label_number(label) else None)

    async def detect_activity(self, audio: Samples) -> Activity | None:
        """Return each speaker's voice activity, or None on a model error or a timeout."""
        with suppress(TimeoutError, RecognitionError):
            async with asyncio.timeout(_IDENTIFICATION_TIMEOUT_SECONDS), self._background_lock:
                return await self._request_activity(self._model, audio) if self._model else None
        return None

    async def detect_window_activity(self, audio: Samples, queued_time: float) -> Activity | None:
        return await self._run_queued(lambda m: self._request_activity(m, audio), queued_time)

    async def compute_phrase_embeddings(
        self, clips: Sequence[Samples], queued_time: float
    ) -> Embedding | None:
        return await self._run_queued(lambda model: model.compute_embeddings(clips), queued_time)

    async def _run_queued(
        self, send_request: Callable[[SpeakerClient], Awaitable[T]], queued_time: float
    ) -> T | None:
        """Return None on a model error, or a timeout counted from the loop time `queued_time`."""
        if not self._model or self.model_error:
            return None
        with suppress(TimeoutError, RecognitionError):
            async with asyncio.timeout_at(queued_time + _QUEUE_TIMEOUT_SECONDS) as timeout:
                await self._model.wait_until_ready()
                async with self._background_lock:
                    timeout.reschedule(None)  # A running request cannot be cancelled.
                    return await send_request(self._model)
        return None

    async def _request_activity(self, model: SpeakerClient, audio: Samples) -> Activity | None:
        try:
            activity = await model.detect_activity(audio)
        except ModelError as error:
            self._set_segmentation_error(str(error))
            return None
        self._set_segmentation_error(None)
        return activity

    async def _embed_clips(self, clips: Sequence[Samples]) -> Embedding | None:
        """Return None on a model error or a timeout."""
        with suppress(TimeoutError, RecognitionError):
            async with asyncio.timeout(_IDENTIFICATION_TIMEOUT_SECONDS):
                return await self._model.compute_embeddings(clips) if self._model else None
        return None

    def _set_segmentation_error(self, cause: str | None) -> None:
        """Report why the segmentation model is unavailable, unless it is configured to be off."""
        is_failure = cause and cause != SEGMENTATION_DISABLED_MESSAGE
        message = f"Overlapping speech is not detected: {cause}" if is_failure else None
        if message != self._segmentation_error:
            self._segmentation_error = message
            self._update_health()

    def _describe_mismatch(self, embedding: Embedding, seconds: float) -> str:
        enrollments = self._get_usable_enrollments()
        names = [item.name for item in enrollments if identify_speaker(embedding, seconds, [item])]
        if len(names) < 2:
            return "The voice matches no enrolled speaker clearly."
        return f"The voice matches {' and '.join(names)}. If they are one person, keep only one."

    def _get_usable_enrollments(self) -> list[Enrollment]:
        probe = self._model.probe if self._model else None
        return [e for e in self.stored.enrollments if probe is not None and e.is_from_model(probe)]

    def _update_health(self) -> None:
        """Update the health entry, creating it at the model's first use or error."""
        health, error_message = self._health, self.error_message or self._segmentation_error
        if health and (self.is_active or error_message or _HEALTH_PART in health.parts):
            if error_message and error_message != health.parts.get(_HEALTH_PART):
                log.warning("Speakers: %s", error_message)
            health.set_error(_HEALTH_PART, error_message)
