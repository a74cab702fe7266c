"""Numbers, clock times, units and wildcards, as recognizers write them."""

import random

import pytest
from babel.units import format_unit

from tests.support.sentences import build_registry, match_slots
from wsbridge.asr.settings import LANGUAGES
from wsbridge.triggers.grammar.matching import find_anywhere_matches
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.text.lexicons import LEXICONS

CLOCK = "alarm {0..23:h} {0..59:m}"
HOURS = "timer {0.5..12,0.5:n} hours"
FREEZER = "freezer to {-30..0:n} degrees"


@pytest.mark.parametrize(
    ("language", "sentence", "text", "slots"),
    [
        ("en", CLOCK, "Alarm 7.30.", {"h": 7, "m": 30}),
        ("en", CLOCK, "alarm 7.05", {"h": 7, "m": 5}),
        ("en", CLOCK, "alarm 7:00", {"h": 7, "m": 0}),
        ("en", CLOCK, "Alarm 730.", {"h": 7, "m": 30}),
        ("en", CLOCK, "alarm seven thirty", {"h": 7, "m": 30}),
        ("en", CLOCK, "alarm seven oh five", {"h": 7, "m": 5}),
        ("en", "wake me at 4 am", "Wake me at 4:00 AM.", {}),
        ("en", "wake me at 4 am", "Wake me at 4.00 a.m.", {}),
        ("en", "wake me at 4:00 am", "Wake me at four a.m.", {}),
        ("en", "wake me at 7.30", "Wake me at seven thirty", {}),
        ("en", "wake me at {1..12:h} o'clock", "Wake me at 4:00.", {"h": 4}),
        ("de", "Wecker {0..23:h} Uhr {0..59:m}", "Wecker 7.30 Uhr", {"h": 7, "m": 30}),
        ("de", "Wecker {0..23:h} {0..59:m} Uhr", "Wecker sieben Uhr dreißig", {"h": 7, "m": 30}),
        ("de", "Wecker {0..23:h} Uhr", "Wecker 16:00 Uhr", {"h": 16}),
        ("fr", "réveil {0..23:h} heures {0..59:m}", "Réveil 7h30", {"h": 7, "m": 30}),
        ("fr", "réveil {0..23:h} heures {0..59:m}", "Réveil 7:30", {"h": 7, "m": 30}),
        ("fr", CLOCK, "alarm 19 h 05", {"h": 19, "m": 5}),
        ("nl", "wekker {0..23:h} uur {0..59:m}", "Wekker 7.30 uur", {"h": 7, "m": 30}),
        ("it", "sveglia {0..23:h} e {0..59:m}", "Sveglia 7,30", {"h": 7, "m": 30}),
        ("es", CLOCK, "alarm siete y treinta", {"h": 7, "m": 30}),
        ("fi", CLOCK, "alarm 7.30", {"h": 7, "m": 30}),
        ("zh", "{0..23:h}点{0..59:m}分叫我", "七点三十分叫我", {"h": 7, "m": 30}),
        ("en", HOURS, "timer 2 and a half hours", {"n": 2.5}),
        ("en", HOURS, "timer 2½ hours", {"n": 2.5}),
        ("en", HOURS, "timer 2 1/2 hours", {"n": 2.5}),
        ("en", HOURS, "timer two hours and a half", {"n": 2.5}),
        ("en", HOURS, "timer half an hour", {"n": 0.5}),
        ("en", "timer {1..9:n} and a half hours", "timer two and a half hours", {"n": 2}),
        ("de", "Timer {0.5..12,0.5:n} Stunden", "Timer zweieinhalb Stunden", {"n": 2.5}),
        ("de", "Timer {0.5..12,0.5:n} Stunden", "Timer anderthalb Stunden", {"n": 1.5}),
        ("nl", "timer {0.5..12,0.5:n} uur", "Timer tweeënhalf uur", {"n": 2.5}),
        ("sv", "timer {0.5..12,0.5:n} timmar", "Timer två och en halv timme", {"n": 2.5}),
        ("fr", "minuteur {0.5..12,0.5:n} heures", "Minuteur 2 heures et demie", {"n": 2.5}),
        ("en", FREEZER, "freezer to minus 18 degrees", {"n": -18}),
        ("en", FREEZER, "Freezer to -18°C.", {"n": -18}),
        ("en", FREEZER, "freezer to negative eighteen degrees Celsius", {"n": -18}),
        ("en", "volume minus {1..9:n}", "volume minus five", {"n": 5}),
        ("nl", "vriezer op {-30..0:n} graden", "Vriezer op min 18°", {"n": -18}),
        ("nl", "lamp op {0..100:n} procent", "Lamp op 50%.", {"n": 50}),
        ("it", "luce al {0..100:n} per cento", "Luce al 50%.", {"n": 50}),
        ("tr", "ışık yüzde {0..100:n}", "Işık %50", {"n": 50}),
        ("tr", "ışık yüzde {0..100:n}", "Işık 50%", {"n": 50}),
        ("zh", "亮度百分之{0..100:n}", "亮度50%", {"n": 50}),
        ("zh", "亮度{0..100:n}%", "亮度百分之五十", {"n": 50}),
        ("es", "pon {0..30:n} grados", "Pon 18ºC.", {"n": 18}),
        ("en", FREEZER, "freezer to –18 degrees", {"n": -18}),
        ("en", HOURS, "timer .5 hours", {"n": 0.5}),
        ("nl", "zet op {5..30,0.5:n} graden", "zet op zeventien punt 5 graden", {"n": 17.5}),
        ("en", "rate {0..9,0.01:n}", "rate 1 point zero five", {"n": 1.05}),
        ("en", "{2000..6500:n} kelvin", "twenty-seven hundred kelvin", {"n": 2700}),
        ("fr", "{2000..6500:n} kelvins", "2 700 kelvins", {"n": 2700}),
    ],
)
def test_number_notation_fills_slots(language, sentence, text, slots):
    assert repr(match_slots(build_registry(language, it=sentence), text)) == repr({"it": slots})


