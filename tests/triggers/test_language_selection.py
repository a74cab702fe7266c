"""Under `language: auto`, with a fake first pass that always detects English."""

import pytest

from tests.support.trigger_simulation import simulate_triggers
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.triggers.text.language_guess import list_template_languages

SENTENCES = {
    "on": ["turn on the kitchen light", "allume la lumière de la cuisine"],
    "timer": ["set a timer for {1..120:minutes} minutes", "mets le minuteur à {1..120:minutes}"],
    "play": ["play {song}"],
}
SECTIONS = {
    "model": {"language": "auto"},
    "triggers": [{"id": key, "sentences": texts} for key, texts in SENTENCES.items()],
}


def script_search(simulation, *scored_texts):
    """Make each search return `scored_texts`. Return the list of the searched languages."""
    languages = []

    async def search_graph(query):
        languages.append(query.language)
        texts = tuple(ScoredText(text, score, -30.0, False) for text, score in scored_texts)
        return SearchResult(texts, ParakeetPrefixScorer.calibration)

    simulation.recognizer.search_graph = search_graph
    return languages


@pytest.mark.parametrize(
    ("text", "expected_slots", "expected_languages"),
    [
        ("Mets le minuteur à quatre-vingt-dix.", {"minutes": 90}, ["en", "fr"]),
        ("Allume la lumière de la cuisine, s'il te plaît.", {}, ["en", "fr"]),
        ("Turn on the kitchen light, please.", {}, ["en"]),
        ("Play La vie en rose", {"song": "La vie en rose"}, ["en"]),
    ],
)
@simulate_triggers(**SECTIONS)
async def test_command_is_verified_in_its_own_language(
    simulation, text, expected_slots, expected_languages
):
    languages = script_search(simulation, (text, 0))
    await simulation.play(3, "unclear speech here", 4)
    assert [item["slots"] for item in simulation.get_payloads()] == [expected_slots]
    assert languages == expected_languages


@simulate_triggers(**SECTIONS)
async def test_negation_applies_although_another_language_was_detected(simulation):
    script_search(
        simulation,
        ("Allume pas la lumière de la cuisine.", -3),
        ("Allume la lumière de la cuisine.", -5),
    )
    await simulation.play(3, "unclear speech here", 4)
    assert simulation.get_payloads() == []


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        ([text for texts in SENTENCES.values() for text in texts], ["en", "fr"]),
        (["mach das Licht im {the_room} aus"], ["de"]),
        (["apaga la luz del salón", "abre la puerta"], ["es"]),
        (["abracadabra"], []),
    ],
)
def test_template_languages(templates, expected):
    assert list_template_languages(templates) == expected


@simulate_triggers(
    model={"language": "auto"},
    triggers=[*SECTIONS["triggers"], {"id": "help", "sentences": ["au secours"], "alert": True}],
)
async def test_short_alert_is_searched_in_each_language_of_the_triggers(simulation):
    async def search_graph(query):
        text = {"en": "Oscar.", "fr": "Au secours !"}[query.language]
        return SearchResult((ScoredText(text, -1, -10, False),), ParakeetPrefixScorer.calibration)

    simulation.recognizer.search_graph = search_graph
    await simulation.play(3, "Oscar.", 6)
    assert [item["trigger"] for item in simulation.get_payloads()] == ["help"]
