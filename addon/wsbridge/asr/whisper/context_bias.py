"""Detects text that Whisper copies from its prompt or prefix instead of the audio.

A copy is verified against a second decode without that context. So a hallucination cannot
sustain itself, and a vocabulary term only changes the spelling of something similar and uncommon.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein
from tokenizers import Tokenizer

from wsbridge.words import Word, find_word_spans, is_written_as_name

_MIN_REPEATED_WORDS = 3
_MAX_RESPELLING_EDITS = 5  # Edit distance; "Neve" to "Niamh" is 4
_MAX_RESPELLING_RATIO = 0.6  # Edits per character, for longer text


def find_copied_indices(words: Sequence[Word], earlier_text: str, vocabulary: str) -> set[int]:
    """Return the indices of the `words` that repeat `earlier_text` or occur in `vocabulary`."""
    keys, earlier_keys, terms = (
        [w.key for w in words],
        get_word_keys(earlier_text),
        get_word_keys(vocabulary),
    )
    length = _MIN_REPEATED_WORDS
    ngrams = [
        earlier_keys[start : start + length] for start in range(len(earlier_keys) - length + 1)
    ]
    return {index for index, key in enumerate(keys) if key in terms} | {
        index
        for start in range(len(keys))
        if keys[start : start + length] in ngrams
        for index in range(start, start + length)
    }


def find_common_words(words: Sequence[Word], tokenizer: Tokenizer) -> set[Word]:
    """Return the `words` that are one token in lower case, and more frequent so than capitalized.

    Token ids ascend as frequency descends.
    """

    def is_common(key: str) -> bool:
        lower, capitalized = (
            tokenizer.encode(f" {text}", add_special_tokens=False).ids
            for text in (key, key.capitalize())
        )
        return len(lower) == 1 and (len(capitalized) > 1 or lower < capitalized)

    return {
        word
        for index, word in enumerate(words)
        if is_common(word.key) and not is_written_as_name(words, index)
    }


def replace_unsupported_copies(
    words: Sequence[Word],
    copied_indices: set[int],
    reference: Sequence[Word],
    common_words: Collection[Word],
) -> tuple[Word, ...]:
    """Return `words`, with `reference` substituted wherever a copy does not resemble it."""
    result: list[Word] = []
    for _, i1, i2, j1, j2 in _list_opcodes(words, reference):
        is_original = copied_indices.isdisjoint(range(i1, i2))
        is_supported = is_original or _is_respelling(words[i1:i2], reference[j1:j2], common_words)
        result += words[i1:i2] if is_supported else reference[j1:j2]
    return tuple(result)


def respell_reference(
    words: Sequence[Word],
    copied_indices: set[int],
    reference: Sequence[Word],
    common_words: Collection[Word],
) -> tuple[Word, ...]:
    """Return `reference` with its own timestamps, and the spelling of each similar copy."""
    result = list(reference)
    for _, i1, i2, j1, j2 in reversed(_list_opcodes(words, reference)):
        copies, originals = words[i1:i2], reference[j1:j2]
        is_copied = not copied_indices.isdisjoint(range(i1, i2))
        if is_copied and originals and _is_respelling(copies, originals, common_words):
            times = [(word.start, word.end) for word in originals]
            if len(copies) != len(originals):
                times = list(pairwise(np.linspace(times[0][0], times[-1][1], len(copies) + 1)))
            result[j1:j2] = [
                replace(word, start=float(start), end=float(end))
                for word, (start, end) in zip(copies, times, strict=True)
            ]
    return tuple(result)


def _list_opcodes(
    words: Sequence[Word], reference: Sequence[Word]
) -> Sequence[tuple[str, int, int, int, int]]:
    keys, reference_keys = [word.key for word in words], [word.key for word in reference]
    return SequenceMatcher(None, keys, reference_keys, False).get_opcodes()


def _is_respelling(
    words: Sequence[Word], reference: Sequence[Word], common_words: Collection[Word]
) -> bool:
    texts = ["".join(word.key for word in part) for part in (words, reference)]
    if len(reference) == 1 and reference[0] in common_words:
        return texts[0] == texts[1]
    max_edits = max(_MAX_RESPELLING_EDITS, _MAX_RESPELLING_RATIO * max(map(len, texts)))
    return Levenshtein.distance(texts[0], texts[1]) <= max_edits


def get_word_keys(text: str) -> list[str]:
    return [Word(text[start:end], 0, 0).key for start, end in find_word_spans(text)]
