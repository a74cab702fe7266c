"""Short answers, with scripted results of both passes and of Whisper's search."""

from types import SimpleNamespace

import numpy as np
import pytest

from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.asr.settings import ModelConfig
from wsbridge.asr.whisper.prefix_scorer import WhisperPrefixScorer
from wsbridge.core.events import Utterance, UtteranceStage
from wsbridge.triggers.answers import AnswerTranscriber
from wsbridge.triggers.text.lexicons import LEXICONS
from wsbridge.words import Word, get_text


def create_words(text):
    return tuple(Word(f" {item}", 5, 5.4, 0.5) for item in text.split())


async def transcribe_answer(language, first_pass, published, scores):
    async def search_grammar(*_, use_second_pass):
        assert not use_second_pass
        texts = (ScoredText(text, score, -6, True) for text, score in scores.items())
        return SearchResult(tuple(texts), WhisperPrefixScorer.calibration)

    async def wait_for_words(_):
        return create_words(published)

    searcher = SimpleNamespace(search_grammar=search_grammar)
    phrases = SimpleNamespace(wait_for_words=wait_for_words)
    transcriber = AnswerTranscriber(ModelConfig(), None, searcher, lambda _: phrases)
    audio = np.zeros(0, np.float32)
    utterance = Utterance(
        create_words(first_pass), 5, 5.4, language, audio, UtteranceStage.FINAL, 5
    )
    return get_text(await transcriber.transcribe_answer(utterance, language))


@pytest.mark.parametrize(
    ("language", "first_pass", "published", "scores", "expected"),
    [
        ("de", "Nein.", "Nine.", {"Nein.": -0.2}, "Nein."),
        ("fr", "", "", {"Non, merci.": -0.5}, "Non, merci."),
        ("pt", "", "", {"Não.": -1, "Sim.": -3.5}, "Não."),
        ("pt", "", "", {"Sim.": -1, "Não.": -3.5}, ""),  # A "yes" needs a larger margin.
        ("pt", "Sim.", "", {"Sim.": -1, "Não.": -3.5}, ""),
        ("de", "Nein.", "", {"Nein.": -4}, "Nein."),
        ("de", "", "", {"Ja.": -4}, ""),  # Noise
        ("de", "Nein.", "Nein.", {"Ja.": -0.2}, "Nein."),
        ("de", "Nein.", "Nine.", {"Ja.": -0.2}, "Nine."),
        ("de", "Ja.", "", {"Nein.": -0.2}, ""),
        ("de", "Ja, morgen.", "Ja, morgen.", {"Ja.": -0.2}, "Ja, morgen."),
        ("de", "Küche.", "", {"Küche.": -0.2}, "Küche."),
        ("en", "Less.", "Less.", {"Yes.": -0.2}, "Less."),
    ],
)
async def test_yes_and_no_are_verified(language, first_pass, published, scores, expected):
    assert await transcribe_answer(language, first_pass, published, scores) == expected


@pytest.mark.parametrize("language", [code for code, x in LEXICONS.items() if x.yes_and_no])
async def test_yes_and_no_of_each_lexicon_are_recognized(language):
    for word in LEXICONS[language].yes_and_no:
        assert await transcribe_answer(language, "", "", {word: -0.2}) == word
