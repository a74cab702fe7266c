"""The `triggers` section."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from voluptuous import Invalid

from wsbridge.core.schema import ListOf, Scope
from wsbridge.core.validators import IDENTIFIER, Choice, Flag, Number, Text
from wsbridge.triggers.dictation_settings import DICTATION, DictationConfig
from wsbridge.triggers.grammar.templates import Template
from wsbridge.triggers.text.language import Language
from wsbridge.triggers.text.security import has_security_words

MAX_SENTENCE_COUNT = 10_000


class Rank(NamedTuple):
    """A match's precedence. Of the triggers that match, only the lowest rank fires."""

    is_fallback: bool
    wildcard_length: int
    is_built_in: bool = False


@dataclass(frozen=True, kw_only=True)
class TriggerConfig:
    id: Annotated[str, IDENTIFIER]
    sentences: Annotated[tuple[str, ...], ListOf(Text(), max_items=MAX_SENTENCE_COUNT)]
    # Source names, which loading resolves to slugs
    sources: Annotated[tuple[str, ...], Scope(Text())] = ()
    match: Annotated[str, Choice(("phrase", "anywhere"))] = ""  # Empty: depends on `alert`
    cooldown_seconds: Annotated[float, Number(0, 86_400)] = 0
    meeting: Annotated[str | None, Choice(("start", "pause", "resume", "stop", "note"))] = None
    security_sensitive: Annotated[bool | None, Flag()] = None  # None: see `is_sensitive`
    alert: Annotated[bool, Flag()] = False
    dictation: Annotated[DictationConfig | None, DICTATION] = None
    allowed_speakers: Annotated[tuple[str, ...], Scope(Text())] = ()  # Empty: any voice

    # The following fields are set during loading.
    templates: tuple[Template, ...] = field(default=(), repr=False, compare=False)
    default_sources: frozenset[str] | None = field(default=None, compare=False)  # None: all
    is_from_file: bool = False  # defined only by an intent in `sentence_files`
    language: str | None = None  # None: all

    def __post_init__(self) -> None:
        if not self.match:
            object.__setattr__(self, "match", "anywhere" if self.alert else "phrase")
        if not self.sentences:
            raise Invalid("needs at least one sentence.", ["sentences"])
        if self.dictation and (self.alert or self.meeting not in (None, "note")):
            key = "alert: true" if self.alert else f"meeting: {self.meeting}"
            raise Invalid(f"cannot be combined with '{key}', which acts at once.", ["dictation"])
        if self.alert and self.security_sensitive:
            raise Invalid("cannot be combined with 'security_sensitive: true'.", ["alert"])
        if (
            self.alert
            and self.security_sensitive is None
            and (
                self.meeting in ("start", "resume") or any(map(has_security_words, self.sentences))
            )
        ):
            raise Invalid(
                "cannot be set on a trigger that is security-sensitive by default. If a false "
                "trigger does no harm, add 'security_sensitive: false'.",
                ["alert"],
            )

    @property
    def interrupts_meeting(self) -> bool:
        return self.meeting in ("pause", "stop")

    @property
    def is_note(self) -> bool:
        """Whether it captures prose, which is kept with its self-corrections."""
        return bool(self.dictation) or self.meeting == "note"

    def applies_to(self, slug: str) -> bool:
        """Return whether `slug` is in `sources` or, without those, accepts commands."""
        if self.sources:
            return slug in self.sources
        return self.default_sources is None or slug in self.default_sources

    def is_sensitive(self, language: Language, sentence: str | None = None) -> bool:
        """Return whether a match of `sentence` (None: of any sentence) is security-sensitive.

        Sentences without a slot are synonyms: "let me through" is as sensitive as "unlock".
        """
        if self.security_sensitive is not None:
            return self.security_sensitive
        if self.alert:
            return False
        if self.meeting in ("start", "resume") or not language.lexicon.security_rules:
            return True
        if sentence is None:
            return any(has_security_words(text, language.code) for text in self.sentences)
        return has_security_words(sentence, language.code) or any(
            has_security_words(text, language.code) for text in self._sensitive_synonyms
        )

    def is_match_sensitive(
        self, language: Language, sentence: str, slots: Mapping[str, Any]
    ) -> bool:
        return self.is_sensitive(language, sentence)

    def rank_match(self, slots: Mapping[str, Any], wildcard_length: int) -> Rank:
        return Rank(False, wildcard_length)

    def is_open_ended(self, slots: Mapping[str, Any]) -> bool:
        """Return whether words that no sentence has are likely to follow, and to alter it."""
        return False

    def is_same_command(
        self,
        sentence: str,
        slots: Mapping[str, Any],
        longer_slots: Mapping[str, Any],
        open_slots: Set[str],
    ) -> bool:
        """Return whether a longer sentence would have the effect of `sentence` with `slots`.

        The longer one has `longer_slots`, and `open_slots` with values that are not yet spoken.
        """
        return False

    @cached_property
    def _sensitive_synonyms(self) -> list[str]:
        """The sentences without a slot that are security-sensitive in some language."""
        return [text for text in self.sentences if "{" not in text and has_security_words(text)]
