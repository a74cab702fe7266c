"""The `dictation` section of a trigger or a question."""

from dataclasses import dataclass
from typing import Annotated, Any

from voluptuous import Invalid

from wsbridge.core.normalization import normalize_text
from wsbridge.core.schema import ListOf, Section
from wsbridge.core.validators import Flag, Number, Text


def _validate_stop_sentence(value: Any) -> str:
    sentence = Text()(value)
    if not normalize_text(sentence) or set(sentence) & set("()[]{}<>|"):
        raise Invalid("must be plain words, without template syntax. List each alternative.")
    return sentence


@dataclass(frozen=True, kw_only=True)
class DictationConfig:
    stop_sentences: Annotated[tuple[str, ...], ListOf(_validate_stop_sentence, max_items=20)] = ()
    silence_timeout_seconds: Annotated[float, Number(1, 60)] = 5
    max_seconds: Annotated[float, Number(10, 600)] = 300


class _DictationSection(Section):
    """`true` selects the defaults, and `false` no dictation."""

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            return super().__call__(value)
        return DictationConfig() if Flag()(value) else None


DICTATION = _DictationSection(DictationConfig)
