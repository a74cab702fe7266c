"""A blueprint is imported as one file, so shared steps are copied. The copies must agree."""

import pytest

from tests.support.processes import ROOT
from wsbridge.triggers.assist.safety import ENTRANCE_CLASSES, SECURING_INTENTS


@pytest.mark.parametrize(
    ("first", "last", "names"),
    [
        ("- alias: Speak, with triggers", "'seconds': 0.3", ("ask", "assist", "meeting")),
        ("triggers:\n", "trigger_id: *trigger_id", ("assist", "sentence")),
        ("\nconditions:", "stop: wsbridge refused", ("assist", "sentence")),
    ],
)
def test_shared_steps_are_identical(first, last, names):
    copies = set()
    for name in names:
        text = (ROOT / "blueprints" / f"{name}.yaml").read_text()
        start = text.index(first)
        # Only ask.yaml caches its TTS output, since its message is constant.
        copies.add(text[start : text.index(last, start)].replace("cache: true", "cache: false"))
    assert len(copies) == 1


def test_assist_blueprint_checks_the_same_devices_as_the_service():
    """The blueprint has its own check, since the service knows entities only with a token."""
    text = (ROOT / "blueprints" / "assist.yaml").read_text()
    assert f"set classes = {list(ENTRANCE_CLASSES)} " in text
    assert [domain for domain in SECURING_INTENTS if f"states.{domain}" not in text] == []
