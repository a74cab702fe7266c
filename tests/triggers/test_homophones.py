"""Transcripts that spell a sentence differently, with the real eSpeak NG."""

from functools import partial

import pytest

from tests.support.sentences import build_registry
from wsbridge.app.doctor.pronunciation import check_pronunciation
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.triggers.misses import explain_miss
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.verification.decision import decide_command
from wsbridge.triggers.verification.homophones import respell_homophones


async def list_fired_ids(code, sentences, text):
    triggers = {f"t{index}": sentence for index, sentence in enumerate(sentences)}
    grammar = build_registry(**triggers).get_grammar(None, code)
    texts = (ScoredText(text, -0.1, -40, False),)
    result = SearchResult(texts, ParakeetPrefixScorer.calibration, is_second_pass=True)
    result = await respell_homophones(grammar, result)
    decision = decide_command(grammar.language, result, partial(parse_commands, grammar), text)
    return [item.match.trigger.id for item in decision.matches]


@pytest.mark.parametrize(
    ("code", "sentence", "text"),
    [
        ("en", "turn on Jon's lamp", "Okay, turn on John's lamp, please."),
        ("en", "turn on Geoff's computer", "Turn on Jeff's computer."),
        ("en", "turn on Aimee's radio", "Turn on Amy's radio."),
        ("en", "set Kathryn's fan to {0..9:speed}", "Set Catherine's fan to three."),
        ("de", "stopp", "Stop."),
        ("fr", "mets un minuteur de {1..60:minutes} minutes", "Mais un minuteur de 10 minutes."),
    ],
)
async def test_homophone_fires(code, sentence, text):
    assert await list_fired_ids(code, [sentence], text) == ["t0"]


@pytest.mark.parametrize(
    ("code", "sentences", "text"),
    [
        ("en", ["turn on Jon's lamp"], "Turn on Joan's lamp."),
        ("en", ["turn on Jon's lamp"], "Turn on John's lamp?"),
        ("en", ["turn on Jon's lamp"], "Don't turn on John's lamp."),
        ("en", ["call Kathryn", "call Katherine"], "Call Catherine."),
        ("en", ["buy {item}"], "By the way."),
        ("en", ["unlock Jon's door"], "Unlock John's door."),
        ("en", ["know alarm"], "No alarm."),
        ("ja", ["電気を消して"], "電気を残して"),  # eSpeak NG reads all kanji alike.
        ("yo", ["tan ina"], "Tan inaa."),  # eSpeak NG has no voice for Yoruba.
    ],
)
async def test_other_text_does_not_fire(code, sentences, text):
    assert await list_fired_ids(code, sentences, text) == []


async def test_missing_program_is_reported(monkeypatch, tmp_path, caplog):
    assert [finding.level for finding in check_pronunciation()] == ["ok"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert await list_fired_ids("en", ["turn on Jon's lamp"], "Turn on John's lamp.") == []
    assert "espeak-ng" in caplog.text
    assert "John" not in caplog.text
    assert [finding.level for finding in check_pronunciation()] == ["warn"]


def test_article_does_not_fill_range_of_nearest_sentence():
    grammar = build_registry(timer="pon un temporizador de {1..60:minutes} minutos")
    miss = explain_miss(grammar.get_grammar(None, "es"), "Con un temporizador de 35 minutos.")
    assert (miss.sentence, miss.reason) == (
        "pon un temporizador de 35 minutos",
        "The words differ.",
    )
