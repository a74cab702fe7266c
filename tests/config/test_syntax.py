# ruff: noqa: E501
"""Pasted and mistyped YAML gives the clean file's result, or an error that names the cause."""

import random
import re
from pathlib import Path

import pytest
import yaml

from tests.support.config_files import KITCHEN, get_load_error, load_text
from wsbridge.core.validators import QuotedText
from wsbridge.core.yaml_file import YamlFile

TRIGGER = f"{KITCHEN}triggers:\n  - id: night\n"
CLEAN = f"""{TRIGGER}    sentences: ["computer, good night", sleep] # comment
mqtt:
  username: me # comment
  password: "a#b"
  publish:
    - trigger
"""


@pytest.mark.parametrize("space", "\u00a0\u202f\u2009\u2007")
def test_unicode_spaces_between_tokens_do_not_change_the_result(space):
    expected, rng = load_text(CLEAN), random.Random(0)
    for _ in range(20):
        text = re.sub(r"(?<!computer,)(?<!good) ", lambda _: rng.choice([" ", space]), CLEAN)
        assert load_text(text.replace("\n", f"{space}\n")) == expected


@pytest.mark.parametrize("space", "\t\u3000")
def test_wide_space_is_accepted_except_as_indentation(space):
    text = CLEAN.replace(": ", f":{space}").replace(" #", f"{space}#")
    assert load_text(f"{text}{space}# comment\n{space}\n") == load_text(CLEAN)
    message = get_load_error(CLEAN.replace("  username", f"{space}username"))
    assert message.startswith(f"my.yaml:8: is indented with U+{ord(space):04X}")


def test_unicode_spaces_inside_a_value_are_preserved():
    config = load_text(f"{KITCHEN}mqtt:\n  username: a\u202fb\n  password: '\u00a0x:\u00a0#'")
    assert (config.mqtt.username, config.mqtt.password) == ("a\u202fb", "\u00a0x:\u00a0#")


@pytest.mark.parametrize("quotes", ["“”", "„“", "””", "‘’", "’’", "«»", "「」"])
@pytest.mark.parametrize(
    "template",
    [
        "    sentences: [{}computer, good night{}]",
        "    sentences: a\nmqtt:\n  password: {}s3cret{}",
    ],
)
def test_typographic_quote_is_named(quotes, template):
    message = get_load_error(TRIGGER + template.format(*quotes))
    assert f"U+{ord(quotes[0]):04X}" in message
    assert "s3cret" not in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sentences:\n      -good night\n      -sleep well", "my.yaml:7: this value continues on line 8"),
        ("sentences:\n      – good night\n      – sleep well", "start each item with '- '"),
        ("sentences:\n      good night\n      sleep well", "start each item with '- '"),
        ("sentences:\n      - good night\n        sleep well", "start each item with '- '"),
        ("sentences: [good night\n      sleep well]", "separate items with commas"),
        ("sentences:\n      -good night", "start each item with a hyphen and a space"),
        ("sentences: |\n      good night\n      sleep well", "U+000A (LINE FEED)"),
        ("sentences: good night, sleep well", "Write several items as [a, b]"),
        ("sentences: [晚安，再见]", "FULLWIDTH COMMA"),
        ("sentences：晚安", "FULLWIDTH COLON"),
        ('sentences: ["good night”]', "my.yaml:6: opens with \" but closes with a typographic quote"),
        ("sentences: 'good night\nweb: {}", "my.yaml:6: has no closing '"),
        ("sentences: good\u200bnight", "ZERO WIDTH SPACE"),
        ("sentences: a\nlists: {name: room, values: kitchen， office}", "FULLWIDTH COMMA"),
        ("sentences: a\nlists:\n  name: room\n  values: kitchen, office", "lists.values: contains a comma"),
        ("sentences: a\nlists:\n  name: room\n  values:\n    - kitchen, office", "lists.values[0]: contains a comma"),
        ("sentences: a\nlists:\n  name: room\n  values:\n    - 厨房、客厅", "lists.values[0]: contains a comma"),
        ('sentences: a\ndata_dir: "C:\\Users\\me"', "has a backslash in double quotes"),
        ("sentences: a\nmqtt: &a {<<: *a}", "nested more than 20 levels deep"),
        ("sentences: &a [*a]", "nested more than 20 levels deep"),
        ("sentences: a\x1b", "U+001B (ESCAPE)"),
    ],
)  # fmt: skip
def test_syntax_error_names_the_cause(text, expected):
    assert expected in get_load_error(f"{TRIGGER}    {text}")


@pytest.mark.parametrize(
    "sentence",
    ["’s avonds licht aan", "l’heure du « dîner »", "set {1..9,2:level}", "'a, b'", "'a “b”'"],
)
def test_unambiguous_single_item_is_accepted(sentence):
    [trigger] = load_text(f"{TRIGGER}    sentences: {sentence}").triggers
    assert trigger.sentences == (sentence.strip("'"),)


def test_scalar_wrapped_by_a_yaml_emitter_is_accepted():
    sentence = " ".join(["please switch off everything"] * 8)
    text = yaml.safe_dump({"triggers": [{"id": "off", "sentences": [sentence]}]})
    assert load_text(KITCHEN + text).triggers[0].sentences == (sentence,)


def test_quoted_scalars_are_marked():
    values = YamlFile(Path("my.yaml"), b"""[1.10, "1.10", '1.10']""").data
    assert [isinstance(value, QuotedText) for value in values] == [False, True, True]


def test_earlier_merge_source_and_explicit_key_take_precedence():
    data = YamlFile(Path("my.yaml"), b"{<<: [{a: x, b: x}, {a: y, c: y}], b: z}").data
    assert data == {"a": "x", "b": "z", "c": "y"}


@pytest.mark.parametrize("value", ['"!secret cam"', "'!env_var CAM'", "${CAM}"])
def test_quoted_tag_is_resolved(value, monkeypatch):
    monkeypatch.setenv("CAM", "s3cret")
    Path("secrets.yaml").write_text("cam: s3cret")
    assert (
        load_text(f"{KITCHEN}mqtt:\n  username: me\n  password: {value}").mqtt.password == "s3cret"
    )


@pytest.mark.parametrize("tag", ["!secret cam", "!env_var CAM"])
@pytest.mark.parametrize(
    "template",
    [
        "mqtt:\n  port: {}",
        "mqtt:\n  ca_file: {}",
        "mqtt:\n  publish:\n    - {}",
        "model:\n  language: {}",
        "triggers:\n  id: a\n  sentences: a\n  sources: {}",
    ],
)
def test_error_withholds_a_secret_value(tag, template, monkeypatch):
    monkeypatch.setenv("CAM", "it's s3cret")
    Path("secrets.yaml").write_text("cam: it's s3cret")
    message = get_load_error(KITCHEN + template.format(tag))
    assert "<secret>" in message
    assert "s3cret" not in message


@pytest.mark.parametrize("value", [" []", "\n#      - kitchen"])
def test_empty_list_is_never_wider_than_written(value):
    assert "sources: is empty" in get_load_error(f"{TRIGGER}    sentences: a\n    sources:{value}")
    assert load_text(f"{KITCHEN}mqtt:\n  publish:{value}").mqtt.publish == ()
