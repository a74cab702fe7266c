"""Validates a client's request of any type before it reaches a shared worker."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from msgspec import Struct, structs

from wsbridge.asr.settings import AUTO, LANGUAGES
from wsbridge.core.samples import get_duration
from wsbridge.inference.messages import Request

MAX_AUDIO_SECONDS = 250.0
_MAX_AMPLITUDE = 1e5  # Far above full scale, but too small to overflow a spectrum
_MAX_TEXT_CHARACTERS = 20_000


def validate_request(request: Request[Any]) -> str | None:
    """Return the language that selects the model, if any. Raise `ValueError` if it is invalid."""
    languages: dict[str, str] = {}
    audio_seconds = 0.0
    for name, value in _iterate_fields("request", request):
        if isinstance(value, np.ndarray):
            if (audio_seconds := audio_seconds + get_duration(value)) > MAX_AUDIO_SECONDS:
                raise ValueError(f"'{name}' must total at most {MAX_AUDIO_SECONDS:g} s")
            if not (np.abs(value) < _MAX_AMPLITUDE).all():
                raise ValueError(f"'{name}' must have finite samples below {_MAX_AMPLITUDE:g}")
        elif name == "vocabulary" and value is not None:
            raise ValueError(
                "'vocabulary' must be null, since the server's model.vocabulary applies"
            )
        elif isinstance(value, float) and np.isnan(value):
            raise ValueError(f"'{name}' must be a number, got NaN")
        elif isinstance(value, str) and name.endswith("language"):
            validate_language(languages.setdefault(name, value))
        elif isinstance(value, str) and len(value) > _MAX_TEXT_CHARACTERS:
            raise ValueError(f"'{name}' must have at most {_MAX_TEXT_CHARACTERS} characters")
    if not audio_seconds:  # Requests without audio, such as `WarmUp`, are server-internal.
        raise ValueError(f"{type(request).__name__} must have audio")
    return languages.get("source_language") or languages.get("language")


def validate_language(language: str) -> None:
    if language != AUTO and language not in LANGUAGES:
        raise ValueError("a language must be auto or a code such as en")


def _iterate_fields(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """Yield each scalar and array in `value`, with the name of the field that holds it."""
    if isinstance(value, Struct):
        children = list(structs.asdict(value).items())
    elif is_dataclass(value):
        children = [(item.name, getattr(value, item.name)) for item in fields(value)]
    elif isinstance(value, tuple | list):
        children = [(name, item) for item in value]
    else:
        yield name, value
        return
    for child in children:
        yield from _iterate_fields(*child)
