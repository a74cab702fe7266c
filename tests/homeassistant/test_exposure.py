"""Limits on automations' sentences when `mqtt.publish` lacks `phrase`."""

import pytest

from wsbridge.integrations.homeassistant.exposure import MAX_OPEN_EXPANSIONS, find_violations
from wsbridge.pipeline.settings import SourceNames
from wsbridge.triggers.dictation_settings import DictationConfig
from wsbridge.triggers.resolution import resolve_triggers
from wsbridge.triggers.settings import TriggerConfig


def get_reasons(*sentences, **fields):
    """Return the reason for each refused trigger, by the index of its sentence."""
    triggers = tuple(
        TriggerConfig(id=f"t{index}", sentences=(sentence,), **fields)
        for index, sentence in enumerate(sentences)
    )
    violations = find_violations(resolve_triggers(triggers, (), SourceNames(())))
    return {int(trigger.id[1:]): reason for trigger, reason in violations}


@pytest.mark.parametrize(
    "sentence",
    [
        "stop",
        "volume {0..100:level}",
        "computer {command}",
        "add {item} to [the] shopping list",
        "(close|shut) [the] curtains [in the {room}]",
        "小助手{command}",
    ],
)
def test_specific_sentence_is_allowed(sentence):
    assert get_reasons(sentence) == {}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("i {rest}", "8 fixed letters"),
        ("(computer|the) {rest}", "8 fixed letters"),
        ("so [my dear computer] {rest}", "8 fixed letters"),
        ("a........ {rest}", "8 fixed letters"),
        ("{before} something {after}", "begin with a wildcard"),
        ("[computer] {before} something", "begin with a wildcard"),
        ("(something;{rest})", "begin with a wildcard"),
        ("(a|b|c|d|e|f|g|h) (a|b|c|d|e|f|g|h) something {rest}", "50 sentence variants"),
        ("(i|you|it|is|the|a|to|and|of|that) " * 5, "10,000 sentence variants"),
    ],
)
def test_sentence_that_matches_ordinary_speech_is_refused(sentence, expected):
    assert expected in get_reasons(sentence)[0]


@pytest.mark.parametrize("fields", [{"alert": True}, {"dictation": DictationConfig()}])
def test_trigger_that_publishes_surrounding_speech_is_refused(fields):
    assert "alert or dictation" in get_reasons("help", **fields)[0]


def test_anywhere_allows_keyword_but_no_wildcard():
    reasons = get_reasons("help", "something {rest}", match="anywhere")
    assert list(reasons) == [1]
    assert "cannot have a wildcard" in reasons[1]


@pytest.mark.parametrize(
    ("sentence", "match"), [("computer {rest}", "phrase"), ("help", "anywhere")]
)
def test_limit_is_shared_by_all_automations(sentence, match):
    reasons = get_reasons(*[sentence] * (MAX_OPEN_EXPANSIONS + 1), match=match)
    assert list(reasons) == [MAX_OPEN_EXPANSIONS]
