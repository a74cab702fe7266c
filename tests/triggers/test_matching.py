"""Text matching, without audio."""

import itertools
import random

import hassil
import pytest

from tests.support.sentences import build_registry, generate_template, match_slots
from wsbridge.core.errors import ConfigError
from wsbridge.triggers.grammar.matching import find_anywhere_matches, match_phrase

ROOMS = {"room": ["kitchen", "living room", {"in": "(loo|rest room)", "out": "toilet"}]}
TIMER = "(set|start) [a] timer for {1..120:minutes} minute[s]"
ALARM = "wake me at {1..12:h} {0..59:m} (am|pm)"


@pytest.mark.parametrize(
    ("language", "sentence", "text", "slots"),
    [
        ("en", TIMER, "Set a timer for twelve minutes.", {"minutes": 12}),
        ("en", TIMER, "start timer for twenty-two minutes", {"minutes": 22}),
        ("en", TIMER, "Um, set a timer for, uh, a hundred and five minutes", {"minutes": 105}),
        ("en", TIMER, "Okay, please set a timer for 1 minute. Thank you!", {"minutes": 1}),
        ("en", "a {1..9:n} minute timer", "A 5-minute timer", {"n": 5}),
        ("en", "scene twenty two", "Scene 22", {}),
        ("en", "scene 22", "scene twenty two", {}),
        ("en", "first floor", "1st floor", {}),
        ("en", "the {1..31:day}(st|nd|rd|th)", "the 3rd", {"day": 3}),
        ("en", "dim to {0..100:level} percent", "Dim to 50%.", {"level": 50}),
        ("en", "dim to {0..100,10:level}%", "dim to fifty per cent", {"level": 50}),
        ("en", "heat to {-9..30,0.5:t} degrees", "Heat to 21.5°", {"t": 21.5}),
        ("en", "heat to {-9..30,0.5:t} degrees", "heat to minus five degrees", {"t": -5}),
        ("en", "{2000..6500:k} kelvin", "2,700 Kelvin", {"k": 2700}),
        ("en", "what is the date", "What’s the date?", {}),
        ("en", "what's the date", "what is the date", {}),
        ("en", "what('s| is) the date", "whats the date", {}),
        ("en", "do not disturb", "Don't disturb!", {}),
        ("en", "t.v. on", "TV on", {}),
        ("en", "good night", "Goodnight.", {}),
        ("en", "Café mode!", "cafe-mode", {}),
        ("en", "please", "Please.", {}),
        ("en", "{room} on", "Livingroom on", {"room": "living room"}),
        ("en", "{room:where} on", "restroom on", {"where": "toilet"}),
        ("en", "(lights;off;now)", "now off lights", {}),
        ("en", "add {item} to the list", "Add 2 Mars bars to the list.", {"item": "2 Mars bars"}),
        (
            "en",
            "play {song} by {who}",
            "Play Help by Queen, please",
            {"song": "Help", "who": "Queen"},
        ),
        ("en", "{what} {1..99:n}", "volume twenty two", {"n": 22, "what": "volume"}),
        ("en", "play {song}", "Play Don't Look Back", {"song": "Don't Look Back"}),
        ("en", "{thing} on", "tea without milk on", {"thing": "tea without milk"}),
        ("en", "lock the door", "Yeah, just lock the door right now.", {}),
        ("en", TIMER, "Set a timer for 5 mins.", {"minutes": 5}),
        ("en", "{9..30:t} degrees Celsius", "21°C", {"t": 21}),
        ("en", ALARM, "Wake me at 7.30 a.m.", {"h": 7, "m": 30}),
        ("en", ALARM, "Wake me at 1205 PM", {"h": 12, "m": 5}),
        ("de", "Computer {frage}", "Computer, geht das nicht?", {"frage": "geht das nicht"}),
        ("fr", "note {quoi}", "note de ne pas fumer", {"quoi": "de ne pas fumer"}),
        ("fr", "éteins la lumière", "Euh, eteins la lumiere s'il te plaît.", {}),
        ("fr", "allume à {0..100:n} pourcent", "Allume à 80 %", {"n": 80}),
        ("fr", "minuteur {1..99:n} minutes", "minuteur quatre vingt minutes", {"n": 80}),
        ("fr", "minuteur {1..99:n} minutes", "minuteur quatre-vingt-dix-sept minutes", {"n": 97}),
        ("fr", "minuteur 1 heure", "Minuteur une heure.", {}),
        ("fr", "ajoute de l'{item}", "Ajoute de l’huile.", {"item": "huile"}),
        ("de", "Kueche auf {0..30,0.5:t} Grad", "Küche bitte auf 21,5 Grad", {"t": 21.5}),
        ("de", "schließe {1..99:n} Türen", "Schliesse einundzwanzig Turen", {"n": 21}),
        ("es", "pon {1..99:n} minutos", "¡Pon treinta y dos minutos, por favor!", {"n": 32}),
        ("pt", "timer de {1..99:n} horas", "Timer de duas horas.", {"n": 2}),
        ("ja", "ライトをつけて", "らいとを つけてください。", {}),
        ("ja", "タイマー{1..60:n}分", "タイマー１５分。", {"n": 15}),
        ("zh", "打开灯", "請打開燈。", {}),
        ("zh", "定时{1..60:n}分钟", "定时二十五分钟", {"n": 25}),
        ("zh", "播放{song}", "播放七里香。", {"song": "七里香"}),
        ("nl", "timer {1..60:n} minuten", "Timer vijftien minuten.", {"n": 15}),
        ("nl", "lamp aan", "Oké, lamp even aan, alsjeblieft.", {}),
        ("it", "accendi la luce", "Allora, accendi la luce per favore, grazie.", {}),
        ("sv", "tänd lampan", "Kan du tänd lampan, tack.", {}),
        ("haw", "aloha {1..9:n}", "Aloha 5", {"n": 5}),
        ("auto", "minuteur {1..99:n} minutes", "minuteur quinze minutes", {"n": 15}),
    ],
)
def test_matching_text_fills_slots(language, sentence, text, slots):
    matched = match_slots(build_registry(language, ROOMS, it=sentence), text)
    assert repr(matched) == repr({"it": slots})  # 12 is not 12.0


