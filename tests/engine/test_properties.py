"""Property: for any speech and window settings, each word is finalized once, in order."""

import math
import random
from itertools import pairwise

import numpy as np
import pytest

from tests.support.scripted_recognizer import FRAME, ScriptedRecognizer
from wsbridge.asr.protocol import Hypothesis
from wsbridge.core.events import Finalized, Phrase, Speech
from wsbridge.core.samples import FRAME_SECONDS
from wsbridge.engine.core import Engine
from wsbridge.engine.endpointer import CLOSING_WINDOW_DELAY_SECONDS
from wsbridge.engine.settings import EngineConfig

# A small vocabulary makes real repetitions, such as "no no no", frequent.
WORDS = ["no", "no", "the", "light", "on", "off", "turn", "it", "please", "now"]


def generate_script(seed, garbled):
    generator = random.Random(seed)
    parts = []
    for _ in range(generator.randint(1, 4)):
        parts += [
            " ".join(generator.choices(WORDS, k=generator.randint(1, 45))),
            generator.uniform(0, 3),
        ]
    return ScriptedRecognizer.from_parts(
        *parts, word_seconds=generator.uniform(0.25, 0.5), garbled=garbled, rng=generator
    )


def generate_settings(seed):
    generator = random.Random(-seed)
    window, votes = generator.uniform(4, 14), generator.randint(1, 3)
    return {
        "preset": generator.choice(["live", "balanced"]),
        "window_seconds": window,
        "advance_seconds": generator.uniform(0.3, min(window / votes, window - 2)),
        "confidence_threshold": ("low", "medium", "high")[votes - 1],
        "minimum_word_match": generator.randint(1, 4),
        "discard_previous_words": generator.randint(0, 10),
        "draft_words": generator.randint(5, 30),
    }


def assert_words_match_script(script, events):
    finalized = [w for _, event in events if isinstance(event, Finalized) for w in event.words]
    in_phrases = [w for _, event in events if isinstance(event, Phrase) for w in event.words]
    assert [word.text for word in finalized] == [word.text for word in script.words]
    assert in_phrases == finalized  # Finalized words are immutable.
    assert all(a.start <= a.end <= b.start for a, b in pairwise(finalized))


@pytest.mark.parametrize("seed", range(150))
def test_sliding_windows_with_garbled_edges(seed):
    script = generate_script(seed, garbled=True)
    assert_words_match_script(script, script.run_engine(**generate_settings(seed)))


def play_in_batches(script, settings, get_frame_count):
    """Return the batch count, and the time and type of each window and event but a speech onset."""
    engine, outputs, batch_count = Engine(EngineConfig.from_keys(settings), "en"), [], 0
    probabilities = [probability for _, probability in script.generate_frames()]
    while batch := probabilities[: get_frame_count(engine)]:
        del probabilities[: len(batch)]
        batch_count += 1
        items = engine.process_audio(np.tile(FRAME, len(batch)), batch)
        while window := engine.take_window():
            items += [window, *engine.accept_hypothesis(window, script.recognize_window(window))]
        outputs += [
            (round(engine.now, 3), type(item))
            for item in items
            if not (isinstance(item, Speech) and item.active)
        ]
    return batch_count, outputs


@pytest.mark.parametrize("seed", range(20))
def test_deferred_audio_delays_no_window_or_event(seed):
    script = generate_script(seed, garbled=False)
    settings = {"pause_seconds": random.Random(seed).uniform(0.1, 1)} if seed % 2 else {}
    frame_count, expected = play_in_batches(script, settings, lambda _: 1)

    def get_frame_count(engine):
        seconds = min(engine.deferrable_seconds, CLOSING_WINDOW_DELAY_SECONDS)
        return max(math.ceil(seconds / FRAME_SECONDS), 1)

    batch_count, actual = play_in_batches(script, settings, get_frame_count)
    assert actual == expected
    assert batch_count < 0.45 * frame_count


