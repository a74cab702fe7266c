"""Segmentation and timing of commands, through the offline runner with an error-free fake model."""

from itertools import groupby

import numpy as np
import pytest

from wsbridge.app.config.load import parse_config
from wsbridge.app.offline import get_offline_source, run_offline
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.protocol import Hypothesis
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.core.errors import RecognitionError
from wsbridge.core.normalization import normalize_text
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE, get_duration
from wsbridge.inference.in_process import InProcessClient, InProcessSecondPass
from wsbridge.triggers.events import NearMiss, Triggered
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.verification.contrasts import is_continued
from wsbridge.words import Word, get_text

WORD_SAMPLES = 14 * FRAME_SAMPLES
WORD_SECONDS = WORD_SAMPLES / SAMPLE_RATE
ID_SCALE = 2**14
TELEVISION = (" ".join(["chatter"] * 8), -13)
TRIGGERS = {
    "lock": "lock the door",
    "unlock": "unlock the door",
    "all": "lights on",
    "upstairs": "lights on upstairs",
    "ask": "computer {request}",
    "quiet": "don't disturb",
    "stop": "stop",
    "timer": "timer for {1..60:minutes} minutes",
    "note": "take a note {text}",
    "help": {"sentences": ["help", "I've fallen [{rest}]"], "match": "anywhere"},
}


class FakeModel:
    """The mean of a word's samples is its id, and their amplitude is its level.

    As Parakeet does, a search omits the television's words if there are others.
    """

    def __init__(self, log_likelihood=0.0):
        self.log_likelihood = log_likelihood
        self.vocabulary, self.searched_seconds, self.graph_count = [], [], 0
        self.has_first_pass, self.word_probability = True, 0.95
        self._digests = set()

    def encode_speech(self, text, decibels=0):
        carrier = np.resize([1, -1], WORD_SAMPLES) * 0.25 * 10 ** (decibels / 20)
        first_id = len(self.vocabulary) + 1
        self.vocabulary += text.split()
        return np.concatenate(
            [carrier + id / ID_SCALE for id in range(first_id, len(self.vocabulary) + 1)]
        )

    def decode_words(self, audio, start):
        ids = np.round((audio[:-1] + audio[1:])[::64] / 2 * ID_SCALE).astype(int).tolist()
        for word_id, run in groupby(ids):
            end = start + len(list(run)) * 64 / SAMPLE_RATE
            if word_id > 0 and end - start > 0.9 * WORD_SECONDS:
                yield Word(f" {self.vocabulary[word_id - 1]}", start, end, self.word_probability)
            start = end

    def transcribe_window(self, window):
        after = window.prefix[-1].end if window.prefix else 0
        words = self.decode_words(window.audio, window.start) if self.has_first_pass else ()
        return Hypothesis(tuple(word for word in words if word.middle > after))

    def search_graph(self, query):
        self.last_query = query
        if query.graph.encoded_rules:
            self._digests.add(query.graph.digest)
            self.graph_count += 1
        elif query.graph.digest not in self._digests:
            return None
        self.searched_seconds.append(get_duration(query.audio))
        words = list(self.decode_words(query.audio, 0))
        text = get_text([word for word in words if word.key != "chatter"] or words)
        prior = -30.0 if self.log_likelihood else -10.0
        texts = (
            (ScoredText(text, self.log_likelihood, prior, False),) if normalize_text(text) else ()
        )
        return SearchResult(texts, ParakeetPrefixScorer.calibration)


def run_script(*parts, model=None, second_pass=None, lead_seconds=1, language="en"):
    """A part is text, (text, decibels), samples or seconds of silence. Return (delay, outcome)s."""
    model, outcomes = model or FakeModel(), []
    triggers = [
        {"id": name, **(value if isinstance(value, dict) else {"sentences": [value]})}
        for name, value in TRIGGERS.items()
    ]
    config = parse_config({"triggers": triggers, "model": {"language": language}})
    audio = np.concatenate(
        [
            np.zeros(round(part / FRAME_SECONDS) * FRAME_SAMPLES)
            if isinstance(part, int | float)
            else part
            if isinstance(part, np.ndarray)
            else model.encode_speech(*([part] if isinstance(part, str) else part))
            for part in (lead_seconds, *parts, 3)
        ]
    ).astype(np.float32)
    probabilities = audio.reshape(-1, FRAME_SAMPLES).any(axis=1).astype(float).tolist()

    def collect_outcome(now, event):
        if isinstance(event, Triggered | NearMiss):
            outcomes.append((now - event.time, event))

    source, client = get_offline_source(config), InProcessClient(model)
    run_offline(config, source, client, [(audio, probabilities)], collect_outcome, second_pass)
    return outcomes


