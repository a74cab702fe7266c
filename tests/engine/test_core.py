from dataclasses import replace
from itertools import pairwise

import pytest

from tests.support.scripted_recognizer import FRAME, ScriptedRecognizer
from wsbridge.asr.protocol import Hypothesis
from wsbridge.core.events import AudioLost, Finalized, Phrase, Speech, Stitched, Utterance
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import Word, get_text

CONTINUOUS_SPEECH = " ".join(f"w{number}" for number in range(60))
LONG_SENTENCE = "When we all come home from the long walk by the old river we turn on"


def filter_events(events, event_type):
    return [(now, event) for now, event in events if isinstance(event, event_type)]


@pytest.mark.parametrize("text", ["Lights on.", "lights on"])
def test_command_is_published_after_pause_seconds(text):
    script = ScriptedRecognizer.from_parts(text, 2)
    [(now, phrase)] = filter_events(script.run_engine(), Phrase)
    assert phrase.text == text
    assert now - script.words[-1].end == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize(
    ("before", "mark", "probability"),
    [
        (LONG_SENTENCE, "", 1),
        (LONG_SENTENCE, ".", 0.1),
        ("Turn on", "...", 1),
        ("Turn on", ",", 1),
        ("Turn on the", ".", 1),
    ],
)
def test_mid_sentence_pause_does_not_split_phrase(before, mark, probability):
    script = ScriptedRecognizer.from_parts(before, 0.6, "big lamp", 1)

    def punctuate_last_word(window):
        *words, last = script.recognize_window(window).words
        return Hypothesis(
            (*words, replace(last, text=last.text + mark)), sentence_end_probability=probability
        )

    assert script.get_phrases(recognize_window=punctuate_last_word) == [f"{before} big lamp{mark}"]


def test_unstable_word_does_not_delay_later_words():
    script = ScriptedRecognizer.from_parts("one two unstable four five six seven eight nine", 1)

    def respell_word(window):
        spelling = " " + "xyz"[len(script.windows) % 3] * 5
        words = [
            replace(word, text=spelling, probability=0.3) if word.key == "unstable" else word
            for word in script.recognize_window(window).words
        ]
        return Hypothesis(tuple(words))

    delays = [
        now - word.end
        for now, event in script.run_engine(respell_word)
        if isinstance(event, Finalized)
        for word in event.words
    ]
    assert len(delays) == len(script.words)
    assert max(delays) < 1.2


def test_phrases_end_at_sentences_and_long_pauses():
    script = ScriptedRecognizer.from_parts("Good night. Ask Dr. Lee", 1.5, "tomorrow", 1.5)
    assert script.get_phrases() == ["Good night.", "Ask Dr. Lee", "tomorrow"]


def test_consecutive_commands_are_complete_without_trailing_silence():
    assert ScriptedRecognizer.from_parts("Lights on.", 0.7, "Lights on.").get_phrases() == [
        "Lights on.",
        "Lights on.",
    ]


def test_continuous_speech_keeps_windows_and_phrases_bounded():
    script = ScriptedRecognizer.from_parts(" ".join(f"w{number}" for number in range(750)))
    phrases = [phrase for _, phrase in filter_events(script.run_engine(), Phrase)]
    assert max(phrase.end - phrase.start for phrase in phrases) <= 20
    assert sum(len(phrase.words) for phrase in phrases) == 750
    assert max(window.end - window.start for window in script.windows) <= 8.01


def test_long_silence_adds_no_windows_or_latency():
    script = ScriptedRecognizer.from_parts("Lights on.", 900, "Lights off.", 1)
    first, second = (now - phrase.end for now, phrase in filter_events(script.run_engine(), Phrase))
    assert second == pytest.approx(first, abs=0.04)
    assert len(script.windows) <= 4


def test_unspaced_script_joins_without_spaces():
    text = "今日はとても良い天気ですね、散歩に行きましょう。"
    assert ScriptedRecognizer.from_parts(text, 1, garbled=True).get_phrases(preset="fast") == [text]


@pytest.mark.parametrize(
    ("preset", "window", "advance"), [("fast", 8, 2), ("balanced", 10, 2), ("accurate", 12, 3)]
)
def test_preset_sets_window_length_and_advance(preset, window, advance):
    script = ScriptedRecognizer.from_parts(CONTINUOUS_SPEECH)
    script.run_engine(preset=preset)
    assert max(w.end - w.start for w in script.windows) == pytest.approx(window, abs=0.01)
    steps = [b.end - a.end for a, b in pairwise(script.windows[:-1])]
    assert steps == pytest.approx([advance] * len(steps), abs=0.04)