def list_windows(probabilities, gap_seconds, get_inference_frame_count):
    """Return each window's end and silences, in frames from the start of `probabilities`."""
    engine, windows, window, result_index = Engine(EngineConfig(), "en"), [], None, 0
    engine.resume_stream(gap_seconds)
    origin = engine.now
    for index, probability in enumerate(probabilities):
        engine.process_audio(FRAME, [probability])
        if window and index >= result_index:
            engine.accept_hypothesis(window, Hypothesis((), "en", True))
            window = None
        if not window and (window := engine.take_window()):
            assert not window.is_truncated  # The stream is not interrupted.
            times = np.append(window.end, [item for item in window.silences if item[0] > origin])
            frames = np.round((times - origin) / FRAME_SECONDS, 2)
            windows.append((frames.tolist(), window.ends_in_silence))
            result_index = index + get_inference_frame_count()
    return windows


@pytest.mark.parametrize("seed", range(20))
def test_windows_depend_on_neither_inference_time_nor_time_origin(seed):
    generator, probabilities = random.Random(seed), []
    for _ in range(12):
        probabilities += [0.9] * generator.randint(12, 40)
        probabilities += [0.0] * generator.choice([1, 2, 3, 4, 6, 9, 30])
    probabilities += [0.0] * 30
    expected = list_windows(probabilities, 0, lambda: 1)
    gap_seconds = generator.uniform(0, 1000)
    assert list_windows(probabilities, gap_seconds, lambda: generator.randint(1, 5)) == expected


@pytest.mark.parametrize("is_in_flight", [False, True])
def test_window_that_waits_for_inference_does_not_shorten_batches(is_in_flight):
    engine = Engine(EngineConfig(), "en")
    engine.process_audio(np.tile(FRAME, 60), [0.9] * 60)
    assert engine.take_window() if is_in_flight else engine.get_due_bounds()
    engine.process_audio(np.tile(FRAME, 60), [0.9] * 60)
    assert engine.deferrable_seconds > FRAME_SECONDS


@pytest.mark.parametrize("algorithm", ["boundary_weighted", "simple", "timestamp"])
@pytest.mark.parametrize("mode", ["sliding", "chunked", "longest"])
def test_every_mode_and_stitcher(mode, algorithm):
    for seed in range(8):
        script = generate_script(seed, garbled=True)
        assert_words_match_script(
            script, script.run_engine(mode=mode, stitching_algorithm=algorithm)
        )


@pytest.mark.parametrize("seed", range(30))
def test_slow_recognizer_loses_no_words(seed):
    script, generator = generate_script(seed, garbled=True), random.Random(seed)
    engine, events, window = Engine(EngineConfig(), "en"), [], None
    for frame, speech_probability in script.generate_frames():
        events += engine.process_audio(frame, [speech_probability])
        if window and generator.random() < 0.02:
            events += engine.accept_hypothesis(window, script.recognize_window(window))
            window = None
        window = window or engine.take_window()
    events += engine.interrupt_stream()
    while window := window or engine.take_window():
        events += engine.accept_hypothesis(window, script.recognize_window(window))
        window = None
    assert_words_match_script(script, [(0, event) for event in events])


@pytest.mark.parametrize("chunk_frame_count", [1, 7, 100])
def test_words_are_independent_of_chunk_size(chunk_frame_count):
    script, engine, events = generate_script(1, garbled=True), Engine(EngineConfig(), "en"), []
    speech_probability = [probability for _, probability in script.generate_frames()] + [0.0] * 200
    for offset in range(0, len(speech_probability), chunk_frame_count):
        part = speech_probability[offset : offset + chunk_frame_count]
        events += engine.process_audio(np.tile(FRAME, len(part)), part)
        while window := engine.take_window():
            events += engine.accept_hypothesis(window, script.recognize_window(window))
    assert_words_match_script(script, [(0, event) for event in events])
