"""Prints the triggers that recordings fire."""

import json
import sys
from collections.abc import Iterable
from itertools import chain
from threading import Event as StopEvent
from typing import TypeVar

import numpy as np

from wsbridge.app.config.root import Config
from wsbridge.app.offline import get_offline_source, run_offline
from wsbridge.app.speaker_actions import load_speaker_service
from wsbridge.audio.sources.stream import Stream
from wsbridge.core.cpu import get_core_count
from wsbridge.core.errors import SourceError
from wsbridge.core.events import Event
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.inference.client import InferenceClient, SecondPassClient
from wsbridge.inference.factory import load_file_recognizer, load_file_second_pass
from wsbridge.pipeline.recording import detect_speech
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.triggers.events import NearMiss, Triggered

E = TypeVar("E", bound=Event)

_PADDING_SECONDS = 3  # Silence at both ends; longer than any pause that a trigger requires


def collect_events(
    event_types: tuple[type[E], ...],
    config: Config,
    source: SourceConfig,
    recognizer: InferenceClient,
    audio: Iterable[Samples],
    second_pass: SecondPassClient | None = None,
    speakers: SpeakerService | None = None,
) -> list[tuple[float, E]]:
    """Return one recording's events of `event_types`, each with its time on a simulated clock."""
    events: list[tuple[float, E]] = []
    padding = [np.zeros(_PADDING_SECONDS * SAMPLE_RATE, np.float32)]

    def collect_event(now: float, event: Event) -> None:
        if isinstance(event, event_types):
            events.append((now, event))

    frames = detect_speech(chain(padding, audio, padding))
    run_offline(config, source, recognizer, frames, collect_event, second_pass, speakers)
    return events


def detect_triggers(
    config: Config,
    source: SourceConfig,
    recognizer: InferenceClient,
    audio: Iterable[Samples],
    second_pass: SecondPassClient | None = None,
    speakers: SpeakerService | None = None,
) -> list[Triggered | NearMiss]:
    """Return the outcomes for one recording. Raises `SourceError` if it cannot be read."""
    outcomes: list[tuple[float, Triggered | NearMiss]] = collect_events(
        (Triggered, NearMiss), config, source, recognizer, audio, second_pass, speakers
    )
    return [event for _, event in outcomes]


def print_matches(files: list[str], config: Config, slug: str | None) -> bool:
    """Return whether a trigger fired and every file could be read."""
    only_slug = config.sources[0].slug if len(config.sources) == 1 else None
    source = get_offline_source(config, slug or only_slug)
    recognizer = load_file_recognizer(config.model, source.language, min(get_core_count(), 4))
    second_pass = load_file_second_pass(config.model, source.language)
    speakers = load_speaker_service(config)
    has_fired, has_failed = False, False
    for file in files:
        try:
            audio = Stream(file, real_time=False).read(StopEvent())
            outcomes = detect_triggers(config, source, recognizer, audio, second_pass, speakers)
        except SourceError as error:
            print(error, file=sys.stderr)
            has_failed = True
            continue
        for event in outcomes:
            if isinstance(event, NearMiss):
                message = (
                    f'{file}: {event.trigger.id} did not fire for "{event.text}" {event.reason}'
                )
                print(message, file=sys.stderr)
                continue
            line = {
                "file": file,
                "trigger": event.trigger.id,
                "slots": event.slots,
                "speaker": event.speaker,
            }
            print(json.dumps(line, ensure_ascii=False), flush=True)
            has_fired = True
        if not outcomes:
            print(f"{file}: nothing resembles a trigger's sentence.", file=sys.stderr)
    return has_fired and not has_failed
