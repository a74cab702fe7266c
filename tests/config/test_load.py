# ruff: noqa: E501
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.config_files import KITCHEN, get_load_error, load_text
from tests.support.processes import ROOT
from wsbridge.app.config.load import load_config, parse_config
from wsbridge.app.config.root import Config
from wsbridge.core.errors import ConfigError
from wsbridge.core.schema import ListOf, get_validators

EXAMPLE = ROOT / "config.example.yaml"


def iterate_key_names(settings):
    for name, validator in get_validators(settings).items():
        yield name
        child = validator.item if isinstance(validator, ListOf) else validator
        if hasattr(child, "settings"):
            yield from iterate_key_names(child.settings)


def test_example_config_loads():
    assert load_config(EXAMPLE).sources


def test_docs_mention_every_key():
    reference = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [
        key for key in iterate_key_names(Config) if not re.search(rf"\b{key}[`:]", reference)
    ] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("engine:\n  windw_seconds: 5", "my.yaml:5: engine.windw_seconds: unknown key. Did you mean 'window_seconds'?"),
        ("LiveWindowDurationSeconds: 10", "Did you mean 'engine.window_seconds'?"),
        ("engine:\n  minimum_word_match: 11", "my.yaml:5: engine.minimum_word_match: must be a whole number from 1 to 10"),
        ("engine:\n  preset: fsat", "one of live, fast, balanced, accurate, not 'fsat'. Did you mean 'fast'?"),
        ("engine:\n  window_seconds: 4\n  advance_seconds: 5", "my.yaml:6: engine.advance_seconds: advance_seconds (5) is longer"),
        ("engine:\n  preset: accurate\n  advance_seconds: 5", "needs each word in 3 windows"),
        ("mqtt:\n  port: 1\n  port: 2", "my.yaml:6: 'port' is already set on line 5"),
        ("mqtt:\n  username: me\n  password: #1234", "needs quotes"),
        ("mqtt:\n  base_topic: a/#", "without +, #"),
        ("```", "my.yaml:4: has Markdown"),
        ("mqtt:\n\thost: x", "Indent with spaces"),
        ("  - name: Kitchen!\n    pipe: x", "my.yaml:4: sources[1]: the slug 'kitchen' is used twice"),
        ("  - name: bridge\n    pipe: x", "is reserved"),
        ("  - name: porch", "exactly one of microphone, url, pipe"),
        ("  - {name: porch, microphone: }", "with a value"),
        ("mqtt:\n  host: !secret broker", "secrets.yaml"),
        ("triggers:\n  - id: a\n    sentences: hi\n    sources: kitchn", "Did you mean 'kitchen'?"),
        ("model:\n  name: base.en\n  language: de", "supports only English"),
        ("model:\n  translate: true", "my.yaml:5: model.translate: requires the spoken language"),
        ("model: {name: turbo, language: de, translate: true}", "cannot translate"),
        ("    language: zh-TW\nmodel: {language: zh-CN}", "my.yaml:4: sources[0].language: is zh-TW, but zh-CN"),
        ("  - {name: a, url: 10.0.0.7/live}", "url: must start with a scheme"),
        ("  - {name: a, url: 'rtsp:/camera/live'}", "url: must start with a scheme"),
        ("  - {name: a, url: 'rtsp:///live'}", "url: must look like"),
        ("mqtt:\n  ca_file: /", "mqtt.ca_file: cannot read /: Is a directory"),
        ("advance_seconds: 1", "Put 'advance_seconds:' indented under 'engine:'."),
        ("model.name: small", "Put 'name:' indented under 'model:'."),
        ("triggers:\n  night:\n    sentences: hi", "my.yaml:4: triggers: must be a list"),
        ("data_dir: ~no-such-user/x", "my.yaml:4: data_dir: starts with ~"),
        ("model:\n  name: ~no-such-user", "model.name: starts with ~"),
        ("  - {name: a, url: ~no-such-user}", "url: starts with ~"),
        ("  - {name: a, pipe: ~no-such-user}", "pipe: starts with ~"),
    ],
)  # fmt: skip
def test_error_names_the_key_and_cause(text, message):
    assert message in get_load_error(KITCHEN + text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_line_endings_and_spelling_variants_load(encoding):
    text = """
sources:
  - name: Küche / Süd
    microphone: default
model:
  language: en-US
  vocabulary: Zigbee
engine:
  confidence_threshold: High
  stitching_algorithm: BoundaryWeighted
  use_weighting: no
mqtt:
  port: "1884"
  username: on
  password: 0123
slack:
"""
    config = load_text(text.replace("\n", "\r\n"), encoding)
    [source] = config.sources
    assert (source.slug, source.language, config.model.vocabulary) == (
        "kuche_sud",
        "en",
        ("Zigbee",),
    )
    assert (source.settings.votes_needed, source.settings.use_weighting) == (3, False)
    assert (config.mqtt.port, config.mqtt.username, config.mqtt.password) == (1884, "on", "0123")


def test_source_engine_keys_override_global_keys_and_preset():
    text = f"{KITCHEN}    engine: {{draft_words: 7}}\nengine: {{preset: fast, draft_words: 9, window_seconds: 6}}"
    settings = load_text(text).sources[0].settings
    assert (settings.advance_seconds, settings.window_seconds, settings.draft_words) == (2, 6, 7)


def test_secrets_and_environment_variables(monkeypatch):
    monkeypatch.setenv("BROKER_USER", "me")
    Path("secrets.yaml").write_text("broker: s3cret")
    config = load_text(
        f"{KITCHEN}mqtt:\n  username: !env_var BROKER_USER\n  password: !secret broker"
    )
    assert (config.mqtt.username, config.mqtt.password) == ("me", "s3cret")
    assert "s3cret" not in repr(config)


@pytest.mark.parametrize("password", ["p@:/#%?x", "p%40%3A%2F%23%25%3Fx"])
def test_url_password_is_percent_encoded_once(password):
    config = load_text(f"sources:\n  - name: a\n    url: 'rtsp://me:{password}@camera:554/live'")
    assert config.sources[0].url == "rtsp://me:p%40%3A%2F%23%25%3Fx@camera:554/live"


@pytest.mark.parametrize("typo", ["password:s3cret", "password=s3cret", "password: ab,s3cret"])
def test_syntax_error_does_not_reveal_secret(typo):
    assert "s3cret" not in get_load_error(f"{KITCHEN}mqtt: {{username: me, {typo}}}")


def test_live_preset_requires_more_votes_outside_english():
    english, german = load_text(f"{KITCHEN}  - {{name: flur, pipe: x, language: de}}").sources
    assert (english.settings.votes_needed, german.settings.votes_needed) == (2, 3)


@pytest.mark.parametrize("template", ["    language: {}", "model: {{language: {}}}"])
@pytest.mark.parametrize(
    ("tag", "script"),
    [("zh", None), ("zh_cn", "zh-CN"), ("zh-Hant", "zh-TW"), ("zh-Hant-HK", "zh-HK"), ("zh-Hans-HK", "zh-CN"), ("en-HK", None)],
)  # fmt: skip
def test_chinese_region_selects_script(template, tag, script):
    config = load_text(KITCHEN + template.format(tag))
    assert (config.languages, config.model.script) == ([tag[:2]], script)


def test_oversized_file_is_rejected():
    assert "at most 1 MB" in get_load_error("#" * 1_000_001)


def test_mutated_files_load_or_raise_config_error():
    lines = [line.removeprefix("# ") for line in EXAMPLE.read_text().splitlines()]
    lines = [line for line in lines if ":" in line.partition("#")[0]]
    fragments = [*"[]{}:-#&*!|>'\"%@\t\x00é ", "null", "1e999", "-1", "<<: ", "!secret", "\n  - "]
    rng, loaded_count = random.Random(0), 0
    for _ in range(400):
        text = "\n".join(line for line in lines if rng.random() > 0.02)
        for _ in range(rng.randint(0, 2)):
            index = rng.randrange(len(text))
            text = text[:index] + rng.choice(fragments) + text[index + rng.randint(0, 9) :]
        with suppress(ConfigError):
            loaded_count += bool(load_text(text))
    assert 0 < loaded_count < 400


def iterate_section_keys(settings, data):
    """Yield `(section, key)` for every valid key of every section in `data`."""
    for name, validator in get_validators(settings).items():
        yield data, name
        is_list = isinstance(validator, ListOf)
        if hasattr(child := validator.item if is_list else validator, "settings"):
            yield from iterate_section_keys(
                child.settings, data[name][0] if is_list else data[name]
            )


def test_arbitrary_values_load_or_raise_config_error():
    full_config = {
        "sources": [
            {"name": "a", "url": "http://camera/live", "engine": {}, "pcm": {"sample_rate": 8000}}
        ],
        "triggers": [{"id": "a", "sentences": ["go to {room}"], "dictation": {}}],
        "lists": [{"name": "room", "values": ["hall", {"in": "a", "out": "b"}]}],
        "meetings": {"rooms": [{"name": "room", "sources": ["a"]}]},
        "slack": {"token": "xoxb-1", "channels": [{"channel": "#a"}]},
        **{
            section: {}
            for section in ("model", "engine", "mqtt", "web", "wyoming", "homeassistant")
        },
    }
    values = [
        None,
        "",
        " ",
        "a",
        "0",
        "-1",
        "0.5",
        "nan",
        "1e999",
        "on",
        "~",
        "/",
        "a/b",
        "\0",
        "é",
    ]
    values += ["x" * 5000, "http://[", "\ud800", [], [None], ["a", "a"], [[]], {}, {"name": "a"}]
    loaded_count = 0
    for section, key in iterate_section_keys(Config, full_config):
        original = dict(section)
        for value in values:
            section[key] = value
            with suppress(ConfigError):
                loaded_count += bool(parse_config(full_config))
        section.clear()
        section |= original
    assert loaded_count > 200
