"""Compares the accents that normalization removes: Swedish "läs upp" is not "lås upp"."""

import unicodedata

import regex

from wsbridge.core.normalization import normalize_text

_WORD = regex.compile(r"[\p{L}\p{M}]+")


def list_accent_differences(text: str, sentence: str) -> list[tuple[str, str]]:
    """Return each word of `text` that `sentence` only has with other accents, and that spelling."""
    spoken, written = (
        _WORD.findall(unicodedata.normalize("NFC", item.casefold())) for item in (text, sentence)
    )
    spellings = {normalize_text(word): word for word in written}
    return [
        (word, spellings[key])
        for word in spoken
        if word not in written and (key := normalize_text(word)) in spellings
    ]


def find_accent_conflict(text: str, sentence: str) -> str | None:
    """Return a user-facing reason if an accent differs. One that is merely omitted does not."""
    for spoken, written in list_accent_differences(text, sentence):
        pairs = zip(spoken, written, strict=False)
        if any(len(set(pair)) > 1 and all(map(unicodedata.decomposition, pair)) for pair in pairs):
            return f"'{spoken}' is not '{written}'."
    return None
