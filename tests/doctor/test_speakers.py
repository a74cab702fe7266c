"""The `speakers` check, with the real models."""

import pytest

from tests.support.speakers import SPEAKER_MODEL, enroll_fake_voice
from wsbridge.app.config.load import parse_config
from wsbridge.app.doctor.speakers import check_speakers


@pytest.mark.parametrize(
    ("model", "is_enrolled", "allowed_speakers", "expected"),
    [
        ("off", False, [], [("skip", "speaker_embedding is off")]),
        ("off", True, ["ann"], [("FAIL", "speaker_embedding is off")]),
        (SPEAKER_MODEL, False, [], [("ok", "0 enrolled")]),
        (SPEAKER_MODEL, False, ["Ann"], [("FAIL", "unlock names Ann,"), ("ok", "0 enrolled")]),
        (SPEAKER_MODEL, True, ["Ann", "Bo"], [("warn", "names Bo,"), ("FAIL", "again: Ann")]),
    ],
)
def test_findings_name_the_cause(tmp_path, model, is_enrolled, allowed_speakers, expected):
    if is_enrolled:
        enroll_fake_voice(tmp_path, "Ann", 0)
    trigger = {"id": "unlock", "sentences": ["open up"]}
    trigger |= {"allowed_speakers": allowed_speakers} if allowed_speakers else {}
    config = parse_config(
        {"data_dir": str(tmp_path), "model": {"speaker_embedding": model}, "triggers": [trigger]}
    )
    for finding, (level, text) in zip(check_speakers(config), expected, strict=True):
        assert finding.level == level
        assert text in finding.text