@pytest.mark.parametrize(
    ("language", "sentence", "text"),
    [
        ("en", "lock the front door", "I told him not to lock the front door"),
        ("en", "lock the front door", "Don't lock the front door"),
        ("en", "lock the front door", "unlock the front door"),
        ("en", "lock the front door", "lock the front door later"),
        ("en", "lock the front door", "lock the front"),
        ("en", "lock the front door", ""),
        ("en", "lock the front door", "We'll lock the front door."),
        ("fr", "allume {nom}", "Allume surtout pas le four."),
        ("fr", "allume {nom}", "Allume rien."),
        ("de", "schalte {name} ein", "Schalte keines der Lichter ein."),
        ("en", TIMER, "set a timer for 121 minutes"),
        ("en", TIMER, "set a timer for -5 minutes"),
        ("en", TIMER, "set a timer for 2.5 minutes"),
        ("en", TIMER, "set a timer for 1 5 minutes"),
        ("en", TIMER, "set a timer for 1,005 minutes"),
        ("en", TIMER, "set a timer for 5 seconds"),
        ("en", "scene 15", "scene 1 5"),
        ("en", "scene 15", "scene 1.5"),
        ("en", "scene 15", "scene fifty"),
        ("en", "dim to {0..100,10:level}", "dim to 55"),
        ("en", "{room} on", "bedroom on"),
        ("en", "computer {request}", "Computer, um..."),
        ("en", "computer {request}", "computers are great"),
        ("fr", "allume la lumière", "n'allume pas la lumière"),
        ("en", "{name} off", "Please do not turn the oven off."),
        ("de", "mach {name} an", "Mach das Licht nicht wieder an."),
        ("de", "öffne {name}", "Öffne die Tür nicht!"),
        ("fr", "éteins {nom}", "Éteins pas la lumière."),
        ("zh", "{name}开灯", "不要开灯"),
        ("en", "turn on [the] {name}", "Turn on the..."),
        ("en", "play {song}", "Play, please."),
        ("fr", "joue {titre}", "Joue s'il te plaît."),
        ("nl", "zet {naam} aan", "Zet de lamp niet aan."),
        ("sv", "tänd {namn}", "Tänd inte lampan."),
        ("ja", "かぎ", "かき"),
        ("zh", "开灯", "不要开灯"),
        ("haw", "aloha 15", "aloha 1 5"),
    ],
)
def test_different_text_does_not_match(language, sentence, text):
    assert match_slots(build_registry(language, ROOMS, it=sentence), text) == {}


