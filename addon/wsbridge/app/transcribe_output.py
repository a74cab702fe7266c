"""Writes transcripts to standard output, or to one file for each recording."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from wsbridge.core.errors import ConfigError, UserError
from wsbridge.core.events import Event, Phrase, VoiceActivity
from wsbridge.formats.payloads import build_phrase_payload
from wsbridge.formats.rttm import format_rttm
from wsbridge.formats.subtitles import add_label, format_subtitles
from wsbridge.pipeline.speaker_labeler import resolve_speakers
from wsbridge.speakers.turns import build_turns
from wsbridge.words import get_text

Format: TypeAlias = Literal["text", "jsonl", "srt", "vtt", "rttm"]


class TranscriptWriter:
    """Validates the output options at construction, before any model is loaded."""

    def __init__(
        self, files: Sequence[Path], output_format: Format, output_directory: Path | None
    ) -> None:
        self._format = output_format
        self._needs_header = set(files) if len(files) > 1 and output_format == "text" else set()
        self._names = _assign_names(files, lambda file: file.name)
        self._stems = _assign_names(files, lambda file: file.stem)
        self._paths: dict[Path, Path] = {}
        if output_directory:
            self._paths = _assign_paths(self._stems, output_format, output_directory)
            try:
                for path in self._paths.values():
                    path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ConfigError(f"--output-dir {output_directory}: {error.strerror}.") from None
        elif len(files) > 1 and output_format in ("srt", "vtt"):
            raise ConfigError(
                f"--format {output_format} with several files needs --output-dir DIR."
            )

    def add_phrase(self, file: Path, phrase: Phrase) -> None:
        """Print `phrase` at once, if the output consists of lines on standard output."""
        if not self._paths and self._format in ("text", "jsonl"):
            if file in self._needs_header:
                self._needs_header.remove(file)
                print(f"==> {file} <==")
            print(self._format_phrases(file, [phrase]), end="", flush=True)

    def finish_file(self, file: Path, events: Sequence[Event]) -> None:
        if path := self._paths.get(file):
            try:
                path.write_text(self._format_file(file, events), "utf-8")
            except OSError as error:
                raise UserError(f"Cannot write {path}: {error.strerror}.") from None
        elif self._format in ("srt", "vtt", "rttm"):
            print(self._format_file(file, events), end="", flush=True)

    def _format_file(self, file: Path, events: Sequence[Event]) -> str:
        if self._format == "rttm":
            windows = [event for event in events if isinstance(event, VoiceActivity)]
            turns = build_turns(windows, resolve_speakers(events))
            return "".join(format_rttm(self._stems[file], turns))
        return self._format_phrases(file, [event for event in events if isinstance(event, Phrase)])

    def _format_phrases(self, file: Path, phrases: Sequence[Phrase]) -> str:
        labelled = ((phrase.words, phrase.speaker) for phrase in phrases)
        if self._format == "text":
            return "".join(f"{get_text(add_label(*item))}\n" for item in labelled)
        if self._format == "jsonl":
            name = self._names[file].encode(errors="replace").decode()  # JSON must be valid UTF-8.
            payloads = (build_phrase_payload(phrase, name, None) for phrase in phrases)
            return "".join(f"{json.dumps(payload, ensure_ascii=False)}\n" for payload in payloads)
        return "".join(format_subtitles(labelled, "srt" if self._format == "srt" else "vtt"))


def _assign_names(files: Sequence[Path], get_name: Callable[[Path], str]) -> dict[Path, str]:
    """Where `get_name` is ambiguous, use the path below the directory that those files share."""
    groups = defaultdict[str, list[Path]](list)  # By case-folded name, as on some file systems
    for file in files:
        groups[get_name(file).casefold()].append(file)
    names = {}
    for group in groups.values():
        root = os.path.commonpath([os.path.abspath(file.parent) for file in group])  # noqa: PTH100
        for file in group:
            names[file] = os.path.relpath(file, root) if len(group) > 1 else get_name(file)
    return names


def _assign_paths(
    names: dict[Path, str], output_format: Format, directory: Path
) -> dict[Path, Path]:
    suffix = "txt" if output_format == "text" else output_format
    paths: dict[Path, Path] = {}
    owners: dict[str, Path] = {}
    for file, name in names.items():
        path = paths[file] = directory / f"{'stdin' if str(file) == '-' else name}.{suffix}"
        if (owner := owners.setdefault(str(path).casefold(), file)) != file:
            raise ConfigError(f"{owner} and {file} would both be written to {path}. Rename one.")
    return paths
