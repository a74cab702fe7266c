"""Locates and loads the config file, and formats its validation errors."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from platformdirs import user_config_path
from voluptuous import Invalid, MultipleInvalid

from wsbridge.app.config.root import Config
from wsbridge.core.errors import ConfigError
from wsbridge.core.schema import ListOf, Section
from wsbridge.core.validators import Location, use_base_directory
from wsbridge.core.yaml_file import SECRETS_FILE_NAME, KeyPath, YamlFile
from wsbridge.engine.settings import PAPER_NAMES

_MAX_ERROR_COUNT = 20
_QUOTED_URL = re.compile(r"'[^\s']*(?:://|:\S+@|[?&]\w+=).*'")


def load_config(path: Path | None, *, needs_sources: bool = True) -> Config:
    """Load `path` or the default file. Without `needs_sources`, the file is optional."""
    default_paths = [Path("config.yaml"), user_config_path("wsbridge") / "config.yaml"]
    path = path or next((candidate for candidate in default_paths if candidate.exists()), None)
    if path is None and not needs_sources:
        return Config()
    if path is None:
        raise ConfigError(
            f"There is no ./{default_paths[0]} or {default_paths[1]}. "
            "Name a file with -c, or create one:\n\n"
            "sources:\n  - name: kitchen\n    microphone: default"
        )
    return build_config(YamlFile(path), needs_sources=needs_sources)


def build_config(file: YamlFile, *, needs_sources: bool = True) -> Config:
    path = file.path
    with use_base_directory(path.absolute().parent):
        config = parse_config(file.data or {}, file.get_location, file.redact_secrets)
    if needs_sources and not (config.sources or config.wyoming.enabled):
        raise ConfigError(
            f"{file.get_location(('sources',))}: sources: needs at least one, "
            "with a name and a microphone, url or pipe."
        )
    _check_data_directory(config.data_dir, file)
    return replace(config, path=path)


def list_config_files(source: Config | YamlFile) -> list[Path]:
    """Return the files that loading `source` reads, including missing and invalid ones."""
    if not (path := source.path):
        return []
    files = [path, path.with_name(SECRETS_FILE_NAME)]
    if isinstance(source, Config):
        files += (file.path for file in source.sentence_files)
    elif isinstance(source.data, dict):
        with suppress(Invalid), use_base_directory(path.absolute().parent):
            files += ListOf(Location())(source.data.get("sentence_files"))
    return files


def parse_config(
    data: Any,
    get_location: Callable[[KeyPath], str] = lambda _: "config",
    redact_secrets: Callable[[str, KeyPath], str] = lambda message, _: message,
) -> Config:
    def format_error(error: Invalid) -> str:
        keys = cast(KeyPath, tuple(error.path))
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key:.64}" for key in keys)
        name = repr(name.removeprefix("."))[1:-1] or "the file"  # escapes control characters
        message = _QUOTED_URL.sub("a URL", redact_secrets(error.msg, keys))
        return f"{get_location(keys)}: {name}: {message}"

    try:
        config: Config = Section(Config, PAPER_NAMES)(data)
    except Invalid as error:
        errors = error.errors if isinstance(error, MultipleInvalid) else [error]
        raise ConfigError("\n".join(map(format_error, errors[:_MAX_ERROR_COUNT]))) from None
    return config


def _check_data_directory(data_directory: Path, file: YamlFile) -> None:
    """Reject a relative `data_dir` that exists only relative to the working directory."""
    other_directory = Path((file.data or {}).get("data_dir") or data_directory)
    has_data = any(any(other_directory.glob(name)) for name in ("instance", "*.db", "*.muted"))
    if has_data and not data_directory.exists():
        raise ConfigError(
            f"{file.get_location(('data_dir',))}: data_dir: is relative to the config file, but "
            f"the data is in {other_directory.absolute()}. Write that path, or move the directory "
            f"to {data_directory}."
        )