@pytest.mark.parametrize(
    ("language", "sentence", "text", "slots"),
    [
        ("en", "help", "Can somebody HELP me?", {}),
        ("en", "help", "That was helpful.", None),
        ("en", "help", "A little whelp", None),
        ("en", "help", "I don't need help.", None),
        ("en", "open the gate", "I told him not to open the gate", None),
        ("en", "help", "I don't think I need your help.", None),
        ("de", "hilfe", "Ich brauche keine Hilfe.", None),
        ("fr", "aide", "Je n'ai plus besoin d'aide.", None),
        ("en", "help", "No, I can't, help!", {}),
        ("en", "help", "I can't get up help.", {}),
        ("en", "help", "Oh no help", {}),
        ("en", "help", "Oh no, help!", {}),
        ("en", "help", "No, help!", {}),
        ("en", "help", "no I need help", {}),
        ("en", "help", "help I can't get up", {}),
        ("en", "help", "No help needed.", None),
        ("en", "help", "I need no help", None),
        ("en", "help", "I did it without any help", None),
        ("en", "help", "Help isn't necessary.", None),
        ("de", "hilfe", "Hilfe brauche ich nicht.", None),
        ("de", "öffne {name}", "Öffne die Tür nicht.", None),
        ("nl", "hulp", "Ik heb geen hulp nodig.", None),
        ("nl", "help", "O nee, help!", {}),
        ("it", "aiuto", "Non ho bisogno di aiuto.", None),
        ("sv", "hjälp", "Jag behöver ingen hjälp.", None),
        ("es", "ayuda", "Lo hice sin ayuda.", None),
        ("en", "{1..9:n} degrees", "it is minus 5 degrees", None),
        ("en", "help", "There's no need to call for help", None),
        ("fr", "aide", "Je n'ai pas besoin d'aide.", None),
        ("zh", "开门", "你不要开门", None),
        ("en", "two minutes", "in twenty two minutes", None),
        ("en", "note that {note}", "So note that we need milk.", {"note": "we need milk"}),
        ("fr", "alarme", "J'entends l'alarme !", {}),
        ("zh", "救命", "快来人救命啊", {}),
    ],
)
def test_anywhere_matches_whole_words_unless_negated(language, sentence, text, slots):
    keyword = {"sentences": sentence, "match": "anywhere"}
    assert match_slots(build_registry(language, it=keyword), text).get("it") == slots


def test_shortest_wildcard_match_takes_precedence():
    registry = build_registry(skip="play next", song="play {song}", by="play {song} by {who}")
    assert match_slots(registry, "play next") == {"skip": {}}
    assert match_slots(registry, "play Help by Queen").keys() == {"by"}
    assert match_slots(build_registry(a="play {song}", b="play {it}"), "play jazz").keys() == {
        "a",
        "b",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kitchen on and living room on", [{"room": "kitchen"}, {"room": "living room"}]),
        ("set a timer for ten, I mean fifteen minutes", [{"minutes": 15}]),
    ],
)
def test_match_text_returns_each_command_in_order(text, expected):
    result = build_registry("auto", ROOMS, a="{room} on", b=TIMER).match_text(text)
    assert [match.slots for match in result.matches] == expected


def test_longest_list_value_takes_precedence_within_trigger():
    lists = {"room": ["bedroom"], "name": ["bedroom lamp"]}
    for sentences in itertools.permutations(["{room} lamp on", "{name} on"]):
        registry = build_registry("en", lists, it=list(sentences))
        assert match_slots(registry, "bedroom lamp on") == {"it": {"name": "bedroom lamp"}}


@pytest.mark.parametrize(
    ("text", "can_extend"),
    [
        ("set a timer for 1 minute", False),
        ("lights off", False),
        ("lights on", True),
        ("lights on in the kitchen", False),
        ("play jazz", True),
        ("volume twenty", True),
    ],
)
def test_can_extend_reports_possible_continuation(text, can_extend):
    sentences = [TIMER, "lights (on|off)", "play {song}", "volume {0..99:n}"]
    grammar = build_registry("en", ROOMS, a=sentences, b="lights on in the {room}").get_grammar(
        None, "en"
    )
    result = match_phrase(grammar, text)
    assert (len(result.matches), result.can_extend) == (1, can_extend)


