"""Corrects Whisper's word timestamps with the VAD's silences."""

from collections.abc import Sequence
from dataclasses import replace

from wsbridge.asr.protocol import VAD_HANGOVER_SECONDS, Window
from wsbridge.words import Word

_MIN_WORD_SECONDS = 0.15
_VAD_ONSET_LAG_SECONDS = 0.06  # Lag from a word's start to its first voiced frame
# Maximum start before a silence, for a word that follows the silence
_MAX_EARLY_START_SECONDS = 0.3
_MAX_EXTENSION_SECONDS = 0.5


def adjust_word_timestamps(words: Sequence[Word], window: Window) -> tuple[Word, ...]:
    """Move `words` out of silences, and extend the last word before each to the end of speech."""
    result = list(words)
    for since, until in window.silences:
        result = [_move_out_of_silence(word, since, until, until < window.end) for word in result]
        last_index = sum(word.start < since for word in result) - 1
        if (
            last_index >= 0
            and VAD_HANGOVER_SECONDS
            < since - result[last_index].end
            < _MAX_EXTENSION_SECONDS + VAD_HANGOVER_SECONDS
        ):
            result[last_index] = replace(result[last_index], end=since - VAD_HANGOVER_SECONDS)
    return tuple(result)


def _move_out_of_silence(word: Word, since: float, until: float, speech_follows: bool) -> Word:
    if word.end <= since or word.start >= until:
        return word
    # Without punctuation, a silence aligns to the following word.
    if word.end - until > min(since - word.start, _MIN_WORD_SECONDS):
        return replace(word, start=min(max(word.start, until - _VAD_ONSET_LAG_SECONDS), word.end))
    # A word that is aligned too early spans the silence, or lies in it and ends no sentence.
    belongs_after = (
        word.start > since - _MAX_EARLY_START_SECONDS
        and word.end > max(until - _MIN_WORD_SECONDS, word.start + _MIN_WORD_SECONDS)
    ) or (word.start > since and not word.ends_sentence)
    if speech_follows and belongs_after:
        duration = min(word.end - word.start, _VAD_ONSET_LAG_SECONDS)
        return replace(word, start=until - duration, end=max(word.end, until))
    return replace(word, end=max(since, word.start))
