"""Builds the triggers from `home-assistant-intents` and a home's vocabulary."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from home_assistant_intents import get_intents, get_languages

from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.assist.examples import list_examples
from wsbridge.triggers.assist.safety import AUTOMATION_INTENT, INTENT_SLOT, OWN_AREA_SLOT
from wsbridge.triggers.assist.trigger import PREFIX_SLOT, AssistTrigger
from wsbridge.triggers.assist.vocabulary import Vocabulary, convert_to_list
from wsbridge.triggers.grammar.templates import Template, TemplateError, escape_text
from wsbridge.triggers.sentence_files import SentenceScope

log = logging.getLogger(__name__)

_MAX_NAME_LENGTH = 200
_LIST_REFERENCE = re.compile(r"\{([^\W\d][\w-]*)")
_DOMAINS_BY_INTENT_PREFIX = {
    "HassClimate": "climate",
    "HassFan": "fan",
    "HassGetWeather": "weather",
    "HassLawnMower": "lawn_mower",
    "HassMedia": "media_player",
    "HassSetVolume": "media_player",
    "HassVacuum": "vacuum",
}


def is_supported(intent: str) -> bool:
    """Return False for timer intents, whose handler only a voice satellite can register."""
    return "Timer" not in intent


def select_language(source: SourceConfig, model: ModelConfig, home_language: str) -> str | None:
    """Return the key of the sentences for `source`, preferring the home's regional variant."""
    code = "en" if model.translate else source.language
    code = home_language.partition("-")[0] if code == AUTO else code
    keys = [key for key in get_languages() if key.partition("-")[0] == code]
    return home_language if home_language in keys else min(keys, default=None)


def build_assist_triggers(
    vocabulary: Vocabulary,
    sources: Sequence[SourceConfig],
    model: ModelConfig,
    prefixes: tuple[str, ...],
    allows_security_sensitive: bool,
) -> tuple[AssistTrigger, ...]:
    """Return one trigger for each language of the sources that accept commands."""
    slugs: dict[str, list[str]] = {}
    for source in sources:
        if source.accept_commands and (key := select_language(source, model, vocabulary.language)):
            slugs.setdefault(key, []).append(source.slug)
    triggers = []
    for key in slugs:
        built_in = get_intents(key) or {}
        templates = tuple(_parse_templates(built_in, vocabulary, prefixes))
        triggers.append(
            AssistTrigger(
                id=f"assist.{key}",  # No config can contain this id.
                sentences=("Assist's own sentences",),
                sources=tuple(slugs[key]),
                security_sensitive=False,  # `is_match_sensitive` classifies each match
                language=key.partition("-")[0],
                templates=templates,
                assist_language=key,
                prefixes=prefixes,
                allows_security_sensitive=allows_security_sensitive,
                vocabulary=vocabulary,
                examples={
                    slug: list_examples(templates, vocabulary, vocabulary.source_areas.get(slug))
                    for slug in slugs[key]
                },
                miss_reply=built_in["responses"].get("errors", {}).get("no_intent", ""),
            )
        )
    return tuple(triggers)


def _parse_templates(
    built_in: dict[str, Any], vocabulary: Vocabulary, prefixes: tuple[str, ...]
) -> Iterator[Template]:
    entity_ids = {  # Assist chooses between entities that differ only in their area.
        (name, entity.domain, entity.device_class or ""): entity.id
        for entity in vocabulary.entities
        for name in entity.names
    }
    values = {
        "name": [
            value | {"out": entity_id, "context": {"domain": domain, "device_class": device_class}}
            for (name, domain, device_class), entity_id in entity_ids.items()
            for value in _build_values([name])
        ],
        "area": _build_values(vocabulary.area_names),
        "floor": _build_values(vocabulary.floor_names),
        PREFIX_SLOT: _build_values(prefixes),
    }
    lists = {name: {"values": items} for name, items in values.items()}
    scope = SentenceScope(built_in["language"], [{"lists": lists}], {})
    for intent, block in _iterate_blocks(built_in, vocabulary):
        slots = {**block.get("slots", {}), INTENT_SLOT: intent}
        if "area" in block.get("requires_context", {}):
            slots[OWN_AREA_SLOT] = True
        parser = scope.get_parser(block)
        for text in block["sentences"]:
            try:
                template = parser.parse_sentence(f"[{{{PREFIX_SLOT}}}] ({text})")
            except TemplateError as error:
                level = logging.WARNING if intent == AUTOMATION_INTENT else logging.DEBUG
                log.log(level, "Ignored Home Assistant's sentence %r: %s", text, error)
            else:
                yield replace(template, fixed_slots=slots, skip_words=scope.skip_words)


def _iterate_blocks(
    built_in: dict[str, Any], vocabulary: Vocabulary
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (intent, block of sentences), except for kinds of device that the home lacks."""
    for text in vocabulary.automation_sentences:
        lists = {name: {"wildcard": True} for name in _LIST_REFERENCE.findall(text)}
        yield AUTOMATION_INTENT, {"sentences": [text], "lists": lists}
    exposed_domains = {entity.domain for entity in vocabulary.entities}
    for intent, definition in built_in["intents"].items():
        implied = [x for key, x in _DOMAINS_BY_INTENT_PREFIX.items() if intent.startswith(key)]
        for block in definition["data"] if is_supported(intent) else ():
            context = block.get("requires_context", {}) | block.get("slots", {})
            domains = convert_to_list(context.get("domain")) or implied
            if not domains or exposed_domains.intersection(domains):
                yield intent, block


def _build_values(names: Iterable[str]) -> list[dict[str, Any]]:
    """Return escaped list values for `names`, omitting those without a letter or digit."""
    texts = (" ".join(name.split()) for name in names if len(name) <= _MAX_NAME_LENGTH)
    return [{"in": escape_text(text), "out": text} for text in texts if any(map(str.isalnum, text))]
