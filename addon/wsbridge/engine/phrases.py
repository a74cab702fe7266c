"""Groups finalized words into phrases: at pauses, sentence ends and a length cap."""

from collections.abc import Iterable
from uuid import uuid4

from wsbridge.core.events import Event, Finalized, Phrase
from wsbridge.words import Word


class PhraseBuilder:
    def __init__(self, max_seconds: float, pause_seconds: float) -> None:
        self._max_seconds = max_seconds
        self._pause_seconds = pause_seconds
        self._words: list[Word] = []
        self._emitted_count = 0
        self._id = uuid4().hex
        self._language = ""

    def add_words(self, words: Iterable[Word], language: str) -> list[Event]:
        events: list[Event] = []
        for word in words:
            if self._words and self._starts_new_phrase(word):
                events += self.close()
            self._words.append(word)
            self._language = language
            if word.ends_sentence:
                events += self.close()
        return events + self._emit_new_words()

    def preview_phrase(self, words: Iterable[Word], language: str) -> Phrase:
        """Return the open phrase with `words` appended, without changing it."""
        return Phrase((*self._words, *words), self._id, language)

    def close(self) -> list[Event]:
        if not self._words:
            return []
        events = [*self._emit_new_words(), Phrase(tuple(self._words), self._id, self._language)]
        self._words, self._emitted_count, self._id = [], 0, uuid4().hex
        return events

    def _starts_new_phrase(self, word: Word) -> bool:
        last, duration = self._words[-1], word.end - self._words[0].start
        is_too_long = duration > self._max_seconds * (0.7 if last.ends_clause else 1)
        return is_too_long or word.start - last.end >= self._pause_seconds

    def _emit_new_words(self) -> list[Event]:
        new_words, self._emitted_count = self._words[self._emitted_count :], len(self._words)
        return [Finalized(tuple(new_words), self._id)] if new_words else []
