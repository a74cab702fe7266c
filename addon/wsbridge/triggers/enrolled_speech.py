"""Finds an enrolled speaker's command in the live text, between another speaker's words."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wsbridge.core.events import RecentSpeech, Utterance, UtteranceStage
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.engine.utterances import FOREGROUND_PRE_ROLL_SECONDS, select_audio
from wsbridge.triggers.enrolled_schedule import CONTINUATION_SECONDS, SearchSchedule
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.matching import find_anywhere_matches
from wsbridge.triggers.keywords import get_words_in_span
from wsbridge.words import Word

_MIN_COMMAND_SECONDS = 1.0  # Shorter speech cannot be identified under background speech.
# Clip lengths; a single adjacent word is detectable only in the shorter clip.
_CONTEXT_SECONDS = (0.5, 1.0)
_MIN_GAP_SAMPLES = round(0.15 * SAMPLE_RATE)
_MAX_GAP_POWER_RATIO = 10 ** (-15 / 10)
_GAP_SEARCH_SECONDS = 0.25  # Search range on each side of a word boundary
_SEARCH_INTERVAL_SECONDS = 1.0  # A text search with Assist's sentences takes 20 ms.
_PADDING_SECONDS = FOREGROUND_PRE_ROLL_SECONDS


class EnrolledSpeechFinder:
    """The speaker model runs only where the first pass's words contain a whole command."""

    def __init__(self) -> None:
        self._checked_until = -math.inf  # The same words arrive in several events.
        self._schedule = SearchSchedule(_SEARCH_INTERVAL_SECONDS)

    def find_utterances(self, grammar: Grammar, speech: RecentSpeech) -> list[Utterance]:
        """Return foreground utterances, whose speaker and sentence are still to be verified."""
        if not self._schedule.register_speech(speech):
            return []
        utterances = []
        for match, _ in find_anywhere_matches(grammar, speech.text):
            words = tuple(get_words_in_span(speech.words, match.span))
            start, end = words[0].start, words[-1].end
            has_context = speech.is_final or speech.end - end >= _CONTEXT_SECONDS[-1]
            if words[0].middle <= self._checked_until or not has_context:
                continue
            self._checked_until = end
            # A wildcard would capture background words.
            is_eligible = not (match.wildcards or match.match.is_sensitive)
            may_continue = start - self._schedule.previous_end < CONTINUATION_SECONDS
            if not is_eligible or may_continue or end - start < _MIN_COMMAND_SECONDS:
                continue
            audio = select_audio(speech, start - _PADDING_SECONDS, end + _PADDING_SECONDS)
            if context := _cut_context(speech, words):
                stage, silence_before = UtteranceStage.FINAL, _CONTEXT_SECONDS[-1]
                utterance = Utterance(
                    words, start, end, speech.language, audio, stage, silence_before, True
                )
                utterances.append(replace(utterance, background_clips=context))
        return utterances


def _cut_context(speech: RecentSpeech, words: Sequence[Word]) -> list[Samples]:
    """Return clips of the speech around `words`; none if that may continue their sentence."""
    first = speech.words.index(words[0])
    before, after = speech.words[:first], speech.words[first + len(words) :]
    power = float(np.square(select_audio(speech, words[0].start, words[-1].end)).mean())
    adjacent_pairs = [(word, words[0]) for word in before[-1:]]
    adjacent_pairs += [(words[-1], word) for word in after[:1]]
    if not all(_is_boundary(speech, *pair, power) for pair in adjacent_pairs):
        return []
    start, end = words[0].start - _PADDING_SECONDS, words[-1].end + _PADDING_SECONDS
    spans = [(start - seconds, start) for seconds in _CONTEXT_SECONDS if before]
    spans += [(end, end + seconds) for seconds in _CONTEXT_SECONDS if after]
    return [select_audio(speech, *span) for span in spans]


def _is_boundary(speech: RecentSpeech, word: Word, next_word: Word, speech_power: float) -> bool:
    """Return whether a sentence ends or the audio has a gap. Word timestamps hide short gaps."""
    # A gap on the far side of a short word, such as "don't", does not separate these two.
    start = max(word.end - _GAP_SEARCH_SECONDS, word.middle)
    end = min(next_word.start + _GAP_SEARCH_SECONDS, next_word.middle)
    audio = select_audio(speech, start, end)
    energy = np.cumsum(np.square(audio, dtype=np.float64))
    powers = (energy[_MIN_GAP_SAMPLES:] - energy[:-_MIN_GAP_SAMPLES]) / _MIN_GAP_SAMPLES
    return word.ends_sentence or bool((powers < _MAX_GAP_POWER_RATIO * speech_power).any())
