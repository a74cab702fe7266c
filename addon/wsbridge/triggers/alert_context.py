"""Finds the sentence around an alert's keyword in one source's text. All times are audio times."""

import math
from collections import deque
from collections.abc import Iterable

from wsbridge.core.events import Draft, Event, Finalized, Phrase, Utterance, UtteranceStage
from wsbridge.core.normalization import normalize_text
from wsbridge.core.privacy import LOCAL, PrivacyTimeline
from wsbridge.words import Word, get_text

_MAX_CONTEXT_SECONDS = 8.0  # Maximum context on each side of the keyword
_MAX_GAP_SECONDS = 1.0  # A longer silence ends a sentence that has no punctuation.
_MAX_WORD_COUNT = 256


class RecentText:
    def __init__(self) -> None:
        self.complete_until = -math.inf  # The end of the last complete sentence or utterance
        self._foreground_start = -math.inf  # Start time of the latest foreground speech
        self._published: deque[Word] = deque(maxlen=_MAX_WORD_COUNT)
        self._finalized: deque[Word] = deque(maxlen=_MAX_WORD_COUNT)
        self._draft: tuple[Word, ...] = ()

    def handle_event(self, event: Event) -> None:
        match event:
            case Draft(words=words):
                self._draft = words
            case Finalized(words=words) | Phrase(words=words):
                (self._published if isinstance(event, Phrase) else self._finalized).extend(words)
                ends = (word.end for word in words if word.ends_sentence)
                self.complete_until = max([self.complete_until, *ends])
            case Utterance(is_foreground=True, start=start):
                self._foreground_start = start
            case Utterance(stage=stage, end=end) if stage >= UtteranceStage.FINAL:
                self.complete_until = max(self.complete_until, end)

    def select_sentence(
        self, keyword: str, start: float, end: float, timeline: PrivacyTimeline
    ) -> list[Word]:
        """Return the sentence around `keyword`, preferring the published text to the first pass's.

        A sentence of `keyword` alone includes the previous one, unless that is background speech:
        "I can't breathe. Help!". The result is empty in a paused meeting, and if only verification
        recognized `keyword`.
        """
        key = normalize_text(keyword)
        live_words = _append_later_words(self._finalized, self._draft)
        for words in (_append_later_words(self._published, live_words), live_words):
            nearby = (
                word
                for word in words
                if start - _MAX_CONTEXT_SECONDS <= word.middle <= end + _MAX_CONTEXT_SECONDS
                and timeline.is_allowed(LOCAL, word.middle, word.middle)
            )
            previous, sentence = _find_sentences(nearby, start, end)
            text = normalize_text(get_text(sentence))
            if text == key and previous and previous[-1].middle > self._foreground_start:
                return previous + sentence
            if key in text:
                return sentence
        return []


def _append_later_words(words: Iterable[Word], others: Iterable[Word]) -> list[Word]:
    result = list(words)
    end = result[-1].end if result else -math.inf
    return result + [word for word in others if word.middle > end]


def _find_sentences(
    words: Iterable[Word], start: float, end: float
) -> tuple[list[Word], list[Word]]:
    """Return the sentence that directly precedes the one from `start` to `end`, and that one."""
    previous: list[Word] = []
    sentence: list[Word] = []
    for word in words:
        has_gap = bool(sentence) and word.start - sentence[-1].end > _MAX_GAP_SECONDS
        if sentence and (sentence[-1].ends_sentence or has_gap):
            if sentence[-1].middle < start:
                previous, sentence = [] if has_gap else sentence, []
            elif word.middle > end:
                break
        sentence.append(word)
    is_found = sentence and sentence[0].start <= end and sentence[-1].end >= start
    return (previous, sentence) if is_found else ([], [])
