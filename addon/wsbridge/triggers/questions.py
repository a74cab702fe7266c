"""Questions, holds and dictations, for all sources."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeAlias
from uuid import uuid4

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import (
    AudioEvent,
    Draft,
    Event,
    Finalized,
    Phrase,
    PhraseRejected,
    Speech,
    Status,
    Utterance,
    UtteranceStage,
)
from wsbridge.core.privacy import LOCAL, TRIGGERS
from wsbridge.core.tasks import TaskSupervisor
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.pipeline.speaker_service import Identification
from wsbridge.triggers.answers import MAX_YES_OR_NO_SECONDS
from wsbridge.triggers.commands import slice_after
from wsbridge.triggers.dialog import (
    BACKGROUND_SILENCE_SECONDS,
    Dialog,
    InvalidQuestionError,
    RequestId,
)
from wsbridge.triggers.dictation import DictationRecorder
from wsbridge.triggers.events import Answer, NoAnswerReason
from wsbridge.words import Word

Transcribe: TypeAlias = Callable[[Utterance, str], Awaitable[tuple[Word, ...]]]
Identify: TypeAlias = Callable[[Utterance], Awaitable[Identification]]

_MAX_PAUSE_COUNT = 32
_POLL_SECONDS = 0.1
_WORD_TOLERANCE_SECONDS = 0.3  # Maximum timestamp difference between the two passes


class QuestionHandler:
    """`set_hold` and `start_question` raise `ValueError` for an invalid payload."""

    def __init__(
        self,
        sources: Iterable[SourceConfig],
        transcribe: Transcribe,
        identify: Identify,
        bus: EventBus,
        clock: Clock,
        tasks: TaskSupervisor,
    ) -> None:
        self._languages = {source.slug: source.language for source in sources}
        self.dialogs = {slug: Dialog() for slug in self._languages}
        self._pause_starts = {slug: deque[float](maxlen=_MAX_PAUSE_COUNT) for slug in self.dialogs}
        self.recorders = {
            slug: DictationRecorder(language, self.dialogs[slug].is_held, clock)
            for slug, language in self._languages.items()
        }
        self._states: dict[str, str] = {}
        self._identify = identify
        self._transcribe, self._bus, self._clock, self._tasks = transcribe, bus, clock, tasks
        for event_type in (Draft, Finalized, Phrase, PhraseRejected, Speech):
            bus.subscribe(event_type, self._record_event, LOCAL)
        # Only the times and the levels of these events are used
        bus.subscribe(AudioEvent, self._record_event, TRIGGERS)
        bus.subscribe(Finalized, self._start_dictated_answer, LOCAL)
        bus.subscribe(Utterance, self._handle_utterance, LOCAL)
        bus.subscribe(Status, self._handle_status)
        bus.subscribe(Speech, lambda e: self.dialogs[e.source].handle_speech(e.active, e.time))

    def set_hold(self, slug: str, payload: str) -> None:
        self.dialogs[slug].set_hold(payload, self._clock.monotonic())

    def start_question(self, slug: str, payload: str) -> None:
        try:
            replaced = self.dialogs[slug].start_question(payload, self._clock.monotonic())
        except InvalidQuestionError as error:
            self._publish_empty_answer(slug, error.request, "invalid")
            raise
        self._publish_empty_answer(slug, replaced, "replaced")
        if replaced is None:
            self._poll_question(slug)

    def _record_event(self, event: Event) -> None:
        self.recorders[event.source].handle_event(event)

    def _start_dictated_answer(self, event: Finalized) -> None:
        slug = event.source
        dialog, recorder = self.dialogs[slug], self.recorders[slug]
        for word in event.words:
            if (config := dialog.dictation) and not recorder.is_dictated(word.start, word.end):
                request = dialog.take_answered_request(word.middle, word.middle)
                if request is not None:
                    publish = partial(self._publish_dictated_answer, slug, request)
                    recorder.start_dictation(config, word.start - _WORD_TOLERANCE_SECONDS, publish)

    def _publish_dictated_answer(
        self, slug: str, request: RequestId, words: tuple[Word, ...], language: str
    ) -> None:
        self._bus.publish(
            Answer(
                *(words, uuid4().hex, language, request),
                reason=None if words else "timeout",
                is_dictated=True,
                source=slug,
                audio_origin=self.recorders[slug].audio_origin,
            )
        )

    def _handle_status(self, status: Status) -> None:
        self._states[status.source] = status.state
        if status.state == "muted" and (recorder := self.recorders.get(status.source)):
            recorder.finish_dictation()

    def _handle_utterance(self, utterance: Utterance) -> None:
        """Take only a whole utterance as the answer, so that "Yes... no, wait" is not "Yes"."""
        if utterance.stage < UtteranceStage.FINAL:
            self._pause_starts[utterance.source].append(utterance.end)
            return
        utterance = self._remove_question(utterance)
        dialog, recorder = self.dialogs[utterance.source], self.recorders[utterance.source]
        if dialog.dictation or recorder.is_dictated(utterance.start, utterance.end):
            return
        start, end, is_foreground = utterance.start, utterance.end, utterance.is_foreground
        if not dialog.can_be_answer(start, end, is_foreground):
            if utterance.words and not is_foreground:
                dialog.record_background(end)
            return
        may_be_background = recorder.has_background_level(utterance)
        if is_foreground and may_be_background:
            return  # A background voice is also foreground relative to its own soft words.
        if may_be_background and end - start > MAX_YES_OR_NO_SECONDS and utterance.words:
            dialog.record_background(end)
            self._tasks.spawn_task(self._publish_answer_after_silence(utterance))
        else:
            self._tasks.spawn_task(self._publish_answer(utterance))

    def _remove_question(self, utterance: Utterance) -> Utterance:
        """Remove the announced question from `utterance`, if the answer follows it closely."""
        dialog = self.dialogs[utterance.source]
        for pause in sorted(self._pause_starts[utterance.source], reverse=True):
            start = dialog.get_answer_start(utterance.start, pause)
            rest = slice_after(utterance, pause, pause) if pause > utterance.start else None
            if start is not None and rest and _starts_after(rest, start):
                return replace(rest, start=max(rest.start, start))
        return utterance

    async def _publish_answer_after_silence(self, utterance: Utterance) -> None:
        """A person waits for the response, whereas a television continues."""
        await asyncio.sleep(utterance.end + BACKGROUND_SILENCE_SECONDS - self._clock.monotonic())
        if self.dialogs[utterance.source].speech_start < utterance.end:
            await self._publish_answer(utterance)

    async def _publish_answer(self, utterance: Utterance) -> None:
        slug = utterance.source
        if not (words := await self._transcribe(utterance, self._languages[slug])):
            return
        identification = await self._identify(utterance)
        request = self.dialogs[slug].take_answered_request(utterance.start, utterance.end)
        if request is not None:
            self._bus.publish(
                Answer(
                    words,
                    uuid4().hex,
                    utterance.language,
                    request,
                    identification=identification,
                    source=slug,
                    audio_origin=utterance.audio_origin,
                )
            )

    def _poll_question(self, slug: str) -> None:
        """Check the question's timeout. A mute ends it early; a disconnection does not."""
        dialog, state = self.dialogs[slug], self._states.get(slug)
        if state == "muted":
            self._publish_empty_answer(slug, dialog.take_request(), "muted")
        request = dialog.take_expired_request(self._clock.monotonic())
        self._publish_empty_answer(
            slug, request, "disconnected" if state == "disconnected" else "timeout"
        )
        if dialog.is_asking:
            asyncio.get_running_loop().call_later(_POLL_SECONDS, self._poll_question, slug)

    def _publish_empty_answer(
        self, slug: str, request: RequestId | None, reason: NoAnswerReason
    ) -> None:
        if request is not None:
            language = self._languages[slug]
            self._bus.publish(Answer((), uuid4().hex, language, request, reason, source=slug))


def _starts_after(utterance: Utterance, hold_end: float) -> bool:
    """Return False for the rest of a question after a pause in it, as in "Say... yes".

    The words of foreground speech include the background's, so only its end is compared.
    """
    if utterance.end <= hold_end + _WORD_TOLERANCE_SECONDS:
        return False
    words = () if utterance.is_foreground else utterance.words
    return all(word.middle > hold_end - _WORD_TOLERANCE_SECONDS for word in words)
