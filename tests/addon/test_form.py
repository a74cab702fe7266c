"""The add-on's options form and the config file accept the same keys and values."""

from dataclasses import MISSING, fields, replace

import pytest
import yaml

from tests.support.processes import ROOT
from tests.support.supervisor import MANIFEST
from wsbridge.app.addon.options import parse_options
from wsbridge.app.addon.supervisor import Broker, Supervisor
from wsbridge.app.config.load import parse_config
from wsbridge.app.config.root import Config
from wsbridge.core.errors import ConfigError
from wsbridge.core.schema import Keys, ListOf, get_validators
from wsbridge.core.validators import Choice, Flag, Number, Secret
from wsbridge.engine.settings import EngineConfig
from wsbridge.engine.stitchers import list_stitcher_names
from wsbridge.integrations.mqtt.settings import MqttConfig
from wsbridge.pipeline.settings import SourceConfig

DEFAULTS = MANIFEST["options"]
EXCLUDED_KEYS = {
    *("data_dir", "wyoming.host", "wyoming.port", "wyoming.zeroconf"),  # set at start-up
    *("web.enabled", "web.host", "web.port", "web.token"),  # ingress replaces them
    *("sources.pipe", "model.device"),  # the container has no pipes and no GPU
    *("expansion_rules", "lists.range"),  # the form cannot express them; sentence files can
    *("homeassistant.url", "homeassistant.token"),  # the Supervisor provides them
    "sources.engine",  # engine keys are inlined in the source
}


def build_form_schema(settings, path=""):
    """Return the Supervisor schema that is equivalent to the dataclass `settings`."""
    form = build_form_schema(EngineConfig) if settings is SourceConfig else {}
    validators = get_validators(settings)
    for item in fields(settings):
        if item.name in validators and path + item.name not in EXCLUDED_KEYS:
            form[item.name] = build_field_schema(validators[item.name], item, f"{path}{item.name}.")
    if pcm := form.pop("pcm", None):  # a section in a list item cannot be optional
        form["pcm_sample_rate"] = f"{pcm['sample_rate']}?"
    if dictation := form.pop("dictation", None):
        form |= {"dictation": "bool?"} | {f"dictation_{key}": dictation[key] for key in dictation}
    return form


def build_field_schema(validator, item, path):
    match validator:
        case Keys():
            return build_form_schema(validator.settings, path)
        case ListOf():
            return [build_field_schema(validator.item, item, path)]
        case Number():
            kind = "int" if validator.whole else "float"
            kind += f"({validator.minimum:g},{validator.maximum:g})"
        case Choice():
            kind = f"list({'|'.join(validator.names)})"
        case Flag():
            kind = "bool"
        case _ if item.name == "stitching_algorithm":
            kind = f"list({'|'.join(list_stitcher_names())})"
        case _:
            kind = "password" if isinstance(validator, Secret) or not item.repr else "str"
    return kind if item.default is item.default_factory is MISSING else f"{kind}?"


def flatten_schema(schema, path=""):
    if isinstance(schema, list):
        return flatten_schema(schema[0], f"{path}[]")
    if isinstance(schema, dict):
        parts = (flatten_schema(item, f"{path}.{key}") for key, item in schema.items())
        return {key: item for part in parts for key, item in part.items()}
    return {path: schema}


def test_form_has_each_key_with_its_type_and_limits():
    assert flatten_schema(MANIFEST["schema"]) == flatten_schema(build_form_schema(Config))


def test_each_field_has_a_label_and_help():
    def check_section(schema, labels):
        assert labels.keys() == schema.keys()
        for key, item in schema.items():
            assert labels[key]["name"] and labels[key]["description"]
            inner = item[0] if isinstance(item, list) else item
            check_section(inner if isinstance(inner, dict) else {}, labels[key].get("fields", {}))

    translations = yaml.safe_load((ROOT / "addon/translations/en.yaml").read_text())
    check_section(MANIFEST["schema"], translations["configuration"])


