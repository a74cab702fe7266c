"""SRT and WebVTT: splits phrases into cues with a readable length and duration."""

import html
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, TypeAlias

import regex
from rich.cells import cell_len

from wsbridge.words import Word, get_text

LabelledWords: TypeAlias = tuple[Sequence[Word], str | None]

_MAX_LINE_COLUMNS = 42
_MAX_CUE_SECONDS = 7.0
_PREFERRED_CUE_SECONDS = 1.0
_MIN_CUE_SECONDS = 0.8
_CLAUSE_BONUS_COLUMNS = 12  # Cost reduction for a line break after clause punctuation
# Character pairs inside one word in unspaced scripts: counters, loanwords and inflections.
_WORD_INTERNAL_PAIR = regex.compile(
    r"\p{N}\p{Han}|\p{Katakana}{2}|\p{L}[\p{Hiragana}ー]|ー\p{Katakana}"
)


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    lines: tuple[str, ...]
    label: str | None = None  # Of the last line's phrase


def format_subtitles(
    phrases: Iterable[LabelledWords], file_format: Literal["srt", "vtt"]
) -> Iterator[str]:
    """Yield the file's text cue by cue. Word times are relative to the recording's start."""
    if file_format == "vtt":
        yield "WEBVTT\n\n"
    cues = (
        replace(cue, label=label)
        for words, label in phrases
        for cue in _build_cues(add_label(words, label))
    )
    for number, cue in enumerate(_enforce_min_duration(cues), 1):
        yield _format_srt_cue(number, cue) if file_format == "srt" else _format_vtt_cue(cue)


def add_label(words: Sequence[Word], label: str | None) -> tuple[Word, ...]:
    """Return `words` with `label`, such as a speaker's name, as part of the first."""
    first, *rest = words
    return (replace(first, text=f"{label}: {first.text.lstrip()}") if label else first, *rest)


def _enforce_min_duration(cues: Iterator[Cue]) -> Iterator[Cue]:
    """Extend each short cue, or merge it with the next if that starts too soon."""
    if (cue := next(cues, None)) is None:
        return
    for next_cue in chain(cues, [Cue(math.inf, math.inf, ())]):
        end = max(cue.end, min(cue.start + _PREFERRED_CUE_SECONDS, next_cue.start))
        if end - cue.start < _MIN_CUE_SECONDS:
            cue = _merge_cues(cue, next_cue)
        else:
            yield replace(cue, end=end)
            cue = next_cue


def _merge_cues(cue: Cue, next_cue: Cue) -> Cue:
    """Omit the label of `next_cue` if it continues the same speaker."""
    line, *rest = next_cue.lines
    if cue.label and cue.label == next_cue.label:
        line = line.removeprefix(f"{cue.label}: ")
    return Cue(cue.start, max(cue.end, next_cue.end), (*cue.lines, line, *rest), next_cue.label)


def _build_cues(words: Sequence[Word]) -> Iterator[Cue]:
    start, end = words[0].start, words[-1].end
    if len(words) == 1 or _get_width(words) <= _MAX_LINE_COLUMNS:
        yield Cue(start, end, (get_text(words),))
        return
    halves = _split_words(words)
    if end - start <= _MAX_CUE_SECONDS and all(
        _get_width(half) <= _MAX_LINE_COLUMNS for half in halves
    ):
        yield Cue(start, end, tuple(map(get_text, halves)))
    else:
        for half in halves:
            yield from _build_cues(half)


def _split_words(words: Sequence[Word]) -> tuple[Sequence[Word], Sequence[Word]]:
    def compute_cost(index: int) -> int:
        is_inside_word = bool(
            _WORD_INTERNAL_PAIR.fullmatch(words[index - 1].text[-1] + words[index].text[0])
        )
        imbalance = abs(_get_width(words[:index]) - _get_width(words[index:]))
        return imbalance + _CLAUSE_BONUS_COLUMNS * (is_inside_word - words[index - 1].ends_clause)

    index = min(range(1, len(words)), key=compute_cost)
    return words[:index], words[index:]


def _get_width(words: Sequence[Word]) -> int:
    return cell_len(get_text(words))


def _format_srt_cue(number: int, cue: Cue) -> str:
    # SRT has no escapes, and players act on <tags> and {codes}.
    text = "\n".join(cue.lines).translate(str.maketrans("<>{}", "‹›()"))
    start, end = _format_timestamp(cue.start, ","), _format_timestamp(cue.end, ",")
    return f"{number}\n{start} --> {end}\n{text}\n\n"


def _format_vtt_cue(cue: Cue) -> str:
    text = html.escape("\n".join(cue.lines), quote=False)
    return f"{_format_timestamp(cue.start, '.')} --> {_format_timestamp(cue.end, '.')}\n{text}\n\n"


def _format_timestamp(seconds: float, decimal_mark: str) -> str:
    whole_seconds, milliseconds = divmod(round(max(seconds, 0) * 1000), 1000)
    minutes, hours = whole_seconds // 60 % 60, whole_seconds // 3600
    return f"{hours:02}:{minutes:02}:{whole_seconds % 60:02}{decimal_mark}{milliseconds:03}"