def list_fired_triggers(*parts, **options):
    return [
        " ".join([event.trigger.id, *map(str, event.slots.values())])
        for _, event in run_script(*parts, **options)
        if isinstance(event, Triggered)
    ]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["lock the", 0.5, "door"], ["lock"]),
        (["lock the door", 0.5, "lock the door"], ["lock", "lock"]),
        (["I told him to", 0.5, "lock the door"], []),
        (["I told him not to", 1.2, "lock the door"], []),
        (["don't", 1.2, "lock the door"], []),
        (["don't", 1.2, "disturb"], ["quiet"]),
        (["he said not to, um", 1.2, "lock the door"], []),
        (["never", 1.5, "uh", 1.5, "lock the door"], []),
        (["please don't ever", 1.2, "lock the door"], []),
        (["did you", 1.2, "lock the door"], []),
        (["no", 1.2, "lock the door"], ["lock"]),
        (["I told him not to", 3, "lock the door"], ["lock"]),
        (["what a day", 1, "lock the door"], ["lock"]),
        (["lights on", 0.5, "upstairs"], ["upstairs"]),
        (["lights on", 0.5, "is what I said"], []),
        (["lights on", 0.5, "lock the door"], ["all", "lock"]),
        (["computer", 1.5, "what is", 0.5, "the time"], ["ask what is the time"]),
        (["computer", 1.5, "lock the door"], ["ask lock the door"]),
        (["computer", 2.5, "what is the time"], []),
        (["computer", 1.5, ("what is the time", -13)], []),
        ([TELEVISION, "computer", 1.5, "what is the time"], ["ask what is the time"]),
        ([TELEVISION, "take a note buy milk", TELEVISION], ["note buy milk"]),
        ([TELEVISION, "take a note buy milk", ("on Friday", -13), TELEVISION], []),
        ([("chatter chatter", -6), "computer", ("is what it was called", -6)], []),
        ([TELEVISION, "I've fallen down", TELEVISION], ["help down"]),
        (["lights", 1, "lock the door"], ["lock"]),
        (["...", 0.5, "lock the door"], ["lock"]),
        (["stop", 0.7, "by the shop"], []),
        # Over a television, the weak end of the word is no louder than the background.
        ([TELEVISION, "stop", ("chatter", -13), 0.5, "by the shop", TELEVISION], []),
        (["lock the door and timer for 5 minutes"], ["lock", "timer 5"]),
        (["lock the door", 0.5, "and lights on"], ["lock", "all"]),
        (["timer for ten,", 0.4, "I mean fifteen minutes"], ["timer 15"]),
    ],
)
def test_pauses_delimit_commands(parts, expected):
    assert list_fired_triggers(*parts) == expected


def test_wildcard_sentence_does_not_fire_after_words_that_the_search_omits():
    model = FakeModel()
    model.word_probability = 0.5  # A confident first pass would prevent the search.
    assert list_fired_triggers("chatter " * 5 + "take a note buy milk today", model=model) == []
    assert list_fired_triggers("take a note buy milk today", model=model) == ["note buy milk today"]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["lock the door"], 0.3),
        ([TELEVISION, "lock the door", TELEVISION], 0.57),
        (["lights on"], 0.85),
        (["stop"], 0.85),
        (["unlock the door"], 1.1),
    ],
)
def test_delay_depends_on_sentence(parts, expected):
    [(delay, event)] = run_script(*parts)
    assert isinstance(event, Triggered)
    assert delay == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        (["unlock the door", 0.5, "no, don't"], "negat"),
        (["unlock the door", 1, "only when I get home"], "speech followed within 1.2 s"),
        (["she told me", 1.1, "unlock the door"], "followed speech within 2 s"),
        (["don't let anyone", 1.8, "unlock the door"], "followed speech within 2 s"),
        ([("she told me yesterday", -12), 1.1, "unlock the door"], "followed speech within 2 s"),
        (["don't", 1.2, "lock the door"], "continues an incomplete sentence"),
        (["timer for 500 minutes"], "range"),
    ],
)
def test_rejection_states_reason_and_sentence(parts, reason):
    events = [event for _, event in run_script(*parts)]
    assert not any(isinstance(event, Triggered) for event in events)
    assert any(reason in event.reason and event.sentence for event in events)


