import numpy as np
import pytest

from wsbridge.core.events import Phrase, VoiceActivity
from wsbridge.speakers.diarization import Diarizer
from wsbridge.speakers.embeddings import normalize_embedding
from wsbridge.speakers.enrollment import Enrollment, identify_speaker, select_identification_clips
from wsbridge.speakers.segmentation import plan_windows, split_segments
from wsbridge.speakers.turns import build_turns
from wsbridge.words import Word

VOICES = np.eye(192, dtype=np.float32)


def sample_embedding(random, voice, seconds):
    noise = random.normal(size=192) / np.sqrt(192 * seconds)
    return normalize_embedding(VOICES[voice] + noise)


@pytest.mark.parametrize("speaker_count", [1, 2, 5])
def test_labels_match_speakers_beyond_the_reclustering_window(speaker_count):
    random, diarizer, labels, voices = np.random.default_rng(speaker_count), Diarizer(), {}, {}
    for index in range(130):
        # The first speaker is silent for longer than the window, and then returns.
        is_first = index in (0, 1, 129) or speaker_count == 1
        voice = voices[str(index)] = 0 if is_first else int(random.integers(1, speaker_count))
        seconds = random.uniform(1.5, 6)
        labels |= diarizer.add_segment(
            str(index), sample_embedding(random, voice, seconds), seconds
        )
    assert len({(voices[key], labels[key]) for key in voices}) == speaker_count
    assert len(set(labels.values())) == speaker_count
    assert labels["129"] == "Speaker 1"


def test_short_turn_of_an_enrolled_speaker_joins_no_other_cluster():
    enrollments = [Enrollment("Ann", tuple(VOICES[0]), (), 20, 0)]
    diarizer = Diarizer(lambda *segment: identify_speaker(*segment, enrollments))
    labels = diarizer.add_segment("long", VOICES[1], 3) | diarizer.add_segment(
        "short", VOICES[0], 1
    )
    assert labels == {"long": "Speaker 1", "short": "Ann"}


def test_turns_follow_word_labels_where_the_segmentation_merges_two_voices():
    activity = np.zeros((590, 3), np.float32)
    activity[:356, 0] = activity[60:120, 1] = 1  # 0 to 6 s, and an overlap from 1 to 2 s
    phrases = [
        Phrase((Word(" word", start, end),), speaker, "en", speaker)
        for start, end, speaker in ((0, 4, "Ann"), (4, 6, "Bob"), (1.1, 1.9, "Cy"))
    ]
    turns = build_turns([VoiceActivity(0, 10, activity)], phrases)
    assert [(round(start), round(end), speaker) for start, end, speaker in turns] == [
        (0, 4, "Ann"),
        (1, 2, "Cy"),
        (4, 6, "Bob"),
    ]


def test_turns_follow_the_words_outside_the_windows():
    activity = np.zeros((590, 3), np.float32)
    activity[:, 2] = 1
    phrase = Phrase((Word(" word", 12, 14),), "id", "en", "Speaker 1")
    turns = build_turns([VoiceActivity(-2, 8, activity)], [phrase])
    assert [(round(start), round(end)) for start, end, _ in turns] == [(0, 8), (12, 14)]
    assert build_turns([], []) == []


def test_voice_without_words_gets_a_label_after_speaker_count():
    activity = np.repeat(np.float32([[1, 0, 0]]), 590, axis=0)
    [turn] = build_turns([VoiceActivity(0, 10, activity)], [], speaker_count=3)
    assert turn.speaker == "Speaker 4"


@pytest.mark.parametrize(
    ("levels", "command_count", "expected"),
    [
        pytest.param([1] * 4, 1, [1], id="short"),
        pytest.param([0, 9, 9, 9, 9, 9, 9, 1, 1, 1, 0], 1, [9, 1], id="quiet ending"),
        pytest.param([9] * 4 + [1] * 4 + [9] * 4, 3, [9, 1, 9], id="three commands"),
        pytest.param([9, 9, 1, 1], 2, [9, 1], id="two short commands"),
    ],
)
def test_identification_clips_cover_both_ends_and_each_command(levels, command_count, expected):
    audio = np.repeat(np.float32(levels), 6000)
    clips = select_identification_clips(audio, command_count)
    assert [clip.mean() for clip in clips] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("cosines", "expected"), [((0.8, 0.6), True), ((0.8, 0.4), False), ((0.5, 0.18), False)]
)
def test_clip_that_matches_far_worse_than_another_is_a_second_voice(cosines, expected):
    enrollment = Enrollment("Ann", (1.0,), (), 20.0, 0.0)
    assert enrollment.matches_all_clips(np.float32(cosines)[:, None]) == expected


def test_labels_continue_after_speaker_count():
    assert Diarizer(speaker_count=3).add_segment("a", VOICES[0], 3) == {"a": "Speaker 4"}


@pytest.mark.parametrize("change_index", [0, 4, 9, 15])
def test_phrase_splits_at_the_speaker_change(change_index):
    words = [Word(f" w{index}", index * 0.3, index * 0.3 + 0.3) for index in range(20)]
    change_time = words[change_index].start or -1
    embeddings = normalize_embedding(
        np.array(
            [
                max(min(end, change_time) - start, 0) * VOICES[0]
                + max(end - max(start, change_time), 0) * VOICES[1]
                for start, end in plan_windows(words)
            ]
        )
    )
    first, *others = split_segments(words, embeddings)
    assert len(others) == bool(change_index)
    assert abs(len(first.words) - (change_index or 20)) <= 1


def test_phrase_is_split_at_each_of_several_turns_without_pauses():
    voices = np.repeat([0, 1, 0, 1, 0], 8)
    words = [Word(" word", index * 0.4, (index + 1) * 0.4) for index in range(len(voices))]
    middles = np.array([word.middle for word in words])
    windows = [voices[(start < middles) & (middles < end)] for start, end in plan_windows(words)]
    embeddings = normalize_embedding(np.array([VOICES[window].sum(axis=0) for window in windows]))
    segments = split_segments(words, embeddings)
    assert [int(segment.embedding.argmax()) for segment in segments] == [0, 1, 0, 1, 0]


def test_voice_between_two_enrolled_speakers_is_unknown():
    enrollments = [Enrollment(n, tuple(VOICES[i]), (), 20, 0) for i, n in enumerate(("Ann", "Bo"))]
    assert identify_speaker(VOICES[1], 2, enrollments) == "Bo"
    assert identify_speaker(normalize_embedding(VOICES[0] + VOICES[1]), 2, enrollments) is None
    assert identify_speaker(VOICES[2], 2, enrollments) is None


@pytest.mark.parametrize(("cosine", "seconds"), [(0.45, 8), (0.4, 0.3)])
def test_threshold_rises_with_duration_and_has_a_floor(cosine, seconds):
    enrollments = [Enrollment("Ann", tuple(VOICES[0]), (), 20, 0)]
    assert identify_speaker(0.45 * VOICES[0], 1.5, enrollments) == "Ann"
    assert identify_speaker(cosine * VOICES[0], seconds, enrollments) is None
