"""The `caption` topic: the latest finalized and draft words, within a state's length limit."""

import asyncio
from collections import deque

from wsbridge.core.events import Draft, Finalized
from wsbridge.integrations.homeassistant.entities import MAX_STATE_LENGTH
from wsbridge.integrations.mqtt.bridge import MqttBridge
from wsbridge.words import Word, get_text

_DISPLAY_SECONDS = 15.0


class Caption:
    def __init__(self, mqtt: MqttBridge, slug: str) -> None:
        self._mqtt = mqtt
        self._slug = slug
        self._finalized: deque[Word] = deque(maxlen=MAX_STATE_LENGTH)
        self._draft: tuple[Word, ...] = ()
        self._published_text = ""
        self._clear_timer: asyncio.TimerHandle | None = None

    def handle_event(self, event: Draft | Finalized) -> None:
        if isinstance(event, Finalized):
            self._finalized.extend(event.words)
        else:
            self._draft = event.words
        # Coalesce the two events that move words from the draft to the finalized text.
        loop = asyncio.get_running_loop()
        loop.call_soon(self._publish_text)
        if self._clear_timer:
            self._clear_timer.cancel()
        self._clear_timer = loop.call_later(_DISPLAY_SECONDS, self._clear_text)

    def _clear_text(self) -> None:
        self._finalized.clear()
        self._draft = ()
        self._publish_text()

    def _publish_text(self) -> None:
        words = deque([*self._finalized, *self._draft])
        length = sum(len(word.text) for word in words)
        while length > MAX_STATE_LENGTH:
            length -= len(words.popleft().text)
        if (text := get_text(words)) != self._published_text:
            self._published_text = text
            self._mqtt.enqueue_message(self._slug, "caption", {"source": self._slug, "text": text})
