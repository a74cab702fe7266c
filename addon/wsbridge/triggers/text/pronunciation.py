"""Converts texts to phonemes with the program eSpeak NG."""

import subprocess
from collections.abc import Sequence

import regex

from wsbridge.core.errors import PronunciationError
from wsbridge.triggers.text.language import Language

_TIMEOUT_SECONDS = 2.0
_MAX_TEXT_LENGTH = 200  # eSpeak NG splits a longer clause into several lines.
# eSpeak NG reads all letters of some other scripts alike, as in "Chinese letter".
_UNSUPPORTED_LETTER = regex.compile(r"(?V1)[\p{L}--[\p{Latin}\p{Cyrillic}\p{Greek}]]")
# Stress and word boundaries depend on the spelling: "nano leaf" and "Nanoleaf".
_IGNORED_MARKS = regex.compile(r"[ˈˌ\s-]|\([\w-]+\)")


def can_pronounce(text: str) -> bool:
    return len(text) <= _MAX_TEXT_LENGTH and not _UNSUPPORTED_LETTER.search(text)


def pronounce_texts(language: Language, texts: Sequence[str]) -> list[str]:
    """Return the IPA transcription of each of `texts`, which must satisfy `can_pronounce`."""
    # Only the tokens, since punctuation ends an output line and brackets enclose phoneme input.
    lines = [" ".join(text[token.span] for token in language.tokenize_text(text)) for text in texts]
    try:
        output = subprocess.check_output(
            ["espeak-ng", "-q", "--ipa", "-b", "1", "-v", language.code],
            input="".join(f"{line}\n" for line in lines),
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise PronunciationError(str(error)) from error
    if language.code == "en":  # Its vowels differ in quality; "ː" only reflects the spelling.
        output = output.replace("ː", "")
    phonemes = [_IGNORED_MARKS.sub("", line) for line in output.splitlines()]
    if len(phonemes) != len(texts) or not all(phonemes):
        raise PronunciationError(
            f"espeak-ng did not return one line for each of {len(texts)} texts"
        )
    return phonemes
