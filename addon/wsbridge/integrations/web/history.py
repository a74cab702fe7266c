"""A bounded, in-memory history of one source's events, for the web UI. Times are monotonic."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from wsbridge.core.clock import Clock
from wsbridge.core.events import (
    AudioLost,
    Draft,
    Event,
    Finalized,
    Phrase,
    PhraseRejected,
    Stitched,
)
from wsbridge.triggers.events import AssistResult, NearMiss, TriggerDropped, Triggered
from wsbridge.words import Word, join_words

RETENTION_SECONDS = 600
_MAX_PHRASE_COUNT = 12
_MAX_WINDOW_COUNT = 6
_MAX_RESULT_COUNT = 12  # Separate limit for fired triggers and for near misses
_DROPPED_REASON = "It expired before it reached the MQTT broker."

# Has `id`, `start` and `end`. Never mutated: clients compare it with their previous snapshot.
HistoryItem = dict[str, Any]

_item_ids = count(time.time_ns() // 1000)  # Unique across restarts, since a page may stay open


class EventHistory:
    def __init__(self, clock: Clock, get_undeliverable_reason: Callable[[], str | None]) -> None:
        self.phrases: deque[HistoryItem] = deque(maxlen=_MAX_PHRASE_COUNT)
        self._windows: deque[HistoryItem] = deque(maxlen=_MAX_WINDOW_COUNT)
        self.fired: deque[HistoryItem] = deque(maxlen=_MAX_RESULT_COUNT)
        self.missed: deque[HistoryItem] = deque(maxlen=_MAX_RESULT_COUNT)
        self._clock, self._get_undeliverable_reason = clock, get_undeliverable_reason
        # Finalized words, each with its pending phrase's id
        self._live_words: list[tuple[str, Word]] = []
        self._draft: Sequence[Word] = ()
        self._finalized_until = 0.0

    @property
    def live_text(self) -> dict[str, str]:
        """The first pass's text that no phrase has replaced yet."""
        finalized = join_words([word for _, word in self._live_words])
        return {"finalized": finalized, "draft": join_words(self._draft)}

    def list_windows(self) -> list[HistoryItem]:
        """Serialize the windows on demand, since only the tuning view shows them."""
        return [_serialize_window(**item) for item in self._windows]

    def handle_event(self, event: Event) -> None:
        match event:
            case Draft():
                self._draft = event.words
            case Finalized():
                self._live_words += [(event.phrase_id, word) for word in event.words]
                self._finalized_until = event.words[-1].end
            case Phrase():
                self._remove_live_words(event.id)
                self.phrases.append(_create_item(event.start, event.end, text=event.text))
            case PhraseRejected():
                self._remove_live_words(event.phrase_id)
            case AudioLost():
                note = f"[{max(event.end - event.start, 1):.0f} s of speech were not transcribed]"
                self.phrases.append(_create_item(event.start, event.end, text=note))
            case Stitched() if event.words or event.changes or event.rejection_reason:
                self._add_window(event)
            case Triggered():
                fields = {"event_id": event.id, "result": "fired", "slots": event.slots}
                reason = self._get_undeliverable_reason()
                self.fired.append(self._serialize_result(event) | fields | {"reason": reason})
            case AssistResult():
                result = "done" if event.is_success else "failed"
                fields = {"event_id": "", "result": result, "reply": event.message}
                self.fired.append(self._serialize_result(event) | fields)
            case NearMiss():
                fields = {"result": "missed", "reason": event.reason, "sentence": event.sentence}
                self.missed.append(self._serialize_result(event) | fields)
            case TriggerDropped():
                self._update_fired_items(
                    lambda item: item["event_id"] == event.id,
                    result="dropped",
                    reason=_DROPPED_REASON,
                )

    def discard_before(self, cutoff_time: float) -> None:
        self.discard_text(-math.inf, cutoff_time)
        _remove_overlapping_items(self.fired, -math.inf, cutoff_time)

    def discard_text(self, start: float, end: float) -> None:
        """Remove all text spoken in this interval. Fired triggers remain, without their words."""
        for items in (self.phrases, self._windows, self.missed):
            _remove_overlapping_items(items, start, end)
        self._update_fired_items(
            lambda item: _has_overlap(item, start, end), text="", slots={}, reply=""
        )
        self._draft = [word for word in self._draft if not start <= word.middle <= end]
        self._live_words = [pair for pair in self._live_words if not start <= pair[1].middle <= end]

    def _remove_live_words(self, phrase_id: str) -> None:
        """Remove the live words of `phrase_id`, and of earlier phrases that the bus withheld."""
        end_indexes = {key: index for index, (key, _) in enumerate(self._live_words, 1)}
        del self._live_words[: end_indexes.get(phrase_id, 0)]

    def _update_fired_items(self, predicate: Callable[[HistoryItem], bool], **fields: Any) -> None:
        for index, item in enumerate(list(self.fired)):
            if predicate(item):
                self.fired[index] = item | fields

    def _serialize_result(self, event: Triggered | NearMiss | AssistResult) -> HistoryItem:
        return _create_item(
            event.start,
            event.time,
            unix_time=event.time + self._clock.wall_offset,
            trigger=event.trigger.id,
            text=event.text,
        )

    def _add_window(self, event: Stitched) -> None:
        start = min([event.start, *(word.start for word in event.previous)])
        self._windows.append(
            _create_item(start, event.end, event=event, finalized_until=self._finalized_until)
        )


def _serialize_window(event: Stitched, finalized_until: float, **fields: Any) -> HistoryItem:
    return fields | {
        "window_start": event.start,
        "previous": _serialize_words(event.previous, finalized_until),
        "words": _serialize_words(event.words, finalized_until),
        "votes": event.votes,
        "keep": event.keep,
        "skip": event.skip,
        "match": event.match,
        "removals": event.changes,
        "rejection_reason": event.rejection_reason,
    }


def _serialize_words(words: Sequence[Word], finalized_until: float) -> list[dict[str, Any]]:
    return [
        {
            "text": word.text.strip(),
            "start": round(word.start, 2),
            "end": round(word.end, 2),
            "probability": round(word.probability, 2),
            "final": word.middle <= finalized_until,
        }
        for word in words
    ]


def _create_item(start: float, end: float, **fields: Any) -> HistoryItem:
    return {"id": next(_item_ids), "start": start, "end": end, **fields}


def _has_overlap(item: HistoryItem, start: float, end: float) -> bool:
    return bool(item["start"] <= end and start <= item["end"])


def _remove_overlapping_items(items: deque[HistoryItem], start: float, end: float) -> None:
    for item in [item for item in items if _has_overlap(item, start, end)]:
        items.remove(item)
