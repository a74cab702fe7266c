"""Renders example commands for an area."""

from collections.abc import Mapping, Sequence

import hassil

from wsbridge.triggers.assist.safety import INTENT_SLOT, OWN_AREA_SLOT
from wsbridge.triggers.assist.vocabulary import Entity, Vocabulary
from wsbridge.triggers.grammar.templates import ListSlot, Template

_MAX_ENTITY_COUNT = 12


def list_examples(
    templates: Sequence[Template], vocabulary: Vocabulary, area_name: str | None
) -> tuple[str, ...]:
    """Return a command for each kind of device in the area, and one for each entity there.

    Only commands that turn off or close are shown, and those that lock, since they are never
    security-sensitive.
    """
    local = [entity for entity in vocabulary.entities if entity.area_name == area_name]
    domains = {entity.domain for entity in local} if area_name else set()
    examples: dict[str, str] = {}
    for template in templates:
        slots = template.fixed_slots
        intent, domain = slots[INTENT_SLOT], str(slots.get("domain"))
        is_local = intent == "HassTurnOff" and OWN_AREA_SLOT in slots and domain in domains
        if is_local and (text := _render_template(template, None)):
            examples.setdefault(domain, text)
        for entity in local[:_MAX_ENTITY_COUNT] if "name" in template.summary.slot_names else ():
            is_securing = intent == ("HassTurnOn" if entity.domain == "lock" else "HassTurnOff")
            is_required = is_securing and entity.id not in examples
            if is_required and (text := _render_template(template, entity)):
                examples[entity.id] = text
    return tuple(dict.fromkeys(" ".join(text.split()) for text in examples.values()))


def _render_template(template: Template, entity: Entity | None) -> str | None:
    return _render_expression(template.expression, template.references, entity)


def _render_expression(
    expression: hassil.Expression, references: Mapping[int, object], entity: Entity | None
) -> str | None:
    """Omit optional parts. Return None if it needs any slot value but the name of `entity`."""
    if isinstance(expression, hassil.TextChunk):
        return expression.original_text
    if isinstance(expression, hassil.Group):
        texts = [_render_expression(item, references, entity) for item in expression.items]
        valid = [text for text in texts if text is not None]
        if isinstance(expression, hassil.Alternative):
            return "" if "" in valid else next(iter(valid), None)
        separator = " " if isinstance(expression, hassil.Permutation) else ""
        return separator.join(valid) if valid == texts else None
    match references[id(expression)]:
        case Template() as rule:
            return _render_template(rule, entity)
        case ListSlot("name", values) if entity and any(x == entity.id for _, x in values.items):
            return entity.names[0]
    return None
