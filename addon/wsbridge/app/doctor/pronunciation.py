"""Checks that triggers can be compared with a transcript by their phonemes."""

from collections.abc import Iterator

from wsbridge.app.doctor.findings import Finding, create_success, create_warning
from wsbridge.core.errors import PronunciationError
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.text.pronunciation import pronounce_texts

INSTALL_FIX = "Install the package espeak-ng."


def check_pronunciation() -> Iterator[Finding]:
    try:
        pronounce_texts(get_language("en"), ["test"])
    except PronunciationError as error:
        yield create_warning(f'"John" does not match a trigger with "Jon": {error}', INSTALL_FIX)
    else:
        yield create_success("compared with eSpeak NG")
