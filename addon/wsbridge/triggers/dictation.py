"""Collects a source's phrases until a stop sentence, a silence timeout or a maximum duration."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from rapidfuzz.fuzz import ratio

from wsbridge.core.clock import Clock
from wsbridge.core.events import (
    Draft,
    Event,
    Finalized,
    Phrase,
    PhraseRejected,
    RecentSpeech,
    Speech,
    Utterance,
    UtteranceStage,
)
from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.dictation_levels import DictationLevels
from wsbridge.triggers.dictation_settings import DictationConfig
from wsbridge.words import Word, join_words

_POLL_SECONDS = 0.1
# Additional wait for the last phrase, after the silence timeout
_TRANSCRIPTION_TIMEOUT_SECONDS = 10.0
# Maximum difference between the VAD's and an utterance's end time
_TIMESTAMP_TOLERANCE_SECONDS = 0.5
# Minimum similarity to a stop sentence that was spoken alone, as "And note." to "end note"
_MIN_SIMILARITY_PERCENT = 80
_MAX_STOP_WORD_COUNT = 30


@dataclass
class _Dictation:
    config: DictationConfig
    on_finished: Callable[[tuple[Word, ...], str], None]
    on_progress: Callable[[tuple[Word, ...]], None] | None
    start: float
    held_until: float = -math.inf  # A hold does not count as silence.
    words: list[Word] = field(default_factory=list, repr=False)


class DictationRecorder:
    """Records one source. Its arguments are in monotonic time, and its state in audio time."""

    def __init__(
        self, language: str, is_held: Callable[[float, float], bool], clock: Clock
    ) -> None:
        self._language, self._is_held, self._clock = language, is_held, clock
        self._active: _Dictation | None = None
        # (start, end) of finished dictations
        self._intervals: deque[tuple[float, float]] = deque(maxlen=16)
        # Buffered, since a phrase may arrive before its trigger
        self._recent_phrases: deque[Phrase] = deque(maxlen=8)
        # Live words, each with its pending phrase's id
        self._live_words: list[tuple[str, Word]] = []
        self._draft: tuple[Word, ...] = ()
        self._levels = DictationLevels()
        self._is_speaking = False
        self._speech_end = self._transcribed_until = -math.inf
        self.audio_origin = 0.0

    @property
    def is_active(self) -> bool:
        return self._active is not None

    def is_dictated(self, start: float, end: float) -> bool:
        """Return whether this speech belongs to a dictation."""
        middle = (start + end) / 2 - self.audio_origin
        intervals = [*self._intervals, *([(self._active.start, math.inf)] if self._active else [])]
        return any(first < middle <= last for first, last in intervals)

    def has_background_level(self, utterance: Utterance) -> bool:
        """Return whether `utterance` is no louder than lasting earlier speech outside holds."""
        start = utterance.start - self.audio_origin
        return self._levels.has_background_level(utterance.audio, start, self._is_held_at)

    def start_dictation(
        self,
        config: DictationConfig,
        start: float,
        on_finished: Callable[[tuple[Word, ...], str], None],
        on_progress: Callable[[tuple[Word, ...]], None] | None = None,
        trigger_start: float | None = None,
    ) -> None:
        """Record the speech after `start`, then call `on_finished(words, language)`.

        `on_progress` receives all words so far whenever some have been finalized or corrected.
        The speech from `trigger_start` to `start` gives the speaker's level.
        """
        self.finish_dictation()
        self._active = dictation = _Dictation(
            config, on_finished, on_progress, start - self.audio_origin
        )
        self._levels.set_trigger(
            None if trigger_start is None else (trigger_start - self.audio_origin, dictation.start)
        )
        for phrase in list(self._recent_phrases):
            self._add_phrase(phrase)
        self._report_progress()
        self._poll_limits(dictation)

    def finish_dictation(self, end: float = math.inf) -> None:
        """End any dictation now, or at an earlier `end`.

        Speech that has no phrase yet contributes the first pass's words.
        """
        if dictation := self._active:
            end = min(end, self._clock.monotonic()) - self.audio_origin
            words = self._list_all_words(dictation)
            dictation.words = [word for word in words if word.middle <= end]
            self._close_dictation(dictation, end)

    def handle_event(self, event: Event) -> None:
        self.audio_origin = event.audio_origin
        match event.shift_times(-event.audio_origin):
            case Speech(active=active, time=time):
                self._is_speaking, self._speech_end = active, time
            case Utterance(stage=stage, end=end, is_foreground=False):
                if stage > UtteranceStage.TENTATIVE:
                    self._transcribed_until = end
            case RecentSpeech() as speech:
                self._levels.add_speech(speech)
            case Draft(words=words):
                self._draft = words
            case Finalized(words=words, phrase_id=phrase_id):
                self._live_words += [(phrase_id, word) for word in words]
            case PhraseRejected(phrase_id=phrase_id):
                self._remove_live_words(phrase_id)
            case Phrase() as phrase:
                self._remove_live_words(phrase.id)
                self._language = phrase.language
                self._recent_phrases.append(phrase)
                self._add_phrase(phrase)
        self._stop_at_live_words()
        if isinstance(event, Finalized | Phrase | PhraseRejected):
            self._report_progress()

    def _report_progress(self) -> None:
        if (dictation := self._active) and dictation.on_progress:
            dictation.on_progress(tuple(self._list_all_words(dictation)))

    def _list_all_words(self, dictation: _Dictation) -> list[Word]:
        """Return the words of its phrases, followed by the first pass's later words."""
        words = list(dictation.words)
        for word in (*(word for _, word in self._live_words), *self._draft):
            if not words or word.middle > words[-1].end:
                words += self._select_words(dictation, [word])
        return words

    def _stop_at_live_words(self) -> None:
        """Skip the second pass of a stop sentence, once all speech before it has its phrase."""
        if dictation := self._active:
            words = self._select_words(dictation, (word for _, word in self._live_words))
            end = next((index for index, word in enumerate(words, 1) if word.ends_sentence), 0)
            if _find_stop(words[:end], 0, dictation.config.stop_sentences) == range(end):
                self._close_dictation(dictation, words[end - 1].end)

    def _remove_live_words(self, phrase_id: str) -> None:
        """Remove the live words of `phrase_id`, and of earlier phrases that the bus withheld."""
        end_indexes = {key: index for index, (key, _) in enumerate(self._live_words, 1)}
        del self._live_words[: end_indexes.get(phrase_id, 0)]

    def _add_phrase(self, phrase: Phrase) -> None:
        if not (dictation := self._active):
            return
        first_index = len(dictation.words)
        dictation.words += self._select_words(dictation, phrase.words)
        if stop := _find_stop(dictation.words, first_index, dictation.config.stop_sentences):
            end = dictation.words[stop.stop - 1].end
            del dictation.words[stop.start :]
            self._close_dictation(dictation, end)

    def _select_words(self, dictation: _Dictation, words: Iterable[Word]) -> list[Word]:
        return [
            word
            for word in words
            if word.middle > dictation.start
            and not self._is_held_at(word.middle)
            and not self._levels.is_background(word.start, word.end)
        ]

    def _is_held_at(self, audio_time: float) -> bool:
        time = audio_time + self.audio_origin
        return self._is_held(time, time)

    def _poll_limits(self, dictation: _Dictation) -> None:
        if dictation is not self._active:
            return
        now, config = self._clock.monotonic() - self.audio_origin, dictation.config
        if self._is_held_at(now):
            dictation.held_until = now
        silence_start = max(self._speech_end, dictation.start, dictation.held_until)
        silence_seconds = 0 if self._is_speaking else now - silence_start
        is_transcribed = (
            not self._live_words
            and self._transcribed_until >= self._speech_end - _TIMESTAMP_TOLERANCE_SECONDS
        )
        timeout_seconds = config.silence_timeout_seconds
        timeout_seconds += 0 if is_transcribed else _TRANSCRIPTION_TIMEOUT_SECONDS
        if self._has_only_background(dictation):
            self.finish_dictation(self._levels.speaker_end + self.audio_origin)
        elif silence_seconds >= timeout_seconds or now - dictation.start >= config.max_seconds:
            self.finish_dictation()
        else:
            asyncio.get_running_loop().call_later(_POLL_SECONDS, self._poll_limits, dictation)

    def _has_only_background(self, dictation: _Dictation) -> bool:
        """Return whether only background speech has followed the speaker's for the timeout."""
        end = self._levels.speaker_end
        seconds = self._levels.background_seconds - max(dictation.held_until - end, 0)
        if any(word.middle <= end for _, word in self._live_words):
            seconds -= _TRANSCRIPTION_TIMEOUT_SECONDS
        return seconds >= dictation.config.silence_timeout_seconds

    def _close_dictation(self, dictation: _Dictation, end: float) -> None:
        self._active = None
        self._intervals.append((dictation.start, end))
        words = tuple(word.shift_times(self.audio_origin) for word in dictation.words)
        dictation.on_finished(words, self._language)


def _find_stop(words: Sequence[Word], first_index: int, sentences: Iterable[str]) -> range | None:
    """Return a stop sentence that ends a sentence, or the phrase `words[first_index:]`."""
    keys = [normalize_text(sentence) for sentence in sentences]
    for end in range(first_index + 1, len(words) + 1):
        if end < len(words) and not words[end - 1].ends_sentence:
            continue
        candidates = []
        for start in range(max(end - _MAX_STOP_WORD_COUNT, 0), end):
            text = normalize_text(join_words(words[start:end]))
            similarity = max((ratio(text, key) for key in keys), default=0)
            is_alone = start in (0, first_index) or words[start - 1].ends_sentence
            if similarity >= (_MIN_SIMILARITY_PERCENT if is_alone else 100):
                candidates.append((similarity, start))
        if candidates:
            return range(max(candidates)[1], end)
    return None