@pytest.mark.parametrize(
    ("text", "sentence", "reason"),
    [
        ("look the front door", "lock the front door", "The words differ."),
        ("unlock the front door", "lock the front door", "'unlock' is not 'lock'."),
        ("he said lock the front door", "lock the front door", "the whole phrase must match"),
        ("don't lock the front door", "lock the front door", "negated"),
        ("I really would not lock the front door today", "lock the front door", "negated"),
        ("don't play some quiet jazz", "play {song}", "negated"),
        ("no help needed", "help", "negated"),
        ("Open the gate?", "open the gate", "as a question"),
        ("set a timer for 500 minutes", "set a timer for 500 minutes", "not in the range 1..120"),
        ("set a timer for many minutes", "set a timer for {1..120} minutes", "in braces"),
    ],
)
def test_miss_reports_nearest_sentence_and_reason(text, sentence, reason):
    keyword = {"sentences": "help", "match": "anywhere"}
    sentences = ["lock the front door", TIMER, "play {song}"]
    miss = build_registry(a=sentences, b="open the gate", c=keyword).match_text(text).miss
    assert miss.sentence == sentence
    assert reason in miss.reason


@pytest.mark.parametrize("text", ["banana", "what a lovely day it is", "", "?"])
def test_dissimilar_text_names_no_trigger(text):
    result = build_registry(a=["lock the front door", TIMER, "lamp on", "stop"]).match_text(text)
    assert (result.miss, result.reason) == (None, "No sentence is similar.")


@pytest.mark.parametrize(
    ("text", "can_extend"),
    [("help", True), ("help is", True), ("help!", False), ("help me", False), ("help, is", False)],
)
def test_keyword_can_extend_while_negation_may_follow(text, can_extend):
    registry = build_registry(it={"sentences": "help", "match": "anywhere"})
    [(_, result)] = find_anywhere_matches(registry.get_grammar(None, "en", "anywhere"), text)
    assert result == can_extend


def test_agrees_with_hassil_on_random_sentences():
    rng = random.Random(1)
    for _ in range(120):
        template = f"{generate_template(rng, 2)} go"
        samples = hassil.sample_expression(hassil.parse_sentence(template).expression)
        expansions = sorted({tuple(sample.split()) for sample in samples})
        registry = build_registry(it=template)
        for words in rng.sample(expansions, min(len(expansions), 5)):
            assert match_slots(registry, " ".join(words)), template
            mutated = list(words)
            mutated[rng.randrange(len(words))] = rng.choice(["lamp", "not", ""])
            mutated = tuple(filter(None, mutated))
            assert bool(match_slots(registry, " ".join(mutated))) == (mutated in expansions), (
                template
            )


def test_random_input_is_rejected_or_matched_without_error():
    rng = random.Random(2)
    fragments = [
        *"()[]{}<>|;\\:@ ,.-'%°\n\0",
        "..",
        "1",
        "99",
        "a",
        "room",
        "é",
        "灯",
        "٣",
        "²",
        "😀",
    ]
    fragments += ["{a}", "{1..9:n}", "{room}", " go ", "9" * 400, "\ud800", "ｰ", "\u0301"]
    accepted_count = 0
    for _ in range(1200):
        sentence, text = ("".join(rng.choices(fragments, k=rng.randint(1, n))) for n in (6, 5))
        try:
            registry = build_registry(rng.choice(["en", "fr", "zh", "ko"]), ROOMS, it=sentence)
        except ConfigError:
            continue
        accepted_count += 1
        result = registry.match_text(text)
        assert [bool(result.matches), bool(result.miss), bool(result.reason)].count(True) == 1
        assert not registry.match_text("").matches
    assert accepted_count > 50


def test_templates_with_exponential_expansions_match():
    registry = build_registry(
        optional="go" + " [a|b]" * 80,
        wild="go" + "".join(f" {{w{n}}}" for n in range(20)) + " end",
        orders="(a;b;c;d;e;f)",
    )
    assert match_slots(registry, "go" + " a b" * 30).keys() == {"optional"}
    assert match_slots(registry, "go" + " a" * 900) == {}
    assert match_slots(registry, "f b d a c e").keys() == {"orders"}
    with pytest.raises(ConfigError, match="2,000 characters"):
        registry.match_text("a" * 2001)
