"""Normalizes Chinese to one script, since Whisper mixes simplified and traditional characters."""

from collections.abc import Sequence
from dataclasses import replace

from wsbridge.core.normalization import get_chinese_converter
from wsbridge.words import Word, join_words

_CONVERSIONS = {"zh-CN": "t2s", "zh-TW": "s2tw", "zh-HK": "s2hk"}
CHINESE_SCRIPTS = tuple(_CONVERSIONS)


def convert_script(script: str, words: Sequence[Word], prefix: Sequence[Word]) -> tuple[Word, ...]:
    """Convert `words` in the context of `prefix`: 发 is 發 in 发现, but 髮 in 头发."""
    text, start = (
        get_chinese_converter(_CONVERSIONS[script]).convert(join_words([*prefix, *words])),
        len(join_words(prefix)),
    )
    converted = []
    for word in words:  # Conversion preserves the character count.
        converted.append(replace(word, text=text[start : start + len(word.text)]))
        start += len(word.text)
    return tuple(converted)
