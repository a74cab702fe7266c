import pytest

from wsbridge.app.config.load import parse_config
from wsbridge.app.doctor.capacity import assess_capacity


def get_assessment(load, sources=1, model="base"):
    rooms = [{"name": f"room {number}", "microphone": "x"} for number in range(sources)]
    findings = list(
        assess_capacity(parse_config({"sources": rooms, "model": {"name": model}}), load, load)
    )
    return findings[0].level, " ".join(f"{finding.text} {finding.fix}" for finding in findings)


@pytest.mark.parametrize(
    ("case", "level", "substrings"),
    [
        ((0.06, 2), "ok", ["supports 11 sources", "model.name: small with engine.preset: live"]),
        ((0.3, 2), "ok", ["supports 2 sources", "model.name: base"]),
        ((0.3, 3), "warn", ["supports 2 sources", "If all 3 are active"]),
        ((0.9, 1), "warn", ["latency will be high", "model.name: tiny with engine.preset: live"]),
        ((3.0, 1), "FAIL", ["cannot keep up", "tiny with engine.preset: fast"]),
        ((3.0, 1, "medium.en"), "FAIL", ["model.name: base"]),
        ((0.1, 1, "large-v3"), "ok", ["model.name: large-v3"]),
        ((0.1, 1, "some/model"), "ok", ["model.name: some/model"]),
    ],
)
def test_capacity_and_recommendation(case, level, substrings):
    actual_level, text = get_assessment(*case)
    assert actual_level == level
    assert [substring for substring in substrings if substring not in text] == []
