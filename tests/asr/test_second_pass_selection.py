from types import SimpleNamespace

import pytest

from wsbridge.app.config.load import parse_config
from wsbridge.app.doctor.model import _check_second_pass
from wsbridge.asr.parakeet import resources
from wsbridge.asr.parakeet.selection import select_second_pass
from wsbridge.asr.settings import PARAKEET
from wsbridge.core.errors import ConfigError


def parse_model(**keys):
    return parse_config({"model": {"second_pass": "auto", **keys}}).model


@pytest.mark.parametrize(
    ("keys", "languages", "expected_name", "expected_reason"),
    [
        ({}, ["en"], PARAKEET, "more accurate than Whisper base"),
        ({}, ["auto"], PARAKEET, "more accurate"),
        ({}, ["de", "ja"], PARAKEET, "not used for ja"),
        ({}, ["ja"], None, "Parakeet does not support ja"),
        ({"name": "large-v3"}, ["sv"], None, "not more accurate"),
        ({"name": "large-v3", "second_pass": "parakeet"}, ["sv"], PARAKEET, "names it"),
        ({"name": "someone/swedish"}, ["sv"], None, "custom model.name"),
        ({"name": "parakeet"}, ["en"], None, "already Parakeet"),
        ({"translate": "true", "language": "de"}, ["de"], None, "cannot translate"),
        ({"second_pass": "Off"}, ["en"], None, "is off"),
        ({"second_pass": "false"}, ["en"], None, "is off"),
        ({"second_pass": "small"}, ["ja"], "small", "names it"),
    ],
)
def test_selection_names_its_reason(keys, languages, expected_name, expected_reason):
    selection = select_second_pass(parse_model(**keys), languages)
    assert (selection.config and selection.config.name) == expected_name
    assert expected_reason in selection.describe_choice()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"second_pass": "parakete"}, "Did you mean 'parakeet'"),
        ({"name": "parakeet", "language": "ja"}, "not 'ja'"),
        ({"name": "parakeet", "language": "auto"}, "name a Whisper size"),
        ({"second_pass": "parakeet", "language": "de", "translate": "true"}, "cannot translate"),
    ],
)
def test_invalid_config_is_rejected(keys, message):
    with pytest.raises(ConfigError, match=message):
        parse_model(**keys)


@pytest.mark.parametrize(
    ("shortage", "expected"),
    [
        ({}, None),
        ({"limit": 1e9}, "memory limit"),
        ({"memory": 9e8}, "1.2 GB of available memory, and there are 0.9 GB"),
        ({"disk": 3e9}, "4.2 GB free in"),
        ({"factor": 0.5}, "0.50 s per second of audio"),
    ],
)
def test_resource_check_names_the_shortage(monkeypatch, tmp_path, shortage, expected):
    values = {"limit": 8e9, "memory": 8e9, "disk": 8e9, "factor": 0.1} | shortage
    machine = SimpleNamespace(available=values["memory"], free=values["disk"])
    monkeypatch.setenv("WSBRIDGE_MODELS", str(tmp_path / "not" / "created"))
    monkeypatch.setattr(resources.psutil, "virtual_memory", lambda: machine)
    monkeypatch.setattr(resources.shutil, "disk_usage", lambda _: machine)
    monkeypatch.setattr(resources, "_get_memory_limit", lambda: values["limit"])
    monkeypatch.setattr(resources, "_estimate_real_time_factor", lambda: values["factor"])
    result = resources.check_resources()
    assert expected in result if expected else result is None


@pytest.mark.parametrize(
    ("second_pass", "shortage", "expected"),
    [
        ("auto", None, "than Whisper base; it runs on the CPU; the service prepares it"),
        ("auto", "too slow", "second pass: none, because too slow"),
        ("parakeet", "too slow", "model.second_pass names it, but too slow"),
        ("off", "too slow", "second pass: none, because model.second_pass is off"),
    ],
)
def test_doctor_reports_the_selection(monkeypatch, tmp_path, second_pass, shortage, expected):
    monkeypatch.setenv("WSBRIDGE_MODELS", str(tmp_path))
    monkeypatch.setattr(resources, "check_resources", lambda: shortage)
    assert (
        expected in _check_second_pass(parse_config({"model": {"second_pass": second_pass}})).text
    )
