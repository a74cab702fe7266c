"""Turns decoded tokens into timed words."""

from collections.abc import Callable
from statistics import fmean

from wsbridge.asr.whisper.backend import POSITIONS_PER_SECOND, DecodingResult, Tokens
from wsbridge.words import Word, find_word_spans

_REPLACEMENT_CHARACTER = "\ufffd"


def build_timed_words(
    decoded: DecodingResult,
    detokenize: Callable[[Tokens], str],
    start: float,
    prefix_token_count: int,
) -> tuple[Word, ...]:
    """Return the words that begin after the first `prefix_token_count` tokens."""
    text = ""
    characters: list[tuple[float, float, float]] = []  # start, end, probability
    first_index = prefix_length = 0
    for index in range(1, len(decoded.tokens) + 1):
        piece = detokenize(decoded.tokens[first_index:index])
        if piece.endswith(_REPLACEMENT_CHARACTER) and index - first_index < 4:
            continue  # A character can span several tokens.
        piece = piece.replace(_REPLACEMENT_CHARACTER, "")
        begin, end = (
            start + decoded.boundaries[i] / POSITIONS_PER_SECOND for i in (first_index, index)
        )
        step = (end - begin) / max(len(piece), 1)
        probability = min(decoded.probabilities[first_index:index])
        characters += [
            (begin + n * step, begin + (n + 1) * step, probability) for n in range(len(piece))
        ]
        text, first_index = text + piece, index
        if index <= prefix_token_count:
            prefix_length = len(text)

    words = []
    for start_offset, end_offset in find_word_spans(text):
        letters = [index for index in range(start_offset, end_offset) if text[index].isalnum()]
        if letters and letters[0] >= prefix_length:
            words.append(
                Word(
                    text[start_offset:end_offset],
                    characters[start_offset][0],
                    characters[letters[-1]][1],  # Punctuation aligns to the following silence.
                    fmean(characters[index][2] for index in letters),
                )
            )
    return tuple(words)
