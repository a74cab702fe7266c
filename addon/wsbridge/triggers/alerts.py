"""Gives each alert its surrounding sentence, and fires it once however many sources detect it."""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import Draft, Event, Finalized, Phrase, Utterance
from wsbridge.core.normalization import normalize_text
from wsbridge.core.privacy import TRIGGERS
from wsbridge.pipeline.merging import WORD_TIME_TOLERANCE_SECONDS
from wsbridge.triggers.alert_context import RecentText
from wsbridge.triggers.deduplication import MAX_LAG_SECONDS, Detection
from wsbridge.triggers.pending_alerts import PendingAlertStore
from wsbridge.words import Word, get_text

_SENTENCE_TIMEOUT_SECONDS = 4.0  # Timeout for the rest of the sentence, from the keyword's end
_MIN_TIMEOUT_SECONDS = 2.0  # Minimum timeout from the detection, for a lagging recognizer


class AlertHandler:
    def __init__(
        self,
        fire: Callable[[Detection], None],
        bus: EventBus,
        clock: Clock,
        store: PendingAlertStore | None,
    ) -> None:
        self._fire, self._bus, self._clock, self._store = fire, bus, clock, store
        self._texts: dict[str, RecentText] = defaultdict(RecentText)
        # Deadlines of pending detections, each with one match
        self._deadlines: dict[Detection, float] = {}
        self._fired: deque[Detection] = deque(maxlen=64)
        self._timer: asyncio.TimerHandle | None = None
        for event_type in (Draft, Finalized, Phrase, Utterance):
            bus.subscribe(event_type, self._handle_event, TRIGGERS)

    def take_alerts(self, detection: Detection) -> Detection:
        """Handle the alerts among the matches of `detection`, and return it without them."""
        alerts = [match for match in detection.matches if match.trigger.alert]
        if not alerts:
            return detection
        deadline = max(
            detection.end + _SENTENCE_TIMEOUT_SECONDS,
            self._clock.monotonic() + _MIN_TIMEOUT_SECONDS,
        )
        self._deadlines |= {replace(detection, matches=(match,)): deadline for match in alerts}
        self._fire_due_alerts()
        others = tuple(match for match in detection.matches if not match.trigger.alert)
        return replace(detection, matches=others)

    def flush(self) -> None:
        """Fire the pending alerts with the words recognized so far."""
        self._deadlines = dict.fromkeys(self._deadlines, -math.inf)
        self._fire_due_alerts()

    def _handle_event(self, event: Event) -> None:
        self._texts[event.source].handle_event(event.shift_times(-event.audio_origin))
        if self._deadlines:
            self._fire_due_alerts()

    def _fire_due_alerts(self) -> None:
        now, deadlines, self._deadlines = self._clock.monotonic(), self._deadlines, {}
        for detection, deadline in deadlines.items():
            if self._has_fired(detection):
                continue
            words = self._select_sentence(detection)
            complete_until = self._texts[detection.source].complete_until
            if words and complete_until < words[-1].middle and now < deadline:
                self._deadlines[detection] = deadline
                continue
            if self._has_fired(detection, get_text(words) or detection.text):
                continue
            if words:
                start, end = (t + detection.audio_origin for t in (words[0].start, words[-1].end))
                detection = replace(detection, text=get_text(words), start=start, end=end)
            self._fired.append(detection)
            self._fire(detection)
        if self._store:
            self._store.save_alerts(self._deadlines)
        if self._timer:
            self._timer.cancel()
        if self._deadlines:
            deadline = min(self._deadlines.values())
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(deadline - now + 0.01, self._fire_due_alerts)

    def _select_sentence(self, detection: Detection) -> list[Word]:
        """Return the sentence around a keyword, or nothing if `detection.text` must suffice."""
        if not detection.is_keyword:
            return []
        start, end = (time - detection.audio_origin for time in (detection.start, detection.end))
        slug = detection.source
        return self._texts[slug].select_sentence(
            detection.text, start, end, self._bus.timelines[slug]
        )

    def _has_fired(self, detection: Detection, text: str | None = None) -> bool:
        return any(_is_duplicate(detection, text, fired) for fired in self._fired)


def _is_duplicate(detection: Detection, text: str | None, fired: Detection) -> bool:
    """Return whether `detection` is the same alert, in the sentence that has already fired.

    `text` is its complete sentence, if known. One that adds no words may be further apart, since
    the first pass's timestamps are inaccurate under background speech.
    """
    adds_words = text is None or normalize_text(text) not in normalize_text(fired.text)
    is_exact = adds_words and detection.source == fired.source
    lag_seconds = WORD_TIME_TOLERANCE_SECONDS if is_exact else MAX_LAG_SECONDS
    middle = (detection.start + detection.end) / 2
    return (
        detection.matches[0].trigger.id == fired.matches[0].trigger.id
        and fired.start - lag_seconds <= middle <= fired.end + lag_seconds
    )