def test_each_required_vote_adds_one_advance_of_latency():
    def measure_delay(threshold):
        events = ScriptedRecognizer.from_parts(CONTINUOUS_SPEECH).run_engine(
            preset="balanced", confidence_threshold=threshold
        )
        return next(now for now, e in filter_events(events, Finalized) if "w20" in e.text.split())

    assert measure_delay("medium") - measure_delay("low") == pytest.approx(2, abs=0.05)
    assert measure_delay("high") - measure_delay("medium") == pytest.approx(2, abs=0.05)


def test_chunks_are_cut_at_silence_and_overlap():
    script = ScriptedRecognizer.from_parts("a b c d e f g h i j k l", 0.4, CONTINUOUS_SPEECH)
    script.run_engine(mode="chunked")
    first, second, *_ = script.windows
    assert 5.3 < first.end < 5.7
    assert (first.end - second.start, second.end - second.start) == pytest.approx((2, 8), abs=0.01)


def test_speech_events_alternate():
    events = ScriptedRecognizer.from_parts("Lights on.", 1, "Lights off.", 1).run_engine()
    assert [speech.active for _, speech in filter_events(events, Speech)] == [True, False] * 2


def test_utterances_end_at_silence_instead_of_punctuation():
    events = ScriptedRecognizer.from_parts("I said no.", 0.5, "Lock the door.", 2).run_engine()
    utterances = [u for _, u in filter_events(events, Utterance) if u.stage > 0]
    assert [(u.text, u.stage.name) for u in utterances] == [
        ("I said no.", "PAUSED"),
        ("I said no. Lock the door.", "PAUSED"),
        ("I said no. Lock the door.", "FINAL"),
        ("I said no. Lock the door.", "ISOLATED"),
    ]


def test_interrupt_clears_audio_prompt_and_prefix():
    script, engine, events = (
        ScriptedRecognizer.from_parts(CONTINUOUS_SPEECH),
        Engine(EngineConfig(), "en"),
        [],
    )
    for index, (frame, probability) in enumerate(script.generate_frames()):
        events += engine.process_audio(frame, [probability])
        if index == 199:
            discontinuity = engine.now
            events += engine.interrupt_stream()
        while window := engine.take_window():
            events += engine.accept_hypothesis(window, script.recognize_window(window))
    before = {word.key for word in script.words if word.end <= discontinuity}
    later = [window for window in script.windows if window.end > discontinuity + 0.01]
    assert min(window.start for window in later) >= discontinuity
    assert not before & {key for w in later for key in f"{w.prompt} {get_text(w.prefix)}".split()}
    assert not any(
        p.start < discontinuity - 0.01 and p.end > discontinuity
        for p in events
        if isinstance(p, Phrase)
    )
    assert engine.flushed_until == discontinuity


def test_stalled_recognizer_emits_audio_lost_and_bounds_buffer():
    engine = Engine(EngineConfig(), "en")
    events = [event for _ in range(4000) for event in engine.process_audio(FRAME, [1.0])]
    assert engine.backlog_seconds < 31
    assert sum(e.end - e.start for e in events if isinstance(e, AudioLost)) > engine.now - 31


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        (Hypothesis((), rejection_reason="A loop."), "A loop."),
        (Hypothesis((Word(" Hi.", 0.6, 0.8),), speech_confidence=0), "that it is speech."),
    ],
)
def test_rejected_text_is_reported_with_its_reason(hypothesis, expected):
    events = ScriptedRecognizer.from_parts("Hi.", 1).run_engine(lambda _: hypothesis)
    [(_, stitched)] = filter_events(events, Stitched)
    assert stitched.rejection_reason.endswith(expected)
    assert not filter_events(events, Phrase)


@pytest.mark.parametrize(("later_probability", "expected"), [(0.5, ""), (1.0, "Hi")])
def test_hypothesis_is_filtered_by_the_speech_strength_at_its_arrival(later_probability, expected):
    engine = Engine(EngineConfig(), "en")
    while not (window := engine.take_window()):
        engine.process_audio(FRAME, [0.5])
    for _ in range(5):
        engine.process_audio(FRAME, [later_probability])
    hypothesis = Hypothesis((Word(" Hi", 0.1, 0.4),), speech_confidence=0.3)
    stitched, *_ = engine.accept_hypothesis(window, hypothesis)
    assert stitched.text == expected


def test_longest_mode_discards_words_predicted_at_a_cut_through_speech():
    text = " ".join(f"w{number}" for number in range(200))
    script = ScriptedRecognizer.from_parts(text, 1)

    def recognize_window(window):
        """Like Parakeet, give the words before a cut early timestamps, and append a guess."""
        words = script.recognize_window(window).words
        if not window.ends_in_silence:
            last = [word.shift_times(-0.4) for word in words[-2:]]
            words = (*words[:-2], *last, Word(" guess", last[-1].end, last[-1].end + 0.08))
        return Hypothesis(words)

    phrases = script.get_phrases(recognize_window=recognize_window, mode="longest")
    assert " ".join(phrases) == text
