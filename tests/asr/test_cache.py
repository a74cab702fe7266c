"""The cache of converted models."""

from wsbridge.asr.cache import get_converted_model


def test_conversion_replaces_only_earlier_versions_of_its_format(tmp_path, monkeypatch):
    monkeypatch.setenv("WSBRIDGE_MODELS", str(tmp_path / "cache"))
    directories = {
        name: get_converted_model(str(tmp_path), name, lambda *_: None, lambda _: None)
        for name in ("onnx63.v1", "ct2.v1", "onnx63.v3", "onnx63.v2")
    }
    remaining = [name for name, directory in directories.items() if directory.exists()]
    assert remaining == ["ct2.v1", "onnx63.v3", "onnx63.v2"]
