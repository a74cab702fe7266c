"""Queues each phrase of one source until a more accurate model has decoded it again."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from uuid import uuid4

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.core.events import (
    AudioLost,
    Draft,
    Event,
    Finalized,
    Phrase,
    PhraseRejected,
    Utterance,
    UtteranceStage,
)
from wsbridge.core.samples import Samples, get_duration
from wsbridge.core.speech_timing import ISOLATING_GAP_SECONDS, MAX_COMMAND_SECONDS
from wsbridge.engine.buffer import AudioBuffer
from wsbridge.engine.utterances import PRE_ROLL_SECONDS
from wsbridge.inference.client import SecondPassClient
from wsbridge.pipeline.context import (
    CONTEXT_SECONDS,
    PADDING_SECONDS,
    compute_context_seconds,
    find_context_start,
    is_isolated,
)
from wsbridge.pipeline.merging import list_gaps, merge_words
from wsbridge.pipeline.pauses import ShortenedWindow
from wsbridge.pipeline.phrase_queue import PhraseQueue
from wsbridge.words import Word, count_common_words

_BASE_TIMEOUT_SECONDS = 1.5
_TIMEOUT_PER_AUDIO_SECOND = 0.1
# Following speech to include, so that the phrase's last word is not truncated
_LOOKAHEAD_SECONDS = 0.8
_MAX_WINDOW_SECONDS = 40.0  # Longer phrases keep their live words
# A longer phrase that continues would wait too long behind its own discarded prefetch.
_MAX_PREFETCH_SECONDS = 8.0
_MIN_SILENCE_SECONDS = 0.15
_HISTORY_WORDS = 40  # Exceeds the word count of `CONTEXT_SECONDS` of speech


@dataclass(frozen=True)
class _PendingPhrase:
    phrase: Phrase
    window: Window  # Has no prefix yet, since that depends on the previous phrase's correction
    boundary: float | None  # The next phrase's start, if `window` includes that
    last_discontinuity: float
    deadline: float  # Event loop time after which the live words are published
    is_prefetch: bool = False  # The phrase has not ended yet, so its result is only stored.


@dataclass(frozen=True)
class _Prefetch:
    pending: _PendingPhrase
    words: list[Word] | None = None  # The second pass's result, once it has one

    def is_for(self, pending: _PendingPhrase) -> bool:
        """Compare the audio, or the texts without punctuation, which later speech can change."""
        phrase, other = self.pending.phrase, pending.phrase
        keys, other_keys = ([word.key for word in item.words] for item in (phrase, other))
        is_same_text = phrase.id == other.id and keys == other_keys
        return is_same_text or self.pending.window.audio is pending.window.audio


class SecondPass:
    """Requires a task for `run`. Phrases are queued in order; other events pass through."""

    def __init__(self, model: SecondPassClient, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._emit = emit
        self._audio = AudioBuffer()
        self._discontinuities = [0.0]
        self._queue = PhraseQueue(self._decode_phrase, self._handle_result)
        self._prefetch: _Prefetch | None = None
        self._command: Window | None = None  # The latest utterance, if it is short and isolated
        # First-pass words of closed phrases
        self._live_words: deque[Word] = deque(maxlen=_HISTORY_WORDS)
        self._emitted_words: deque[Word] = deque(maxlen=_HISTORY_WORDS)
        self._corrected_until = 0.0  # The end of the latest word that a correction emitted
        self._open_words: list[Word] = []  # Finalized words that are not in a phrase yet
        self._draft: Sequence[Word] = ()

    @property
    def flushed_until(self) -> float:
        """The discontinuity before which all phrases have been emitted."""
        return oldest.last_discontinuity if (oldest := self._queue.oldest) else math.inf

    def add_audio(self, samples: Samples, undecided_start: float) -> None:
        """Append `samples`. The engine will find no new word before `undecided_start`."""
        self._audio.append(samples)
        starts = [word.start for word in (*self._open_words[:1], *self._draft[:1])]
        retention_start = min([undecided_start, *starts]) - CONTEXT_SECONDS - PADDING_SECONDS
        self._audio.discard_before(retention_start)
        while len(self._discontinuities) > 1 and self._discontinuities[1] < retention_start:
            del self._discontinuities[0]

    def add_discontinuity(self, gap_seconds: float = 0.0) -> None:
        """Separate the audio so far from what follows: no window includes both."""
        self._audio.skip_audio(gap_seconds)
        if self._audio.now > self._discontinuities[-1]:
            self._discontinuities.append(self._audio.now)

    def handle_events(self, events: Sequence[Event]) -> None:
        """Handle one engine call's `events` together, since later ones give a phrase's context."""
        for event in events:
            match event:
                case Finalized(words=words):
                    self._open_words += words
                case Draft(words=words):
                    self._draft = words
                case AudioLost():
                    self.add_discontinuity()
                case Utterance(is_foreground=False):
                    has_context = not is_isolated(list(self._live_words), event.start)
                    self._command = None if has_context else _build_command_window(event)
        for event in events:
            if isinstance(event, Phrase):
                del self._open_words[: len(event.words)]
                self._handle_phrase(event)
            else:
                self._emit(event)
            if isinstance(event, Utterance) and event.stage is UtteranceStage.TENTATIVE:
                self._prefetch_command(event)

    def prefetch_phrase(self, phrase: Phrase) -> None:
        """Decode `phrase` during the pause that will probably end it, if the model is idle."""
        is_idle = not self._queue.oldest and self._model.phrase_queue.is_idle
        is_short = phrase.end - phrase.start <= _MAX_PREFETCH_SECONDS
        if is_idle and is_short and self._model.is_available(phrase.language):
            pending = replace(self._prepare_phrase(phrase, None), is_prefetch=True)
            if not (self._prefetch and self._prefetch.is_for(pending)):
                self._prefetch = _Prefetch(pending)
                self._queue.add_item(pending)

    def release_phrases(self) -> None:
        """Emit every queued phrase now, with its first-pass words."""
        self._queue.release_items()

    async def run(self) -> None:
        await self._queue.run()

    def _prefetch_command(self, utterance: Utterance) -> None:
        """Decode a command in parallel with the first pass's closing window."""
        if utterance.words and self._command and self._command.audio is utterance.audio:
            self.prefetch_phrase(Phrase(utterance.words, uuid4().hex, utterance.language))

    def _get_command_window(self, phrase: Phrase, earliest_start: float) -> Window | None:
        """Return the latest command's window, if it holds all of `phrase` and no earlier word."""
        if self._live_words:
            earliest_start = max(earliest_start, self._live_words[-1].end)
        window, first, last = self._command, phrase.words[0], phrase.words[-1]
        if window and earliest_start <= window.start < first.middle and last.middle < window.end:
            return replace(window, language=phrase.language)
        return None

    def _handle_phrase(self, phrase: Phrase) -> None:
        if self._queue.oldest or self._model.is_available(phrase.language):
            following = next(iter(self._open_words or self._draft), None)
            self._queue.add_item(self._prepare_phrase(phrase, following))
        else:
            self._emit_phrase(phrase)
        self._live_words += phrase.words

    def _prepare_phrase(self, phrase: Phrase, following: Word | None) -> _PendingPhrase:
        anchor = phrase.words[len(phrase.words) // 2].middle
        lower = max((time for time in self._discontinuities if time < anchor), default=0.0)
        upper = min([self._audio.now, *(time for time in self._discontinuities if time >= anchor)])
        if following and following.start < min(phrase.end + _LOOKAHEAD_SECONDS, upper):
            end, boundary = phrase.end + _LOOKAHEAD_SECONDS, (phrase.end + following.start) / 2
        else:
            end, boundary = phrase.end + PADDING_SECONDS, None
        context = [word for word in self._live_words if word.middle > lower]
        context_seconds = compute_context_seconds(context, phrase)
        start = max(find_context_start(context, phrase.start, context_seconds), lower)
        end = max(min(end, upper), start)
        window = None if following else self._get_command_window(phrase, lower)
        window = window or Window(
            self._audio.get_samples(start, end),
            start,
            phrase.language,
            ends_in_silence=True,  # Words truncated by the end of the audio lie after `boundary`.
            silences=_find_silences([*context, *phrase.words], start, end),
            segment_start=phrase.start - PADDING_SECONDS,
        )
        timeout = _BASE_TIMEOUT_SECONDS + _TIMEOUT_PER_AUDIO_SECOND * (end - start)
        deadline = asyncio.get_running_loop().time() + timeout
        return _PendingPhrase(phrase, window, boundary, lower, deadline)

    async def _decode_phrase(self, pending: _PendingPhrase) -> list[Word] | None:
        """Return the second pass's words for `pending`, or None if it has no result in time."""
        prefetch = self._prefetch
        if prefetch and prefetch.words is not None and prefetch.is_for(pending):
            return prefetch.words
        window, seconds = pending.window, get_duration(pending.window.audio)
        if not (self._model.is_available(window.language) and 0 < seconds <= _MAX_WINDOW_SECONDS):
            return None
        prefix = tuple(word for word in self._emitted_words if word.middle > window.start)
        request = partial(self._transcribe_window, replace(window, prefix=prefix))
        hypothesis = await self._model.phrase_queue.execute_request(
            request, seconds, pending.deadline
        )
        if hypothesis is None:
            return None
        words = list(hypothesis.words)
        if pending.boundary is None:
            return words
        return words[: count_common_words(words, pending.phrase.words, pending.boundary)]

    async def _transcribe_window(self, window: Window) -> Hypothesis:
        async with self._model.scheduler.acquire_slot(lambda: False):
            if window.is_command:  # Its audio must equal that of its trigger search.
                return await self._model.transcribe_window(window)
            shortened = ShortenedWindow(window)
            return shortened.restore_times(await self._model.transcribe_window(shortened.window))

    def _handle_result(self, pending: _PendingPhrase, words: list[Word] | None) -> None:
        if pending.is_prefetch:
            self._prefetch = _Prefetch(pending, words)
        else:
            self._emit_phrase(pending.phrase, words)

    def _emit_phrase(self, phrase: Phrase, second_words: Sequence[Word] | None = None) -> None:
        # The correction of the previous phrase may have included this one's first words.
        words = [word for word in phrase.words if word.middle >= self._corrected_until]
        if second_words is not None:
            merged = merge_words(words, second_words)
            if merged and merged != words:
                self._corrected_until = merged[-1].end
            words = merged
        self._emitted_words += words
        self._emit(replace(phrase, words=tuple(words)) if words else PhraseRejected(phrase.id))


def _build_command_window(utterance: Utterance) -> Window | None:
    """Return a window with the audio that triggers search, if `utterance` needs no context."""
    is_short = utterance.end - utterance.start <= MAX_COMMAND_SECONDS
    if not is_short or utterance.silence_before < ISOLATING_GAP_SECONDS:
        return None
    start = utterance.start - PRE_ROLL_SECONDS
    return Window(
        utterance.audio,
        start,
        utterance.language,
        ends_in_silence=True,
        silences=((start, utterance.start), (utterance.end, start + get_duration(utterance.audio))),
        segment_start=start,
        is_command=True,
    )


def _find_silences(
    words: Sequence[Word], start: float, end: float
) -> tuple[tuple[float, float], ...]:
    """Return the gaps around the live `words`, where the model expects no speech."""
    gaps = list_gaps([word for word in words if word.middle > start], start, end)
    return tuple(gap for gap in gaps if gap[1] - gap[0] >= _MIN_SILENCE_SECONDS)
