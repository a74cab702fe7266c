import random
import re

import pytest

from tests.support.scripted_recognizer import build_timed_words
from wsbridge.formats.subtitles import format_subtitles
from wsbridge.words import get_text


def parse_cue(cue):
    _, times, *lines = cue.strip().splitlines()
    start, end = (
        60 * int(m) + float(f"{s}.{ms}") for m, s, ms in re.findall(r"(\d+):(\d+),(\d+)", times)
    )
    return start, end, " ".join(lines)


@pytest.mark.parametrize("seed", range(30))
def test_cues_are_readable_with_any_label_and_timing(seed):
    generator, phrases, time = random.Random(seed), [], 0.0
    for index in range(8):
        text = " ".join(["word"] * generator.choice([1, 2, 9, 30]))
        words = build_timed_words(text, time, word_seconds=0.2)
        label = str(index) * generator.choice([4, 40, 80])
        phrases.append((words, label))
        time = words[-1].end + generator.choice([0, 0.1, 2])
    cues = [parse_cue(cue) for cue in format_subtitles(phrases, "srt")]
    assert min(end - start for start, end, _ in cues) >= 0.799
    assert all(cues[index][1] <= cues[index + 1][0] for index in range(len(cues) - 1))
    expected = " ".join(f"{label}: {get_text(words)}" for words, label in phrases)
    assert " ".join(text for *_, text in cues) == expected


def test_merged_cue_has_a_label_only_where_the_speaker_changes():
    phrases = [
        (build_timed_words("Yes.", 0.2 * index, word_seconds=0.1), label)
        for index, label in enumerate(["Ann", "Ann", "Bo", "Ann"])
    ]
    [cue] = format_subtitles(phrases, "srt")
    assert cue.splitlines()[2:-1] == ["Ann: Yes.", "Yes.", "Bo: Yes.", "Ann: Yes."]


def test_no_phrases_give_no_cues():
    assert list(format_subtitles([], "srt")) == []
