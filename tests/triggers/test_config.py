"""Validation of sentences and lists, and `wsbridge match`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from wsbridge.app.cli import main

CONFIG = """\
sources:
  - {name: Front Hall, pipe: a}
  - {name: porch, pipe: b}
lists:
  - name: room
    values: [kitchen, VALUE]
triggers:
  - id: lights
    sources: [Front Hall]
    sentences:
      - lights on
      - "SENTENCE"
"""


def run_match(capsys, *arguments, sentence="{room} to {0..100:level}", value="attic"):
    Path("config.yaml").write_text(CONFIG.replace("SENTENCE", sentence).replace("VALUE", value))
    return main(["match", *arguments]), *capsys.readouterr()


def test_match_prints_json_line_per_trigger(capsys):
    status, output, _ = run_match(capsys, "Attic to forty.", "--source", "Front Hall")
    assert status == 0
    assert json.loads(output) == {"trigger": "lights", "slots": {"room": "attic", "level": 40}}


@pytest.mark.parametrize(
    ("name", "expected"), [("客厅", 0), ("ke_ting", 0), ("课厅", 2), ("厨房", 1)]
)
def test_match_resolves_source_names_like_the_config(capsys, name, expected):
    config = CONFIG.replace("Front Hall", "客厅").replace("porch", "厨房")
    Path("config.yaml").write_text(config, encoding="utf-8")
    assert main(["match", "lights on", "--source", name]) == expected
    assert ("o source is named '课厅'" in capsys.readouterr().err) == (expected == 2)


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("upstairs", "{in: upstairs, out: 2}", 2),
        ("two", "2", 2),
        ("upstairs", "{in: upstairs, out: '101'}", "101"),
        ("1.10", "'1.10', '110'", "1.10"),
        ("earth wind and fire", "'Earth, Wind and Fire'", "Earth, Wind and Fire"),
        ("Disney+", "Disney, Disney+", "Disney+"),
        ("Disney plus", "Disney, Disney+", "Disney+"),
        ("Disney", "Disney+, Disney", "Disney"),
    ],
)
def test_list_value_is_output_exactly(capsys, text, value, expected):
    _, output, _ = run_match(capsys, text, sentence="{room}", value=value)
    assert json.loads(output)["slots"] == {"room": expected}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["lights off"], 1, """The nearest is lights: "lights on". 'off' is not 'on'."""),
        (["lights on", "--source", "porch"], 1, "There are no triggers"),
        (["lights on", "--source", "porsch"], 2, "Did you mean 'porch'?"),
    ],
)
def test_match_reports_reason_for_miss(capsys, arguments, status, message):
    result = run_match(capsys, *arguments)
    assert result[:2] == (status, "")
    assert message in result[2]


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("turn (on", "'(' without its ')'"),
        ("turn (on]", "without a matching opening"),
        ("go {}", "empty brackets"),
        ("<turn> on", "no expansion rule <turn>"),
        ("{rooom} on", "Did you mean 'room'?"),
        ("{anything}", "any speech would match it"),
        ("[lights] [on]", "any speech would match it"),
        ("go {1..5}", "a range needs a name"),
        ("turn on|off the tv", "outside brackets"),
        ("play *", "name a wildcard"),
        ("go {5..1:n}", "contains no number"),
        ("go {1-5:n}", "nor a range"),
        ("{room} to {room}", "fills 'room' twice"),
        ("(a;b;c;d;e;f;g;h;i;j)", "too complex"),
        ("(" * 11 + "a" + ")" * 11, "more than 10 deep"),
        pytest.param("a" * 4001, "at most 4,000 characters", id="long"),
        ("timer for {timer_minutes:minutes} minutes", "there is no list 'timer_minutes'"),
    ],
)
def test_invalid_sentence_error_has_line_number(capsys, sentence, message):
    status, _, error = run_match(capsys, "lights on", sentence=sentence)
    assert status == 2
    assert error.startswith("config.yaml:12: triggers[0].sentences[1]: ")
    assert message in error


@pytest.mark.parametrize(
    "value", ['"(a|b)"', '"{room}"', "{in: a}", '"?"', "C, 'C#'", "'1.1', '1.10'"]
)
def test_invalid_list_value_error_has_line_number(capsys, value):
    status, _, error = run_match(capsys, "lights on", value=value)
    assert (status, error.partition(" ")[0]) == (2, "config.yaml:6:")


@pytest.mark.parametrize(
    ("encoding", "expected"), [("utf-8", '{"drink": "süß"}'), ("latin-1", "must be text in UTF-8")]
)
def test_match_decodes_its_text_under_an_ascii_locale(tmp_path, encoding, expected):
    config = "triggers: [{id: order, sentences: ['café {drink}']}]"
    (tmp_path / "config.yaml").write_text(config, encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "-m", "wsbridge", "match", "café süß".encode(encoding)],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        check=False,
    )
    assert expected.encode() in result.stdout + result.stderr
