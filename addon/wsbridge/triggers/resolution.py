"""Resolves the trigger sections of a config against each other and against its sources."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from voluptuous import Invalid

from wsbridge.core.schema import prefix_error_path
from wsbridge.pipeline.settings import SourceConfig, SourceNames
from wsbridge.triggers.grammar.templates import (
    SlotList,
    Template,
    TemplateParser,
    check_common_mistakes,
)
from wsbridge.triggers.lists import ListConfig, report_template_errors
from wsbridge.triggers.sentence_files import SentenceFile, parse_intents
from wsbridge.triggers.settings import MAX_SENTENCE_COUNT, TriggerConfig

# YAML aliases and permutations can make a small file expensive, so totals are limited too.
_MAX_TOTAL_CHARACTERS = 1_000_000
_MAX_TOTAL_SIZE = 500_000


def resolve_triggers(
    triggers: Sequence[TriggerConfig],
    lists: Sequence[ListConfig],
    names: SourceNames,
    rules: Mapping[str, str] | None = None,
    files: Sequence[SentenceFile] = (),
) -> tuple[TriggerConfig, ...]:
    """Return `triggers` with templates and source slugs, plus a trigger per intent in `files`.

    An intent with the id of a trigger adds its sentences to that trigger.
    """
    triggers = [trigger for trigger in triggers if not trigger.is_from_file]
    _check_text_limits(triggers, lists, files)
    slot_lists: dict[str, SlotList] = {}
    for index, list_config in enumerate(lists):
        with prefix_error_path("lists", index):
            slot_lists[list_config.name] = list_config.slot_list

    parser = TemplateParser(slot_lists, rules or {})
    resolved: dict[str, TriggerConfig] = {}
    templates: dict[str, list[Template]] = {}
    for index, trigger in enumerate(triggers):
        with prefix_error_path("triggers", index):
            resolved[trigger.id] = replace(trigger, sources=names.resolve_slugs(trigger.sources))
            for sentence_index, text in enumerate(trigger.sentences):
                with report_template_errors("sentences", sentence_index):
                    check_common_mistakes(text)
                    templates.setdefault(trigger.id, []).append(parser.parse_sentence(text))

    intent_texts: dict[str, list[str]] = {}
    for name, text, template in parse_intents(files, slot_lists):
        templates.setdefault(name, []).append(template)
        intent_texts.setdefault(name, []).append(text)
    for name, texts in intent_texts.items():
        resolved.setdefault(name, TriggerConfig(id=name, sentences=(*texts,), is_from_file=True))

    size = sum(template.summary.size for group in templates.values() for template in group)
    _check_limit(size, _MAX_TOTAL_SIZE, "parts in its sentences, counting every order of a group")
    parsed = [replace(trigger, templates=(*templates[name],)) for name, trigger in resolved.items()]
    return set_default_sources(parsed, names.sources)


def set_default_sources(
    triggers: Sequence[TriggerConfig], sources: Sequence[SourceConfig]
) -> tuple[TriggerConfig, ...]:
    """Return `triggers` with those of `sources` that accept commands as their default sources."""
    accepting = frozenset(source.slug for source in sources if source.accept_commands)
    return tuple(replace(item, default_sources=accepting if sources else None) for item in triggers)


def _check_text_limits(
    triggers: Sequence[TriggerConfig], lists: Sequence[ListConfig], files: Sequence[SentenceFile]
) -> None:
    texts = [text for trigger in triggers for text in trigger.sentences]
    texts += [
        x for file in files for *_, block in file.iterate_blocks() for x in block["sentences"]
    ]
    _check_limit(len(texts), MAX_SENTENCE_COUNT, "sentences")
    texts += [text for list_config in lists for text, _ in list_config.values]
    _check_limit(sum(map(len, texts)), _MAX_TOTAL_CHARACTERS, "characters in sentences and lists")


def _check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise Invalid(f"a config may have at most {limit:,} {unit}, not {count:,}.", ["triggers"])
