"""The second pass on a simulated clock. Each sample's value is its own time, plus 1."""

import asyncio
import random
from dataclasses import replace

import numpy as np
import pytest

from tests.support.fake_model import FakeModel, capitalize_word, raise_recognition_error
from tests.support.scripted_recognizer import ScriptedRecognizer
from wsbridge.core.clock import SimulatedClock
from wsbridge.core.events import Finalized, Phrase, PhraseRejected, Utterance
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.pipeline.transcriber import Transcriber
from wsbridge.words import get_text

SENTENCES = ("the rain has stopped.", "we packed the old car.", "then we drove all night.")
PARTS = (SENTENCES[0], 1, SENTENCES[1], 1, SENTENCES[2], 6)


def run_transcriber(first, second, actions=(), language="en", pause_gain=1):
    """Return (time, event) pairs. `actions` are (time, async function of the transcriber)."""
    clock, events, actions = SimulatedClock(), [], sorted(actions, key=lambda item: item[0])

    async def play_audio():
        engine = Engine(EngineConfig(), language)
        transcriber = Transcriber(
            engine, first, lambda event: events.append((clock.now, event)), second_pass=second
        )
        task = asyncio.create_task(transcriber.run())
        for _, probability in first.script.generate_frames():
            await asyncio.sleep(FRAME_SECONDS)
            times = 1 + engine.now + np.arange(FRAME_SAMPLES) / SAMPLE_RATE
            samples = times * (1 if probability else pause_gain)
            transcriber.process_audio(samples.astype(np.float32), [probability])
            while actions and actions[0][0] <= engine.now:
                await actions.pop(0)[1](transcriber, events)
        await transcriber.flush()
        task.cancel()

    clock.run(play_audio())
    return events


def select_events(events, event_type):
    return [event for _, event in events if isinstance(event, event_type)]


def test_phrase_is_corrected_and_keeps_the_id_of_its_live_words():
    script = ScriptedRecognizer.from_parts(*PARTS)
    second = FakeModel(script, capitalize_word, 0.3)
    events = run_transcriber(FakeModel(script), second)
    phrases, live = select_events(events, Phrase), select_events(events, Finalized)
    assert [phrase.text for phrase in phrases] == [text.upper() for text in SENTENCES]
    assert [phrase.id for phrase in phrases] == list(dict.fromkeys(e.phrase_id for e in live))
    assert " ".join(event.text for event in live) == " ".join(SENTENCES)
    assert get_text(second.windows[1].prefix) == SENTENCES[0].upper()


@pytest.mark.parametrize(
    ("change_word", "latency_seconds"),
    [(raise_recognition_error, 0), (capitalize_word, 1000), (lambda _: None, 0)],
    ids=["crash", "overload", "no words"],
)
def test_failure_keeps_first_pass_words(change_word, latency_seconds):
    script = ScriptedRecognizer.from_parts(*PARTS)
    events = run_transcriber(FakeModel(script), FakeModel(script, change_word, latency_seconds))
    assert tuple(phrase.text for phrase in select_events(events, Phrase)) == SENTENCES
    assert all(time - event.end < 3.1 for time, event in events if isinstance(event, Phrase))


def test_overload_rejects_requests_immediately_then_recovers():
    async def speed_up_model(*_):
        second.latency_seconds = 0.1

    script = ScriptedRecognizer.from_parts(*(SENTENCES[0], 6) * 30)
    second = FakeModel(script, capitalize_word, 6)
    events = run_transcriber(FakeModel(script), second, [(100, speed_up_model)])
    delays = [time - event.end for time, event in events if isinstance(event, Phrase)]
    assert len(delays) == 30
    assert np.median(delays[:13]) < 0.6
    assert select_events(events, Phrase)[-1].text.isupper()


def test_phrase_is_decoded_once_during_its_final_pause():
    def run_with_latency(latency_seconds):
        second = FakeModel(script, capitalize_word, latency_seconds)
        events = run_transcriber(FakeModel(script), second)
        assert len(second.windows) == 1
        return [(time, event.text) for time, event in events if isinstance(event, Phrase)]

    script = ScriptedRecognizer.from_parts("we packed the car and", 2)
    [(end_time, _)] = run_with_latency(0)
    assert run_with_latency(0.2) == [(end_time, "WE PACKED THE CAR AND")]


@pytest.mark.parametrize(("repeat_count", "expected_window_count"), [(1, 2), (5, 1)])
def test_continued_phrase_is_decoded_again_and_a_long_one_is_not_prefetched(
    repeat_count, expected_window_count
):
    text = " ".join(f"we packed box number{index} and" for index in range(repeat_count))
    script = ScriptedRecognizer.from_parts(text, 0.7, "drove off.", 2)
    second = FakeModel(script, capitalize_word, 0.2)
    [phrase] = select_events(run_transcriber(FakeModel(script), second), Phrase)
    assert phrase.text == f"{text} drove off.".upper()
    assert len(second.windows) == expected_window_count


