"""Loads the model as the service does, and benchmarks it on continuous speech."""

import asyncio
import time
from collections.abc import Iterator
from threading import Event

from wsbridge.app.config.root import Config
from wsbridge.app.demo import CLIP
from wsbridge.app.doctor.capacity import assess_capacity
from wsbridge.app.doctor.findings import (
    DEVICE_NAMES,
    Finding,
    create_failure,
    create_success,
    create_warning,
)
from wsbridge.asr.cache import is_converted
from wsbridge.asr.parakeet.selection import Selection, select_second_pass
from wsbridge.asr.settings import AUTO, is_parakeet
from wsbridge.audio.sources.stream import Stream
from wsbridge.core.errors import DownloadError, ModelError, RecognitionError
from wsbridge.core.events import AudioLost, Finalized
from wsbridge.core.samples import FRAME_SAMPLES
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.inference.supervisor import WorkerSupervisor
from wsbridge.pipeline.recording import detect_speech
from wsbridge.pipeline.transcriber import Transcriber

_BENCHMARK_SECONDS = 3.0
_PAUSE_FRAME_COUNT = 12  # Pause length that gives the clip the inference load of a conversation
_MIN_SOURCE_COUNT = 2  # Concurrent replays reveal contention between worker slots


def check_model(config: Config, deadline: float) -> Iterator[Finding]:
    try:
        # Leave one second to kill a hung worker process.
        timeout_seconds = deadline - time.monotonic() - 1
        yield from asyncio.run(asyncio.wait_for(_load_and_benchmark(config), timeout_seconds))
    except DownloadError as error:
        yield create_failure(str(error))
    except ModelError as error:
        yield create_failure(
            str(error), "Check model.name and model.device; 'base' and 'cpu' work."
        )
    except RecognitionError:
        yield create_failure("the model loads, but inference fails", "Choose a smaller model.name.")
    yield _check_second_pass(config)


def _check_second_pass(config: Config) -> Finding:
    """Report the service's selection without loading a second copy of the model."""
    from wsbridge.asr.local import select_device
    from wsbridge.asr.parakeet.loading import get_format_name
    from wsbridge.asr.parakeet.resources import check_resources

    selection = select_second_pass(config.model, config.languages)
    text = f"second pass: {selection.describe_choice()}"
    if not (selection.config and is_parakeet(selection.config.name)):
        return create_success(text)
    if shortage := check_resources():
        if config.model.second_pass == AUTO:
            text = f"second pass: {Selection(shortage).describe_choice()}"
            return create_warning(
                text, "Phrases have more errors. model.second_pass: off accepts that."
            )
        return create_warning(f"{text}, but {shortage}", "Set model.second_pass to auto.")
    if select_device(selection.config) == "cuda":
        text += "; it uses the GPU (CUDA), or the CPU if the service's log reports a CUDA failure"
    else:
        text += "; it runs on the CPU"
    if not is_converted(selection.config.name, get_format_name()):
        text += "; the service prepares it in the background (a download of 2.5 GB)"
    return create_success(text)


async def _load_and_benchmark(config: Config) -> list[Finding]:
    languages = config.languages
    recognizer, start_time = (
        WorkerSupervisor(config.model, languages, wait_online=False),
        time.monotonic(),
    )
    tasks = [
        asyncio.create_task(coroutine)
        for coroutine in (recognizer.run(), recognizer.wait_until_ready())
    ]
    await next(asyncio.as_completed(tasks))
    names = " and ".join(dict.fromkeys(map(config.model.get_location, languages)))
    seconds, device_name = time.monotonic() - start_time, DEVICE_NAMES[recognizer.device]
    loaded = create_success(f"{names} loaded in {seconds:.1f} s on {device_name}")

    # The clip is English, but the benchmark must use the service's model variant.
    is_same_model = config.model.get_location("en") == config.model.get_location(languages[0])
    benchmark = _Benchmark(recognizer, "en" if is_same_model else AUTO)
    settings = config.sources[0].settings if config.sources else config.settings
    load = await benchmark.measure_load(settings)
    live_load = load if settings == EngineConfig() else await benchmark.measure_load(EngineConfig())
    if not benchmark.has_recognized_words:
        return [
            create_failure(f"{names} recognizes no word in a test clip", "Try model.name: base.")
        ]
    return [loaded, *assess_capacity(config, load, live_load)]


class _Benchmark:
    """Replays the demo clip, with shortened pauses, through the engine on a simulated clock."""

    def __init__(self, recognizer: WorkerSupervisor, language: str) -> None:
        self.has_recognized_words = False
        self._recognizer = recognizer
        self._language = language
        frames = [
            frame
            for samples, values in detect_speech(Stream(str(CLIP), real_time=False).read(Event()))
            for frame in zip(samples.reshape(-1, FRAME_SAMPLES), values, strict=True)
        ]
        self._frames = [
            frame
            for index, frame in enumerate(frames)
            if any(
                probability >= 0.5
                for _, probability in frames[max(index - _PAUSE_FRAME_COUNT, 0) : index + 1]
            )
        ]

    async def measure_load(self, settings: EngineConfig) -> float:
        """Return the recognizer utilization of one source with continuous speech."""
        initial_busy_seconds = self._recognizer.scheduler.busy_seconds
        source_count = max(self._recognizer.scheduler.slot_count, _MIN_SOURCE_COUNT)
        replays = [self._replay_clip(settings) for _ in range(source_count)]
        audio_seconds = sum(await asyncio.gather(*replays))
        return (self._recognizer.scheduler.busy_seconds - initial_busy_seconds) / audio_seconds

    async def _replay_clip(self, settings: EngineConfig) -> float:
        engine, deadline = Engine(settings, self._language), time.monotonic() + _BENCHMARK_SECONDS
        events: list[object] = []
        transcriber = Transcriber(engine, self._recognizer, events.append)
        task = asyncio.create_task(transcriber.run())
        for samples, probability in self._frames:
            if time.monotonic() < deadline or engine.now < 1:
                transcriber.process_audio(samples, [probability])
                await transcriber.wait_until(lambda: engine.needs_audio)
        await transcriber.flush()
        task.cancel()
        if any(isinstance(event, AudioLost) for event in events):
            raise RecognitionError
        self.has_recognized_words |= any(isinstance(event, Finalized) for event in events)
        return engine.now
