"""Utterance boundaries when the VAD covers only part of the speech."""

import numpy as np
import pytest

from wsbridge.core.events import UtteranceStage
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS
from wsbridge.engine.settings import EngineConfig
from wsbridge.engine.utterances import UtteranceSegmenter


@pytest.mark.parametrize(
    ("snr_db", "voiced", "expected"),
    [
        (20, range(115, 135), [(100, 150)]),  # Distant speech: the VAD is late, and stops early.
        (5, range(115, 135), [(115, 135)]),  # Noise does not extend the interval
        (20, range(115, 117), []),  # Impulse noise
    ],
)
def test_loud_frames_extend_voiced_ones(snr_db, voiced, expected):
    segmenter, generator = UtteranceSegmenter(EngineConfig()), np.random.default_rng(0)
    for index in range(220):
        gain = 10 ** (snr_db / 20) if 100 <= index < 150 else 1
        frame = generator.normal(0, 0.01 * gain, FRAME_SAMPLES).astype(np.float32)
        segmenter.process_audio(frame, [index in voiced])
    events = segmenter.take_events(220 * FRAME_SECONDS, (), "en")
    intervals = {(item.start / FRAME_SECONDS, item.end / FRAME_SECONDS) for item in events}
    assert list(intervals) == [pytest.approx(interval, abs=4) for interval in expected]


def segment_levels(*parts):
    """Return the utterances of `(frame_count, level_db)` parts, in order. None is silence."""
    segmenter, generator = UtteranceSegmenter(EngineConfig()), np.random.default_rng(0)
    for frame_count, level_db in [(150, None), *parts]:
        deviation = 10 ** ((-70 if level_db is None else level_db) / 20)
        for frame in generator.normal(0, deviation, (frame_count, FRAME_SAMPLES)):
            segmenter.process_audio(frame.astype(np.float32), [level_db is not None])
    return segmenter.take_events(1000, (), "en")


@pytest.mark.parametrize(("gap_frames", "expected_count"), [(11, 1), (14, 2)])
def test_pause_stage_requires_the_whole_pause(gap_frames, expected_count):
    """The level window delays the start of a gap by three frames."""
    utterances = segment_levels((30, -20), (gap_frames, None), (20, -20), (15, None))
    assert [item.stage for item in utterances].count(UtteranceStage.PAUSED) == expected_count


def test_foreground_precedes_the_interval_with_its_background():
    utterances = segment_levels((60, -35), (30, -20), (6, -35), (16, None))
    assert [(item.is_foreground, item.stage.name) for item in utterances] == [
        (True, "TENTATIVE"),
        (True, "PAUSED"),
        (False, "PAUSED"),
    ]


@pytest.mark.parametrize(("leading_db", "expected_count"), [(None, 0), (-35, 1)])
def test_background_clip_requires_leading_speech(leading_db, expected_count):
    utterances = segment_levels((60, leading_db), (30, -20), (60, -35))
    assert {len(u.background_clips) for u in utterances if u.is_foreground} == {expected_count}


@pytest.mark.parametrize(("following_db", "is_expected"), [(None, False), (-35, True)])
def test_trailing_audio_requires_speech(following_db, is_expected):
    utterances = segment_levels((60, -35), (30, -20), (22, following_db))
    [paused] = [u for u in utterances if u.is_foreground and u.stage is UtteranceStage.PAUSED]
    assert (paused.trailing_audio is not None) == is_expected
