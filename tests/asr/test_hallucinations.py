from dataclasses import replace

import pytest

from tests.support.scripted_recognizer import ScriptedRecognizer, build_timed_words
from wsbridge.asr.whisper.hallucinations import RawHypothesis, filter_hallucinations
from wsbridge.asr.whisper.recognizer import build_hypothesis
from wsbridge.core.samples import FRAME_SECONDS
from wsbridge.words import Word

SENTENCE = "one two three four five six seven eight nine ten eleven twelve."


def get_phrases(script, decode=None, **options):
    """Run the engine with `decode` in place of Whisper's decoder, before its filters."""
    decode_window = decode or (lambda window: RawHypothesis(script.recognize_window(window).words))
    return script.get_phrases(
        recognize_window=lambda w: build_hypothesis(filter_hallucinations(decode_window(w), w), w),
        **options,
    )


def inject_fault(script, count, fault):
    """Return a decoder that calls `fault` for the first `count` windows."""

    def recognize_window(window):
        raw = RawHypothesis(script.recognize_window(window).words)
        return fault(window) if len(script.windows) <= count else raw

    return recognize_window


@pytest.mark.parametrize("token_limit_reached", [True, False])
def test_repetition_loop_gets_no_votes(token_limit_reached):
    def decode_loop(window):
        words = build_timed_words("and so on " * 20, window.start, (window.end - window.start) / 60)
        return RawHypothesis(tuple(words), token_limit_reached=token_limit_reached)

    script = ScriptedRecognizer.from_parts(SENTENCE, 1)
    assert get_phrases(script, inject_fault(script, 5, decode_loop)) == [SENTENCE]
    assert not any("so" in window.prompt + window.speculative_text for window in script.windows)


def test_repetition_loop_in_closing_window_is_truncated():
    script = ScriptedRecognizer.from_parts("so we go on", 1)
    looped = RawHypothesis(
        tuple(build_timed_words("so we go on" + " go on" * 9, 0.5, 0.07)), token_limit_reached=True
    )
    assert get_phrases(script, lambda _: looped) == ["so we go on"]


def test_spoken_repetition_is_kept():
    assert get_phrases(ScriptedRecognizer.from_parts("No, no, no.", 1)) == ["No, no, no."]


def test_punctuation_only_output_is_dropped():
    script = ScriptedRecognizer.from_parts(SENTENCE, 1)
    decode_window = inject_fault(
        script, 3, lambda window: RawHypothesis((Word(" ...", window.start, window.end),))
    )
    assert get_phrases(script, decode_window) == [SENTENCE]


def test_echoed_prompt_is_dropped():
    script = ScriptedRecognizer.from_parts("Lights on.", 1)

    def decode_with_echo(window):
        echo = build_timed_words("Zigbee, Matter, Thread.", window.start, 0)
        return RawHypothesis((*echo, *script.recognize_window(window).words))

    assert get_phrases(script, decode_with_echo) == ["Lights on."]


@pytest.mark.parametrize(
    ("strength", "no_speech", "silence_prior", "is_kept"),
    [
        (0.98, 0.2, 0.02, True),
        (0.8, 0.01, 0.02, True),
        (0.6, 0.01, 0, True),
        (0.6, 0.01, 0.02, False),
        (0.6, 0.2, 0, False),
    ],
)
def test_acceptance_depends_on_vad_and_model_evidence(strength, no_speech, silence_prior, is_kept):
    script = ScriptedRecognizer.from_parts("Thank you.", 1)

    def recognize_window(window):
        return RawHypothesis(
            script.recognize_window(window).words,
            no_speech_probability=no_speech,
            silence_prior=silence_prior,
        )

    assert get_phrases(script, recognize_window, voice=strength) == ["Thank you."] * is_kept


@pytest.mark.parametrize(
    ("text", "strength", "is_kept"),
    [
        ("Ahhh!", 0.8, False),
        ("Huhuhuhuhu", 1, False),
        ("403" + "-8" * 80, 1, False),
        ("VIII.", 1, True),
    ],
)
def test_vocalization_is_dropped(text, strength, is_kept):
    assert get_phrases(ScriptedRecognizer.from_parts(text, 1), voice=strength) == [text] * is_kept


def test_repetition_with_weak_vad_evidence_is_dropped():
    assert get_phrases(ScriptedRecognizer.from_parts("Stop, stop, stop!", 1), voice=0.75) == []


@pytest.mark.parametrize(("probability", "kept"), [(0.03, []), (0.5, ["Hot!"])])
def test_leading_low_probability_word_is_dropped(probability, kept):
    script = ScriptedRecognizer.from_parts("Hot! Pause.", 1)
    script.words[0] = replace(script.words[0], probability=probability)
    assert get_phrases(script) == [*kept, "Pause."]


def test_words_that_repeat_finalized_audio_are_dropped():
    script = ScriptedRecognizer.from_parts(SENTENCE, 1)

    def decode_window(window):
        return RawHypothesis((*window.prefix[-2:], *script.recognize_window(window).words))

    assert get_phrases(script, decode_window) == [SENTENCE]


@pytest.mark.parametrize("frame_count", range(60, 74))
def test_predicted_ending_is_dropped_at_any_interruption(frame_count):
    script = ScriptedRecognizer.from_parts("Make sure that the door is shut")
    script.seconds = frame_count * FRAME_SECONDS

    def decode_window(window):
        ending = build_timed_words("please subscribe!", window.end - 0.06, 0.03)
        return RawHypothesis((*script.recognize_window(window).words, *ending))

    [phrase] = get_phrases(script, decode_window)
    assert "Make sure that the door".startswith(phrase)
    assert len(phrase.split()) >= 3
