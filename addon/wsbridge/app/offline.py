"""Runs the service's own pipeline and trigger detection over a recording, on a simulated clock."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace

from wsbridge.app.config.root import Config
from wsbridge.audio.batching import AudioChunk
from wsbridge.core.bus import EventBus
from wsbridge.core.clock import SimulatedClock
from wsbridge.core.events import Event
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS
from wsbridge.core.tasks import TaskSupervisor
from wsbridge.inference.client import InferenceClient, SecondPassClient
from wsbridge.pipeline.recording import Frames
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.triggers.service import TriggerService


def get_offline_source(config: Config, slug: str | None = None) -> SourceConfig:
    """Return the source named `slug`, or one with the config's own language and engine settings."""
    default = SourceConfig(
        name="recording", pipe="-", language=config.model.language, settings=config.settings
    )
    return next((source for source in config.sources if source.slug == slug), default)


def run_offline(
    config: Config,
    source: SourceConfig,
    recognizer: InferenceClient,
    audio: Iterable[Frames],
    on_event: Callable[[float, Event], None],
    second_pass: SecondPassClient | None = None,
    speakers: SpeakerService | None = None,
) -> None:
    """Play `audio` to `source`, and call `on_event` with each event and its publication time.

    All times are seconds from the start of the recording.
    """
    clock, bus, tasks = SimulatedClock(), EventBus(), TaskSupervisor()
    events: list[tuple[float, Event]] = []
    bus.subscribe(Event, lambda event: events.append((clock.now, event)))
    pipeline = SourcePipeline(source, recognizer, bus, clock, second_pass, speakers=speakers)
    trigger_configs = config.triggers
    if source not in config.sources:  # The ad hoc source receives the triggers of all sources.
        trigger_configs = tuple(replace(item, sources=(source.slug,)) for item in config.triggers)
    triggers = TriggerService(
        trigger_configs,
        config.lists,
        (source,),
        config.model,
        recognizer,
        bus,
        clock,
        tasks,
        second_pass,
        speakers,
    )

    def deliver_events() -> None:
        """Call `on_event` outside the bus, which would log and suppress its exceptions."""
        while events:
            on_event(*events.pop(0))

    async def play_audio() -> None:
        frame_count = 0
        for samples, probabilities in audio:
            for frame, value in zip(samples.reshape(-1, FRAME_SAMPLES), probabilities, strict=True):
                frame_count += 1
                await asyncio.sleep(frame_count * FRAME_SECONDS - clock.now)
                pipeline.process_chunk(AudioChunk(frame, [value], clock.now))
            deliver_events()
        await asyncio.sleep(FRAME_SECONDS)
        await pipeline.flush()
        await triggers.stop()
        deliver_events()
        tasks.shutdown_requested.set()

    async def run_tasks() -> None:
        await triggers.start()
        tasks.spawn_task(pipeline.run())
        tasks.spawn_task(play_audio())
        await tasks.shutdown_requested.wait()
        await tasks.cancel_all()

    clock.run(run_tasks())
