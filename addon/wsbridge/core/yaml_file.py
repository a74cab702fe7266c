"""Parses YAML with every scalar as a string, and records the line number of every key.

Implicit typing is disabled: it would read the password 0123 as 83, and the language `no` as false.
"""

import os
import re
from operator import eq
from pathlib import Path
from typing import Any

import yaml
from yaml.reader import ReaderError

from wsbridge.core.errors import ConfigError
from wsbridge.core.validators import describe_character, suggest_name
from wsbridge.core.yaml_loader import Loader, TypographyError

KeyPath = tuple[str | int, ...]

MAX_FILE_BYTES = 1_000_000
SECRETS_FILE_NAME = "secrets.yaml"
_MAX_VALUE_COUNT = 200_000  # Maximum number of values after alias expansion
_MAX_DEPTH = 20
_CORE_TAG_PREFIX = "tag:yaml.org,2002:"
# The add-on's options quote their tags, and Docker Compose writes ${NAME}.
_QUOTED_TAG = re.compile(r"(!secret|!env_var) (.+)|\$\{(\w+)\}")
_QUOTE_HINT = "Check the indentation, and quote text that starts with a symbol or contains ': '."


class YamlFile:
    """Reads the file at `path`, or parses `content` as if it were that file."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        self._line_numbers: dict[KeyPath, int] = {}
        self._value_count = 0
        self._secrets: dict[str, Any] | None = None
        self._secret_values: dict[KeyPath, Any] = {}
        root = self._compose_document(self._read_content() if content is None else content)
        self.data = None if root is None else self._convert_node(root, (), 0)

    def get_location(self, keys: KeyPath) -> str:
        """Return `file:line` for the key path `keys`, or for its nearest existing ancestor."""
        while keys and keys not in self._line_numbers:
            keys = keys[:-1]
        return f"{self.path}:{self._line_numbers.get(keys, 1)}"

    def redact_secrets(self, message: str, keys: KeyPath) -> str:
        """Remove the `!secret` and `!env_var` values at, above or below `keys` from `message`."""
        names = [key for key in keys if isinstance(key, str)]  # a single item has no index
        values = [
            value
            for path, value in self._secret_values.items()
            if all(map(eq, names, (key for key in path if isinstance(key, str))))
        ]
        while values:
            if isinstance(value := values.pop(), dict | list):
                values += value.values() if isinstance(value, dict) else value
            elif text := (value or "").strip():
                message = re.sub(rf"(?i)(?<!\w){re.escape(text)}(?!\w)", "<secret>", message)
        return message

    def _read_content(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise ConfigError(f"{self.path}: {error.strerror}.") from None
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError(f"{self.path}: must be at most 1 MB.")
        return content

    def _compose_document(self, content: bytes) -> yaml.Node | None:
        try:
            return Loader(content).get_single_node()
        except RecursionError:
            raise ConfigError(f"{self.path}: nested more than {_MAX_DEPTH} levels deep.") from None
        except yaml.MarkedYAMLError as error:
            line_number = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ConfigError(f"{self.path}:{line_number}: {_describe_error(error)}") from None
        except ReaderError as error:
            if error.encoding == "unicode" and error.character:
                character = describe_character(chr(error.character))
                raise ConfigError(f"{self.path}: contains {character}. Remove it.") from None
            raise ConfigError(f"{self.path}: not readable as text. Save it as UTF-8.") from None

    def _convert_node(self, node: yaml.Node, keys: KeyPath, depth: int) -> Any:
        self._value_count += 1
        self._line_numbers.setdefault(keys, node.start_mark.line + 1)
        if depth > _MAX_DEPTH:
            raise self._create_error(node, f"nested more than {_MAX_DEPTH} levels deep.")
        if self._value_count > _MAX_VALUE_COUNT:
            raise self._create_error(node, f"expands to more than {_MAX_VALUE_COUNT:,} values.")
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, keys, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [
                self._convert_node(item, (*keys, index), depth + 1)
                for index, item in enumerate(node.value)
            ]
        return self._convert_scalar(node, keys)

    def _convert_mapping(self, node: yaml.MappingNode, keys: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        explicit: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._create_error(key, f"a key must be plain text. {_QUOTE_HINT}")
            if key.tag == f"{_CORE_TAG_PREFIX}merge":
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(base, yaml.MappingNode):
                        raise self._create_error(key, "<< requires a section or a list of them.")
                    merged = self._convert_node(base, keys, depth) | merged
                continue
            if key.value in explicit:
                first_line = self._line_numbers[(*keys, key.value)]
                raise self._create_error(key, f"{key.value!r} is already set on line {first_line}.")
            self._line_numbers[(*keys, key.value)] = key.start_mark.line + 1
            explicit[key.value] = self._convert_node(value, (*keys, key.value), depth)
        return merged | explicit

    def _convert_scalar(self, node: yaml.Node, keys: KeyPath) -> Any:
        tag, argument = node.tag, node.value
        if self.path.name != SECRETS_FILE_NAME and (match := _QUOTED_TAG.fullmatch(argument)):
            tag, argument = match[1] or "!env_var", match[2] or match[3]
        if tag.startswith(_CORE_TAG_PREFIX):
            return None if tag == f"{_CORE_TAG_PREFIX}null" else node.value
        if tag == "!secret":
            self._secret_values[keys] = self._resolve_secret(node, argument)
        elif tag == "!env_var":
            self._secret_values[keys] = self._resolve_environment_variable(node, argument)
        else:
            raise self._create_error(
                node, "the tags are !secret and !env_var. Quote other text that starts with !."
            )
        return self._secret_values[keys]

    def _resolve_secret(self, node: yaml.Node, name: str) -> Any:
        path = self.path.with_name(SECRETS_FILE_NAME)
        if path == self.path or not path.is_file():
            raise self._create_error(node, f"!secret needs a plain value in {path}.")
        if self._secrets is None:
            data = YamlFile(path).data
            self._secrets = data if isinstance(data, dict) else {}
        if name not in self._secrets:
            hint = suggest_name(name, self._secrets)
            raise self._create_error(node, f"{path} has no such secret.{hint}")
        if self._secrets[name] is None:
            raise self._create_error(node, f"the secret is empty in {path}. Quote a leading #.")
        return self._secrets[name]

    def _resolve_environment_variable(self, node: yaml.Node, argument: str) -> str:
        name, _, default = argument.partition(" ")
        if name not in os.environ and not default:
            raise self._create_error(node, f"the environment variable {name} is not set.")
        return os.environ.get(name, default.strip())

    def _create_error(self, node: yaml.Node, message: str) -> ConfigError:
        return ConfigError(f"{self.path}:{node.start_mark.line + 1}: {message}")


def _describe_error(error: yaml.MarkedYAMLError) -> str:
    message = error.problem or ""
    if isinstance(error, TypographyError):
        return message
    if "'`'" in message:
        return "has Markdown's ``` fence or backticks. Remove them."
    # PyYAML quotes the offending token, which may be a password.
    message = re.sub(r" '[^'<][^']+'$", "", message)
    return f"not YAML: {message}. {_QUOTE_HINT}"
