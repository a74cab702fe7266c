"""Fires a trigger that has `dictation` once, with the whole text, also after a crash."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import MeetingInterruption
from wsbridge.core.normalization import normalize_text
from wsbridge.core.privacy import LOCAL, UNRESTRICTED
from wsbridge.triggers.dictation import DictationRecorder
from wsbridge.triggers.dictation_settings import DictationConfig
from wsbridge.triggers.events import NearMiss, Triggered
from wsbridge.triggers.pending_dictations import PendingDictation, PendingDictationStore
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.words import Word, get_text

log = logging.getLogger(__name__)

_PAUSE_REASON = "Speech during a meeting's pause is not dictated."
_WORD_TOLERANCE_SECONDS = 0.5
_RECOVERED_AUDIO_TIME_SECONDS = -60.0  # Precedes all audio of this run, which starts at 0


class DictationHandler:
    def __init__(
        self,
        recorders: Mapping[str, DictationRecorder],
        bus: EventBus,
        clock: Clock,
        store: PendingDictationStore | None,
    ) -> None:
        self._recorders, self._bus, self._clock, self._store = recorders, bus, clock, store
        self._note_sources: set[str] = set()  # The sources whose dictation is a meeting note
        bus.subscribe(MeetingInterruption, self._finish_note)

    def start_dictation(self, event: Triggered, config: DictationConfig) -> None:
        if not self._is_allowed(event, LOCAL, event.time, event.time):
            self._publish_dictation(replace(event, slots={}), (), "")
            return
        if event.trigger.meeting == "note":
            self._note_sources.add(event.source)
        self._recorders[event.source].start_dictation(
            config,
            event.time,
            partial(self._publish_dictation, event),
            partial(self._save_dictation, event),
            event.start,
        )

    def recover_dictations(self, triggers: Iterable[TriggerConfig]) -> None:
        """Fire the dictations that were unfinished when the previous run was killed."""
        triggers_by_id = {trigger.id: trigger for trigger in triggers if trigger.dictation}
        for item in self._store.take_dictations() if self._store else ():
            if not (item.source in self._recorders and item.trigger_id in triggers_by_id):
                log.warning("Discarded a dictation of %s, whose config is gone", item.trigger_id)
                continue
            time = item.unix_time - self._clock.wall_offset
            timeline = self._bus.timelines[item.source]
            timeline.restrict_before(_RECOVERED_AUDIO_TIME_SECONDS, item.audiences)
            self._bus.publish(
                Triggered(
                    *(item.event_id, triggers_by_id[item.trigger_id], item.text, item.slots),
                    *(time, time, item.speaker),
                    source=item.source,
                    audio_origin=time - _RECOVERED_AUDIO_TIME_SECONDS,
                )
            )

    def _finish_note(self, event: MeetingInterruption) -> None:
        if event.source in self._note_sources:
            self._recorders[event.source].finish_dictation()

    def _save_dictation(self, event: Triggered, words: tuple[Word, ...]) -> None:
        if self._store and (whole := self._add_dictated_text(event, words)):
            audiences = frozenset(
                name
                for name in UNRESTRICTED
                if self._is_allowed(event, name, event.start, whole.time)
            )
            self._store.save_dictation(
                PendingDictation(
                    *(event.source, event.trigger.id, event.id, whole.text, whole.slots),
                    *(event.speaker, self._clock.time(), audiences),
                )
            )

    def _publish_dictation(self, event: Triggered, words: tuple[Word, ...], _: str) -> None:
        self._note_sources.discard(event.source)
        if is_paused := not self._is_allowed(event, LOCAL, event.time, self._clock.monotonic()):
            log.warning("Trigger %s: %s", event.trigger.id, _PAUSE_REASON)
        if whole := self._add_dictated_text(event, words):
            self._bus.publish(whole)
        else:
            text, reason = (
                ("", _PAUSE_REASON) if is_paused else (event.text, "Nothing was dictated.")
            )
            miss = NearMiss(
                event.trigger, text, reason, event.start, event.time, has_speech=not is_paused
            )
            self._bus.publish(replace(miss, source=event.source, audio_origin=event.audio_origin))
        if self._store:
            self._store.delete_dictation(event.source)

    def _add_dictated_text(self, event: Triggered, words: tuple[Word, ...]) -> Triggered | None:
        """Return `event` with `words` in its slot `text`, or None if that would be empty."""
        if words and _belongs_to_trigger(words[0], event):
            words = words[1:]
        dictated = get_text(words).rstrip(",，、")  # The comma before a stop sentence
        if not (text := f"{event.slots.get('text', '')} {dictated}".strip()):
            return None
        slots, whole_text = event.slots | {"text": text}, f"{event.text} {dictated}".strip()
        return replace(event, text=whole_text, slots=slots, time=self._clock.monotonic())

    def _is_allowed(self, event: Triggered, audience: str, start: float, end: float) -> bool:
        """`start` and `end` are monotonic times at the source of `event`."""
        timeline, origin = self._bus.timelines[event.source], event.audio_origin
        return timeline.is_allowed(audience, start - origin, end - origin)


def _belongs_to_trigger(word: Word, event: Triggered) -> bool:
    """Return whether `word` is the trigger's last, whose time is late under background speech."""
    is_adjacent = word.start < event.time + _WORD_TOLERANCE_SECONDS
    last_word = event.text.rpartition(" ")[2]
    return is_adjacent and normalize_text(word.text) == normalize_text(last_word)
