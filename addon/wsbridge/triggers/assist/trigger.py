"""The trigger that represents all of Assist's sentences in one language."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from wsbridge.triggers.assist.safety import (
    INTENT_SLOT,
    OWN_AREA_SLOT,
    REPLY_INTENTS,
    is_conversational,
    is_query,
    is_security_sensitive,
)
from wsbridge.triggers.assist.vocabulary import Vocabulary
from wsbridge.triggers.grammar.results import Match
from wsbridge.triggers.settings import Rank, TriggerConfig
from wsbridge.triggers.text.language import Language, get_language

PREFIX_SLOT = "assist_prefix"


@dataclass(frozen=True, kw_only=True)
class AssistTrigger(TriggerConfig):
    """Its matches become `AssistCommand` events, not `Triggered`."""

    assist_language: str  # The key of its sentences in `home-assistant-intents`
    prefixes: tuple[str, ...]
    allows_security_sensitive: bool
    vocabulary: Vocabulary = field(repr=False, compare=False)
    examples: Mapping[str, tuple[str, ...]] = field(repr=False, compare=False)  # By source slug
    miss_reply: str = ""

    def is_match_sensitive(
        self, language: Language, sentence: str, slots: Mapping[str, Any]
    ) -> bool:
        targets = self.vocabulary.list_targets(slots)
        return is_security_sensitive(slots[INTENT_SLOT], targets, sentence, language)

    def rank_match(self, slots: Mapping[str, Any], wildcard_length: int) -> Rank:
        """Rank below user-defined triggers, except above a wider wildcard after the prefix."""
        return Rank(PREFIX_SLOT not in slots, wildcard_length, is_built_in=True)

    def is_open_ended(self, slots: Mapping[str, Any]) -> bool:
        """Return whether an area may follow, as after "set the lights to red"."""
        is_targeted = "area" in slots or "floor" in slots or self.vocabulary.is_unique(slots)
        return not is_targeted and (OWN_AREA_SLOT in slots or not is_query(slots[INTENT_SLOT]))

    def is_same_command(
        self,
        sentence: str,
        slots: Mapping[str, Any],
        longer_slots: Mapping[str, Any],
        open_slots: Set[str],
    ) -> bool:
        """Return whether further words can only repeat the area that `sentence` names."""
        entity = self.vocabulary.entities_by_id.get(slots.get("name", ""))
        is_located = entity and entity.area_name and entity.area_name.lower() in sentence.lower()
        return slots == longer_slots and open_slots <= ({"area", "floor"} if is_located else set())

    def get_refusal(
        self, match: Match, has_prefix: bool = False, is_enrolled: bool = False
    ) -> str | None:
        """Return why `match` must not be executed, or None.

        `has_prefix` refers to an earlier command of the utterance, `is_enrolled` to its speaker.
        """
        language = get_language(self.assist_language.partition("-")[0])
        if match.is_sensitive and not self.allows_security_sensitive:
            return (
                "It unlocks, disarms or opens an entrance, or starts a recording, "
                "and homeassistant.allow_security_sensitive is off."
            )
        if has_prefix or PREFIX_SLOT in match.slots:
            return None
        if match.slots[INTENT_SLOT] in REPLY_INTENTS:  # An enrolled speaker greets people too.
            return f"It is usually said to a person, so it needs '{self.prefixes[0]}' before it."
        if not is_enrolled and (
            match.has_wildcard
            or is_conversational(match.slots, self.vocabulary, get_command_text(match), language)
        ):
            return (
                f"Conversation can match it, so it needs '{self.prefixes[0]}' before it, "
                "or an enrolled speaker."
            )
        return None


def get_command_text(match: Match) -> str:
    """Return the sentence as Home Assistant spells it, without the prefix and without fillers."""
    return match.sentence.removeprefix(match.slots.get(PREFIX_SLOT, "")).strip()
