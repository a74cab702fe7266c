"""The streaming state machine of one source: turns audio and hypotheses into windows and events."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from uuid import uuid4

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.settings import AUTO
from wsbridge.core.events import AudioLost, Draft, Event, Phrase, Stitched
from wsbridge.core.samples import Samples, get_duration
from wsbridge.engine.buffer import AudioBuffer
from wsbridge.engine.endpointer import (
    CLOSING_WINDOW_DELAY_SECONDS,
    MID_SENTENCE_PAUSE_SECONDS,
    Endpointer,
    SpeechSegment,
    get_phrase_pause_seconds,
)
from wsbridge.engine.phrases import PhraseBuilder
from wsbridge.engine.settings import EngineConfig
from wsbridge.engine.transcript import Transcript
from wsbridge.engine.utterances import UtteranceSegmenter
from wsbridge.engine.windows import (
    TIME_TOLERANCE_SECONDS,
    Progress,
    WindowBounds,
    compute_next_bounds,
    get_sliding_interval,
)
from wsbridge.words import Word, join_words

MAX_BACKLOG_SECONDS = 30.0
_AUDIO_RETENTION_SECONDS = 16.0  # Audio retained before the first undecoded sample
_MAX_PROMPT_WORDS = 20
_MAX_PROMPT_AGE_SECONDS = 5.0
_CONTEXT_CARRY_SECONDS = 2.0  # Maximum silence across which a window includes the previous segment
_IMMINENT_PHRASE_SECONDS = 0.25  # This close to its deadline, a phrase ends in 5 of 6 cases.


class Engine:
    """Call `process_audio`, then pass the hypothesis for each window to `accept_hypothesis`."""

    def __init__(self, settings: EngineConfig, language: str) -> None:
        self.settings = settings
        self.max_backlog_seconds = MAX_BACKLOG_SECONDS
        self.flushed_until = 0.0  # All events before this discontinuity have been emitted.
        self.language = self._spoken_language = language
        self._previous_language: str | None = None
        self._mid_sentence_pause_seconds = max(MID_SENTENCE_PAUSE_SECONDS, settings.pause_seconds)
        self._stream_id = uuid4().hex
        self._audio = AudioBuffer()
        self._endpointer = Endpointer(settings)
        self._transcript = Transcript(settings)
        self._phrases = PhraseBuilder(settings.max_phrase_seconds, self._mid_sentence_pause_seconds)
        self._utterances = UtteranceSegmenter(settings)
        self._discontinuities: deque[float] = deque()
        self._in_flight: Window | None = None
        self._window_start: float | None = None  # None without recent speech
        self._decoded_until: float | None = None  # None before a segment's first window
        self._was_closing_window = False
        self._phrase_deadline: float | None = None
        self._sentence_end_probability = 0.0
        self._draft: tuple[Word, ...] = ()

    @property
    def now(self) -> float:
        return self._audio.now

    @property
    def has_pending_speech(self) -> bool:
        """Whether any speech still waits to be transcribed."""
        return bool(self._endpointer.segments)

    @property
    def needs_audio(self) -> bool:
        """Whether no window is due or in flight."""
        return not (self._in_flight or self.get_due_bounds())

    @property
    def backlog_seconds(self) -> float:
        """The age of the oldest speech that no window has covered."""
        if not self._endpointer.segments:
            return 0.0
        return self.now - (self._decoded_until or self._endpointer.segments[0].start)

    @property
    def deferrable_seconds(self) -> float:
        """How much more audio can wait for `process_audio`, unless a new pause begins in it."""
        now = self.now
        deadlines = [
            self._endpointer.get_deadline(now),
            self._utterances.get_deadline(now, self._endpointer.is_voiced),
        ]
        if not self._endpointer.segments:
            deadlines.append(self._phrase_deadline or math.inf)
        elif self.settings.mode == "sliding":
            covered_until = self._in_flight.end if self._in_flight else self._decoded_until
            interval = get_sliding_interval(self.settings, is_first=not covered_until)
            due_time = (covered_until or self._endpointer.segments[0].start) + interval
            # An overdue window waits for inference instead.
            if due_time > now + TIME_TOLERANCE_SECONDS or self.needs_audio:
                deadlines.append(due_time)
        return min(deadlines) - now - TIME_TOLERANCE_SECONDS

    @property
    def imminent_phrase(self) -> Phrase | None:
        """The phrase that the current pause is about to end, unless speech resumes."""
        deadline = self._phrase_deadline
        if deadline is None or self.has_pending_speech:
            return None
        if deadline - self.now > _IMMINENT_PHRASE_SECONDS:
            return None
        return self._phrases.preview_phrase(self._transcript.draft, self._spoken_language)

    def process_audio(self, samples: Samples, speech_probabilities: Iterable[float]) -> list[Event]:
        """Append whole frames of audio, with one speech probability per frame."""
        events: list[Event] = []
        times, voiced_flags = self._audio.append_frames(samples), []
        for probability, now in zip(speech_probabilities, times, strict=True):
            if speech_event := self._endpointer.process_frame(probability, now):
                events.append(speech_event)
            voiced_flags.append(self._endpointer.is_voiced)
        self._utterances.process_audio(samples, voiced_flags)
        if self.backlog_seconds > self.max_backlog_seconds + self._normal_backlog_seconds:
            events += self.drop_backlog()
        return events + self._process_endpoints()

    def interrupt_stream(self) -> list[Event]:
        """Mark a discontinuity or the end of the stream, which finalizes all earlier speech."""
        speech_event = self._endpointer.interrupt_stream(self.now)
        self._discontinuities.append(self.now)
        self._utterances.interrupt_stream(self.now)
        return [*([speech_event] if speech_event else []), *self._process_endpoints()]

    def resume_stream(self, gap_seconds: float) -> list[Event]:
        self._audio.skip_audio(gap_seconds)
        return self.interrupt_stream()

    def drop_backlog(self) -> list[Event]:
        """Discard all pending speech, and emit `AudioLost` for it."""
        if not self._endpointer.segments:
            return []
        lost_event = AudioLost(self.now - self.backlog_seconds, self._endpointer.segments[-1].end)
        speech_event = self._endpointer.interrupt_stream(self.now)
        events = self._close_phrase()
        self._endpointer.segments.clear()
        self._in_flight = self._decoded_until = None
        return [
            *events,
            lost_event,
            *([speech_event] if speech_event else []),
            *self.interrupt_stream(),
        ]

    def get_due_bounds(self) -> WindowBounds | None:
        """Return the bounds of the window that `take_window` would return."""
        if self._in_flight or not self._endpointer.segments:
            return None
        segment = self._endpointer.segments[0]
        if not segment.is_speech or segment.is_decoded(
            self._decoded_until, self._was_closing_window
        ):
            return None
        silence_seconds = self.now - segment.end if self.settings.mode == "sliding" else 0
        if 0 < silence_seconds < CLOSING_WINDOW_DELAY_SECONDS and segment.closed_at is None:
            return None  # An imminent closing window would make this one redundant.
        progress = Progress(
            start=segment.padded_start
            if self._needs_new_window_start(segment)
            else self._window_start or 0.0,
            decoded_until=self._decoded_until,
            speech_start=segment.start,
            speech_end=segment.end,
            audio_end=segment.get_audio_end(self.now),
            has_speech_ended=silence_seconds >= CLOSING_WINDOW_DELAY_SECONDS
            or segment.closed_at is not None,
            closing_times=() if segment.is_interrupted else segment.closing_times,
            now=self.now,
            silences=self._endpointer.silences,
            finalized=self._transcript.finalized,
            draft=self._draft,
        )
        return compute_next_bounds(self.settings, progress)

    def take_window(self) -> Window | None:
        if not (bounds := self.get_due_bounds()):
            return None
        start, end, ends_in_silence = bounds
        finalized = self._transcript.finalized
        is_anchored = self.settings.anchor_window and self.settings.mode == "sliding"
        prompt_words = [word for word in finalized if word.middle < start][-_MAX_PROMPT_WORDS:]
        segment = self._endpointer.segments[0]
        allows_prompt = is_anchored and (segment.is_clear or start < segment.padded_start)
        has_prompt = (
            allows_prompt
            and self.language != AUTO  # A prompt in another language causes translation.
            and prompt_words
            and start - prompt_words[-1].end < _MAX_PROMPT_AGE_SECONDS
        )
        prefix_words = tuple(word for word in finalized if word.middle >= start)
        audio = self._audio.get_samples(start, end)
        self._in_flight = Window(
            audio,
            start,
            self.language,
            self._previous_language,
            ends_in_silence,
            prompt=join_words(prompt_words) if has_prompt else "",
            prefix=prefix_words if is_anchored else (),
            speculative_text=join_words(
                self._draft if is_anchored else (*prefix_words, *self._draft)
            ),
            silences=self._endpointer.get_silences(start, start + get_duration(audio)),
            segment_start=segment.padded_start,
            speech_strength=segment.strength,
            stream_id=self._stream_id,
        )
        return self._in_flight

    def accept_hypothesis(self, window: Window, hypothesis: Hypothesis) -> list[Event]:
        if window is not self._in_flight:
            return []  # The backlog was dropped during inference.
        segment = self._endpointer.segments[0]
        self._in_flight = self._phrase_deadline = None
        self._window_start, self._decoded_until = window.start, window.end
        self._was_closing_window = window.ends_in_silence
        events: list[Event] = []
        words, reason = hypothesis.words, hypothesis.rejection_reason
        if not hypothesis.is_speech(segment.strength):
            words = words[: sum(word.middle < segment.padded_start for word in words)]
            reason = "Neither the model nor the voice detector is confident that it is speech."
        if hypothesis.words:
            self._sentence_end_probability, self._spoken_language = (
                hypothesis.sentence_end_probability,
                hypothesis.language,
            )
            events.append(replace(self._transcript.stitch(window, words), rejection_reason=reason))
            if hypothesis.is_language_confident:
                self._previous_language = hypothesis.language if words else self._previous_language
                events += self._emit_words(self._transcript.finalize_by_votes())
        elif reason:
            events.append(Stitched((), *window.times, (), 0, 0, 0, (), rejection_reason=reason))
        return events + self._process_endpoints()

    @property
    def _normal_backlog_seconds(self) -> float:
        intervals = {
            "sliding": self.settings.advance_seconds,
            "chunked": self.settings.chunk_seconds,
        }
        return intervals.get(self.settings.mode, 30.0)

    def _has_recent_words(self, time: float, seconds: float) -> bool:
        """Return whether a sliding window decoded a word within `seconds` before `time`."""
        words = self._transcript.draft or self._transcript.finalized
        return self.settings.mode == "sliding" and bool(words) and time - words[-1].end <= seconds

    def _needs_new_window_start(self, segment: SpeechSegment) -> bool:
        """Decode a segment alone if it needs its own speech confidence or language detection."""
        if self._window_start is None:
            return True
        is_new = self._decoded_until is None
        return (
            is_new
            and (not segment.is_clear or self.language == AUTO)
            and not self._has_recent_words(segment.start, self._mid_sentence_pause_seconds)
        )

    def _process_endpoints(self) -> list[Event]:
        """Handle the pauses and discontinuities that transcription has reached."""
        events: list[Event] = []
        segments = self._endpointer.segments
        if (
            segments
            and segments[0].closed_at
            and not self._in_flight
            and segments[0].is_decoded(self._decoded_until, self._was_closing_window)
        ):
            events += self._close_segment(segments[0])
            segments.popleft()
            self._decoded_until = None

        silence_end = segments[0].start if segments else self.now
        while self._discontinuities and self._discontinuities[0] <= silence_end:
            self.flushed_until = discontinuity = self._discontinuities.popleft()
            events += self._handle_silence(discontinuity) + self._close_phrase()
            # Speech before a mute or a meeting pause must not leak through the prompt.
            self._transcript.finalized.clear()
            self._window_start = None
        events += self._handle_silence(silence_end)

        if self._decoded_until is None and not self._has_recent_words(
            silence_end, _CONTEXT_CARRY_SECONDS
        ):
            self._window_start = None
        retention_start = (self._decoded_until or silence_end) - _AUDIO_RETENTION_SECONDS
        retention_start = min(retention_start, self._window_start or retention_start)
        self._audio.discard_before(retention_start)
        self._endpointer.discard_before(retention_start)
        if (draft := self._transcript.draft) != self._draft:
            if join_words(draft) != join_words(self._draft):
                events.append(Draft(draft))
            self._draft = draft
        decoded_until = self._decoded_until or silence_end
        return events + self._utterances.take_events(decoded_until, draft, self._spoken_language)

    def _close_segment(self, segment: SpeechSegment) -> list[Event]:
        draft = self._transcript.draft
        speech_seconds = segment.end - (self._window_start or 0.0)
        pause_seconds = (
            get_phrase_pause_seconds(
                draft[-1], self._sentence_end_probability, self._spoken_language, speech_seconds
            )
            if draft
            else 0
        )
        if pause_seconds <= self.settings.pause_seconds:
            events = self._close_phrase()
        else:
            # Possibly a mid-sentence pause: later speech determines the last word's punctuation.
            events = self._emit_words(self._transcript.finalize_words(keep_count=1))
            self._phrase_deadline = segment.end + pause_seconds
        return events

    def _handle_silence(self, time: float) -> list[Event]:
        is_expired = time >= (self._phrase_deadline or math.inf) - TIME_TOLERANCE_SECONDS
        return self._close_phrase() if is_expired else []

    def _close_phrase(self) -> list[Event]:
        events = self._emit_words(self._transcript.finalize_words()) + self._phrases.close()
        self._phrase_deadline = None
        return events

    def _emit_words(self, words: list[Word]) -> list[Event]:
        self._utterances.add_words(words)
        return self._phrases.add_words(words, self._spoken_language)
