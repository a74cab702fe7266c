"""Finds an enrolled speaker's turns under continuous other speech, by voice activity."""

import math
from collections import deque
from dataclasses import replace

from wsbridge.core.events import RecentSpeech, Utterance, UtteranceStage
from wsbridge.core.samples import Samples, get_duration
from wsbridge.engine.utterances import (
    FOREGROUND_PRE_ROLL_SECONDS,
    PRE_ROLL_SECONDS,
    select_audio,
    select_words,
)
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.turns import WINDOW_SAMPLES, find_turns
from wsbridge.triggers.enrolled_schedule import CONTINUATION_SECONDS, SearchSchedule

_MIN_TURN_SECONDS = 0.9  # Shorter speech cannot be identified under background speech.
_MIN_BACKGROUND_SECONDS = 0.5  # A turn with less speech around it is delimited by silence.
SEARCH_INTERVAL_SECONDS = 1.5  # A search takes up to 45 ms of CPU time.
_POST_ROLL_SECONDS = 0.12
_CONTEXT_GAP_SECONDS = 0.2  # Excludes the turn's weak edges and reverberation from its context
_MIN_ACTIVITY_PROBABILITY = 0.4
_SAME_TURN_SECONDS = 0.5  # Maximum distance between the bounds of one turn in two windows
_HISTORY_TURN_COUNT = 16


class EnrolledTurnFinder:
    def __init__(self, speakers: SpeakerService, long_pause_seconds: float) -> None:
        self._speakers, self._long_pause_seconds = speakers, long_pause_seconds
        self._checked_turns: deque[tuple[float, float]] = deque(maxlen=_HISTORY_TURN_COUNT)
        self._schedule = SearchSchedule(
            SEARCH_INTERVAL_SECONDS, _MIN_TURN_SECONDS + _MIN_BACKGROUND_SECONDS
        )

    async def find_utterances(self, speech: RecentSpeech) -> list[Utterance]:
        """Return foreground utterances, whose speaker and sentence are still to be verified."""
        if not self._schedule.register_speech(speech):
            return []
        utterances = []
        for start, end in await self._find_complete_turns(speech):
            if not self._register_turn(start, end):
                continue
            audio = select_audio(
                speech, start - FOREGROUND_PRE_ROLL_SECONDS, end + _POST_ROLL_SECONDS
            )
            stage, context = UtteranceStage.FINAL, _cut_context(speech, start, end)
            utterance = Utterance(
                (), start, end, speech.language, audio, stage, CONTINUATION_SECONDS, True
            )
            words = select_words(speech.words, utterance)
            utterances.append(replace(utterance, words=words, background_clips=context))
        return utterances

    async def _find_complete_turns(self, speech: RecentSpeech) -> list[tuple[float, float]]:
        """Return the turns beside other speech whose speaker is silent before and after them."""
        audio = speech.audio[-WINDOW_SAMPLES:]
        if (activity := await self._speakers.detect_activity(audio)) is None:
            return []
        audio_end = speech.end + PRE_ROLL_SECONDS
        origin, is_truncated = audio_end - get_duration(audio), len(audio) < len(speech.audio)
        latest_end = math.inf if speech.is_final else audio_end - self._long_pause_seconds
        turns = []
        for is_active in activity.T > _MIN_ACTIVITY_PROBABILITY:
            previous_end = origin if is_truncated else self._schedule.previous_end
            for start, end in find_turns(is_active, self._long_pause_seconds, origin):
                background_seconds = max(start - speech.start, speech.end - end)
                if (
                    start - previous_end >= CONTINUATION_SECONDS
                    and start + _MIN_TURN_SECONDS <= end <= latest_end
                    and background_seconds >= _MIN_BACKGROUND_SECONDS
                ):
                    turns.append((start, end))
                previous_end = end
        return sorted(turns)

    def _register_turn(self, start: float, end: float) -> bool:
        """Return whether the turn is new, and not one that an earlier window held."""
        if any(math.dist(turn, (start, end)) < _SAME_TURN_SECONDS for turn in self._checked_turns):
            return False
        self._checked_turns.append((start, end))
        return True


def _cut_context(speech: RecentSpeech, start: float, end: float) -> list[Samples]:
    """Return the other speech before and after a turn.

    A mixture's embedding often matches the background voice, which the context then reveals.
    """
    spans = [
        (max(start - CONTINUATION_SECONDS, speech.start), start - _CONTEXT_GAP_SECONDS),
        (end + _CONTEXT_GAP_SECONDS, min(end + CONTINUATION_SECONDS, speech.end)),
    ]
    min_seconds = _MIN_BACKGROUND_SECONDS - _CONTEXT_GAP_SECONDS
    return [select_audio(speech, *span) for span in spans if span[1] - span[0] >= min_seconds]
