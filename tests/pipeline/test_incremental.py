"""Decoding at each pause, as for a streamed Wyoming request."""

import asyncio
import random

import pytest

from tests.support.scripted_recognizer import ScriptedRecognizer
from wsbridge.core.clock import SimulatedClock
from wsbridge.core.samples import FRAME_SECONDS
from wsbridge.pipeline.incremental import IncrementalTranscriber
from wsbridge.words import get_text

SENTENCES = ["the kettle has boiled.", "please fetch two cups from the shelf.", "thank you."]


def run_transcriber(script, latency_seconds):
    """Return the time and the text of the last result."""
    clock, results = SimulatedClock(), []

    async def recognize_window(window):
        return await asyncio.sleep(latency_seconds, script.recognize_window(window))

    async def generate_audio():
        for frame, probability in script.generate_frames():
            yield await asyncio.sleep(FRAME_SECONDS, (frame, [probability]))

    transcriber = IncrementalTranscriber(
        "en", recognize_window, lambda words: results.append((clock.now, get_text(words)))
    )
    clock.run(transcriber.run(generate_audio()))
    return results[-1]


@pytest.mark.parametrize("seed", range(10))
def test_text_is_complete_before_the_audio_ends(seed):
    generator = random.Random(seed)
    pauses = [0] if seed == 0 else [0, 0, 0.1, 0.4, 1, 5]
    parts = [part for text in SENTENCES * 8 for part in (text, generator.choice(pauses))]
    script = ScriptedRecognizer.from_parts(*parts, 1.5)
    time, text = run_transcriber(script, latency_seconds=0.5)
    assert text == " ".join(SENTENCES * 8)
    assert time < script.seconds
    assert max(window.end - window.start for window in script.windows) < 20


def test_command_is_decoded_once_from_its_first_unvoiced_frame():
    script = ScriptedRecognizer.from_parts(1, "turn on the lights.", 1)
    time, text = run_transcriber(script, latency_seconds=0.2)
    assert (text, len(script.windows)) == ("turn on the lights.", 1)
    assert time - script.words[-1].end < 0.2 + 3 * FRAME_SECONDS


@pytest.mark.parametrize("pause_seconds", [0.05, 0.1, 0.2, 0.5])
@pytest.mark.parametrize("trailing_seconds", [0, 1])
def test_command_that_continues_is_decoded_again(pause_seconds, trailing_seconds):
    script = ScriptedRecognizer.from_parts(1, "timer for", pause_seconds, "ten.", trailing_seconds)
    assert run_transcriber(script, latency_seconds=0.2)[1] == "timer for ten."


@pytest.mark.parametrize(("pause_seconds", "expected_text"), [(3, "timer for ten."), (12, "ten.")])
def test_words_before_a_hesitation_are_decoded_again(pause_seconds, expected_text):
    script = ScriptedRecognizer.from_parts(1, "timer for", pause_seconds, "ten.", 1)
    assert run_transcriber(script, latency_seconds=0.2)[1] == "timer for ten."
    assert get_text(script.recognize_window(script.windows[-1]).words) == expected_text
