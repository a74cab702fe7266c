"""Corrections, conjunctions and colloquial forms, in several languages, at the level of text."""

import pytest

from tests.support.sentences import build_registry

ALARM = "{1..12:h} [{0..59:m}]"
TRIGGERS = {
    "en": {
        "alarm": f"set an alarm for {ALARM}",
        "timer": "timer for {0.5..12,0.5:n} hours",
        "off": "turn [the] {device} off",
        "unlock": "unlock the {door}",
        "open": "open the {thing}",
        "announce": "announce {message}",
        "buy": "buy {1..20:n} {item}",
        "stop": "stop",
        "next": "next",
        "wait": "wait a second",
        "add": "add [{1..20:n}] {item}",
        "cook": "{name} {1..120:n} minutes",
        "short_timer": "set a {1..120:n} minute timer",
        "wake": "wake me at {1..12:h} {0..59:m}",
    },
    "de": {
        "off": "schalte {device} aus",
        "timer": "Timer {1..999:n} Minuten",
        "alarm": f"Wecker {ALARM} Uhr",
        "fan_on": "Ventilator ein",
        "fan_speed": "Ventilator {0..5:n}",
    },
    "es": {
        "on": "enciende (el|la) {room}",
        "heat": "calefacción a {5..30:n} [grados]",
        "alarm": f"despiértame a las {ALARM}",
        "timer": "temporizador de {0.5..12,0.5:n} horas",
    },
    "fr": {
        "open": "ouvre la {thing}",
        "remind": "rappelle-moi de {task}",
        "timer": "minuteur de {1..120:n} minute[s]",
        "alarm": "réveil {0..23:h} heures [{0..59:m}]",
        "cook": "cuisson {1..12:h} heure[s] {1..59:m} minutes",
    },
    "is": {"open": "opnaðu {thing}"},
    "pt": {
        "timer": "temporizador {1..120:n} minutos",
        "on": "liga a {room}",
        "off": "desliga a {room}",
    },
    "sv": {"unlock": "lås upp", "read": "läs upp", "timer": "timer {1..999:n} minuter"},
}
ROOMS = {"room": ["salón", "cocina", "sala", "cozinha"]}


