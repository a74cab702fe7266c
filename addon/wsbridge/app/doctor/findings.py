"""The result of a diagnostic check, and its formatting."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["ok", "skip", "warn", "FAIL"]


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    fix: str = ""

    def format_lines(self, subject: str) -> list[str]:
        first_line, *other_lines = f"{subject}: {self.text}".splitlines()
        other_lines += [f"Fix: {self.fix}"] if self.fix else []
        return [f"{self.level:4}  {_sanitize_line(first_line)}"] + [
            f"      {_sanitize_line(line)}" for line in other_lines
        ]


DEVICE_NAMES: dict[str | None, str] = {"cpu": "the CPU", "cuda": "the GPU (CUDA)"}


def create_success(text: str) -> Finding:
    return Finding("ok", text)


def create_skip(text: str) -> Finding:
    return Finding("skip", text)


def create_warning(text: str, fix: str = "") -> Finding:
    return Finding("warn", text, fix)


def create_failure(text: str, fix: str = "") -> Finding:
    """`fix` may be omitted only if `text` contains the fix."""
    return Finding("FAIL", text, fix)


def _sanitize_line(line: str) -> str:
    """Replace the home directory, which contains the user name, and control characters."""
    line = re.sub(rf"(?<![\w/]){re.escape(str(Path.home()))}/", "~/", line)
    return "".join(character if character.isprintable() else " " for character in line)
