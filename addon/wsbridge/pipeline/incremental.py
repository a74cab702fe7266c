"""Decodes live speech at every pause, so that its text is ready when the audio ends."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.core.samples import FRAME_SAMPLES, get_duration
from wsbridge.core.speech_timing import MAX_COMMAND_SECONDS
from wsbridge.engine.buffer import AudioBuffer
from wsbridge.engine.endpointer import Endpointer, SpeechSegment
from wsbridge.engine.settings import EngineConfig
from wsbridge.pipeline.context import PADDING_SECONDS, find_context_start
from wsbridge.pipeline.direct import Recognize
from wsbridge.pipeline.recording import Frames
from wsbridge.words import Word

_PAUSE_SECONDS = 0.2  # Silence after which a segment is decoded
_COMMAND_PAUSE_SECONDS = 0.03  # A command is decoded speculatively at its first unvoiced frame.
_MAX_NEW_SPEECH_SECONDS = 15.0  # Maximum new speech per window, if no pause ends it earlier
_REVISABLE_SECONDS = 2.0  # Duration at a window's end in which later speech can change the words
_MIN_COMMIT_SECONDS = 6.0  # Shorter speech is always decoded whole, which is the most accurate.
# A longer silence commits all earlier words, and is not decoded. That requires uncommitted audio
# of `_MAX_OPEN_SECONDS`, since the rest of a sentence corrects the word before a hesitation.
_MAX_PAUSE_SECONDS = 2.0
_MAX_OPEN_SECONDS = 10.0


class IncrementalTranscriber:
    """Each window holds committed words as context, then all speech that is not yet committed."""

    def __init__(
        self, language: str, recognize: Recognize, on_text: Callable[[Sequence[Word]], None]
    ) -> None:
        self.language = self._requested_language = language
        self._recognize = recognize
        self._on_text = on_text
        self._audio = AudioBuffer()
        self._endpointer = Endpointer(replace(EngineConfig(), pause_seconds=_PAUSE_SECONDS))
        self._committed: list[Word] = []
        self._revisable: list[Word] = []
        self._open_start: float | None = None  # Start time of the uncommitted speech
        self._decoded_until = 0.0
        self._decoded_speech_end = 0.0  # End of the latest speech that was decoded with its pause
        self._has_ended = False
        self._has_audio = asyncio.Event()

    async def run(self, audio: AsyncIterator[Frames]) -> None:
        """Return after the last call of `on_text`, which gets all words so far."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._decode_windows())
            async for samples, probabilities in audio:
                for frame, value in zip(
                    samples.reshape(-1, FRAME_SAMPLES), probabilities, strict=True
                ):
                    self._audio.append(frame)
                    self._endpointer.process_frame(value, self._audio.now)
                self._has_audio.set()
            self._endpointer.interrupt_stream(self._audio.now)
            self._has_ended = True
            self._has_audio.set()

    async def _decode_windows(self) -> None:
        while (window := self._take_window()) or not self._has_ended:
            if window:
                self._accept_hypothesis(window, await self._recognize(window))
            else:
                self._has_audio.clear()
                await self._has_audio.wait()

    def _take_window(self) -> Window | None:
        segments = self._endpointer.segments
        while segments and segments[0].closed_at and segments[0].end <= self._decoded_speech_end:
            segments.popleft()
        if not (segments and segments[0].is_speech):
            return None
        if self._open_start is None or segments[0].start > max(
            self._decoded_until + _MAX_PAUSE_SECONDS, self._open_start + _MAX_OPEN_SECONDS
        ):
            self._committed += self._revisable
            self._revisable, self._open_start = [], segments[0].start
        limit = self._open_start + _MAX_NEW_SPEECH_SECONDS
        # After slow inference several segments may be waiting, and one window takes them all.
        paused = [item for item in segments if item.end <= limit and self._is_due(item)]
        if paused:
            self._decoded_speech_end = paused[-1].end
            end = min(paused[-1].closed_at or self._audio.now, paused[-1].end + PADDING_SECONDS)
        elif self._audio.now > limit:
            end = limit
        else:
            return None
        strength = max(item.strength for item in paused or [segments[0]])
        start = max(find_context_start(self._committed, self._open_start), 0.0)
        self._audio.discard_before(start - _MAX_NEW_SPEECH_SECONDS)
        audio = self._audio.get_samples(start, end)
        return Window(
            audio,
            start,
            self._requested_language,
            previous_language=self.language if self.language != self._requested_language else None,
            ends_in_silence=bool(paused),
            prefix=tuple(word for word in self._committed if word.middle > start),
            silences=self._endpointer.get_silences(start, start + get_duration(audio)),
            segment_start=self._decoded_until,
            speech_strength=strength,
        )

    def _is_due(self, segment: SpeechSegment) -> bool:
        """Return whether a pause follows `segment`, and no window has included that pause yet."""
        assert self._open_start is not None
        is_command = not self._committed and segment.end - self._open_start <= MAX_COMMAND_SECONDS
        has_paused = segment.closed_at is not None or (
            is_command and self._audio.now - segment.end >= _COMMAND_PAUSE_SECONDS
        )
        return has_paused and segment.is_speech and segment.end > self._decoded_speech_end

    def _accept_hypothesis(self, window: Window, hypothesis: Hypothesis) -> None:
        assert self._open_start is not None
        if hypothesis.words and hypothesis.is_speech(window.speech_strength):
            self._revisable, self.language = list(hypothesis.words), hypothesis.language
        self._decoded_until = window.end
        if (cut := window.end - _REVISABLE_SECONDS) - self._open_start >= _MIN_COMMIT_SECONDS:
            count = sum(word.end <= cut for word in self._revisable)
            self._committed += self._revisable[:count]
            del self._revisable[:count]
            self._open_start = max(cut - _REVISABLE_SECONDS, self._open_start)
        self._on_text([*self._committed, *self._revisable])
