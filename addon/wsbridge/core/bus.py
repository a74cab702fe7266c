"""Delivers events to subscribers, without the speech that each may not receive."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from wsbridge.core.events import Event, PhraseRejected, TextEvent
from wsbridge.core.privacy import EXTERNAL, TRIGGERS, PrivacyTimeline

log = logging.getLogger(__name__)
E = TypeVar("E", bound=Event)
_Subscription = tuple[type[Event], Callable[[Any], None], str, bool]

_POLL_SECONDS = 0.02


class EventBus:
    """Handlers run on the event loop and must not block: slow integrations keep their own queue."""

    def __init__(self) -> None:
        self.timelines: dict[str, PrivacyTimeline] = defaultdict(PrivacyTimeline)  # By source id
        # True while a pending spoken command can still restrict `timelines` retroactively.
        self.should_hold_text: Callable[[], bool] = bool
        # Delivered only to subscribers with `all_sources`
        self.meeting_only_sources: set[str] = set()
        self._subscriptions: list[_Subscription] = []
        self._held_text: deque[Event] = deque()
        self._release_timer: asyncio.TimerHandle | None = None

    def subscribe(
        self,
        event_type: type[E],
        handler: Callable[[E], None],
        audience: str = EXTERNAL,
        *,
        all_sources: bool = False,
    ) -> None:
        self._subscriptions = [*self._subscriptions, (event_type, handler, audience, all_sources)]

    def unsubscribe(self, audience: str) -> None:
        self._subscriptions = [item for item in self._subscriptions if item[2] != audience]

    def publish(self, event: Event) -> None:
        """Deliver `event` now. Text is queued while `should_hold_text`, except for `TRIGGERS`."""
        # These two types share one queue, which preserves their order
        if not isinstance(event, TextEvent | PhraseRejected):
            self._deliver_event(event, self._subscriptions)
            return
        self._held_text.append(event)
        self._deliver_event(event, [item for item in self._subscriptions if item[2] == TRIGGERS])
        self._release_text()

    async def flush(self) -> None:
        """Wait until no text is held."""
        while self._release_text():  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    def _release_text(self) -> bool:
        """Return whether text is still held."""
        while self._held_text and not self.should_hold_text():
            subscriptions = [item for item in self._subscriptions if item[2] != TRIGGERS]
            self._deliver_event(self._held_text.popleft(), subscriptions)
        if self._release_timer:
            self._release_timer.cancel()
        if self._held_text:
            loop = asyncio.get_running_loop()
            self._release_timer = loop.call_later(_POLL_SECONDS, self._release_text)
        return bool(self._held_text)

    def _deliver_event(self, event: Event, subscriptions: list[_Subscription]) -> None:
        is_hidden = event.source in self.meeting_only_sources
        timeline = self.timelines[event.source]
        for event_type, handler, audience, all_sources in subscriptions:
            if not isinstance(event, event_type) or (is_hidden and not all_sources):
                continue
            redacted = (
                event
                if timeline.is_always_allowed(audience)
                else event.redact_speech(partial(self._is_allowed, event, audience))
            )
            if redacted:
                try:
                    handler(redacted)
                except Exception:
                    log.exception("A handler of %s events failed", type(event).__name__)

    def _is_allowed(self, event: Event, audience: str, start: float, end: float) -> bool:
        origin = event.audio_origin
        return self.timelines[event.source].is_allowed(audience, start - origin, end - origin)
