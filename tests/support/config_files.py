"""Loads config text through a file in the test's working directory."""

from pathlib import Path

import pytest

from wsbridge.app.config.load import load_config
from wsbridge.core.errors import ConfigError

KITCHEN = "sources:\n  - name: kitchen\n    microphone: default\n"


def load_text(text, encoding="utf-8"):
    Path("my.yaml").write_bytes(text.encode(encoding))
    return load_config(Path("my.yaml"))


def get_load_error(text):
    with pytest.raises(ConfigError) as exception_info:
        load_text(text)
    return str(exception_info.value)
