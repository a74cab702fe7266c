"""Home Assistant's sentence format: `sentence_files`, expansion rules and range lists."""

import json
from pathlib import Path

import pytest
from home_assistant_intents import get_intents

from tests.support.sentences import load_registry, match_slots
from wsbridge.core.errors import ConfigError

CONFIG = """\
sentence_files: [custom.yaml]
lists:
  - {name: area, values: [kitchen]}
triggers:
  - {id: night, sentences: [good night]}
"""
SENTENCES = """\
language: "en"
intents:
  Brew:
    data:
      - sentences:
          - "<make> [a] {drink} [in <the> {area}]"
          - "<make> coffee for {timer_minutes:minutes} minutes"
        slots: {is_hot: True, is_iced: false, cups: 1, code: "101"}
        response: brewed
  Heat:
    data:
      - sentences: ["(heat {device};to {level} degrees)"]
        requires_context: {domain: [climate], area: {slot: true}}
      - sentences: ["<make> it {step} quieter", "jot {text}", "paint it {color}"]
        expansion_rules: {make: turn}
        lists:
          step: {range: {from: 1, to: 9, multiplier: -1}}
expansion_rules:
  make: "(make|brew)"
lists:
  drink:
    values: [tea, "(latte|mocha)", {in: "flat white", out: 7}]
  device:
    values:
      - {in: radiator, out: climate.radiator, context: {domain: climate}}
      - {in: lamp, out: light.lamp, context: {domain: light}}
  level: {range: {type: temperature, from: 5, to: 30, fractions: halves}}
  text: {wildcard: true}
  color: {values: [teal]}
skip_words: [kindly]
responses: {intents: {Brew: {brewed: "{{ slots.drink }}"}}}
"""
BREW = {"is_hot": True, "is_iced": False, "cups": 1, "code": "101"}


def load_sentences(sentences=SENTENCES, config=CONFIG):
    Path("custom.yaml").write_text(sentences, encoding="utf-8")
    return load_registry(config)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Make a tea.", {"Brew": BREW | {"drink": "tea"}}),
        ("brew mocha in my kitchen", {"Brew": BREW | {"drink": "mocha", "area": "kitchen"}}),
        ("Kindly make, kindly, a flat white kindly", {"Brew": BREW | {"drink": 7}}),
        ("I want brew coffee for five minutes", {"Brew": BREW | {"minutes": 5}}),
        ("to 21.5° heat radiator", {"Heat": {"level": 21.5, "device": "climate.radiator"}}),
        ("heat lamp to 21 degrees", {}),
        ("turn it 3 quieter", {"Heat": {"step": -3}}),
        ("make it 3 quieter", {}),
        ("jot kindly buy milk", {"Heat": {"text": "buy milk"}}),
        ("paint it teal", {"Heat": {"color": "teal"}}),
        ("paint it red", {"Heat": {"color": "red"}}),
        ("good night", {"night": {}}),
        ("kindly good night", {}),
    ],
)
def test_sentence_file_matches(text, expected):
    assert repr(match_slots(load_sentences(), text)) == repr(expected)


def test_multiline_templates_and_windows_line_endings_load():
    sentences = SENTENCES.replace('"(make|brew)"', "|\n    (make\n    |brew)")
    registry = load_sentences("\ufeff" + sentences.replace("\n", "\r\n"))
    assert match_slots(registry, "brew tea") == {"Brew": BREW | {"drink": "tea"}}


def test_files_share_definitions_and_extend_triggers():
    Path("more.yaml").write_text(
        "language: en\nintents: {night: {data: [{sentences: ['<make> it dark']}]}}"
    )
    registry = load_sentences(config=CONFIG.replace("[custom.yaml]", "[more.yaml, custom.yaml]"))
    assert [trigger.id for trigger in registry.triggers] == ["night", "Brew", "Heat"]
    assert match_slots(registry, "brew it dark") == {"night": {}}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{area}", "{name}", r"custom.yaml:6: .* there is no list 'name'"),
        ("[a]", "[a", r"custom.yaml:6: .* '\[' without its"),
        ('"(make|brew)"', '"<make> it"', r"custom.yaml:6: .* <make> is recursive"),
        ("[tea,", '["a {drink}",', r"in \{drink\}: a list value cannot contain"),
        ('"jot {text}"', '"{text}"', r"custom.yaml:14: .* any speech would match"),
        ("from: 5", "from: 50", r"custom.yaml:27: .* contains no number"),
        ("{wildcard: true}", "{wildcard: false}", r"custom.yaml:28: .* needs exactly one"),
        ("Brew:\n    data", "a/b:\n    data", r"custom.yaml:3: .* letters, digits"),
        ('language: "en"', "", r"custom.yaml:2: language: is missing or empty"),
        pytest.param(SENTENCES, "# Later", r"custom.yaml:1: the file: is empty", id="empty"),
        ("  Heat:", "Heat", r"custom.yaml:\d+: "),
    ],
)
def test_invalid_sentence_file_error_has_line_number(old, new, message):
    with pytest.raises(ConfigError, match=message):
        load_sentences(SENTENCES.replace(old, new))


def test_built_in_english_sentences_load_unchanged():
    config = CONFIG.replace("lists:", "lists:\n  - {name: name, values: [lamp]}")
    config = config.replace("lists:", "lists:\n  - {name: floor, values: [attic]}")
    intents = {"language": "en", "intents": get_intents("en")["intents"]}
    registry = load_sentences(json.dumps(intents, indent=0), config)
    assert match_slots(registry, "Set a timer for five minutes.")["HassStartTimer"] == {
        "minutes": 5
    }


def test_config_has_expansion_rules_and_range_lists():
    registry = load_registry(
        "expansion_rules: {turn: (turn|switch), set: '<turn> [it] to'}\n"
        "lists: [{name: percent, range: {from: 0, to: 100, step: 10}}]\n"
        "triggers: [{id: it, sentences: ['<set> {percent:level}%']}]"
    )
    assert match_slots(registry, "switch it to fifty percent") == {"it": {"level": 50}}
    assert match_slots(registry, "switch it to 55%") == {}
