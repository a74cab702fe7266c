"""Text normalization for comparing different spellings of the same speech."""

import unicodedata
from functools import cache, lru_cache

import regex
from opencc import OpenCC

_IGNORED_CHARACTERS = regex.compile(r"[\u0300-\u036f]|[^\p{L}\p{N}\p{M}%٪°&+]|ʼ")
_HAN = regex.compile(r"\p{Han}")
_KATAKANA_TO_HIRAGANA = {code: chr(code - 0x60) for code in range(0x30A1, 0x30F7)}
_LETTER_REPLACEMENTS = {
    ord("œ"): "oe",
    ord("æ"): "ae",
    ord("ı"): "i",
    ord("٪"): "%",
} | _KATAKANA_TO_HIRAGANA


@lru_cache(maxsize=16_384)
def normalize_text(text: str) -> str:
    """Remove case, accents, spaces and punctuation, and unify kana and Chinese scripts."""
    normalized = _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", text).casefold())
    normalized = unicodedata.normalize("NFC", normalized).translate(_LETTER_REPLACEMENTS)
    return (
        str(get_chinese_converter("t2s").convert(normalized))
        if _HAN.search(normalized)
        else normalized
    )


@cache
def get_chinese_converter(conversion: str) -> OpenCC:
    """Return the shared converter for an OpenCC configuration such as "t2s"."""
    return OpenCC(conversion)
