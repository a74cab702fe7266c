"""Classifies built-in commands as security-sensitive, or as likely to occur in conversation."""

from collections.abc import Iterable, Mapping
from typing import Any

from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.assist.vocabulary import Entity, Vocabulary
from wsbridge.triggers.text.language import Language, find_phrases_at
from wsbridge.triggers.text.security import find_security_nouns, has_security_words

INTENT_SLOT = "assist_intent"
OWN_AREA_SLOT = "is_in_own_area"  # Distinguishes "the lights" from "all the lights"
AUTOMATION_INTENT = "automation"  # Represents the sentence trigger of any automation

_ANY_INTENT = "unknown"  # Neither a query nor a securing intent
ENTRANCE_CLASSES = ("door", "garage", "gate")
SECURING_INTENTS = {
    "lock": "HassTurnOn",
    "alarm_control_panel": "HassTurnOn",
    "cover": "HassTurnOff",
}
_OPAQUE_DOMAINS = ("script", "scene", "button", "input_button", "automation")
_RELAY_DOMAINS = ("switch", "input_boolean", "button", "input_button")
REPLY_INTENTS = ("HassRespond", "HassNevermind")
_TARGET_SLOTS = ("name", "area", "floor", "domain", "device_class")
_MIN_UNTARGETED_WORDS = 3  # "Go back" and "next item" are conversation, unlike "lights off".


def is_query(intent: str) -> bool:
    return "Get" in intent or intent in REPLY_INTENTS


def is_security_sensitive(
    intent: str, targets: Iterable[Entity], sentence: str, language: Language
) -> bool:
    """Return whether `intent` unlocks, disarms or opens one of `targets`, or starts a recording.

    If no device class determines the effect, an entity's names do, as for a switch, or the wording
    does, as for a script. A relay's polarity is unknown, so both of its directions count.
    """
    if is_query(intent):
        return False
    is_opaque = intent == AUTOMATION_INTENT
    for entity in targets:
        if entity.controls_recording and intent != "HassTurnOff":
            return True
        is_releasing = intent != SECURING_INTENTS.get(entity.domain, intent)
        if is_releasing and (entity.domain != "cover" or entity.device_class in ENTRANCE_CLASSES):
            return True
        is_unclassified = is_releasing and not entity.device_class
        if (is_unclassified or entity.domain in _RELAY_DOMAINS) and any(
            find_security_nouns(name, language.code) or has_security_words(name, language.code)
            for name in entity.names
        ):
            return True
        is_opaque |= entity.domain in _OPAQUE_DOMAINS or is_unclassified
    return is_opaque and (
        not language.lexicon.security_rules or has_security_words(sentence, language.code)
    )


def list_security_terms(text: str, entities: Iterable[Entity], language: Language) -> list[str]:
    """Return the parts of `text`, whose intent is unknown, that may be security-sensitive."""
    terms = find_security_nouns(text, language.code)
    if has_security_words(text, language.code):
        terms |= find_security_nouns(text, language.code, is_anywhere=True) or {text}
    normalized_text = normalize_text(text)
    names = (
        name
        for entity in entities
        for name in entity.names
        if normalize_text(name) in normalized_text
        and is_security_sensitive(_ANY_INTENT, [entity], name, language)
    )
    return sorted({*terms, *names})


def is_conversational(
    slots: Mapping[str, Any], vocabulary: Vocabulary, sentence: str, language: Language
) -> bool:
    """Return whether `sentence` is a question, only a name, or too short to be unmistakable."""
    intent, tokens = slots[INTENT_SLOT], language.tokenize_text(sentence)
    if is_query(intent):
        return True
    if intent == AUTOMATION_INTENT:  # A user-defined sentence requires only two words.
        is_question = "?" in sentence or any(find_phrases_at(tokens, 0, language.interrogatives))
        return is_question or len(tokens) < 2
    if not any(key in slots for key in _TARGET_SLOTS):
        return len(tokens) < _MIN_UNTARGETED_WORDS
    words = [token.key for token in tokens if token.key not in language.stop_words]
    entity = vocabulary.entities_by_id.get(slots.get("name", ""))
    texts = [*(entity.names if entity else ()), slots.get("area", ""), slots.get("floor", "")]
    names = ["".join(token.key for token in language.tokenize_text(text)) for text in texts]
    return len(words) < 2 or all(any(word in name for name in names) for word in words)