def test_unrelated_speech_reports_no_miss():
    assert run_script("banana") == []


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["nice day", 2.1, "unlock the door", 1.3, "thanks a lot"], ["unlock"]),
        ([TELEVISION, "unlock the door", TELEVISION], ["unlock"]),
        ([TELEVISION, "lock the door", TELEVISION, "stop", TELEVISION], ["lock", "stop"]),
        (["lock the door", ("chatter", -13), TELEVISION], ["lock"]),
        ([TELEVISION, "take a note buy milk", TELEVISION], ["note buy milk"]),
        ([TELEVISION, ("lock the door", -13), TELEVISION], []),
        ([TELEVISION, 0.6, ("stop", -13), 0.6, TELEVISION], []),
        ([TELEVISION, "I told him to lock the door", TELEVISION], []),
        ([TELEVISION, "don't", ("chatter chatter", -13), "lock the door", TELEVISION], []),
        ([("I told him to", -6), "lock the door", ("before he left", -6)], []),
        ([("don't", -12), "lock the door"], []),
        ([TELEVISION, "lock the door", ("tomorrow", -13), TELEVISION], []),
        ([TELEVISION, "lock the door", ("please", -13), TELEVISION], ["lock"]),
        ([TELEVISION, "stop", ("by the shop", -13), TELEVISION], []),
        ([TELEVISION, "lights on", TELEVISION], ["all"]),
        ([TELEVISION, "lights on", ("upstairs", -13), TELEVISION], ["upstairs"]),
        ([TELEVISION, "lock the", ("door", -13), TELEVISION], ["lock"]),
        ([TELEVISION, "unlock the", ("door", -13), TELEVISION], []),
        (["lock the door", ("before you leave", -16)], []),
    ],
)
def test_only_foreground_speech_fires(parts, expected):
    assert list_fired_triggers(*parts) == expected


@pytest.mark.parametrize(
    ("recognized", "expected"),
    [
        ("Lock the door tomorrow.", True),
        ("Yeah, block the door, he said.", True),
        ("Lock the door. No, sir.", False),
        ("Lock the door, thank you.", False),
        ("Lock the do or.", False),
        ("Lock the", False),
        ("", False),
    ],
)
def test_continuation_requires_further_words_in_the_same_sentence(recognized, expected):
    assert is_continued(get_language("en"), recognized, "Lock the door.") is expected


