"""The decision rule and the parsing of natural speech, on given scores."""

from functools import partial

import pytest

from tests.support.sentences import build_registry
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.asr.word_graph import AutomatonCache
from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.verification.contrasts import find_contradiction
from wsbridge.triggers.verification.decision import decide_command
from wsbridge.triggers.verification.decoding_graph import build_decoding_graph
from wsbridge.triggers.verification.inflections import add_inflected_sentence

GRAMMAR = build_registry(
    lists={"room": ["kitchen", "bedroom"]},
    lock="lock the front door",
    unlock="unlock the back door",
    light="turn on the {room} light",
    timer="set a timer for {1..99:minutes} minutes",
    plug="plug the kettle",
    stop="stop",
    thanks="thank you",
    play="play {song}",
    add="add {item} to the list",
).get_grammar(None, "en")
AUTOMATON = AutomatonCache().get_automaton(build_decoding_graph(GRAMMAR, is_embedded=False))


def is_in_graph(text):
    return AUTOMATON.is_word_end(AUTOMATON.read_text(AUTOMATON.start, normalize_text(text)))


def describe_matches(matches):
    return [" ".join([m.match.trigger.id, *map(str, m.match.slots.values())]) for m in matches]


def decide_scores(scores, first_pass="", is_second_pass=True):
    texts = [
        ScoredText(text, score, -2 * len(text), is_in_graph(text)) for text, score in scores.items()
    ]
    result = add_inflected_sentence(
        GRAMMAR, SearchResult(tuple(texts), ParakeetPrefixScorer.calibration, is_second_pass)
    )
    return decide_command(GRAMMAR.language, result, partial(parse_commands, GRAMMAR), first_pass)


@pytest.mark.parametrize(
    "text",
    [
        "Okay, lock the front door, please.",
        "Don't lock the front door",
        "Unlock the side door",
        "I'll lock the back door",
        "Turn off the bathroom light",
        "Set a timer for 500 seconds",
        "Set a timer for twenty-two minutes and stop",
        "Turn on the",
    ],
)
def test_graph_holds_sentences_and_competitors(text):
    assert is_in_graph(text)


def test_graph_holds_conjugations_of_first_word():
    grammar = build_registry(light="apaga la luz").get_grammar(None, "es")
    automaton = AutomatonCache().get_automaton(build_decoding_graph(grammar, is_embedded=False))
    assert automaton.is_word_end(automaton.read_text(automaton.start, "apagolaluz"))
    assert not automaton.is_word_end(automaton.read_text(automaton.start, "apagalaluzo"))


@pytest.mark.parametrize("text", ["Paint the front door", "Lock the fro", "Add some milk"])
def test_graph_excludes_other_text(text):
    assert not is_in_graph(text)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"Look the front door": -1, "Lock the front door": -4}, ["lock"]),
        # A high-confidence transcript
        ({"Paint the front door": -0.1, "Lock the front door": -4}, []),
        ({"Look the front door": -5, "Lock the front door": -13}, []),
        ({"Lock the front door": -0.5, "Unlock the front door": -3.5}, ["lock"]),
        ({"Lock the front door": -0.5, "Unlock the front door": -1.5}, []),
        ({"Lock the front door": -0.5, "Don't lock the front door": -2}, []),
        ({"Lock the front door": -0.5, "Okay, lock the front door": -1}, ["lock"]),
        ({"Set a timer for 15 minutes": -0.5, "Set a timer for 50 minutes": -1.5}, []),
        ({"Yeah.": -1, "Mm-hmm.": -1.2, "Stop": -1.4}, ["stop"]),
        ({"Lock the front door": -1, "Lock the front door and": -2}, ["lock"]),
        ({"Thank you": -0.5}, ["thanks"]),
        ({"Thank you": -7}, []),  # The likelihood is close to the prior
        ({"Play Bach": -1, "Play back": -1.1}, ["play Bach"]),
        ({"Unlock the back door": -0.1}, ["unlock"]),
        ({"Unlock the bag door": -1, "Unlock the back door": -1.1}, []),  # Security-sensitive
        ({"Unlock the back door": -0.1, "Lock the back door": -2}, []),
        ({"Unplug the kettle": -0.5, "Plug the kettle": -1.5}, []),
        ({"Locked the front door": -0.7, "Lock the front door": -0.9}, []),
        ({"Stopped": -0.7, "Stop": -0.9}, []),
        ({"He said lock the front door": -2, "Yeah, lock the front door": -4}, []),
        ({"Lock the front door": -2.5, "Lock the front door, he said": -3}, []),
        ({"Should lock the front door": -2, "Lock the front door": -3}, []),
        ({"Lock the front door tomorrow": -2, "Lock the front door": -3}, []),
        # Background speech precedes the command
        ({"Window. Lock the front door": -2, "Lock the front door": -3}, ["lock"]),
        ({"Why lock the front door?": -2, "Lock the front door": -3}, []),
        ({"I'll play it": -3, "Oh, play it": -4}, []),
        ({"Play jazz. Never mind.": -3, "Play jazz. Never mined it.": -4}, []),
        ({"Great, thank you": -3, "Okay, thank you": -3.2}, []),
        ({"Stop": -1, "Stop. The": -2}, ["stop"]),
        ({"Bus stop": -1, "Stop": -2}, []),
        ({"Turn on the kitchen lights.": -0.1}, ["light kitchen"]),  # An inflection
        ({"Turn on a kitchen lights, please": -0.1}, ["light kitchen"]),
        ({"Turned on the kitchen light": -0.1}, []),
        ({"Turns on the kitchen light": -0.1}, []),
        ({"Turn on the kitchen lightning": -0.1}, []),
        ({"Turn off the kitchen lights": -0.1}, []),
        ({"Don't turn on the kitchen lights": -0.1}, []),
        ({"Unlock the back doors": -0.1}, []),
        ({}, []),
    ],
)
def test_decision_follows_scores(scores, expected):
    assert describe_matches(decide_scores(scores).matches) == expected


