"""Loads files in the format of Home Assistant's `custom_sentences`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import voluptuous as vol
from hassil.util import check_excluded_context, check_required_context, merge_dict
from home_assistant_intents import get_intents, get_languages

from wsbridge.core.errors import ConfigError
from wsbridge.core.normalization import normalize_text
from wsbridge.core.schema import ListOf, prefix_error_path
from wsbridge.core.validators import IDENTIFIER, Flag, Location, QuotedText, Text, suggest_name
from wsbridge.core.yaml_file import YamlFile
from wsbridge.triggers.grammar.templates import (
    SlotList,
    Template,
    TemplateError,
    TemplateParser,
    ValueList,
    Wildcard,
)
from wsbridge.triggers.lists import (
    RULES_SCHEMA,
    convert_scalar,
    report_template_errors,
    validate_range,
    validate_template,
)


def _convert_value(value: Any) -> Any:
    """Give slot values the types that they have in Home Assistant."""
    if isinstance(value, dict):
        return {key: _convert_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_convert_value(item) for item in value]
    if str(value).lower() in ("true", "false") and not isinstance(value, QuotedText):
        return str(value).lower() == "true"
    is_line = isinstance(value, str) and value.isprintable() and value.strip()
    return convert_scalar(value) if is_line else value


def _create_section(keys: dict[Any, Any]) -> vol.All:
    """Return a section schema that drops null values and keys used only by Home Assistant."""
    return vol.All(
        vol.Any(dict, msg="must be a section of keys."),
        lambda section: {key: value for key, value in section.items() if value is not None},
        vol.Schema(keys, extra=vol.REMOVE_EXTRA),
    )


_MAPPING = vol.All(dict, _convert_value)
_VALUE = vol.All(
    lambda value: value if isinstance(value, dict) else {"in": value},
    _create_section(
        {vol.Required("in"): validate_template, "out": _convert_value, "context": _MAPPING}
    ),
)
_LISTS = {
    str: vol.All(
        _create_section({"values": [_VALUE], "range": validate_range, "wildcard": Flag()}),
        lambda definition: {key: value for key, value in definition.items() if value},
        vol.Length(1, 1, "needs exactly one of 'values', 'range' and 'wildcard: true'."),
    )
}
_DEFINITIONS = {"lists": _LISTS, "expansion_rules": RULES_SCHEMA}
_CONTEXT_KEYS = ("requires_context", "excludes_context")
_BLOCK = _create_section(
    {
        vol.Required("sentences"): ListOf(validate_template),
        **dict.fromkeys(("slots", *_CONTEXT_KEYS), _MAPPING),
        **_DEFINITIONS,
    }
)
_FILE = _create_section(
    {
        vol.Required(
            "language", "is missing or empty. Write its code, such as 'language: en'."
        ): Text(),
        "intents": {str: _create_section({vol.Required("data"): [_BLOCK]})},
        "skip_words": [Text()],
        **_DEFINITIONS,
    }
)


@dataclass(frozen=True)
class SentenceFile:
    path: Path
    data: dict[str, Any] = field(repr=False, hash=False)
    source: YamlFile = field(repr=False, compare=False)

    def iterate_blocks(self) -> Iterator[tuple[str, int, dict[str, Any]]]:
        """Yield (intent name, index, block of sentences)."""
        for name, intent in self.data.get("intents", {}).items():
            for index, block in enumerate(intent["data"]):
                yield name, index, block


def load_sentence_file(value: Any) -> SentenceFile:
    path = Location(must_be_file=True)(value)
    try:
        source = YamlFile(path)
    except ConfigError as error:
        raise vol.Invalid(str(error)) from None
    with _locate_errors(source):
        if source.data is None:
            raise vol.Invalid("is empty. It needs 'language' and 'intents'.")
        data = _FILE(source.data)
        for name in data.get("intents", ()):
            with prefix_error_path("intents", name):
                IDENTIFIER(name)
    return SentenceFile(path, data, source)


def parse_intents(
    files: Sequence[SentenceFile], lists: Mapping[str, SlotList]
) -> Iterator[tuple[str, str, Template]]:
    """Yield (intent name, sentence text, template). `lists` are the config's own."""
    languages = {file.data["language"] for file in files}
    scopes = {
        language: SentenceScope(
            language, [file.data for file in files if file.data["language"] == language], lists
        )
        for language in languages
    }
    for file_index, file in enumerate(files):
        scope = scopes[file.data["language"]]
        for name, block_index, block in file.iterate_blocks():
            parser = scope.get_parser(block)
            for index, text in enumerate(block["sentences"]):
                keys = ("intents", name, "data", block_index, "sentences", index)
                with (
                    _locate_errors(file.source, "sentence_files", file_index),
                    report_template_errors(*keys),
                ):
                    template = parser.parse_sentence(text)
                slots = block.get("slots", {})
                yield name, text, replace(template, fixed_slots=slots, skip_words=scope.skip_words)


