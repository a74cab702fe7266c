"""Merges the words of several sources into one ordered transcript.

The phrase that started first is the active phrase, and its words are released on arrival. Other
phrases are queued, and crosstalk is removed from them before release. No I/O, no clock.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from wsbridge.meetings.crosstalk import (
    MAX_LAG_SECONDS,
    compute_confidence,
    compute_quality_margin,
    detect_crosstalk,
)
from wsbridge.words import Word

HOLD_SECONDS = 1.5  # Maximum wait for a source that has detected speech but sent no words
_STALL_TIMEOUT_SECONDS = 15.0  # An active phrase with no new word for this long is closed
_HISTORY_WORDS = 2000  # Covers a source backlog of ten minutes
_MAX_SUPPRESSED_RUNS = 64
_SIMULTANEOUS_SECONDS = 0.7  # Phrases that start this close together may be the same speech
_QUALITY_DECAY = 0.9
_MAX_QUALITY = 0.3


@dataclass(eq=False)
class PendingPhrase:
    """A queued phrase, or a note if `source` is None."""

    source: str | None
    id: str  # Shared by all parts of a phrase that was split
    arrival_time: float
    words: list[Word] = field(default_factory=list)  # Words that have not been released yet
    is_closed: bool = False


class TranscriptMerger:
    def __init__(self) -> None:
        self._queue: list[PendingPhrase] = []
        self._active_phrase: PendingPhrase | None = None
        self._latest_phrases: dict[str, PendingPhrase] = {}
        self._speech_spans: dict[str, tuple[float, float]] = {}  # Latest span per source
        self._finalized_until: dict[str, float] = {}
        self._history: deque[tuple[str | None, Word]] = deque(maxlen=_HISTORY_WORDS)
        self._suppressed: deque[PendingPhrase] = deque(maxlen=_MAX_SUPPRESSED_RUNS)
        self._source_quality: dict[str | None, float] = defaultdict(float)

    def add_words(self, source: str, phrase_id: str, words: Sequence[Word], now: float) -> None:
        phrase = self._latest_phrases.get(source)
        if phrase is None or phrase.is_closed or phrase.id != phrase_id:
            self.close_phrase(source)
            phrase = self._latest_phrases[source] = PendingPhrase(source, phrase_id, now)
            self._queue.append(phrase)
        phrase.words += words
        self._finalized_until[source] = words[-1].end

    def close_phrase(self, source: str, phrase_id: str | None = None) -> None:
        """Close the latest phrase of `source`, unless it has another id than `phrase_id`."""
        if (phrase := self._latest_phrases.get(source)) and phrase_id in (None, phrase.id):
            phrase.is_closed = True

    def retract_phrase(self, source: str, phrase_id: str, words: Sequence[Word]) -> None:
        """Discard the phrase with these live `words`, and requeue its removed crosstalk."""
        self.close_phrase(source, phrase_id)
        for phrase in (*self._queue, *self._suppressed, self._active_phrase):
            if phrase and (phrase.source, phrase.id) == (source, phrase_id):
                phrase.words = []
        retracted = {(source, word) for word in words}
        self._history = deque((x for x in self._history if x not in retracted), _HISTORY_WORDS)
        for run in reversed(self._suppressed):
            if run.words and _is_concurrent(run.words, words):
                self._queue.insert(0, replace(run))
                run.words = []

    def filter_recovered_words(
        self, source: str, words: Sequence[Word], anchors: Sequence[Word]
    ) -> list[Word]:
        """Return the `words` that no other source has released.

        They were found by the second pass only. Each counts as released if its live anchor is.
        """
        other_words = [word for _, word in self._get_concurrent_words(source, words)]
        flags = detect_crosstalk(words, other_words)
        kept = [(w, a) for w, a, flag in zip(words, anchors, flags, strict=True) if not flag]
        self._history.extend(
            [(source, w) for w, anchor in kept if (source, anchor) in self._history]
        )
        return [word for word, _ in kept]

    def add_note(self, text: str, time: float, now: float) -> None:
        self._queue.append(PendingPhrase(None, "", now, [Word(text, time, time)], is_closed=True))

    def handle_speech(self, source: str, is_active: bool, time: float) -> None:
        speech_start = time if is_active else self._speech_spans.get(source, (time, time))[0]
        self._speech_spans[source] = (speech_start, math.inf if is_active else time)

    def release_words(self, now: float) -> Iterator[tuple[PendingPhrase, list[Word]]]:
        """Yield the words that are due at `now`; all of them if `now` is infinite."""
        for source in self._latest_phrases:
            if now - self._finalized_until[source] > _STALL_TIMEOUT_SECONDS and (
                now == math.inf or any(phrase.source != source for phrase in self._queue)
            ):
                self.close_phrase(source)
        while phrase := self._active_phrase or self._select_next_phrase(now):
            words, phrase.words = phrase.words, []
            if phrase.source:
                self._history.extend((phrase.source, word) for word in words)
            self._active_phrase = None if phrase.is_closed else phrase
            yield phrase, words
            if self._active_phrase:
                return

    def _select_next_phrase(self, now: float) -> PendingPhrase | None:
        while True:
            self._queue = [phrase for phrase in self._queue if phrase.words or not phrase.is_closed]
            heads = {phrase.source: phrase for phrase in reversed(self._queue) if phrase.words}
            if not heads:
                return None
            first = min(heads.values(), key=lambda phrase: phrase.words[0].start)
            if first.source and (
                concurrent := self._get_concurrent_words(first.source, first.words)
            ):
                if not (first.is_closed or first.words[-1].start > concurrent[-1][1].end):
                    return None  # Crosstalk detection needs all of the overlapping words
                if self._remove_crosstalk(first):
                    continue
            if now - first.arrival_time < HOLD_SECONDS and self._is_awaiting_source(first):
                return None
            candidates = [phrase for phrase in heads.values() if _is_simultaneous(phrase, first)]
            best = max(candidates, key=self._compute_score)
            if best is not first and self._remove_crosstalk(best):
                continue
            self._queue.remove(best)
            return best

    def _is_awaiting_source(self, phrase: PendingPhrase) -> bool:
        """Return whether another source may still send words that start no later than `phrase`."""
        start = phrase.words[0].start
        return any(
            source != phrase.source
            and speech_start < start + _SIMULTANEOUS_SECONDS * bool(phrase.source)
            and speech_end > start - HOLD_SECONDS
            and self._finalized_until.get(source, -math.inf)
            < min(max(start, speech_start), speech_end - 0.5)
            for source, (speech_start, speech_end) in self._speech_spans.items()
        )

    def _compute_score(self, phrase: PendingPhrase) -> float:
        return self._source_quality[phrase.source] + compute_confidence(phrase.words)

    def _get_concurrent_words(
        self, source: str | None, words: Sequence[Word]
    ) -> list[tuple[str | None, Word]]:
        """Return the released words of other sources near the time span of `words`."""
        start, end = words[0].start - MAX_LAG_SECONDS, words[-1].end + MAX_LAG_SECONDS
        concurrent = [
            (other, word)
            for other, word in self._history
            if other != source and word.end > start and word.start < end
        ]
        return sorted(concurrent, key=lambda pair: pair[1].start)

    def _remove_crosstalk(self, phrase: PendingPhrase) -> bool:
        """Keep the last run without crosstalk in `phrase`, and queue earlier runs separately."""
        concurrent = self._get_concurrent_words(phrase.source, phrase.words)
        other_words = [word for _, word in concurrent]
        other_quality = max((self._source_quality[source] for source, _ in concurrent), default=0)
        crosstalk_flags = detect_crosstalk(
            phrase.words, other_words, self._source_quality[phrase.source] - other_quality
        )
        if not any(crosstalk_flags):
            return False
        quality = _QUALITY_DECAY * self._source_quality[phrase.source] + compute_quality_margin(
            phrase.words, other_words
        )
        self._source_quality[phrase.source] = max(min(quality, _MAX_QUALITY), -_MAX_QUALITY)

        groups = groupby(zip(phrase.words, crosstalk_flags, strict=True), lambda pair: pair[1])
        runs: list[list[Word]] = []
        for is_crosstalk, pairs in groups:
            run = [word for word, _ in pairs]
            if is_crosstalk:
                self._suppressed.append(replace(phrase, words=run, is_closed=True))
            else:
                runs.append(run)
        phrase.words = [] if crosstalk_flags[-1] else runs.pop()
        index = self._queue.index(phrase)
        self._queue[index:index] = [replace(phrase, words=run, is_closed=True) for run in runs]
        return True


def _is_concurrent(words: Sequence[Word], other_words: Sequence[Word]) -> bool:
    return (
        words[-1].end > other_words[0].start - MAX_LAG_SECONDS
        and words[0].start < other_words[-1].end + MAX_LAG_SECONDS
    )


def _is_simultaneous(phrase: PendingPhrase, first: PendingPhrase) -> bool:
    """Return whether `phrase` and `first` may be the same speech."""
    latest = first.words[-1].end if first.is_closed else math.inf
    is_overlapping = phrase.words[0].start < min(
        first.words[0].start + _SIMULTANEOUS_SECONDS, latest
    )
    return phrase is first or bool(is_overlapping and phrase.source and first.source)