def list_commands(registry, text):
    matches = registry.match_text(text).matches
    return [" ".join([item.trigger.id, *map(str, item.slots.values())]) for item in matches]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        # A negation is no correction.
        ("es", "Enciende el salón, no la cocina.", []),
        ("es", "Enciende el salón, no, la cocina.", ["on cocina"]),
        ("es", "Calefacción a 21 grados, no 22.", []),
        ("pt", "Liga a sala, não desliga a cozinha.", []),
        # A number replaces a number.
        ("es", "Despiértame a las 7, no, a las 8.", ["alarm 8"]),
        ("en", "Set an alarm for seven, uh, eight.", []),
        ("en", "Set an alarm for seven, eight.", []),
        ("en", "Set an alarm for seven oh eight.", ["alarm 7 8"]),
        ("en", "Set an alarm for 7 08.", ["alarm 7 8"]),
        ("en", "Set an alarm for, uh, seven thirty.", ["alarm 7 30"]),
        ("de", "Wecker 6, äh, 7 Uhr.", []),
        ("fr", "Réveil 7h, euh, 8.", []),
        ("en", "Buy 2, I mean 3 apples.", []),
        # A wildcard captures no other clause.
        ("en", "Turn the lamp on, not off.", []),
        ("en", "Turn the TV on and the radio off.", []),
        ("en", "Turn the TV and the radio off.", ["off TV and the radio"]),
        ("en", "Turn the heating down and the TV off.", []),
        ("de", "Schalte die Heizung runter und das Radio aus.", []),
        ("de", "Schalte den Fernseher an und das Radio aus.", []),
        ("de", "Schalte bitte den Fernseher aus.", ["off den Fernseher"]),
        ("en", "Unlock the front door.", ["unlock front door"]),
        ("en", "Unlock the front door, no, don't.", []),
        ("en", "Unlock the front door, never mind.", []),
        ("en", "Unlock the front door, she said.", []),
        ("en", "Unlock the front door, cancel that.", []),
        ("en", "Unlock the front door, please.", ["unlock front door"]),
        ("en", "Unlock the door to the garden.", ["unlock door to the garden"]),
        ("en", "Open the blinds, not the door.", []),
        ("en", "Open the garage? Are you crazy?", []),
        ("en", "Turn the fan on, turn the radio off.", []),
        ("en", "Buy 3, uh, 4 apples.", []),
        ("en", "Set an alarm for nine, ten.", []),
        ("en", "Announce cut it to 25 mm.", ["announce cut it to 25 mm"]),
        ("fr", "Ouvre la porte quand j'arrive.", []),
        ("fr", "Ouvre la porte de garage.", ["open porte de garage"]),
        ("en", "Open the garage only when I get home.", []),
        ("en", "Announce open the door, I am home.", ["announce open the door, I am home"]),
        ("en", "Announce I will open the door.", ["announce I will open the door"]),
        ("en", "Buy 3 apples, no, don't.", []),
        ("en", "Buy 3 apples, no wait.", []),
        ("en", "Buy 3 apples, never mind.", []),
        ("en", "Add milk, no, cancel that.", []),
        ("en", "Add milk. Cancel.", []),
        ("en", "Add, uh, never mind.", []),
        ("en", "Announce never mind.", ["announce never mind"]),
        ("en", "Add milk scratch that", []),
        ("en", "Add milk, actually, forget it, thanks.", []),
        ("en", "Add milk, I mean eggs.", []),
        ("en", "Add milk, no, add eggs.", []),
        ("en", "Turn the fan, sorry, the radio off.", []),
        ("en", "Add milk I mean eggs.", []),
        ("en", "Add milk, no.", []),
        ("en", "Add milk, actually eggs.", []),
        ("en", "Add Nirvana Nevermind.", ["add Nirvana Nevermind"]),
        ("de", "Schalte das Radio oder besser den Fernseher aus.", []),
        ("en", "Announce it is cold, no?", ["announce it is cold, no"]),
        ("en", "Announce, cancel that.", ["announce cancel that"]),
        ("en", "Announce call the gym and cancel it.", ["announce call the gym and cancel it"]),
        ("en", "Announce lunch, don't forget it.", ["announce lunch, don't forget it"]),
        ("en", "Announce it is cold, make it warmer.", ["announce it is cold, make it warmer"]),
        ("en", "Announce dinner is ready, I mean it.", ["announce dinner is ready"]),
        ("en", "Announce late, sorry, do start.", ["announce late, sorry, do start"]),
        ("fr", "Rappelle-moi de ne pas oublier.", ["remind ne pas oublier"]),
        ("fr", "Ouvre la fenêtre, non, laisse tomber.", []),
        ("en", "Announce we have to cancel.", ["announce we have to cancel"]),
        ("en", "Announce come in, no shoes.", ["announce come in, no shoes"]),
        ("en", "Announce I can't make it tonight.", ["announce I can't make it tonight"]),
        ("en", "Announce I am late, sorry about that.", ["announce I am late, sorry about that"]),
        ("en", "Announce I am late, sorry.", ["announce I am late, sorry"]),
        # Enumerations
        ("en", "Stop, next and timer for 2 hours.", ["stop", "next", "timer 2"]),
        ("en", "Stop, next.", []),
        # Repetitions
        ("en", "Stop, stop, stop!", ["stop"]),
        ("en", "Timer for 2 hours. Timer for 2 hours.", ["timer 2"]),
        ("en", "Timer for 2 hours. Timer for 3 hours.", []),
        ("sv", "Lås upp, lås upp.", []),
        # A number is not split from its word.
        ("en", "Buy 2 apples.", ["buy 2 apples"]),
        ("en", "Buy 2kg potatoes.", ["buy 2 kg potatoes"]),
        ("en", "Buy 7UP.", []),
        ("en", "Buy 2-3 onions.", []),
        ("en", "Add 2% milk.", ["add 2% milk"]),
        ("en", "Add 2 MP3 players.", ["add 2 MP3 players"]),
        ("en", "Pasta 1:30 minutes.", []),
        ("en", "Pasta 8 minutes.", ["cook 8 Pasta"]),
        ("en", "Set an 8 minute timer.", ["short_timer 8"]),
        # Clock times
        ("en", "Set an alarm for seven o'clock.", ["alarm 7 0"]),
        ("en", "Wake me at 7 o'clock.", ["wake 7 0"]),
        ("en", "Wake me at 730.", ["wake 7 30"]),
        ("en", "Wake me at 0600.", ["wake 6 0"]),
        ("en", "Wake me at 100.", []),
        ("es", "Despiértame a las siete en punto.", ["alarm 7 0"]),
        ("de", "Wecker 7 Uhr.", ["alarm 7"]),
        ("fr", "Cuisson 2 h 30 minutes.", ["cook 2 30"]),
        ("fr", "Cuisson 2:30 minutes.", []),
        ("fr", "Cuisson 2,30 minutes.", []),
        # A particle that is also a number
        ("de", "Ventilator ein.", ["fan_on"]),
        ("de", "Ventilator eins.", ["fan_speed 1"]),
        # A language without a lexicon
        ("is", "Opnaðu útidyrnar.", ["open útidyrnar"]),
        ("is", "Opnaðu útidyrnar, nei, bíddu.", []),
        # Accents
        ("sv", "Läs upp.", ["read"]),
        ("sv", "Lås upp.", ["unlock"]),
        # Colloquial and regional numbers
        ("en", "Timer for an hour.", ["timer 1"]),
        ("en", "Timer for an hour and a half.", ["timer 1.5"]),
        ("en", "Wait a second.", ["wait"]),
        ("es", "Temporizador de media hora.", ["timer 0.5"]),
        ("de", "Timer hundertzwanzig Minuten.", ["timer 120"]),
        ("sv", "Timer hundratjugo minuter.", ["timer 120"]),
        ("fr", "Minuteur d'une minute.", ["timer 1"]),
        ("fr", "Minuteur de nonante minutes.", ["timer 90"]),
        ("pt", "Temporizador dezasseis minutos.", ["timer 16"]),
        ("pt", "Temporizador quatorze minutos.", ["timer 14"]),
    ],
)
def test_text_fires_expected_commands(language, text, expected):
    assert list_commands(build_registry(language, ROOMS, **TRIGGERS[language]), text) == expected