def test_default_options_include_every_required_key():
    """The Supervisor has no optional sections, so list items must not contain one."""

    def check_section(schema, options):
        assert options.keys() <= schema.keys()
        for key, item in schema.items():
            inner = item[0] if isinstance(item, list) else item
            assert key in options or str(inner).endswith("?"), key
            if isinstance(inner, dict):
                for section in options[key] if isinstance(item, list) else [options[key]]:
                    check_section(inner, section)

    check_section(MANIFEST["schema"], DEFAULTS)


def test_default_options_equal_file_defaults_with_wyoming_enabled():
    keys = {"sources": DEFAULTS["sources"], "model": {"language": "en"}}
    file = parse_config(keys | {"wyoming": {"enabled": True}})
    assert replace(parse_options(DEFAULTS).config, engine={}) == file


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_default_options_do_not_override_a_preset(preset):
    options = DEFAULTS | {"engine": DEFAULTS["engine"] | {"preset": preset}}
    [source] = parse_options(options).config.sources
    assert source.settings == EngineConfig.from_keys({"preset": preset})


def test_source_overrides_engine_options():
    porch = {"name": "Porch", "url": "rtsp://camera.invalid/a", "confidence_threshold": "high"}
    sources = parse_options(DEFAULTS | {"sources": [*DEFAULTS["sources"], porch]}).config.sources
    assert [source.settings.confidence_threshold for source in sources] == ["medium", "high"]


def test_cleared_field_counts_as_omitted():
    porch = {"name": "Porch", "url": "rtsp://camera.invalid/a", "microphone": "", "password": ""}
    options = parse_options(DEFAULTS | {"sources": [porch], "mqtt": {"host": "", "publish": []}})
    assert options.config.sources[0].microphone is None
    assert options.config.mqtt.publish == ()
    assert not options.has_custom_broker


@pytest.mark.parametrize(("selected_input", "expected"), [("usb", True), ("hdmi.monitor", False)])
def test_selected_input_determines_accept_commands(selected_input, expected):
    sources = [*DEFAULTS["sources"], {"name": "Porch", "url": "rtsp://camera.invalid/a"}]
    source, _ = parse_options(DEFAULTS | {"sources": sources}, selected_input).config.sources
    assert (source.microphone, source.accept_commands) == (selected_input, expected)


def test_assist_needs_one_option_and_holds_no_token_while_off():
    supervisor = Supervisor("http://supervisor.invalid", "secret")
    form = DEFAULTS | {"homeassistant": {"intents_enabled": True}}
    section = parse_options(form, None, supervisor).config.homeassistant
    assert (section.url, section.token) == ("http://supervisor.invalid/core", "secret")
    assert not parse_options(DEFAULTS, None, supervisor).config.homeassistant.token


def test_pcm_sample_rate_becomes_the_pcm_section():
    hall = {"name": "Hall", "url": "http://hall.invalid/mic", "pcm_sample_rate": 16000}
    assert parse_options(DEFAULTS | {"sources": [hall]}).config.sources[0].pcm.sample_rate == 16000


def test_list_value_accepts_in_and_out():
    values = ["hall", '{in: "(lounge|living room)", out: living_room}']
    lists = [{"name": "room", "values": values}, {"name": "item", "wildcard": True}]
    room, item = parse_options(DEFAULTS | {"lists": lists}).config.lists
    assert room.values == (("hall", "hall"), ("(lounge|living room)", "living_room"))
    assert item.wildcard


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"engine": {"window_seconds": 2, "advance_seconds": 3}}, "engine.advance_seconds: "),
        ({"sources": [{"name": "Porch"}]}, "sources[0]: needs exactly one of"),
        ({"lists": [{"name": "room", "values": ["{in: den, out"]}]}, "lists[0].values[0]: "),
        ({"sources": [], "wyoming": {"enabled": False}}, "sources: needs at least one"),
    ],
)
def test_error_names_the_option(change, message):
    with pytest.raises(ConfigError) as exception_info:
        parse_options(DEFAULTS | change)
    assert str(exception_info.value).startswith(f"Configuration tab: {message}")


def test_configured_credentials_replace_supervisor_credentials():
    mqtt = Broker("core-mosquitto", 1883, False, "addons", "theirs").merge_config(
        MqttConfig(username="me")
    )
    assert (mqtt.address, mqtt.username, mqtt.password) == (("core-mosquitto", 1883), "me", None)
