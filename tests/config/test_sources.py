"""The `sources` section, paths and the locale."""

from pathlib import Path

import pytest

from tests.support.config_files import KITCHEN, get_load_error, load_text
from tests.support.harness import run_wsbridge
from wsbridge.app.config.load import load_config, parse_config
from wsbridge.core.errors import ConfigError

CAMERA = {"name": "Porch", "url": "rtsp://camera.invalid/live"}


@pytest.mark.parametrize(
    ("keys", "expected_beside_camera"),
    [
        ({"microphone": "default"}, True),
        ({"microphone": "Monitor of Speakers"}, False),
        ({"microphone": "alsa_output.usb.monitor"}, False),
        ({"url": "rtsp://hall.invalid/live"}, False),
        ({"pipe": "call.fifo"}, False),
    ],
)
def test_accept_commands_default_and_override(keys, expected_beside_camera):
    def get_value(*others, **override):
        sources = [{"name": "Room", **keys, **override}, *others]
        return parse_config({"sources": sources}).sources[0].accept_commands

    assert get_value() is True
    assert get_value(CAMERA) is expected_beside_camera
    assert get_value(accept_commands="no") is False
    assert get_value(CAMERA, accept_commands="yes") is True


def test_trigger_without_a_command_source_is_reported():
    sources, triggers = [CAMERA, {"name": "Call", "pipe": "-"}], [{"id": "night", "sentences": "a"}]
    config = parse_config({"sources": sources, "triggers": triggers})
    assert "cannot fire: night" in config.describe_unreachable_triggers()
    config = parse_config(
        {"sources": [*sources, {"name": "Hall", "microphone": "a"}], "triggers": triggers}
    )
    assert config.describe_unreachable_triggers() is None
    assert config.describe_command_sources() == "Sources that accept commands: Hall"


@pytest.mark.parametrize("key", ["microphone", "pipe", "name", "area", "transport", "language"])
@pytest.mark.parametrize("url", ["rtsp://me:s3cret@camera/live", "http://camera/?password=s3cret"])
def test_url_under_another_key_is_rejected_without_its_secret(key, url):
    with pytest.raises(ConfigError, match=rf"sources\[0\]\.{key}: .*URL") as exception_info:
        parse_config({"sources": [{"name": "Porch", key: url}]})
    assert "s3cret" not in str(exception_info.value)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r'{name: "a\nb", pipe: x}', "name: must not contain U+000A (LINE FEED)"),
        (r'{name: "a\e[2J", pipe: x}', "U+001B (ESCAPE)"),
        (r'{name: "a\u202Eb", pipe: x}', "U+202E (RIGHT-TO-LEFT OVERRIDE)"),
        (r'{name: a, "pi\e[2J": x}', r"pi\x1b[2J: unknown key"),
        (f"{{name: {'a' * 100_000}, pipe: x}}", "at most 100 characters long, not 100,000"),
        ("{name: a, microphone: 'me:s3cret@10.0.0.7/live'}", "must not be a URL"),
        ("{name: a, pipe: x, channel_index: 0}", "channel_index: does not apply"),
        ("{name: a, url: 'rtsp://a', pcm: {sample_rate: 16000}}", "pcm: requires an http"),
        ("{name: a, url: 'http://a', pcm: {}}", "requires the key 'sample_rate'"),
        ("{name: a, url: 'https://a', ca_file: my.yaml, verify_tls: no}", "Remove one of them"),
        ("{name: a, pipe: $UNSET_VARIABLE/x}", "environment variable that is not set"),
        (r"{name: a, pipe: 'C:\Users\me'}", "is a Windows path"),
    ],
    ids=lambda text: text[:40],
)  # fmt: skip
def test_invalid_source_is_rejected_with_the_cause(source, expected):
    message = get_load_error(f"sources:\n  - {source}")
    assert expected in message
    assert message.isprintable()


def test_source_count_is_checked_before_the_sources():
    with pytest.raises(ConfigError, match="at most 256 items, not 5,000"):
        parse_config({"sources": [{"invalid": "source"}] * 5000})


def test_source_reference_ignores_case_and_punctuation_but_not_homophones():
    def resolve_names(*names):
        sources = [{"name": "客厅", "pipe": "a"}, {"name": "Küche / Süd", "id": "k", "pipe": "b"}]
        triggers = [{"id": "a", "sentences": "a", "sources": list(names)}]
        return parse_config({"sources": sources, "triggers": triggers}).triggers[0].sources

    assert resolve_names("客厅", "ke_ting") == ("ke_ting",)
    assert resolve_names("k", "küche süd", "kuche_sud") == ("k",)
    with pytest.raises(ConfigError, match="no source is named '课厅'"):
        resolve_names("课厅")


def test_output_is_utf8_in_an_ascii_locale():
    load_text(
        "triggers: {id: a, sentences: 'go {room}'}\nsources: {name: a, pipe: a}\n"
        "lists: {name: room, values: {in: home, out: Küche}}"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Küche" in run_wsbridge("match", "-c", "my.yaml", "go home", env=locale).stdout


def test_relative_paths_start_at_the_config_file(tmp_path):
    (directory := tmp_path / "etc").mkdir()
    (directory / "camera.pem").touch()
    (directory / "whisper").mkdir()
    (directory / "my.yaml").write_text("""
sources:
  - {name: a, url: 'rtsps://camera.invalid', ca_file: camera.pem}
  - {name: b, url: talk.wav}
  - {name: c, pipe: call.fifo}
  - {name: d, pipe: '-'}
model: {name: whisper}
data_dir: data
""")
    config = load_config(Path("etc/my.yaml"))
    camera, file, fifo, stdin = config.sources
    paths = [camera.ca_file, file.url, fifo.pipe, config.model.name, config.data_dir]
    assert {Path(path).parent for path in paths} == {directory}
    assert stdin.pipe == "-"


def test_data_in_the_working_directory_is_not_silently_abandoned():
    for name in ("etc", "data"):
        Path(name).mkdir()
    Path("data/kitchen.muted").touch()
    Path("etc/my.yaml").write_text(f"{KITCHEN}data_dir: data")
    with pytest.raises(ConfigError, match="data_dir: is relative to the config file, but"):
        load_config(Path("etc/my.yaml"))


@pytest.mark.parametrize("value", ["$HOME/ws", "${HOME}/ws", "~/ws"])
def test_home_directory_is_expanded(value):
    assert load_text(f"{KITCHEN}data_dir: {value}").data_dir == Path.home() / "ws"


@pytest.mark.parametrize(
    "address", ["rtsp://a:s3cret@cam/1", "a:s3cret@cam/1", "cam/1?user=a&password=s3cret"]
)
@pytest.mark.parametrize("key", ["area", "transport", "audio_track", "verify_tls", "language"])
def test_error_for_an_address_under_an_option_omits_its_secret(key, address):
    message = get_load_error(f"sources:\n  - name: a\n    pipe: a\n    {key}: {address}")
    assert f"sources[0].{key}" in message
    assert "s3cret" not in message


@pytest.mark.parametrize("key", ["data_dir:", "mqtt:\n  ca_file:"])
def test_url_is_not_a_path(key):
    assert get_load_error(f"{KITCHEN}{key} smb://a:s3cret@nas/a").endswith("a URL.")
