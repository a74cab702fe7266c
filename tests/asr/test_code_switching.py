"""Windows whose sentences are in different languages, with a scripted model."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.scripted_recognizer import ScriptedRecognizer
from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.asr.whisper.hallucinations import RawHypothesis
from wsbridge.asr.whisper.recognizer import WhisperRecognizer
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.words import get_text

ENGLISH, GERMAN = "what is the time.", "wie kalt ist es draussen heute."
SCRIPT = ScriptedRecognizer.from_parts(ENGLISH, 0.5, GERMAN)
ENGLISH_END, GERMAN_START = SCRIPT.words[3].end, SCRIPT.words[4].start


class BilingualWhisper(WhisperRecognizer):
    """`distort_words[language]` maps the English words to the output for that language."""

    def __init__(self, **distort_words):
        super().__init__(None, None, ModelConfig())
        self._distort_words = distort_words

    def _encode_window(self, window):
        return None

    def _detect_language(self, encoding, window):
        detected = "en" if window.end <= GERMAN_START else "de"
        return (detected if window.language == "auto" else window.language), True

    def _decode_once(self, window, vocabulary_prompt):
        language, _ = self._detect_language(None, window)
        words = [word for word in SCRIPT.words if window.start <= word.middle < window.end]
        english = [word for word in words if word.middle < ENGLISH_END]
        distorted = self._distort_words.get(language, list)(english)
        return RawHypothesis((*distorted, *words[len(english) :]), language)


def transcribe_script(recognizer, language="auto"):
    audio = np.zeros(round(SCRIPT.words[-1].end * SAMPLE_RATE), np.float32)
    silences = ((ENGLISH_END, GERMAN_START),)
    window = Window(audio, 0.0, language, ends_in_silence=True, silences=silences)
    return get_text(recognizer.transcribe_window(window).words)


def garble_words(words):
    return [replace(word, text=word.text.upper(), probability=0.5) for word in words]


@pytest.mark.parametrize("distort_words", [lambda _: [], garble_words], ids=["omitted", "garbled"])
def test_sentence_is_decoded_in_its_own_language(distort_words):
    assert transcribe_script(BilingualWhisper(de=distort_words)) == f"{ENGLISH} {GERMAN}"


@pytest.mark.parametrize(
    "distort_words", [lambda words: words[-2:], garble_words], ids=["short", "uncertain"]
)
def test_worse_decode_in_another_language_is_discarded(distort_words):
    recognizer = BilingualWhisper(de=garble_words, en=distort_words)
    assert transcribe_script(recognizer) == f"{ENGLISH.upper()} {GERMAN}"


def test_named_language_is_never_changed():
    recognizer = BilingualWhisper(de=garble_words)
    assert transcribe_script(recognizer, "de") == f"{ENGLISH.upper()} {GERMAN}"
