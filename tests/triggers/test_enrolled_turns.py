"""The selection of an enrolled speaker's turns, from given voice activity."""

import numpy as np
import pytest

from tests.support.speakers import FakeSpeakerModel, enroll_fake_voice
from wsbridge.core.bus import EventBus
from wsbridge.core.events import RecentSpeech
from wsbridge.core.health import HealthRegistry
from wsbridge.core.samples import SAMPLE_RATE, get_duration
from wsbridge.engine.utterances import PRE_ROLL_SECONDS
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.enrollment import EnrollmentStore
from wsbridge.speakers.turns import FRAME_SAMPLES, SEGMENTATION_DISABLED_MESSAGE
from wsbridge.triggers.enrolled_turns import EnrolledTurnFinder


class FakeSpeakers:
    """A sample is 1 while the enrolled speaker talks, and 0 otherwise."""

    async def detect_activity(self, audio):
        return audio[::FRAME_SAMPLES, None]


async def find_utterances(spans, speech_end):
    """Other speech lasts from time 0 to `speech_end`. An event arrives every second."""
    finder, utterances = EnrolledTurnFinder(FakeSpeakers(), 0.8), []
    for end in range(1, speech_end + 1):
        times = np.arange(-PRE_ROLL_SECONDS, end + PRE_ROLL_SECONDS, 1 / SAMPLE_RATE)
        audio = np.float32(sum((first < times) & (times < last) for first, last in spans))
        speech = RecentSpeech((), 0, end, "en", audio, is_final=end == speech_end)
        utterances += await finder.find_utterances(speech)
    return utterances


@pytest.mark.parametrize(
    ("spans", "speech_end", "expected"),
    [
        pytest.param([(3, 5)], 20, [(3, 5)], id="reported once"),
        pytest.param([(3, 5), (14, 16)], 16, [(3, 5), (14, 16)], id="ends with the speech"),
        pytest.param([(3, 4.2), (4.8, 6)], 9, [(3, 6)], id="short pause inside"),
        pytest.param([(3, 3.3), (4.8, 7)], 20, [], id="may continue a negation"),
        pytest.param([(3, 16)], 25, [], id="start outside the window"),
        pytest.param([(0, 3)], 3, [], id="no other speech"),
    ],
)
async def test_only_complete_turns_become_utterances(spans, speech_end, expected):
    utterances = await find_utterances(spans, speech_end)
    assert [(round(u.start, 1), round(u.end, 1)) for u in utterances] == expected


@pytest.mark.parametrize(
    ("span", "expected"), [((0, 3), [0.8]), ((1, 3), [0.8, 0.8]), ((2.5, 4), [1.8])]
)
async def test_voice_is_compared_with_the_speech_around_its_turn(span, expected):
    [utterance] = await find_utterances([span], 4)
    assert [round(get_duration(clip), 1) for clip in utterance.background_clips] == expected


@pytest.mark.parametrize("cause", ["The download failed.", SEGMENTATION_DISABLED_MESSAGE])
async def test_missing_segmentation_model_is_reported_unless_it_is_off(tmp_path, cause):
    enroll_fake_voice(tmp_path, "Ann", 0)
    model, health = FakeSpeakerModel(), HealthRegistry(EventBus())
    model.segmentation_error = cause
    speakers = SpeakerService(model, EnrollmentStore(tmp_path), health)
    assert await speakers.detect_activity(np.zeros(SAMPLE_RATE, np.float32)) is None
    assert (cause in health.errors.get("Speakers", "")) == (cause != SEGMENTATION_DISABLED_MESSAGE)