class SentenceScope:
    """The rules, lists and skip words of one language: its files merged over the built-in ones."""

    def __init__(
        self,
        language: str,
        contents: Sequence[dict[str, Any]],
        config_lists: Mapping[str, SlotList],
    ) -> None:
        built_in = get_intents(language) if language in get_languages() else None
        self.definitions = _FILE({**(built_in or {}), "language": language, "intents": None})
        for content in contents:
            merge_dict(self.definitions, deepcopy(content | {"intents": {}}))
        self.config_lists = config_lists
        self.skip_words = frozenset(map(normalize_text, self.definitions.get("skip_words", ())))
        self.rule_cache: dict[object, Template] = {}
        self.value_lists: dict[tuple[int, ...], ValueList] = {}  # by the `id` of their values
        self._parsers: dict[str, _BlockParser] = {}

    def get_parser(self, block: dict[str, Any]) -> TemplateParser:
        key = repr([block.get(key) for key in (*_DEFINITIONS, *_CONTEXT_KEYS)])
        if key not in self._parsers:
            self._parsers[key] = _BlockParser(self, block)
        return self._parsers[key]


class _BlockParser(TemplateParser):
    """Parses lists on first use, keeping only the values whose context the block accepts."""

    def __init__(self, scope: SentenceScope, block: dict[str, Any]) -> None:
        self._scope = scope
        self._block = block
        self._list_definitions = scope.definitions.get("lists", {}) | block.get("lists", {})
        self._parsed_lists: dict[str, SlotList] = {}
        rules = scope.definitions.get("expansion_rules", {}) | block.get("expansion_rules", {})
        super().__init__(self._parsed_lists, rules, scope.rule_cache)

    def handle_repeated_slot(self, name: str) -> None:
        """Accept a repeated slot, as Home Assistant does. The last value applies."""

    def resolve_missing_list(self, name: str, slot: str) -> SlotList:
        if definition := self._list_definitions.get(name):
            # Stops the recursion of a value that references its own list
            self._parsed_lists[name] = Wildcard("")
            self._parsed_lists[name] = self._parse_list(name, definition)
            return self._parsed_lists[name]
        if name not in self._scope.config_lists:
            hint = suggest_name(name, [*self._list_definitions, *self._scope.config_lists])
            raise TemplateError(
                f"there is no list '{name}'.{hint} Define it under 'lists', here or in the config."
            )
        return self._scope.config_lists[name]

    def _parse_list(self, name: str, definition: dict[str, Any]) -> SlotList:
        if "values" not in definition:
            return definition.get("range") or Wildcard("")
        # hassil allows a missing key, which another slot or the source's area may supply.
        required, excluded = (self._block.get(key, {}) for key in _CONTEXT_KEYS)
        values = [
            value
            for value in definition["values"]
            if check_required_context(required, value.get("context"), allow_missing_keys=True)
            and check_excluded_context(excluded, value.get("context"))
        ]
        if (key := tuple(map(id, values))) not in self._scope.value_lists:
            try:
                items = [(self.parse_value(value["in"]), value.get("out")) for value in values]
            except TemplateError as error:
                raise TemplateError(f"in {{{name}}}: {error}") from None
            self._scope.value_lists[key] = ValueList(tuple(items))
        return self._scope.value_lists[key]


@contextmanager
def _locate_errors(source: YamlFile, *config_path: str | int) -> Iterator[None]:
    """Report a validation error with its line in `source`, at `config_path` in the config."""
    try:
        yield
    except vol.Invalid as error:
        keys = tuple(key if isinstance(key, int) else str(key) for key in error.path)
        name = ".".join(map(str, keys)) or "the file"
        message = f"{source.get_location(keys)}: {name}: {error.msg}"
        raise vol.Invalid(message, list(config_path)) from None
