import math
import random
from itertools import groupby, islice

import pytest

from tests.support.slack_simulation import create_timed_words, generate_sentences
from wsbridge.meetings.merge import HOLD_SECONDS, TranscriptMerger
from wsbridge.words import get_text

REPORT = "The new sensors will arrive on Friday if nothing goes wrong."


def merge_phrases(*phrases, delays=None):
    """Merge (source, words) `phrases`. Words are finalized 1 s after their end, or by `delays`."""
    merger, steps, released = TranscriptMerger(), [], []
    for number, (source, words) in enumerate(phrases):
        delay_seconds = (delays or {}).get(source, 1.0)
        steps += [
            (words[0].start + 0.1, "handle_speech", source, True, words[0].start),
            (words[-1].end + 0.3, "handle_speech", source, False, words[-1].end),
            *(
                (
                    w.end + delay_seconds,
                    "add_words",
                    source,
                    str(number),
                    [w],
                    w.end + delay_seconds,
                )
                for w in words
            ),
            (words[-1].end + delay_seconds, "close_phrase", source),
        ]
    end = max(step[0] for step in steps) + 2 * HOLD_SECONDS
    steps += [(tick / 4, None) for tick in range(math.ceil(4 * end))]
    for now, method, *arguments in sorted(steps, key=lambda step: step[0]):
        if method:
            getattr(merger, method)(*arguments)
        released += [
            (phrase.source, word, now)
            for phrase, words in merger.release_words(now)
            for word in words
        ]
    assert not list(merger.release_words(math.inf))
    return released


def build_transcript(*phrases, **options):
    by_source = groupby(merge_phrases(*phrases, **options), lambda released: released[0])
    return [(source, get_text(word for _, word, _ in run)) for source, run in by_source]


def test_single_source_has_no_delay_and_keeps_repetitions():
    released = merge_phrases(
        ("room", create_timed_words("No no no.", 0)), ("room", create_timed_words("No no no.", 1.3))
    )
    assert [now - word.end for _, word, now in released] == pytest.approx([1.0] * 6)


def test_phrases_keep_spoken_order_with_slow_source():
    phrases = (
        ("call", create_timed_words("Are you there?", 0)),
        ("room", create_timed_words("Yes.", 1.3)),
    )
    assert build_transcript(*phrases, delays={"call": 2.5, "room": 0.4}) == [
        ("call", "Are you there?"),
        ("room", "Yes."),
    ]


@pytest.mark.parametrize(
    ("crosstalk", "confidence"),
    [
        (REPORT, 0.85),
        ("The news censors will arrive on fry day if nothing was wrong.", 0.8),
        ("Thank you so much for coming along to see us.", 0.4),
        ("The new sensors will", 0.8),
    ],
)
@pytest.mark.parametrize("delayed_source", ["room", "call"])
def test_crosstalk_appears_once_from_higher_confidence_source(
    crosstalk, confidence, delayed_source
):
    phrases = (
        ("room", create_timed_words(crosstalk, 0.2, confidence)),
        ("call", create_timed_words(REPORT, 0, 0.95)),
    )
    assert build_transcript(*phrases, delays={delayed_source: 1.6}) == [("call", REPORT)]


def test_crosstalk_does_not_delay_words():
    released = merge_phrases(
        ("room", create_timed_words(REPORT, 0.2, 0.8)),
        ("call", create_timed_words(REPORT, 0, 0.95)),
    )
    assert max(now - word.end for _, word, now in released) < 1.5


def test_reply_directly_after_crosstalk_is_kept():
    phrases = (
        ("call", create_timed_words(REPORT, 0, 0.95)),
        ("room", create_timed_words(f"{REPORT} Good to hear.", 0.2)),
    )
    assert build_transcript(*phrases) == [("call", REPORT), ("room", "Good to hear.")]


def test_overlapping_speakers_are_both_kept():
    other = "Sorry, I have to take the dog out for a walk."
    phrases = ("call", create_timed_words(REPORT, 0)), ("room", create_timed_words(other, 1))
    assert build_transcript(*phrases) == [("call", REPORT), ("room", other)]


def test_repeated_greeting_is_not_crosstalk():
    phrases = (
        ("call", create_timed_words("Good morning.", 0)),
        ("room", create_timed_words("Good morning.", 1.1)),
    )
    assert build_transcript(*phrases) == [("call", "Good morning."), ("room", "Good morning.")]


def test_stalled_active_phrase_is_closed():
    merger = TranscriptMerger()
    merger.add_words("room", "1", create_timed_words("And then", 0), 1)
    assert [phrase.source for phrase, _ in merger.release_words(1)] == ["room"]
    merger.add_words("call", "2", create_timed_words("Hello?", 5), 6)
    merger.close_phrase("call")
    assert [phrase.source for phrase, words in merger.release_words(20) if words] == ["call"]


@pytest.mark.parametrize("seed", range(20))
def test_random_conversation_is_merged_once_in_order(seed):
    rng, phrases, expected, start = random.Random(seed), [], [], 0.0
    for sentence in islice(generate_sentences(seed), 12):
        speaker = rng.choice(["room", "call"])
        phrases.append((speaker, create_timed_words(sentence, start, 0.95)))
        if speaker == "call":
            phrases.append(("room", create_timed_words(sentence, start + rng.uniform(0, 0.3), 0.8)))
        expected += [(speaker, word) for word in sentence.split()]
        start = phrases[-1][1][-1].end + rng.uniform(0.3, 2)
    delays = {source: rng.uniform(0.5, 1.5) for source in ("room", "call")}
    released = merge_phrases(*phrases, delays=delays)
    assert [(source, word.text.strip()) for source, word, _ in released] == expected