@pytest.mark.parametrize(("sound", "expected"), [("breath", ["lock"]), ("vowel", [])])
def test_only_a_voiced_sound_starts_foreground_speech(sound, expected):
    count = 4 * FRAME_SAMPLES
    envelope = {
        "breath": np.repeat(np.random.default_rng(0).normal(size=count // 2), 2),
        "vowel": np.ones(count),
    }[sound]
    samples = np.resize([1, -1], count) * envelope * 0.25 * 10 ** (-7 / 20)
    parts = TELEVISION, samples, ("window", -13), "lock the door", TELEVISION
    assert list_fired_triggers(*parts) == expected


def test_command_and_lone_keyword_fire_without_first_pass_words():
    model = FakeModel()
    model.has_first_pass = False
    assert list_fired_triggers("lock the door", 3, "somebody help", model=model) == ["lock", "help"]


@pytest.mark.parametrize(
    ("ending", "log_likelihood", "expected"),
    [([], -4.0, ["lock"]), (["chatter"], -0.5, ["lock"]), (["chatter"], -4.0, [])],
)
def test_unclear_foreground_must_end_with_its_sentence(ending, log_likelihood, expected):
    parts = TELEVISION, "lock the door", ("chatter", -13), *ending, TELEVISION
    assert list_fired_triggers(*parts, model=FakeModel(log_likelihood)) == expected


def test_transcript_that_skips_speech_fires_nothing():
    class SkippingModel(FakeModel):
        def decode_words(self, audio, start):
            return (word for word in super().decode_words(audio, start) if word.key != "mumble")

    assert list_fired_triggers("mumble stop", model=SkippingModel()) == ["stop"]
    assert list_fired_triggers("mumble " * 8 + "stop", model=SkippingModel()) == []


@pytest.mark.parametrize(
    ("word_count", "log_likelihood", "expected"),
    [(3, 0, ["lock"]), (6, 0, []), (2, -4, ["lock"]), (3, -4, [])],
)
def test_speech_that_only_the_first_pass_transcribes_rejects_a_command(
    word_count, log_likelihood, expected
):
    model = FakeModel(log_likelihood)
    model.word_probability = 0.5  # A confident first pass would prevent the search.
    assert list_fired_triggers("lock the door" + " chatter" * word_count, model=model) == expected


def test_words_that_the_first_pass_splits_are_not_additional_speech():
    class SplittingModel(FakeModel):
        def transcribe_window(self, window):
            words = super().transcribe_window(window).words
            return Hypothesis(
                tuple(Word(" " + " ".join(word.key), word.start, word.end, 0.5) for word in words)
            )

    assert list_fired_triggers("lock the door", model=SplittingModel()) == ["lock"]


def test_auto_language_verifies_with_the_loaded_model():
    model = FakeModel()
    assert list_fired_triggers("lock the door", model=model, language="auto") == ["lock"]
    assert (model.last_query.language, model.last_query.source_language) == ("en", "auto")


def test_speech_at_stream_start_fires_nothing():
    assert list_fired_triggers("lock the door", lead_seconds=0) == []


@pytest.mark.parametrize("seconds", [5, 19, 60])
def test_long_wildcard_is_captured_at_bounded_cost(seconds):
    model, parts = FakeModel(), []
    for index in range(round(seconds / (4 * WORD_SECONDS + 0.4))):
        parts += [f"buy some item x{index}x", 0.4]
    assert list_fired_triggers("take a note", *parts, model=model) == [
        " ".join(["note", *parts[::2]])
    ]
    assert sum(model.searched_seconds) < 16


def test_wildcard_over_limit_is_reported():
    [(_, miss)] = run_script("take a note", 0.4, " ".join(["word"] * 275))
    assert "limit of 120 s" in miss.reason


def test_keyword_fires_once_per_occurrence():
    assert list_fired_triggers("oh help me now please help", 3, "I need no help") == [
        "help",
        "help",
    ]


def test_keyword_with_wildcard_fires_while_speech_continues():
    [(delay, event)] = run_script("I've fallen " + " ".join(["ouch"] * 60))
    assert event.slots["rest"].startswith("ouch ouch")
    assert event.time + delay < 12


@pytest.mark.parametrize(("has_first_pass", "expected_count"), [(True, 1), (False, 2)])
def test_continuous_speech_is_verified_at_most_once(has_first_pass, expected_count):
    model = FakeModel()
    model.has_first_pass = has_first_pass
    assert list_fired_triggers(
        *["we walked along the river", 0.5] * 12, 2, "lock the door", model=model
    )
    assert (len(model.searched_seconds), model.graph_count) == (expected_count, 1)


@pytest.mark.parametrize(
    ("spoken", "transcript", "log_likelihood", "expected"),
    [
        ("stop", "Yeah.", -0.1, ["stop"]),
        ("stop", "Scott.", -3, ["stop"]),
        ("stop", "Scott.", -0.1, []),
        ("stop", "Don't talk.", -3, []),
        ("unlock the door", "Yeah.", -3, []),
    ],
)
def test_first_pass_model_decides_when_second_pass_is_uncertain(
    spoken, transcript, log_likelihood, expected
):
    class MisrecognizingModel(FakeModel):
        def search_graph(self, _):
            texts = (ScoredText(transcript, log_likelihood, -10.0, False),)
            return SearchResult(texts, ParakeetPrefixScorer.calibration)

    model = MisrecognizingModel()
    model.has_first_pass = False
    assert list_fired_triggers(spoken, second_pass=InProcessSecondPass(model, ["en"])) == expected


def test_first_pass_model_verifies_when_second_pass_fails():
    class FailingModel(FakeModel):
        def transcribe_window(self, _):
            raise RecognitionError

        search_graph = transcribe_window

    second_pass = InProcessSecondPass(FailingModel(), ["en"])
    assert list_fired_triggers("lock the door", second_pass=second_pass) == ["lock"]
