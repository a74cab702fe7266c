"""Concurrent inference over the windows of a recording."""

import asyncio
import random
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from tests.support.scripted_recognizer import ScriptedRecognizer
from wsbridge.core.errors import RecognitionError
from wsbridge.core.events import Finalized, Phrase
from wsbridge.engine.settings import EngineConfig
from wsbridge.pipeline.recording import RecordingQueue


async def generate_whole_audio(script):
    samples, probabilities = zip(*script.generate_frames(), strict=True)
    yield np.concatenate(samples), list(probabilities)


@pytest.mark.parametrize("seed", range(5))
async def test_words_are_ordered_for_any_batching_and_completion_order(seed):
    rng, events, active_windows, concurrency = random.Random(seed), [], [], []
    sentences = [" ".join(f"w{n}x{i}" for i in range(rng.randint(1, 90))) for n in range(8)]
    script = ScriptedRecognizer.from_parts(
        *(part for text in sentences for part in (text, rng.uniform(0.4, 4)))
    )

    async def generate_audio():
        frames = script.generate_frames()
        while batch := list(islice(frames, rng.randint(1, 160))):
            samples, probabilities = zip(*batch, strict=True)
            yield np.concatenate(samples), list(probabilities)

    async def recognize_window(window):
        active_windows.append(window.start)
        concurrency.append(len(active_windows))
        for _ in range(rng.randint(1, 20)):
            await asyncio.sleep(0)
        active_windows.remove(window.start)
        return script.recognize_window(window)

    queue = RecordingQueue(EngineConfig(mode="longest"), "en", recognize_window, slot_count=2)
    await queue.run(queue.prefetch_windows(generate_audio()), queue.emit_events(events.append))
    words = [word.text for event in events if isinstance(event, Finalized) for word in event.words]
    assert words == [word.text for word in script.words]
    assert max(concurrency) == 2
    assert len({window.start for window in script.windows}) == len(script.windows)


async def test_detected_language_carries_over_to_prefetched_windows():
    script = ScriptedRecognizer.from_parts("eins zwei", 3, "drei vier", 3, "ja", 3)
    events, requests = [], []

    async def recognize_window(window):
        hypothesis = script.recognize_window(window)
        requests.append((hypothesis.words[0].key, window.previous_language))
        is_ambiguous = len(hypothesis.words) == 1
        language = (window.previous_language or "nl") if is_ambiguous else "de"
        return replace(hypothesis, language=language)

    queue = RecordingQueue(EngineConfig(mode="longest"), "auto", recognize_window, slot_count=2)
    await queue.run(
        queue.prefetch_windows(generate_whole_audio(script)), queue.emit_events(events.append)
    )
    assert [event.language for event in events if isinstance(event, Phrase)] == ["de"] * 3
    assert requests == [("eins", None), ("drei", None), ("ja", None), ("ja", "de")]


async def test_next_recording_fills_a_free_slot_and_keeps_its_own_words():
    scripts = [ScriptedRecognizer.from_parts(text, 1) for text in ("one two", "ten six")]
    pending_scripts, barrier, outputs = list(scripts), asyncio.Barrier(2), ([], [])

    async def recognize_window(window):
        script = pending_scripts.pop(0)
        await barrier.wait()
        return script.recognize_window(window)

    async def prefetch_recordings():
        for script in scripts:
            await queue.prefetch_windows(generate_whole_audio(script))

    async def emit_recordings():
        for events in outputs:
            await queue.emit_events(events.append)

    queue = RecordingQueue(EngineConfig(mode="longest"), "en", recognize_window, slot_count=2)
    await asyncio.wait_for(queue.run(prefetch_recordings(), emit_recordings()), 10)
    phrases = [[item.text for item in events if isinstance(item, Phrase)] for events in outputs]
    assert phrases == [["one two"], ["ten six"]]


async def test_recognition_error_is_raised_unwrapped_and_cancels_other_windows():
    script = ScriptedRecognizer.from_parts("one", 3, "two", 3, "three", 3)
    task_count = len(asyncio.all_tasks())

    async def recognize_window(window):
        if window.start < 2:
            raise RecognitionError
        await asyncio.Event().wait()

    queue = RecordingQueue(EngineConfig(mode="longest"), "en", recognize_window, slot_count=3)
    with pytest.raises(RecognitionError):
        await queue.run(
            queue.prefetch_windows(generate_whole_audio(script)), queue.emit_events(print)
        )
    await asyncio.sleep(0)
    assert len(asyncio.all_tasks()) == task_count
