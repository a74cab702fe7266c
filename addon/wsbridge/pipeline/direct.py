"""Recognizes a window with the second-pass model first, for callers that need no live words."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.settings import AUTO
from wsbridge.core.errors import RecognitionError
from wsbridge.core.samples import SAMPLE_RATE, get_duration
from wsbridge.inference.client import SecondPassClient
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.pipeline.merging import (
    MIN_SECOND_CONFIDENCE,
    drop_predicted_ending,
    find_skipped_words,
    is_confident,
    list_gaps,
    merge_words,
)
from wsbridge.pipeline.pauses import ShortenedWindow
from wsbridge.words import Word

Recognize: TypeAlias = Callable[[Window], Awaitable[Hypothesis]]

_LANGUAGE_SAMPLE_SECONDS = 6.0
# On short audio the second-pass model can be fairly confident of noise or of a wrong language.
_SHORT_WINDOW_SECONDS = 6.0
_MIN_SHORT_WINDOW_CONFIDENCE = 0.85
_ENDING_SECONDS = 5.0  # Audio before an uncertain last word that is decoded to verify it
_MAX_SKIPPED_SPEECH_SECONDS = 0.8  # Voiced duration of one gap between words


@dataclass(frozen=True)
class DirectRecognizer:
    """The first-pass model only detects the language, fills gaps and verifies uncertain results."""

    recognize_first: Recognize
    second_pass: SecondPassClient
    scheduler: InferenceScheduler | None = None  # Replaces the second-pass model's own scheduler

    async def transcribe_window(self, window: Window) -> Hypothesis:
        shortened = ShortenedWindow(window)
        return shortened.restore_times(await self._recognize_window(shortened.window))

    async def _recognize_window(self, window: Window) -> Hypothesis:
        detection = await self._detect_language(window)
        second = await self._recognize_second_pass(replace(window, language=detection.language))
        if second and _is_reliable(second.words, window):
            # With `auto`, a gap is detected on its own, since it may be in another language.
            gap_window = replace(window, previous_language=detection.language)
            words = await self._fill_gaps(second.words, gap_window)
            if _has_uncertain_ending(words, window):
                ending = gap_window.slice_after(words[-1].start - _ENDING_SECONDS)
                words = drop_predicted_ending(words, (await self.recognize_first(ending)).words)
            return replace(detection, words=tuple(words))
        first = await self.recognize_first(window)
        if second is None and first.language != detection.language:
            second = await self._recognize_second_pass(replace(window, language=first.language))
        if second is None or not self.second_pass.is_available(first.language):
            return first
        if words := merge_words(_get_speech_words(first, window), second.words):
            words = await self._fill_gaps(words, replace(window, previous_language=first.language))
        if _has_uncertain_ending(words, window):
            words = drop_predicted_ending(words, first.words)
        return replace(first, words=tuple(words), speech_confidence=1.0)

    async def _detect_language(self, window: Window) -> Hypothesis:
        """Return a hypothesis without words, with the language at the start of `window`."""
        if window.language != AUTO:
            return Hypothesis((), window.language)
        audio = window.audio[: round(_LANGUAGE_SAMPLE_SECONDS * SAMPLE_RATE)]
        return await self.recognize_first(replace(window, audio=audio, skips_decoding=True))

    async def _recognize_second_pass(self, window: Window) -> Hypothesis | None:
        if not self.second_pass.is_available(window.language):
            return None
        try:
            async with (self.scheduler or self.second_pass.scheduler).acquire_slot():
                return await self.second_pass.transcribe_window(window)
        except RecognitionError:
            return None

    async def _fill_gaps(self, words: Sequence[Word], window: Window) -> list[Word]:
        """Add the first-pass model's words for each interval of speech that `words` skip."""
        known_words, result = [*window.prefix, *words], list(words)
        first_start = window.prefix[-1].end if window.prefix else window.start
        for start, end in list_gaps(words, first_start, window.end):
            if window.get_speech_seconds(start, end) > _MAX_SKIPPED_SPEECH_SECONDS:
                gap = window.slice_after(start, end)
                first = await self.recognize_first(gap)
                result += find_skipped_words(_get_speech_words(first, gap), known_words)
        return sorted(result, key=lambda word: word.middle)


def _is_reliable(words: Sequence[Word], window: Window) -> bool:
    """Return whether the second-pass `words` need no verification."""
    is_short = get_duration(window.audio) <= _SHORT_WINDOW_SECONDS
    return is_confident(words, _MIN_SHORT_WINDOW_CONFIDENCE if is_short else MIN_SECOND_CONFIDENCE)


def _has_uncertain_ending(words: Sequence[Word], window: Window) -> bool:
    """Return whether the last of `words` may only be a prediction of truncated speech."""
    return window.is_truncated and bool(words) and words[-1].probability < MIN_SECOND_CONFIDENCE


def _get_speech_words(hypothesis: Hypothesis, window: Window) -> Sequence[Word]:
    return hypothesis.words if hypothesis.is_speech(window.speech_strength) else ()