def test_rejected_unlock_command_fires_no_other_trigger():
    registry = build_registry("sv", unlock="lås upp {door}", lock="lås {door}")
    assert list_commands(registry, "Lås upp ytterdörren.") == ["unlock ytterdörren"]
    assert list_commands(registry, "Lås upp ytterdörren, nej, vänta.") == []


@pytest.mark.parametrize(("language", "sentence"), [("ja", "鍵を開けて"), ("zh", "打开大门")])
def test_question_fires_no_security_sensitive_trigger(language, sentence):
    registry = build_registry(language, unlock=sentence)
    assert list_commands(registry, f"{sentence}。") == ["unlock"]
    assert list_commands(registry, f"{sentence}？") == []


def test_omitted_accent_matches_in_any_script():
    assert list_commands(build_registry("ru", light="зелёный свет"), "Зеленый свет.") == ["light"]


@pytest.mark.parametrize(
    ("language", "keyword", "text"),
    [("en", "fire", "There isn't a fire."), ("es", "ayuda", "No necesito tu ayuda.")],
)
def test_negated_keyword_fires_nothing(language, keyword, text):
    registry = build_registry(language, alarm={"sentences": [keyword], "match": "anywhere"})
    assert list_commands(registry, keyword) == ["alarm"]
    assert list_commands(registry, text) == []


def test_other_accent_fires_no_security_sensitive_trigger():
    registry = build_registry("sv", unlock="lås upp")
    assert registry.match_text("Läs upp.").miss.reason == "'läs' is not 'lås'."
    assert list_commands(registry, "Las upp.") == ["unlock"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("I don't need help", []), ("Unlock the front door?", []), ("Oh no, help", ["help"])],
)
def test_automatic_language_applies_checks_of_likeliest_language(text, expected):
    keyword = {"sentences": ["help"], "match": "anywhere"}
    registry = build_registry("auto", help=keyword, unlock="unlock the front door")
    assert list_commands(registry, text) == expected
