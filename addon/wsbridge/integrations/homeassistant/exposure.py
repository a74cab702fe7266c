"""Limits the speech that automations' triggers can publish when `mqtt.publish` lacks `phrase`.

Any client of the broker can register sentences, and a trigger's payload contains the matched text.
Without limits, a wildcard after each common word would publish nearly every phrase.
"""

from collections.abc import Iterable, Iterator
from itertools import permutations, product
from math import factorial, prod

import hassil

from wsbridge.triggers.grammar.templates import Template, Wildcard
from wsbridge.triggers.settings import TriggerConfig

MAX_EXPANSIONS = 10_000
MAX_OPEN_EXPANSIONS = 50  # Limit on expansions with a wildcard or `match: anywhere`
MIN_LITERAL_BYTES = 8  # Minimum UTF-8 size of the letters beside a wildcard; "computer" has 8
_WILDCARD = "\0"
_HINT = "Put the trigger in the wsbridge config, or add phrase to mqtt.publish."


def find_violations(triggers: Iterable[TriggerConfig]) -> Iterator[tuple[TriggerConfig, str]]:
    """Yield each resolved trigger that exceeds a limit, and why. Earlier ones take precedence."""
    total_count = open_count = 0
    for trigger in triggers:
        counts = [_count_expansions(template.expression) for template in trigger.templates]
        open_templates = {
            template: count
            for template, count in zip(trigger.templates, counts, strict=True)
            if trigger.match == "anywhere" or _has_wildcard(template)
        }
        reason: str | None
        if trigger.alert or trigger.dictation:
            reason = "an automation's trigger cannot have alert or dictation"
        elif total_count + sum(counts) > MAX_EXPANSIONS:
            reason = f"automations may have {MAX_EXPANSIONS:,} sentence variants in total"
        elif open_count + sum(open_templates.values()) > MAX_OPEN_EXPANSIONS:
            reason = (
                f"automations may have {MAX_OPEN_EXPANSIONS} sentence variants in total "
                "that have a wildcard or match anywhere"
            )
        else:
            reason = _check_wildcards(trigger)
        if reason:
            yield trigger, f"While mqtt.publish lacks phrase, {reason}. {_HINT}"
        else:
            total_count += sum(counts)
            open_count += sum(open_templates.values())


def _check_wildcards(trigger: TriggerConfig) -> str | None:
    for template in filter(_has_wildcard, trigger.templates):
        if trigger.match == "anywhere":
            return "a sentence that matches anywhere cannot have a wildcard"
        for text in _expand_expression(template.expression, template):
            if text.startswith(_WILDCARD):
                return "a sentence cannot begin with a wildcard"
            if _WILDCARD in text and len(text.replace(_WILDCARD, "").encode()) < MIN_LITERAL_BYTES:
                return f"a wildcard needs at least {MIN_LITERAL_BYTES} fixed letters beside it"
    return None


def _has_wildcard(template: Template) -> bool:
    return any(isinstance(slot, Wildcard) for slot in template.references.values())


def _count_expansions(expression: hassil.Expression) -> int:
    """Count the variants of `expression` without enumerating them. A slot counts as one."""
    match expression:
        case hassil.Alternative(items):
            return sum(map(_count_expansions, items))
        case hassil.Permutation(items):
            return prod(map(_count_expansions, items)) * factorial(len(items))
        case hassil.Group(items):
            return prod(map(_count_expansions, items))
    return 1


def _expand_expression(expression: hassil.Expression, template: Template) -> list[str]:
    """Return the letters of each variant, with `_WILDCARD` for a wildcard and no other slots."""
    if isinstance(expression, hassil.TextChunk):
        return ["".join(filter(str.isalpha, expression.original_text))]
    if not isinstance(expression, hassil.Group):
        return [_WILDCARD * isinstance(template.references[id(expression)], Wildcard)]
    parts = [_expand_expression(item, template) for item in expression.items]
    if isinstance(expression, hassil.Alternative):
        return [text for part in parts for text in part]
    orders = permutations(parts) if isinstance(expression, hassil.Permutation) else [parts]
    return ["".join(texts) for order in orders for texts in product(*order)]
