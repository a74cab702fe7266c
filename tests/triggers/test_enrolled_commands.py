"""The speaker of joined commands that were found by voice under other speech."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.sentences import build_registry
from wsbridge.app.config.load import parse_config
from wsbridge.app.offline import get_offline_source
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.core.events import RecentSpeech
from wsbridge.core.privacy import PrivacyTimeline
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.utterances import PRE_ROLL_SECONDS
from wsbridge.pipeline.speaker_service import Identification
from wsbridge.speakers.turns import FRAME_SAMPLES
from wsbridge.triggers.detector import TriggerDetector


class FakeSpeakers:
    """Both ends of the turn have the enrolled voice. A third clip has another one."""

    stored = SimpleNamespace(enrollments=["enrolled"])

    async def detect_activity(self, audio):
        return audio[::FRAME_SAMPLES, None]

    async def identify_audio(self, audio, timeline, time, clips, command_count=1, **_):
        return Identification("enrolled" if command_count < 3 else None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lights on and radio off", (2, "enrolled")),
        ("lights on and fan up and radio off", (3, None)),
    ],
)
async def test_each_joined_command_gets_a_speaker_clip(text, expected):
    async def search_grammar(*_, **__):
        return SearchResult((ScoredText(text, 0, -40, True),), ParakeetPrefixScorer.calibration)

    registry = build_registry(lights="lights on", fan="fan up", radio="radio off")
    detections = []
    detector = TriggerDetector(
        get_offline_source(parse_config({})),
        lambda: registry,
        SimpleNamespace(search_grammar=search_grammar),
        lambda detection, _: detections.append(detection),
        FakeSpeakers(),
        PrivacyTimeline(),
    )
    times = np.arange(-PRE_ROLL_SECONDS, 8 + PRE_ROLL_SECONDS, 1 / SAMPLE_RATE)
    audio = np.float32((times > 3) & (times < 6))
    task = asyncio.create_task(detector.run())
    detector.handle_event(RecentSpeech((), 0, 8, "en", audio, is_final=True))
    await asyncio.wait([task, asyncio.create_task(detector.flush())], return_when="FIRST_COMPLETED")
    task.cancel()
    assert [(len(item.matches), item.identification.name) for item in detections] == [expected]
