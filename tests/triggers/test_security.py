"""`security_sensitive` and `accept_commands`, at the level of text."""

import pytest

from tests.support.sentences import build_registry, load_registry, match_slots
from wsbridge.core.errors import ConfigError

SOURCES = """\
sources:
  - {name: kitchen, microphone: default}
  - {name: doorbell, url: "rtsp://doorbell.invalid/audio"}
  - {name: hall, url: "rtsp://hall.invalid/audio", accept_commands: true}
triggers:
  - {id: unlock, sentences: [unlock the door]}
"""


def is_sensitive(registry, text):
    [match] = registry.match_text(text).matches
    return match.is_sensitive


@pytest.mark.parametrize(
    ("language", "sensitive", "ordinary"),
    [
        ("en", "unlock the car; disarm; open the gate", "lock the front door; close the garage"),
        ("en", "garage door up; turn the alarm off", "open the outdoor blinds; set an alarm"),
        ("de", "mach die Haustür auf; öffne das Garagentor", "Temperatur auf 20; Tür zu"),
        ("de", "Alarmanlage aus; Tür entriegeln", "Ventilator auf 50; Rollladen auf"),
        ("fr", "déverrouille; ouvre le portail", "verrouille la porte; ouvre les volets"),
        ("es", "abre la puerta; desactiva la alarma", "cierra la puerta; abre la persiana"),
        ("pt", "destranque a porta; abra o portão", "tranque a porta; abra a cortina"),
        ("nl", "doe de voordeur open; deur van het slot", "doe de deur dicht; gordijn open"),
        ("it", "apri il cancello; sblocca la porta", "chiudi il garage; cancella il timer"),
        ("sv", "lås upp dörren; öppna garageporten", "lås dörren; öppna gardinen"),
        ("en", "toggle the garage door; open the deadbolt", "toggle the garage light"),
        ("de", "öffne die Haustüre; Türöffner betätigen", "Licht betätigen"),
        (
            "fr",
            "ouverture du portail; monte la porte du garage; enlève l'alarme",
            "monte le chauffage du garage",
        ),
        (
            "es",
            "abre la reja; sube la puerta del garaje; destraba la puerta",
            "sube la luz del garaje",
        ),
        ("pt", "sobe o portão; tira o alarme", "sobe o volume"),
        ("nl", "zet het alarm af", "zet het alarm aan"),
        ("it", "apri il cancelletto; apertura cancello", "apertura tende"),
        ("sv", "kör upp garageporten; koppla ur larmet", "vrid upp värmen i garaget"),
        ("ja", "ドアを開けて; 解錠して", "カーテンを開けて; ドアを閉めて"),
        ("zh", "打开车库门; 解锁", "打开灯; 关门"),
    ],
)
def test_default_follows_sentence_meaning(language, sensitive, ordinary):
    for sentences, expected in ((sensitive, True), (ordinary, False)):
        for sentence in sentences.split("; "):
            assert is_sensitive(build_registry(language, it=sentence), sentence) == expected, (
                sentence
            )


def test_default_follows_matched_list_value_or_wildcard():
    registry = build_registry("en", {"thing": ["garage", "blinds"]}, a="open {thing}", b="do {x}")
    texts = ["open garage", "open blinds", "do unlock it", "do the lights"]
    assert [is_sensitive(registry, text) for text in texts] == [True, False, True, False]


@pytest.mark.parametrize(
    ("language", "trigger", "text", "expected"),
    [
        ("is", {"sentences": ["góða nótt"]}, "góða nótt", True),
        ("is", {"sentences": ["góða nótt"], "security_sensitive": False}, "góða nótt", False),
        ("en", {"sentences": ["sesame"], "security_sensitive": True}, "sesame", True),
        ("en", {"sentences": ["unlock"], "security_sensitive": False}, "unlock", False),
        ("en", {"sentences": ["sesame", "unlock the door"]}, "sesame", True),
        ("en", {"sentences": ["unlock the door"]}, "un lock thedoor", True),
        ("de", {"sentences": ["unlock the door"]}, "unlock the door", True),
        ("en", {"sentences": ["go"], "meeting": "start"}, "go", True),
        ("en", {"sentences": ["go"], "meeting": "resume"}, "go", True),
        ("en", {"sentences": ["go"], "meeting": "pause"}, "go", False),
    ],
)
def test_sensitivity_follows_config(language, trigger, text, expected):
    registry = build_registry(language, it=trigger)
    assert is_sensitive(registry, text) == expected
    assert registry.is_sensitive(registry.triggers[0]) == expected


@pytest.mark.parametrize("match", ["phrase", "anywhere"])
@pytest.mark.parametrize(
    ("sentence", "text", "expected"),
    [
        ("unlock the front door", "Unlock the front door.", True),
        ("unlock the front door", "Unlock the front door?", False),
        ("unlock the front door", "Okay, unlock the front door now?!", False),
        ("unlock the front door", "Did you unlock the front door?", False),
        ("unlock the front door", "Unlocked the front door.", False),
        ("unlock the front door", "Could you unlock the front door?", True),
        ("unlock the front door", "Unlock the front door, please?", True),
        ("is the garage open", "Is the garage open?", True),
        ("garage open?", "Garage open?", True),
        ("lights on", "Lights on?", True),
        ("stop", "Stopped.", False),
    ],
)
def test_sensitive_command_is_not_matched_as_question(match, sentence, text, expected):
    registry = build_registry(it={"sentences": [sentence], "match": match})
    assert bool(match_slots(registry, text)) == expected


def test_sensitive_keyword_matches_only_as_whole_utterance():
    registry = build_registry(it={"sentences": ["unlock the door"], "match": "anywhere"})
    assert match_slots(registry, "Please unlock the door.") == {"it": {}}
    assert "whole phrase" in registry.match_text("I might unlock the door").miss.reason


def test_trigger_without_sources_applies_only_where_commands_are_accepted():
    registry = load_registry(SOURCES + "  - {id: ring, sentences: [ring], sources: [doorbell]}")
    for trigger, expected in zip(
        registry.triggers, [["kitchen", "hall"], ["doorbell"]], strict=True
    ):
        slugs, text = ("kitchen", "doorbell", "hall"), trigger.sentences[0]
        assert [slug for slug in slugs if trigger.applies_to(slug)] == expected
        assert [slug for slug in slugs if registry.match_text(text, slug).matches] == expected


def test_match_text_names_accept_commands_as_reason():
    assert "accept_commands" in load_registry(SOURCES).match_text("unlock", "doorbell").reason
    cameras = SOURCES.replace("microphone: default", "pipe: a").replace("true", "false")
    assert "accept_commands" in load_registry(cameras).match_text("unlock the door").reason


@pytest.mark.parametrize("sources", ["[]", ""])
def test_empty_sources_is_rejected(sources):
    with pytest.raises(ConfigError, match=r"triggers\[1\].sources: is empty"):
        load_registry(SOURCES + f"  - id: ring\n    sentences: [ring]\n    sources: {sources}\n")