@pytest.mark.parametrize(
    ("pause_seconds", "word_count", "expected_context"),
    [(1, 3, "d e f g h i j."), (1, 14, "h i j."), (2, 3, "f g h i j."), (4, 3, "")],
    ids=["short phrase", "long phrase", "long pause", "isolated phrase"],
)
def test_context_shrinks_for_a_long_or_isolated_phrase(pause_seconds, word_count, expected_context):
    text = " ".join(f"w{index}" for index in range(word_count))
    script = ScriptedRecognizer.from_parts("a b c d e f g h i j.", pause_seconds, f"{text}.", 2)
    second = FakeModel(script)
    run_transcriber(FakeModel(script), second)
    assert get_text(second.windows[-1].prefix) == expected_context


def test_quiet_pause_before_a_phrase_is_shortened():
    def get_window(pause_gain):
        second = FakeModel(script)
        run_transcriber(FakeModel(script), second, pause_gain=pause_gain)
        return second.windows[-1]

    script = ScriptedRecognizer.from_parts("a b c d e f g h i j.", 2, "k l m.", 2)
    noisy, quiet = get_window(pause_gain=1), get_window(pause_gain=0.01)
    assert noisy.end - quiet.end == pytest.approx(2 - 0.3, abs=0.01)


def test_command_after_another_command_gets_no_context():
    script = ScriptedRecognizer.from_parts("lights on.", 2, "lock the door.", 2)
    second = FakeModel(script)
    run_transcriber(FakeModel(script), second)
    assert second.windows[-1].is_command
    assert not second.windows[-1].prefix


def test_unconfirmed_phrase_of_low_confidence_is_rejected():
    script = ScriptedRecognizer.from_parts("thanks for watching.", 2)
    first = FakeModel(script, lambda word: replace(word, probability=0.2))
    events = run_transcriber(first, FakeModel(script, lambda _: None))
    [rejection] = select_events(events, (Phrase, PhraseRejected))
    assert rejection == PhraseRejected(select_events(events, Finalized)[0].phrase_id)


@pytest.mark.parametrize("seed", range(20))
def test_windows_contain_source_audio_and_span_no_interruption(seed):
    generator, cuts = random.Random(seed), []

    async def interrupt_audio(transcriber, _):
        cuts.append(transcriber.engine.now)
        transcriber.interrupt_stream()

    parts = [part for text in SENTENCES * 3 for part in (text, generator.choice([0, 0.4, 1, 9]))]
    script = ScriptedRecognizer.from_parts(*parts, 2)
    second = FakeModel(script, capitalize_word, 0.2)
    actions = [(generator.uniform(1, script.seconds - 1), interrupt_audio) for _ in range(4)]
    run_transcriber(FakeModel(script, latency_seconds=0.1), second, actions)
    assert len(second.windows) >= 9
    for window in second.windows:
        assert not any(window.start + 1e-3 < cut < window.end - 1e-3 for cut in cuts)
        expected = 1 + window.start + np.arange(len(window.audio)) / SAMPLE_RATE
        np.testing.assert_allclose(window.audio, expected, atol=1e-3)


def test_continuous_speech_loses_and_repeats_no_word():
    script = ScriptedRecognizer.from_parts(*SENTENCES * 4, 2)
    events = run_transcriber(FakeModel(script), FakeModel(script, capitalize_word, 0.5))
    assert [item.text for item in select_events(events, Phrase)] == [*map(str.upper, SENTENCES)] * 4


@pytest.mark.parametrize("is_aborted", [False, True])
def test_flush_waits_for_a_held_phrase_and_abort_releases_it(is_aborted):
    async def stop_transcriber(transcriber, events):
        assert not select_events(events, Phrase)
        if is_aborted:
            transcriber.abort_transcription()
        else:
            await transcriber.flush()
        texts.extend(phrase.text for phrase in select_events(events, Phrase))

    script, texts = ScriptedRecognizer.from_parts(SENTENCES[0], 4), []
    second = FakeModel(script, capitalize_word, 1.2)
    events = run_transcriber(FakeModel(script), second, [(3.0, stop_transcriber)])
    assert texts == [SENTENCES[0] if is_aborted else SENTENCES[0].upper()]
    assert len(select_events(events, Phrase)) == 1


def test_isolated_command_is_decoded_once_from_the_audio_of_its_trigger_search():
    script = ScriptedRecognizer.from_parts(2, "turn on the kitchen lights.", 2)
    second = FakeModel(script, capitalize_word, 0.3)
    events = run_transcriber(FakeModel(script, latency_seconds=0.15), second)
    [window] = second.windows
    assert window.is_command
    assert window.audio is select_events(events, Utterance)[0].audio
    [(time, phrase)] = [item for item in events if isinstance(item[1], Phrase)]
    assert phrase.text == "TURN ON THE KITCHEN LIGHTS."
    assert time - phrase.end < 0.55  # The two models ran in parallel.


@pytest.mark.parametrize("pause_seconds", [0.15, 0.25, 0.4, 0.7])
def test_command_that_continues_after_a_pause_is_corrected_whole(pause_seconds):
    script = ScriptedRecognizer.from_parts(2, "set a timer for", pause_seconds, "ten.", 2)
    events = run_transcriber(FakeModel(script), FakeModel(script, capitalize_word, 0.2))
    assert " ".join(item.text for item in select_events(events, Phrase)) == "SET A TIMER FOR TEN."
