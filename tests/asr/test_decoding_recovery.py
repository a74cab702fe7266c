"""Recovery from Whisper's failure modes, with a scripted decoder in place of the network."""

from dataclasses import replace

import numpy as np
import pytest
from tokenizers import Tokenizer
from tokenizers.models import BPE

from tests.support.replay import replay_frames
from tests.support.scripted_recognizer import ScriptedRecognizer, build_timed_words
from wsbridge.asr.settings import ModelConfig
from wsbridge.asr.whisper.alignment import compute_token_starts
from wsbridge.asr.whisper.hallucinations import RawHypothesis
from wsbridge.asr.whisper.recognizer import WhisperRecognizer
from wsbridge.core.events import Phrase
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import get_text

SPEECH = " ".join(f"word{number}" for number in range(50))
HALLUCINATION = "See you in the next video."


class ScriptedWhisper(WhisperRecognizer):
    """`distort_words(words, window, vocabulary_prompt)` turns the spoken words into the model's."""

    def __init__(self, script, distort_words, vocabulary=()):
        super().__init__(None, Tokenizer(BPE()), ModelConfig(vocabulary=vocabulary))
        self._source = script
        self._distort = distort_words

    def _decode_once(self, window, vocabulary_prompt):
        words = self._distort(
            self._source.recognize_window(window).words, window, vocabulary_prompt
        )
        return RawHypothesis(tuple(words), token_limit_reached=len(words) > 200)

    def _compute_silence_prior(self, words, language):
        return 0.02 if get_text(words) == "Thank you." else 1e-9


def transcribe_script(script, distort_words, vocabulary=(), **keys):
    recognizer = ScriptedWhisper(script, distort_words, vocabulary)
    return " ".join(script.get_phrases(recognize_window=recognizer.transcribe_window, **keys))


def build_spaced_words(text, start, end):
    return build_timed_words(text, start, (end - start) / len(text.split()))


FAILURES_ON_LONG_WINDOWS = {
    "stops early": lambda words: words[:7],
    "starts late": lambda words: words[10:],
    "skips the middle": lambda words: words[:10] + words[30:],
    "writes nothing": lambda words: (),
    "has no timestamps": lambda words: [replace(w, start=words[-1].end) for w in words],
    "loops": lambda words: [*words[:5], *[replace(words[5], text=" word4")] * 300],
}


@pytest.mark.parametrize("failure", FAILURES_ON_LONG_WINDOWS)
def test_skipped_speech_is_decoded_again(failure):
    def distort_words(words, window, _):
        return FAILURES_ON_LONG_WINDOWS[failure](words) if len(words) == 50 else words

    text = transcribe_script(
        ScriptedRecognizer.from_parts(SPEECH, 3), distort_words, mode="longest"
    )
    assert text == SPEECH


def test_retries_are_bounded_when_nothing_is_recognized():
    script = ScriptedRecognizer.from_parts(SPEECH, 3)
    assert transcribe_script(script, lambda *_: (), mode="longest") == ""
    assert len(script.windows) <= 15


def test_hallucination_does_not_persist_through_prompt_or_prefix():
    def distort_words(words, window, _):
        if words and "next video" in f"{window.prompt} {get_text(window.prefix)}":
            return build_spaced_words(HALLUCINATION, words[0].start, words[-1].end)
        return words

    script = ScriptedRecognizer.from_parts(HALLUCINATION, 0.5, SPEECH, 1)
    assert transcribe_script(script, distort_words) == f"{HALLUCINATION} {SPEECH}"


@pytest.mark.parametrize(
    ("spoken", "term", "expected"),
    [
        ("Neve", "Niamh", "Niamh"),
        ("Adamisoy", "Ademesoye", "Ademesoye"),
        ("zed", "Featherstonehaugh", "zed"),
    ],
)
def test_vocabulary_respells_only_similar_words(spoken, term, expected):
    def distort_words(words, _, vocabulary_prompt):
        is_replaced = [vocabulary_prompt and word.text == f" {spoken}" for word in words]
        return [
            replace(word, text=f" {term}") if flag else word
            for word, flag in zip(words, is_replaced, strict=True)
        ]

    script = ScriptedRecognizer.from_parts(f"please call {spoken} tonight", 1)
    assert transcribe_script(script, distort_words, (term,)) == f"please call {expected} tonight"


VOCABULARY_FAILURES = {
    "recites the terms": lambda words: build_spaced_words(
        "Niamh Featherstonehaugh", words[-3].start, words[-1].end
    ),
    "misaligns the start": lambda words: [
        *(replace(w, end=w.start) for w in words[:3]),
        *words[3:],
    ],
}


@pytest.mark.parametrize("failure", VOCABULARY_FAILURES)
def test_vocabulary_neither_deletes_nor_duplicates_speech(failure):
    def distort_words(words, _, vocabulary_prompt):
        is_distorted = vocabulary_prompt and len(words) > 12
        return VOCABULARY_FAILURES[failure](words) if is_distorted else words

    text = "okay well I think Niamh is here now and so we are ready to begin"
    script, terms = ScriptedRecognizer.from_parts(text, 3), ("Niamh", "Featherstonehaugh")
    assert transcribe_script(script, distort_words, terms, mode="longest") == text


@pytest.mark.parametrize(
    ("text", "probability", "is_kept"),
    [("Thank you.", 0.3, False), ("Thank you.", 0.8, True), ("Lights off.", 0.3, True)],
)
def test_sentence_typical_of_silence_needs_high_probability(text, probability, is_kept):
    def distort_words(words, *_):
        return [replace(word, probability=probability) for word in words]

    assert (
        transcribe_script(ScriptedRecognizer.from_parts(text, 1), distort_words) == text * is_kept
    )


def test_untranscribed_audio_does_not_push_tokens_to_the_end():
    attention = np.full((1, 5, 400), 1e-4, np.float32)
    for row in (1, 2, 3):
        attention[0, row, 10 * row : 10 * row + 10] = 1
    attention[0, 0] = 0.01  # The start token attends to everything.
    attention[0, 4, 40:50] = 1
    assert compute_token_starts(attention) == [10, 20, 30, 40]


@pytest.mark.parametrize(("mode", "gap"), [("sliding", 1.0), ("sliding", 3.0), ("longest", 1.0)])
def test_auto_language_detects_a_second_language_without_the_first(mode, gap):
    first, second = "the parcel will arrive on Thursday.", "er griff auch alles an was kam."
    script = ScriptedRecognizer.from_parts(first, gap, second, 3)
    switch_time = script.words[len(first.split()) - 1].end

    def distort_words(words, window, _):
        if window.start < switch_time - 0.05:  # Only the first language is decoded.
            return [word for word in words if word.end <= switch_time]
        is_translated = window.language != "auto" or "Thursday" in window.prompt
        return [replace(word, text=" translated") for word in words] if is_translated else words

    engine = Engine(EngineConfig.from_keys({"mode": mode}, "auto"), "auto")
    events = replay_frames(
        engine, ScriptedWhisper(script, distort_words).transcribe_window, script.generate_frames()
    )
    assert [event.text for event in events if isinstance(event, Phrase)] == [first, second]
