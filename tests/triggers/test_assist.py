"""The safety rules of Assist's sentences, through the offline runner with an error-free model."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.assist_home import build_vocabulary
from tests.triggers.test_commands import FakeModel
from wsbridge.app.config.load import parse_config
from wsbridge.app.offline import run_offline
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.core.errors import ConfigError
from wsbridge.core.samples import FRAME_SAMPLES
from wsbridge.inference.in_process import InProcessClient
from wsbridge.pipeline.speaker_service import Identification, SpeakerService
from wsbridge.triggers.assist.safety import list_security_terms
from wsbridge.triggers.assist.sentences import build_assist_triggers
from wsbridge.triggers.assist.vocabulary import Entity, Vocabulary
from wsbridge.triggers.events import AssistCommand, Triggered
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.registry import TriggerRegistry
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.verification.decision import decide_command

OWN_TRIGGERS = [
    {"id": "own_lamp", "sentences": ["turn on the hall lamp"]},
    {"id": "own_play", "sentences": ["play {song} now playing"]},
    {"id": "own_keyword", "sentences": ["turn off the garden fan"], "match": "anywhere"},
]
SOURCES = [{"name": "desk", "pipe": "desk", "accept_commands": True}, {"name": "door", "pipe": "-"}]
EXTRA_ENTITIES = (
    Entity("cover.bob", ("Bob",), "gate"),
    Entity("cover.shade", ("Garage door shade",), "shade"),
    Entity("light.front_door", ("Front door",)),
    Entity("script.entry", ("Open the gate",)),
    Entity("light.hall_lamp_2", ("Hall lamp 2",), None, "Hall"),
    Entity("switch.heater", ("Heater",), None, "Office"),
    Entity("switch.heater_2", ("Heater",), None, "Bedroom"),
    Entity("switch.alarm", ("Burglar alarm",)),
    Entity("switch.lock", ("Back door lock",)),
    Entity("switch.opener", ("Gate opener", "Sesame"), "outlet"),
    Entity("input_boolean.disarm", ("Disarm",)),
    Entity("cover.shed", ("Shed door",)),
    Entity("switch.garage_heater", ("Garage heater",)),
    Entity("switch.clock", ("Alarm clock",)),
    Entity("light.odd", ("{x} <y> (a|b", "???")),
)


@cache
def build_config(allows_sensitive=False):
    config, vocabulary = (
        parse_config({"sources": SOURCES, "triggers": OWN_TRIGGERS}),
        build_vocabulary(),
    )
    vocabulary = replace(
        vocabulary,
        entities=vocabulary.entities + EXTRA_ENTITIES,
        automation_sentences=("party time", "disarm the alarm", "where is the cat", "bad (syntax"),
    )
    triggers = build_assist_triggers(
        vocabulary, config.sources, config.model, ("computer",), allows_sensitive
    )
    object.__setattr__(config, "triggers", config.triggers + triggers)
    return config


@cache
def build_grammar():
    config = build_config()
    return TriggerRegistry(config.triggers, config.sources, config.model).get_grammar("desk", "en")


class EnrolledSpeaker(SpeakerService):
    async def identify_audio(self, *_):
        return Identification("Ann")


def list_actions(*parts, allows_sensitive=False, speakers=None, source_index=0):
    """A part is text or seconds of silence. Return sent sentences and fired trigger ids."""
    model, config, actions = FakeModel(), build_config(allows_sensitive), []
    audio = np.concatenate(
        [
            model.encode_speech(x) if isinstance(x, str) else np.zeros(int(32 * x) * FRAME_SAMPLES)
            for x in (3, *parts, 3)
        ]
    ).astype(np.float32)
    frames = [(audio, audio.reshape(-1, FRAME_SAMPLES).any(axis=1).astype(float).tolist())]

    def collect_action(_, event):
        if isinstance(event, AssistCommand | Triggered):
            actions.append(event.trigger.id if isinstance(event, Triggered) else event.sentence)

    source, client = config.sources[source_index], InProcessClient(model)
    run_offline(config, source, client, frames, collect_action, None, speakers)
    return actions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("um, please turn on the lights", None),
        ("lock the front door", None),
        ("turn off the front door light", None),
        ("close Bob", None),
        ("open the garage door shade", None),
        ("activate movie time", None),
        ("party time", None),
        ("movie time", "Conversation"),
        ("the dinner", "Conversation"),
        ("pause", "Conversation"),
        ("go back", "Conversation"),
        ("what time is it", "Conversation"),
        ("is the front door locked", "Conversation"),
        ("where is the cat", "Conversation"),
        ("play it by ear", "Conversation"),
        ("computer, movie time", None),
        ("computer, is the front door locked", None),
        ("computer, play some jazz", None),
        ("computer, unlock the front door", "It unlocks"),
        ("open Bob", "It unlocks"),
        ("set Bob to 50 percent", "It unlocks"),
        ("open the garage door", "It unlocks"),
        ("open the doors in the hall", "It unlocks"),
        ("run open the gate", "It unlocks"),
        ("disarm the alarm", "It unlocks"),
        ("turn off the burglar alarm", "It unlocks"),
        ("turn off the back door lock", "It unlocks"),
        ("turn on the back door lock", "It unlocks"),
        ("turn on the gate opener", "It unlocks"),
        ("turn on sesame", "It unlocks"),
        ("turn on disarm", "It unlocks"),
        ("set the shed door to 100 percent", "It unlocks"),
        ("close the shed door", None),
        ("turn on the garage heater", None),
        ("turn off the alarm clock", None),
    ],
)
def test_refusal_depends_on_device_class_and_kind_of_sentence(text, expected):
    [item] = parse_commands(build_grammar(), text).matches
    refusal = item.match.trigger.get_refusal(item.match)
    assert (refusal and refusal[: len(expected or "")]) == expected


@pytest.mark.parametrize(
    "text", ["computer games are fun", "don't turn on the lights", "set a timer for 5 minutes"]
)
def test_other_speech_does_not_match(text):
    assert parse_commands(build_grammar(), text).matches == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("turn on the office lamp", False),
        ("turn on the lights in the kitchen", False),
        ("turn the coffee machine off", False),
        ("computer, what time is it", False),
        ("turn on the lights", True),  # "in the kitchen" may follow
        ("set the temperature to 20 degrees", True),  # in the bedroom, which no sentence has
        ("turn the heater off", True),  # "in the bedroom" may follow
        ("turn on the TV", True),  # "in the bedroom" may follow
        ("turn off the hall lamp", True),  # "2" may follow
        ("close the bedroom blind", True),  # "to 50 percent" may follow
    ],
)
def test_command_waits_for_the_long_pause_only_if_more_words_could_alter_it(text, expected):
    result = parse_commands(build_grammar(), text)
    assert (len(result.matches), result.can_extend) == (1, expected)


def test_area_after_a_short_pause_never_switches_another_area():
    assert list_actions(
        *("turn on the lights", 0.6, "in the kitchen", 3),
        *("set the lights to red", 0.6, "in the kitchen", 3),
        *("turn on the office lamp", 0.6, "in the office"),
    ) == ["turn on the lights in the Kitchen", "turn on the Office lamp"]


def test_only_the_canonical_sentences_of_allowed_commands_are_sent():
    assert list_actions(
        *("um turn on the lights and close the big door please", 3, "movie time", 3),
        *("computer", 1, "movie time", 3, "open the big door", 3, "computer play Dancing Queen"),
    ) == ["turn on the lights", "close the Big door", "Movie time", "play Dancing Queen"]


def test_enrolled_speaker_needs_no_prefix_except_to_greet_and_cannot_unlock():
    parts = ("movie time", 3, "unlock the front door", 3, "hello", 3, "computer hello")
    assert list_actions(*parts, speakers=EnrolledSpeaker()) == ["Movie time", "hello"]


def test_allowed_sensitive_command_needs_silence_around_it():
    parts = ("nice weather today", 1, "open Bob", 3, "open Bob", 1, "he said", 4, "open Bob")
    assert list_actions(*parts, allows_sensitive=True) == ["open Bob"]


def test_own_triggers_take_precedence():
    parts = ("turn on the hall lamp", 3, "play jazz now playing", 3, "turn off the garden fan")
    assert list_actions(*parts) == ["own_lamp", "own_play", "own_keyword"]


@pytest.mark.parametrize(
    ("other", "expected"), [("turn on hall lamp", True), ("turn on the hall fan", False)]
)
def test_only_another_meaning_competes_with_an_own_trigger(other, expected):
    texts = (ScoredText("turn on the hall lamp", -1, -30, True), ScoredText(other, -1.1, -30, True))
    grammar, result = build_grammar(), SearchResult(texts, ParakeetPrefixScorer.calibration)
    decision = decide_command(grammar.language, result, lambda x: parse_commands(grammar, x), "")
    assert bool(decision.matches) == expected


def test_source_that_accepts_no_commands_sends_none():
    assert list_actions("turn on the lights", source_index=1) == []


def test_empty_home_in_a_regional_language_compiles():
    config = parse_config({"sources": SOURCES, "model": {"language": "pt"}})
    triggers = build_assist_triggers(
        Vocabulary("pt-BR"), config.sources, config.model, ("x",), False
    )
    registry = TriggerRegistry(triggers, config.sources, config.model)
    assert [m.trigger.id for m in registry.match_text("x que horas são").matches] == [
        "assist.pt-BR"
    ]


def test_text_matching_reports_a_refusal():
    config = build_config()
    result = TriggerRegistry(config.triggers, config.sources, config.model).match_text("open Bob")
    assert not result.matches
    assert "allow_security_sensitive" in result.miss.reason


def test_examples_are_allowed_commands_for_the_area_of_the_source():
    config = parse_config({"sources": SOURCES})
    entities = (
        Entity("cover.gate", ("Barrier",), "gate", "Hall"),
        Entity("light.lamp", ("Lamp",), None, "Hall"),
        Entity("light.other", ("Other",), None, "Den"),
        Entity("lock.door", ("Door",), None, "Hall"),
    )
    vocabulary = Vocabulary("en", entities, ("Hall", "Den"), source_areas={"desk": "Hall"})
    triggers = build_assist_triggers(vocabulary, config.sources, config.model, ("computer",), False)
    registry = TriggerRegistry(triggers, config.sources, config.model)
    matches = [registry.match_text(text).matches[0] for text in triggers[0].examples["desk"]]
    names = {match.slots.get("name") for match in matches}
    assert names == {None, "cover.gate", "light.lamp", "lock.door"}


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("en", "turn on the gate opener", ["Gate opener", "opener"]),
        ("en", "turn on sesame", ["Sesame"]),
        ("en", "set the side gate to 50%", ["gate"]),
        ("en", "disarm it", ["Disarm", "disarm it"]),
        ("en", "turn on the lights in the garage", []),
        ("en", "turn on the garage heater", []),
        ("fr", "allume le portail", ["portail"]),
        ("de", "schalte das Licht ein", []),
    ],
)
def test_security_terms_are_the_sensitive_words_and_aliases(code, text, expected):
    assert list_security_terms(text, EXTRA_ENTITIES, get_language(code)) == expected


def test_option_requires_url_and_token():
    with pytest.raises(ConfigError, match="'url' and a 'token'"):
        parse_config({"homeassistant": {"intents_enabled": True}})
