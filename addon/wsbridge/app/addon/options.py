"""The add-on's options, which share the config file's structure and validation."""

import fileinput
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wsbridge.app.addon.supervisor import Supervisor
from wsbridge.app.config.load import parse_config
from wsbridge.app.config.root import Config
from wsbridge.core.errors import ConfigError
from wsbridge.core.validators import use_base_directory
from wsbridge.core.yaml_file import YamlFile

_ERROR_LOCATION = "Configuration tab"
_CONFIG_DIRECTORY = Path("/config")


@dataclass(frozen=True)
class Options:
    config: Config
    has_custom_broker: bool  # If false, the Supervisor provides the broker


def read_options(path: str, selected_input: str | None, supervisor: Supervisor) -> Options:
    """Read the Supervisor's JSON from `path`, or from standard input if that is `-`."""
    try:
        with fileinput.FileInput(path, encoding="utf-8") as lines:
            form = json.loads("".join(lines))
    except (OSError, ValueError) as error:
        raise ConfigError(f"The options in {path} are not readable: {error}") from None
    return parse_options(form, selected_input, supervisor)


def parse_options(
    form: Any, selected_input: str | None = None, supervisor: Supervisor | None = None
) -> Options:
    data = _remove_empty_fields(form)
    if supervisor and data.get("homeassistant", {}).get("intents_enabled"):
        data["homeassistant"] |= {"url": f"{supervisor.address}/core", "token": supervisor.token}
    for list_config in data.get("lists", []):
        list_config["values"] = [
            _parse_list_value(value) for value in list_config.get("values", [])
        ]
    for source in data.get("sources", []):
        if selected_input and str(source.get("microphone")).strip().casefold() == "default":
            # Prevents PulseAudio's fallback to another device
            source["microphone"] = selected_input
        if "pcm_sample_rate" in source:  # the form cannot have an optional section
            source["pcm"] = {"sample_rate": source.pop("pcm_sample_rate")}
    for trigger in data.get("triggers", []):
        keys = [key for key in trigger if key.startswith("dictation_")]
        section = {key.removeprefix("dictation_"): trigger.pop(key) for key in keys}
        if any(section.values()) and trigger.get("dictation", True):
            trigger["dictation"] = section
    for channel in data.get("slack", {}).get("channels", []):
        if channel.get("triggers") == []:  # an empty list means that the form field was cleared
            del channel["triggers"]
    with use_base_directory(_CONFIG_DIRECTORY):
        config = parse_config(data, lambda _: _ERROR_LOCATION)
    if not (config.sources or config.wyoming.enabled):
        raise ConfigError(
            f"{_ERROR_LOCATION}: sources: needs at least one, with a microphone or url."
        )
    return Options(config, has_custom_broker="host" in data.get("mqtt", {}))


def _parse_list_value(value: Any) -> Any:
    """Parse `{in: ..., out: ...}`, which arrives as a string since a form field has one type."""
    if str(value).startswith("{"):
        with suppress(ConfigError):  # validation then rejects the string, with its key path
            return YamlFile(_CONFIG_DIRECTORY / "options", str(value).encode()).data
    return value


def _remove_empty_fields(value: Any) -> Any:
    """Drop empty strings, which the form sends for fields that were cleared."""
    if isinstance(value, dict):
        return {key: _remove_empty_fields(item) for key, item in value.items() if item != ""}
    if isinstance(value, list):
        return [_remove_empty_fields(item) for item in value]
    return value
