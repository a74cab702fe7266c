"""Queues each phrase of one source until it is labelled, and splits it at speaker changes."""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from uuid import uuid4

from wsbridge.core.events import (
    Draft,
    Event,
    Finalized,
    Phrase,
    PhraseRejected,
    PhraseSplit,
    SpeakerRevised,
)
from wsbridge.core.privacy import PrivacyTimeline
from wsbridge.core.samples import Samples
from wsbridge.engine.buffer import AudioBuffer
from wsbridge.engine.core import Engine
from wsbridge.pipeline.phrase_queue import PhraseQueue
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.pipeline.voice_activity import ActivityTracker
from wsbridge.speakers.embeddings import Embedding
from wsbridge.speakers.labels import format_label, get_label_number
from wsbridge.speakers.segmentation import Segment, plan_windows, split_segments

_RETENTION_MARGIN_SECONDS = 2.0  # The second pass may find words before the first live one


@dataclass(frozen=True)
class _PendingPhrase:
    phrase: Phrase
    clips: list[Samples]
    queued_time: float  # Event loop time at which the phrase was queued


class SpeakerLabeler:
    """Requires a task for `run`. It queues phrases in order, and adds `VoiceActivity` events."""

    def __init__(
        self,
        speakers: SpeakerService,
        timeline: PrivacyTimeline,
        emit: Callable[[Event], None],
    ) -> None:
        # Called after a queued phrase or activity window is released
        self.on_release: Callable[[], None] = lambda: None
        self._speakers, self._timeline, self._emit = speakers, timeline, emit
        self._audio = AudioBuffer()
        self._open_starts: dict[str, float] = {}  # By phrase id; "" is the draft
        self._queue = PhraseQueue(self._compute_embeddings, self._emit_phrase)
        self._activity = ActivityTracker(speakers, timeline, emit, lambda: self.on_release())

    @property
    def flushed_until(self) -> float:
        """The audio time before which all phrases and voice activity have been emitted."""
        phrase_start = oldest.phrase.start if (oldest := self._queue.oldest) else math.inf
        return min(phrase_start, self._activity.flushed_until)

    def add_audio(self, samples: Samples, engine: Engine) -> None:
        """Buffer `samples`, which `engine` receives next."""
        self._activity.add_audio(samples, engine)
        if not self._speakers.is_active:
            self._audio.discard_before(math.inf)
            return
        self._audio.skip_audio(engine.now - self._audio.now)
        self._audio.append(samples)
        undecided_start = engine.now - engine.backlog_seconds - engine.settings.window_seconds
        retention_start = min([undecided_start, *self._open_starts.values()])
        self._audio.discard_before(retention_start - _RETENTION_MARGIN_SECONDS)

    def interrupt_stream(self) -> None:
        self._activity.close_window()

    def handle_event(self, event: Event) -> None:
        match event:
            case Draft(words=words):
                self._open_starts[""] = words[0].start if words else math.inf
            case Finalized(words=words, phrase_id=phrase_id):
                self._open_starts.setdefault(phrase_id, words[0].start)
            case Phrase(id=phrase_id) | PhraseRejected(phrase_id=phrase_id):
                self._open_starts.pop(phrase_id, None)
        if isinstance(event, Phrase) and (self._queue.oldest or self._speakers.is_active):
            clips = [self._audio.get_samples(*span) for span in plan_windows(event.words)]
            self._queue.add_item(_PendingPhrase(event, clips, asyncio.get_running_loop().time()))
        else:
            self._emit(event)

    def release_phrases(self) -> None:
        """Emit every queued phrase now, without a speaker."""
        self._queue.release_items()
        self._activity.queue.release_items()

    async def run(self) -> None:
        await asyncio.gather(self._queue.run(), self._activity.queue.run())

    async def label_pending_phrases(self) -> None:
        await self._queue.process_items()
        await self._activity.queue.process_items()

    async def _compute_embeddings(self, pending: _PendingPhrase) -> Embedding | None:
        return await self._speakers.compute_phrase_embeddings(pending.clips, pending.queued_time)

    def _emit_phrase(self, pending: _PendingPhrase, embeddings: Embedding | None) -> None:
        for event in self._label_phrase(pending.phrase, embeddings):
            self._emit(event)
        self.on_release()

    def _label_phrase(self, phrase: Phrase, embeddings: Embedding | None) -> Iterator[Event]:
        if embeddings is None:
            yield phrase
            return
        segments = split_segments(phrase.words, embeddings)
        keys = [phrase.id, *(uuid4().hex for _ in segments[1:])]
        labels = self._label_segments(phrase, dict(zip(keys, segments, strict=True)))
        parts: list[Phrase] = []
        for key, segment in zip(keys, segments, strict=True):
            speaker = labels.pop(key)
            if parts and parts[-1].speaker == speaker:
                parts[-1] = replace(parts[-1], words=parts[-1].words + segment.words)
            else:
                parts.append(replace(phrase, words=segment.words, id=key, speaker=speaker))
        if len(parts) > 1:
            yield PhraseSplit(
                phrase.words, tuple((part.id, len(part.words)) for part in parts), phrase.language
            )
        yield from parts
        for phrase_id, speaker in labels.items():
            yield SpeakerRevised(phrase_id, speaker)

    def _label_segments(
        self, phrase: Phrase, segments: dict[str, Segment]
    ) -> dict[str, str | None]:
        """Return the label of each of `segments`, and of the earlier ones that were relabelled."""
        diarizer = self._speakers.find_diarizer(self._timeline, (phrase.start + phrase.end) / 2)
        labels: dict[str, str | None] = {}
        for key, segment in segments.items():
            if diarizer:
                labels |= diarizer.add_segment(key, segment.embedding, segment.seconds)
            else:
                labels[key] = self._speakers.identify_embedding(segment.embedding, segment.seconds)
        return labels


def resolve_speakers(events: Sequence[Event]) -> list[Phrase]:
    """Return the phrases with their last labels, numbered in order of first appearance."""
    revisions = {e.phrase_id: e.speaker for e in events if isinstance(e, SpeakerRevised)}
    phrases = [
        replace(event, speaker=revisions.get(event.id, event.speaker))
        for event in events
        if isinstance(event, Phrase)
    ]
    anonymous = dict.fromkeys(p.speaker for p in phrases if get_label_number(p.speaker))
    labels = {label: format_label(number) for number, label in enumerate(anonymous, 1)}
    return [replace(p, speaker=labels.get(p.speaker, p.speaker)) for p in phrases]
