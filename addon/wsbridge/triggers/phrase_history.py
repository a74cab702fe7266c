"""The words of one source's published phrases, which are the best transcript available."""

import asyncio
import math
from collections import deque
from contextlib import suppress

from wsbridge.core.events import Finalized, Phrase, PhraseRejected, Utterance
from wsbridge.engine.utterances import MAX_UTTERANCE_SECONDS, select_words
from wsbridge.words import Word

_TIMEOUT_SECONDS = 1.5  # Timeout for the second pass over an utterance's last phrase


class PhraseHistory:
    """Stores recent published words, in audio time."""

    def __init__(self) -> None:
        self._words: deque[Word] = deque()
        self._live_end_times: dict[str, float] = {}  # By the id of a pending phrase
        # In the first pass's timestamps, which differ from those of the published words
        self._published_until = -math.inf
        self._changed = asyncio.Event()

    def add_live_words(self, event: Finalized) -> None:
        self._live_end_times[event.phrase_id] = event.words[-1].end

    def add_phrase(self, phrase: Phrase) -> None:
        self._words += phrase.words
        while self._words[0].end < phrase.start - 2 * MAX_UTTERANCE_SECONDS:
            self._words.popleft()
        self._mark_published(self._live_end_times.get(phrase.id, phrase.end))

    def reject_phrase(self, event: PhraseRejected) -> None:
        self._mark_published(self._live_end_times.get(event.phrase_id, self._published_until))

    async def wait_for_words(self, utterance: Utterance) -> tuple[Word, ...]:
        """Return the published words of `utterance`; after a timeout, some are the first pass's."""
        if not utterance.words:
            return ()
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                while self._published_until < utterance.words[-1].middle:
                    self._changed.clear()
                    await self._changed.wait()
                return select_words(self._words, utterance)
        unpublished = (word for word in utterance.words if word.middle > self._published_until)
        return (*select_words(self._words, utterance), *unpublished)

    def _mark_published(self, time: float) -> None:
        self._published_until = time
        self._live_end_times = {key: end for key, end in self._live_end_times.items() if end > time}
        self._changed.set()