@pytest.mark.parametrize(
    ("sentence", "text"),
    [
        ("timer {1..12:n} hours", "timer 2½ hours"),
        ("timer {1..12:n} hours", "timer 2⅓ hours"),
        ("timer {1..12:n} hours", "timer two hours and a half"),
        ("timer {1..120:n} minutes", "timer 500 minutes"),
        ("timer {1..120:n}", "timer 500"),
        ("wake me at 4 am", "wake me at 4:30 am"),
        ("wake me at {1..12:h}", "wake me at 7.30"),
        (CLOCK, "alarm 7.75"),
        ("freezer to {0..30:n} degrees", "freezer to minus 18 degrees"),
        ("{device} {0..30:n} degrees", "freezer minus 18 degrees"),
        ("{device} {0..30:n}", "volume 2 point 5"),
        ("{device} {0..30:n}", "volume 5 percent"),
        ("oven to {0..500:n}°C", "oven to 200°F"),
        ("oven to 200°C", "oven to 200 degrees Fahrenheit"),
        ("timer {1..12:n} hours", "timer 2 minutes"),
    ],
)
def test_number_never_matches_in_part(sentence, text):
    assert match_slots(build_registry(it=sentence), text) == {}


@pytest.mark.parametrize("language", [*LEXICONS, "tr", "ko"])
def test_spelled_numbers_round_trip(language):
    rng = random.Random(language)
    integers = [*range(130), *rng.sample(range(130, 1000), 40), *rng.sample(range(100_000), 20)]
    if language == "sl":  # Its rules misspell these numbers.
        integers = [number for number in integers if number not in range(3000, 5000)]
    decimals = [rng.randrange(-300, 300) / 2 for _ in range(20)]
    tokenizer = get_language(language)
    for number in (*integers, *decimals):
        for spelling in tokenizer.numbers.spell_number(number)[: 2 if language in LEXICONS else 1]:
            assert [token.number for token in tokenizer.tokenize_text(spelling)] == [number], (
                spelling
            )


def test_digits_and_units_match_in_every_whisper_language():
    for language in sorted(LANGUAGES):
        percent = format_unit(50, "concentr-percent", locale=language).replace("50", "{0..99:p}")
        sentences = ["x 1st {-9..999999999,0.5:n} x", CLOCK]
        registry = build_registry(language, it=sentences, unit=f"y {percent} y")
        for number in (-3, 0, 2.5, 987654321):
            assert match_slots(registry, f"x 1st {number} x") == {"it": {"n": number}}, language
        assert match_slots(registry, "alarm 7.05") == {"it": {"h": 7, "m": 5}}, language
        assert match_slots(registry, "y 50% y") == {"unit": {"p": 50}}, language


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("announce please come downstairs", "please come downstairs"),
        ("Announce, please come downstairs now!", "please come downstairs now"),
        ("announce Don't Stop Me Now", "Don't Stop Me Now"),
        ("announce Please Please Me", "Please Please Me"),
        ("announce this one is for me", "this one is for me"),
        ("Please announce, um, dinner is ready, thanks.", "dinner is ready"),
        ("announce uh dinner um", "dinner"),
        ("announce $5 for Disney+", "$5 for Disney+"),
        ("announce Help (live)", "Help (live)"),
        ("announce at 7.30 it is minus 2 and a half", "at 7.30 it is minus 2 and a half"),
    ],
)
def test_wildcard_keeps_words_as_transcribed(text, expected):
    assert match_slots(build_registry(it="announce {x}"), text) == {"it": {"x": expected}}


def test_literal_takes_precedence_over_widened_wildcard():
    registry = build_registry(it="announce [please] {x} [now]")
    assert match_slots(registry, "announce please dinner now") == {"it": {"x": "dinner"}}


def test_long_wildcard_is_captured_whole():
    words = " ".join(random.Random(1).choices(["buy", "milk", "not", "2", "please"], k=3000))
    registry = build_registry(it={"sentences": "note {x}", "match": "anywhere"})
    [(found, _)] = find_anywhere_matches(
        registry.get_grammar(None, "en", "anywhere"), f"note {words}"
    )
    assert found.match.slots == {"x": words}
