"""Segments speech for triggers, by silence and by level. Neither depends on a transcript."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from wsbridge.asr.protocol import VAD_HANGOVER_SECONDS
from wsbridge.core.events import Event, RecentSpeech, Utterance, UtteranceStage
from wsbridge.core.samples import FRAME_SECONDS, SAMPLE_RATE, Samples
from wsbridge.engine.buffer import AudioBuffer
from wsbridge.engine.foreground import ForegroundTracker, SpeechInterval
from wsbridge.engine.settings import EngineConfig
from wsbridge.engine.speech_levels import compute_frame_energies
from wsbridge.words import Word

PRE_ROLL_SECONDS = 0.3  # Audio before the start of an `Utterance` or `RecentSpeech`
MAX_AUDIO_SECONDS = 12.0  # A longer utterance carries only the start and the end of its audio.
HEAD_SECONDS, _TAIL_SECONDS = 5.0, 3.0
MAX_UTTERANCE_SECONDS = 120.0
ISOLATION_SECONDS = 1.2  # The silence of `UtteranceStage.ISOLATED`
_POST_ROLL_SECONDS = 0.09
FOREGROUND_PRE_ROLL_SECONDS = 0.12  # A longer pre-roll often includes a background word.
_FOREGROUND_POST_ROLL_SECONDS = 0.25  # A level threshold cuts off weak final sounds.
# A level threshold lengthens each pause by the weak sounds on both of its sides.
_FOREGROUND_EXTRA_PAUSE_SECONDS = 0.27
_MAX_FOREGROUND_AGE_SECONDS = 2.5
_LEADING_SECONDS = 1.3  # Leaves 1 s before the pre-roll, enough to detect a voice
# With more speech than this before its foreground, an utterance is verified after the foreground.
BACKGROUND_LEAD_SECONDS = 1.0
_MIN_STREAM_LEAD_SECONDS = 0.1  # Speech that starts sooner after a discontinuity may be truncated.
_WORD_TOLERANCE_SECONDS = 0.3
_STAGES = tuple(UtteranceStage)


def select_words(words: Iterable[Word], utterance: Utterance) -> tuple[Word, ...]:
    start = utterance.start - _WORD_TOLERANCE_SECONDS
    end = utterance.end + _WORD_TOLERANCE_SECONDS
    return tuple(word for word in words if start <= word.middle <= end)


def has_partial_audio(utterance: Utterance) -> bool:
    """Return whether `utterance` is so long that its audio holds only its start and its end."""
    return utterance.end - utterance.start > MAX_AUDIO_SECONDS


def select_audio(speech: RecentSpeech, start: float, end: float) -> Samples:
    """Return the part of `speech.audio` between the times `start` and `end`."""
    origin = speech.start - PRE_ROLL_SECONDS
    first, last = (max(round((time - origin) * SAMPLE_RATE), 0) for time in (start, end))
    return speech.audio[first:last]


class _StageTimer:
    """Reports each stage that the silence after an interval reaches, once."""

    def __init__(self, *stage_seconds: float) -> None:
        self._stage_seconds = stage_seconds  # In ascending order
        self._interval = SpeechInterval(-math.inf, -math.inf, 0)
        self._stage = UtteranceStage.ISOLATED
        self.is_new_interval = False  # Whether the latest stage is its interval's first
        self.latest_end = -math.inf  # Of the latest interval, even if it has reached no stage

    def get_deadline(self, speech_end: float, now: float) -> float:
        """Return when the silence after `speech_end` reaches its next stage."""
        index = bisect_right(self._stage_seconds, now - speech_end)
        return speech_end + self._stage_seconds[index] if index < len(_STAGES) else math.inf

    def take_stage(self, interval: SpeechInterval, now: float) -> UtteranceStage | None:
        self.latest_end = interval.end
        if not (stage_count := bisect_right(self._stage_seconds, now - interval.end)):
            return None
        stage = _STAGES[stage_count - 1]
        is_new = math.dist(interval[:2], self._interval[:2]) > FRAME_SECONDS / 2
        if not is_new and stage <= self._stage:
            return None
        self._interval, self._stage, self.is_new_interval = interval, stage, is_new
        return stage


class UtteranceSegmenter:
    """Call `process_audio` as audio arrives, and `take_events` as transcription advances."""

    def __init__(self, settings: EngineConfig) -> None:
        self._long_pause = long_pause = settings.trigger_pause_seconds
        pause = min(settings.pause_seconds, long_pause)
        self._foreground_pause = pause + _FOREGROUND_EXTRA_PAUSE_SECONDS
        self._foreground_long_pause = long_pause + _FOREGROUND_EXTRA_PAUSE_SECONDS
        self._silence_timer = _StageTimer(
            _POST_ROLL_SECONDS,
            max(pause, _POST_ROLL_SECONDS),
            long_pause,
            max(ISOLATION_SECONDS - VAD_HANGOVER_SECONDS, long_pause),
        )
        self._foreground_timer = _StageTimer(
            _FOREGROUND_POST_ROLL_SECONDS,
            self._foreground_pause,
            self._foreground_long_pause,
            max(ISOLATION_SECONDS, self._foreground_long_pause),
        )
        self._audio = AudioBuffer()
        self._foreground = self._create_foreground_tracker()
        # The latest interval that is delimited by silence
        self._speech: SpeechInterval | None = None
        self._speech_end = -math.inf  # Unlike `_speech`, it is not reset by a discontinuity.
        self._stream_start = 0.0
        self._head_audio: Samples | None = None  # The first `HEAD_SECONDS` of a long `_speech`
        self._latest_audio: dict[bool, Samples] = {}  # By `is_foreground`
        self._due: deque[Utterance] = deque()  # Utterances whose words and language are not set yet
        self._words: deque[Word] = deque()
        self._new_word_count = 0

    def process_audio(self, samples: Samples, voiced_flags: Sequence[bool]) -> None:
        """Append whole frames of audio, with one VAD decision per frame."""
        times = self._audio.append_frames(samples)
        frames = zip(compute_frame_energies(samples), voiced_flags, times, strict=True)
        for energy, is_voiced, now in frames:
            self._process_frame(energy, is_voiced, now)

    def interrupt_stream(self, now: float) -> None:
        """Mark a discontinuity that ends at `now`. Earlier speech reaches no further stage."""
        self._audio.skip_audio(now - self._audio.now)
        self._foreground = self._create_foreground_tracker()
        self._speech, self._stream_start = None, now

    def get_deadline(self, now: float, is_voiced: bool) -> float:
        """Return the audio time at which the current pause reaches its next stage."""
        return min(
            math.inf if is_voiced else self._silence_timer.get_deadline(self._speech_end, now),
            self._foreground_timer.get_deadline(self._foreground_timer.latest_end, now),
        )

    def add_words(self, words: Sequence[Word]) -> None:
        self._words += words
        self._new_word_count += len(words)

    def take_events(
        self, decoded_until: float, draft: Sequence[Word], language: str
    ) -> list[Event]:
        """Return the due events. All speech before `decoded_until` has been transcribed."""
        events: list[Event] = []
        if self._new_word_count:
            events.append(self._build_recent_speech(self._words, language, is_final=False))
        waiting: deque[Utterance] = deque()
        for utterance in self._due:
            # Under background speech, the transcript may be delayed or incorrect.
            is_ready = utterance.is_foreground or utterance.end <= decoded_until
            if is_ready or (utterance.stage is UtteranceStage.TENTATIVE and not waiting):
                events += self._build_events(utterance, draft, language)
            elif utterance.stage is not UtteranceStage.TENTATIVE:
                waiting.append(utterance)
        self._due = waiting
        self._audio.discard_before(decoded_until - 2 * MAX_AUDIO_SECONDS)
        self._discard_words_before(decoded_until - MAX_UTTERANCE_SECONDS - 5)
        return events

    def _process_frame(self, energy: float, is_voiced: bool, now: float) -> None:
        if frame_count := self._foreground.speech_levels.process_frame(energy, is_voiced):
            self._extend_speech(now - frame_count * FRAME_SECONDS, now)
        foreground = self._find_foreground(now)
        is_silent = not (frame_count or is_voiced)
        if self._speech and is_silent and not self._is_preempted(self._speech, foreground, now):
            self._update_stage(self._silence_timer, self._speech, now)
        if foreground:
            self._update_stage(self._foreground_timer, foreground, now)
        else:
            self._foreground_timer.latest_end = -math.inf

    def _create_foreground_tracker(self) -> ForegroundTracker:
        return ForegroundTracker(self._audio, self._foreground_long_pause, MAX_AUDIO_SECONDS)

    def _find_foreground(self, now: float) -> SpeechInterval | None:
        if now - self._speech_end >= _MAX_FOREGROUND_AGE_SECONDS:
            return None
        speech = self._foreground.find_speech(now)
        return speech if speech and now - speech.end < _MAX_FOREGROUND_AGE_SECONDS else None

    def _is_preempted(
        self, speech: SpeechInterval, foreground: SpeechInterval | None, now: float
    ) -> bool:
        """Return whether `speech` waits for `foreground`, which omits its leading background.

        Verifying the longer interval first would delay the likelier command.
        """
        return (
            foreground is not None
            and foreground.start - speech.start > BACKGROUND_LEAD_SECONDS
            and now - foreground.end < self._foreground_pause + FRAME_SECONDS
        )

    def _discard_words_before(self, time: float) -> None:
        """Keep the current utterance's first words, which identify a command that is too long."""
        words, index = self._words, 0
        while index < len(words) and words[index].start < time:
            if self._speech and 0 <= words[index].end - self._speech.start <= HEAD_SECONDS:
                index += 1
            else:
                del words[index]

    def _extend_speech(self, start: float, end: float) -> None:
        gap = start - self._speech_end
        if self._speech is None or gap >= self._long_pause:
            is_cut = gap < self._long_pause or start - self._stream_start < _MIN_STREAM_LEAD_SECONDS
            self._speech = SpeechInterval(start, end, 0 if is_cut else gap + VAD_HANGOVER_SECONDS)
            self._head_audio = None
        self._speech, self._speech_end = self._speech._replace(end=end), end
        head_end = self._speech.start + HEAD_SECONDS
        if self._head_audio is None and end >= head_end:
            head_start = self._speech.start - PRE_ROLL_SECONDS
            self._head_audio = self._audio.get_samples(head_start, head_end)

    def _update_stage(self, timer: _StageTimer, speech: SpeechInterval, now: float) -> None:
        if (stage := timer.take_stage(speech, now)) is None:
            return
        is_foreground = timer is self._foreground_timer
        if timer.is_new_interval:
            self._latest_audio[is_foreground] = self._cut_audio(speech, is_foreground)
        start, end, silence_before = speech
        is_cut = start - self._stream_start < _MIN_STREAM_LEAD_SECONDS
        silence_before = 0 if is_cut else silence_before
        audio, trailing = self._latest_audio[is_foreground], None
        audio_end = end + _FOREGROUND_POST_ROLL_SECONDS
        has_trailing_speech = self._speech_end - VAD_HANGOVER_SECONDS > audio_end
        if is_foreground and stage >= UtteranceStage.PAUSED and has_trailing_speech:
            trailing = self._audio.get_samples(audio_end, now)
        utterance = Utterance((), start, end, "", audio, stage, silence_before, is_foreground)
        background, leading_end = [], start - PRE_ROLL_SECONDS
        if self._speech and self._speech.start < leading_end:
            background.append(self._audio.get_samples(start - _LEADING_SECONDS, leading_end))
        self._due.append(replace(utterance, trailing_audio=trailing, background_clips=background))

    def _cut_audio(self, speech: SpeechInterval, is_foreground: bool) -> Samples:
        if is_foreground:
            start = speech.start - FOREGROUND_PRE_ROLL_SECONDS
            return self._audio.get_samples(start, speech.end + _FOREGROUND_POST_ROLL_SECONDS)
        end = speech.end + _POST_ROLL_SECONDS
        if speech.end - speech.start <= MAX_AUDIO_SECONDS:
            return self._audio.get_samples(speech.start - PRE_ROLL_SECONDS, end)
        assert self._head_audio is not None
        gap = np.zeros(SAMPLE_RATE // 5, np.float32)
        tail = self._audio.get_samples(end - _TAIL_SECONDS, end)
        return np.concatenate([self._head_audio, gap, tail])

    def _build_events(
        self, utterance: Utterance, draft: Sequence[Word], language: str
    ) -> list[Event]:
        words = select_words((*self._words, *draft), utterance)
        events: list[Event] = [replace(utterance, words=words, language=language)]
        if words and not utterance.is_foreground and utterance.stage >= UtteranceStage.FINAL:
            events.insert(0, self._build_recent_speech(words, language, is_final=True))
        return events

    def _build_recent_speech(
        self, words: Sequence[Word], language: str, is_final: bool
    ) -> RecentSpeech:
        """Return the new `words`, and those before them since the last long pause."""
        first = max(len(words) - max(self._new_word_count, 1), 0)
        self._new_word_count = 0
        earliest_start = words[first].start - MAX_AUDIO_SECONDS
        while (
            first > 0
            and words[first - 1].start >= earliest_start
            and words[first].start - words[first - 1].end <= self._long_pause
        ):
            first -= 1
        recent = tuple(words)[first:]
        start, end = recent[0].start, recent[-1].end
        audio = self._audio.get_samples(start - PRE_ROLL_SECONDS, end + PRE_ROLL_SECONDS)
        return RecentSpeech(recent, start, end, language, audio, is_final)