@pytest.mark.parametrize(
    ("scores", "first_pass", "expected"),
    [
        ({"Thank Sue": -0.5, "Thank you": -2}, "Tank", ["thanks"]),
        ({"Thank Sue": -0.5, "Thank you": -2}, "thank Sue.", []),
        # Many texts resemble a short sentence.
        ({"Thank Sue": -1, "Thank you": -5.5}, "", []),
        ({"Thank Sue": -1, "Thank you": -5.5}, "Thank you", ["thanks"]),
        ({"Lock the front door": -0.2, "Unlock the front door": -3.5}, "Unlock the front door", []),
        ({"Plug the kettle": -0.1}, "Thank you", []),
        ({"Played the song": -0.7, "Play the song": -1.2}, "Play the song", []),
        ({"Plug the kettle": -0.1}, "Play the kettle", ["plug"]),  # A wildcard matches any error.
        ({"Stop and plug the kettle": -0.1}, "Stop", ["stop", "plug"]),
        ({"Turn on the kitchen lights": -0.1}, "Turn on the kitchen lights", ["light kitchen"]),
        ({"Plug the skettle": -0.3, "Plug the kettle": -2}, "Plug the skettle", ["plug"]),
    ],
)
def test_first_pass_text_counts_as_evidence(scores, first_pass, expected):
    assert describe_matches(decide_scores(scores, first_pass).matches) == expected


def test_first_pass_text_is_no_evidence_for_its_own_model():
    scores = {"Thank Sue": -0.5, "Thank you": -2}
    assert decide_scores(scores, "Thank Sue", is_second_pass=False).matches


@pytest.mark.parametrize(("spoken", "is_accepted"), [("quatre-vingts", True), ("quatre", False)])
def test_number_word_in_a_unit_is_no_contradiction(spoken, is_accepted):
    language = get_language("fr")
    recognized, expected = map(language.tokenize_text, ("à 80 %", f"à {spoken} pour cent"))
    assert (find_contradiction(language, recognized, expected) is None) == is_accepted


@pytest.mark.parametrize(("score", "expected"), [(-8, "Don't"), (-14, "")])
def test_unlikely_text_below_a_filler_is_no_transcript(score, expected):
    assert decide_scores({"Yeah": -4, "Don't": score}).text == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Chansons suivantes.", ["next"]),
        ("Relances la machine.", ["restart"]),
        ("Relancé la machine à laver.", []),
        ("Relance les machines.", []),  # "Les" does not sound like "la".
    ],
)
def test_silent_suffix_is_ignored(text, expected):
    registry = build_registry(next="chanson suivante", restart="relance la machine")
    grammar = registry.get_grammar(None, "fr")
    result = SearchResult((ScoredText(text, -0.1, -40, False),), ParakeetPrefixScorer.calibration)
    result = add_inflected_sentence(grammar, result)
    decision = decide_command(grammar.language, result, partial(parse_commands, grammar), "")
    assert describe_matches(decision.matches) == expected


@pytest.mark.parametrize(
    ("text", "prior", "is_accepted"),
    [
        ("Stop", -8, False),
        ("Stop", -14, True),
        ("Okay, stop", -14, False),
        ("Stop stop stop", -33, False),
        ("Stop stop stop", -45, True),
    ],
)
def test_common_phrase_needs_more_evidence(text, prior, is_accepted):
    result = SearchResult((ScoredText(text, -4, prior, True),), ParakeetPrefixScorer.calibration)
    decision = decide_command(GRAMMAR.language, result, partial(parse_commands, GRAMMAR), "")
    assert bool(decision.matches) == is_accepted


@pytest.mark.parametrize(
    ("text", "first_pass", "reason"),
    [
        ("Lock the front door.", "Locked the front door.", "'locked' is not 'lock'."),
        ("Unlock the back door.", "Unlock the back door?", "It was asked as a question."),
        ("Lock the front door?", "Lock the front door?", "It was asked as a question."),
        ("Unlock the back door.", "Don't unlock the black door.", "One of them is negated."),
        (
            "Lock the front door.",
            "He said lock the front door.",
            "It is part of a longer sentence.",
        ),
        (
            "Lock the front door.",
            "He said lock the front drawer.",
            "It is part of a longer sentence.",
        ),
    ],
)
def test_first_pass_text_vetoes_match(text, first_pass, reason):
    assert decide_scores({text: -0.5}, "Look at the door.").matches
    assert decide_scores({text: -0.5}, first_pass).miss.reason == reason


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("stop and lock the front door", ["stop", "lock"]),
        ("Stop, and then turn on the kitchen light and stop.", ["stop", "light kitchen", "stop"]),
        ("add salt and pepper to the list and stop", ["add salt and pepper", "stop"]),
        ("add salt to the list and add rice to the list", ["add salt", "add rice"]),
        ("stop and play rock and roll", ["stop", "play rock and roll"]),
        ("play twist and stop", ["play twist and stop"]),
        ("stop and think", []),
        ("don't stop and lock the front door", []),
        ("stop and don't lock the front door", []),
        ("set a timer for ten, I mean fifteen minutes", ["timer 15"]),
        ("set a timer for ten minutes, no wait, twenty", ["timer 20"]),
        ("turn on the kitchen light, sorry, the bedroom light", ["light bedroom"]),
        ("turn on the kitchen light, I mean off", []),
        ("lock the front door, no, don't", []),
        ("lock the front door, no, the door", []),
        ("lock the front door, I mean unlock the back door", []),
        ("that is what I mean, stop", []),
    ],
)
def test_conjunctions_and_corrections(text, expected):
    assert describe_matches(parse_commands(GRAMMAR, text).matches) == expected


@pytest.mark.parametrize(
    ("code", "sentence", "scores", "is_accepted"),
    [
        ("es", "apaga la luz", {"Apago la luz": -1, "Apaga la luz": -2}, False),
        ("es", "apaga la luz", {"Apaga la luz": -1, "Apago la luz": -2}, True),
        ("ru", "выключи свет", {"Выключил свет": -1, "Выключи свет": -2.5}, False),
        ("ru", "открой дверь", {"Открой дверь": -0.6, "Открою дверь": -1.7}, False),  # Sensitive
        ("it", "qual è la data", {"Quel è la data": -1, "Qual è la data": -2}, True),
        ("de", "kaufe {item} ein", {"Ich kaufe Rot ein": -3, "Kaufe Brot ein": -5}, False),
        ("de", "schalte das Licht aus", {"Schalt das Licht aus": -0.1}, True),
    ],
)
def test_statement_competes_with_command(code, sentence, scores, is_accepted):
    grammar = build_registry(command=sentence).get_grammar(None, code)
    texts = tuple(ScoredText(text, score, -40, False) for text, score in scores.items())
    result = add_inflected_sentence(grammar, SearchResult(texts, ParakeetPrefixScorer.calibration))
    decision = decide_command(grammar.language, result, partial(parse_commands, grammar), "")
    assert bool(decision.matches) == is_accepted
