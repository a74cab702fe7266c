"""Parakeet with its real weights."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tests.support.harness import normalize_text
from tests.support.replay import detect_speech, replay_frames
from tests.support.scripted_recognizer import build_timed_words
from tests.support.speech import build_audio
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.parakeet.decoding import decode_greedy
from wsbridge.asr.parakeet.export import select_live_neurons
from wsbridge.asr.parakeet.recognizer import ParakeetRecognizer
from wsbridge.asr.parakeet.scoring import compute_log_likelihood
from wsbridge.asr.parakeet.vocabulary import apply_vocabulary
from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import PARAKEET, ModelConfig
from wsbridge.core.errors import ModelError
from wsbridge.core.events import Phrase
from wsbridge.core.samples import get_duration
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import get_text

LIGHTS, DOOR = "Turn on the kitchen lights.", "Is the front door open?"


@pytest.fixture(scope="module")
def model():
    return LocalRecognizer(ModelConfig(name=PARAKEET), threads=2).get_model("en")


def create_window(*parts, **fields):
    return Window(build_audio(*parts), 100.0, "en", ends_in_silence=True, **fields)


def test_search_is_restricted_to_the_script_of_the_language(model):
    audio, pieces = build_audio(0.3, LIGHTS, 0.3), model._tokenizer.pieces
    english, russian = (
        np.exp(model.create_prefix_scorer(audio, language).score_next_tokens([()])[0])
        for language in ("en", "ru")
    )
    cyrillic = [token for token, piece in enumerate(pieces) if "\u0430" <= piece[-1:] <= "\u044f"]
    assert english[cyrillic].sum() < 1e-20 < russian[cyrillic].sum()
    assert english.sum() == pytest.approx(1, abs=0.01)


def test_words_have_stream_times_and_probabilities(model):
    words = model.transcribe_window(create_window(1, LIGHTS, 1, DOOR, 0.5)).words
    assert normalize_text(get_text(words)) == normalize_text(f"{LIGHTS} {DOOR}")
    door_start = 100 + get_duration(build_audio(1, LIGHTS, 1))
    assert words[0].start == pytest.approx(101, abs=0.3)
    assert words[5].start == pytest.approx(door_start, abs=0.3)
    assert all(0.3 < word.probability <= 1 for word in words)


def test_words_of_the_prefix_are_not_repeated(model):
    parts = (0.5, LIGHTS, 0.5, DOOR, 0.5)
    words = model.transcribe_window(create_window(*parts)).words
    for count in (2, 5):
        rest = model.transcribe_window(create_window(*parts, prefix=words[:count])).words
        assert [word.key for word in rest] == [word.key for word in words[count:]]


def test_prefix_with_early_timestamps_is_not_repeated(model):
    parts = (0.5, LIGHTS, 0.5, DOOR, 0.5)
    words = model.transcribe_window(create_window(*parts)).words
    prefix = tuple(word.shift_times(-0.4) for word in words[:5])
    assert model.transcribe_window(create_window(*parts, prefix=prefix)).words == words[5:]


def test_no_word_is_predicted_after_a_truncated_one(model):
    audio = build_audio(0.3, "Turn it on.")[:-1600]
    words = model.transcribe_window(create_window(audio)).words
    assert normalize_text(get_text(words)) == "turn it on"


@pytest.mark.parametrize("sample_count", [0, 1, 500, 16000])
def test_silence_of_any_length_has_no_words(model, sample_count):
    window = Window(np.zeros(sample_count, np.float32), 0.0, "en", ends_in_silence=True)
    assert model.transcribe_window(window).words == ()


@pytest.mark.parametrize("frame_count", [2, 256, 257, 601])
def test_subsampling_in_chunks_equals_one_pass(model, frame_count):
    features = np.random.default_rng(0).standard_normal((frame_count, 128), np.float32)
    [expected] = model._network._subsampling.run(None, {"features": features})
    np.testing.assert_allclose(model._network._subsample_features(features), expected, atol=1e-3)


def test_spoken_sentence_scores_highest(model):
    sentences = [LIGHTS, "Turn off the kitchen lights.", DOOR]
    encoding = model._network.encode_audio(build_audio(0.3, LIGHTS, 0.3))
    spoken, opposite, unrelated = (
        compute_log_likelihood(model._network, encoding, model._tokenizer.encode(sentence), [])
        for sentence in sentences
    )
    assert unrelated < opposite < spoken - 5
    assert math.log(0.01) < spoken <= 0


def test_tokenizer_keeps_the_space_before_a_number(model):
    text = "Set it to 15, or 20%."
    assert model._tokenizer.decode(model._tokenizer.encode(text)) == text


def test_audio_beyond_the_position_table_is_decoded(model):
    encoding = model._network.encode_audio(build_audio(0.5, LIGHTS, 41, DOOR, 0.5))
    text = model._tokenizer.decode([item.token for item in decode_greedy(model._network, encoding)])
    assert "kitchen lights" in text.lower()


def test_vocabulary_applies_only_where_it_was_spoken(model):
    biased = ParakeetRecognizer(model._network, model._tokenizer, ["Mikaela", "Kitchener"])
    window = create_window(0.5, "Tell Michaela to turn on the kitchen lights.", 0.5)
    assert "Mikaela " not in get_text(model.transcribe_window(window).words)
    text = normalize_text(get_text(biased.transcribe_window(window).words))
    assert text == "tell mikaela to turn on the kitchen lights"
    assert "Mikaela " in get_text(
        model.transcribe_window(replace(window, vocabulary=("Mikaela",))).words
    )


@pytest.mark.parametrize(
    ("text", "term"),
    [("Stop the timer.", "Stopp"), ("Good night.", "Knight"), ("Check the cellar.", "Sellar")],
)
@pytest.mark.parametrize("voice", ["ljspeech", "john"])
def test_vocabulary_replaces_no_common_word(model, text, term, voice):
    window = Window(build_audio(0.3, text, 0.3, voice=voice), 0.0, "en", ends_in_silence=True)
    words = model.transcribe_window(replace(window, vocabulary=(term,))).words
    assert words == model.transcribe_window(window).words


def test_vocabulary_term_absorbs_no_adjacent_word():
    words = build_timed_words("Lock the front door", 0, 0.3)

    def score_words(_, candidate):  # Rejects the term for "Lock" alone, but ignores omissions
        return -10.0 * (get_text(candidate) == "Locke the")

    assert apply_vocabulary(list(words), ["Locke"], score_words) == list(words)


def test_serves_as_the_live_model(model):
    frames = detect_speech([build_audio(0.5, LIGHTS, 1.5, DOOR, 1.5)])
    events = replay_frames(Engine(EngineConfig(), "en"), model.transcribe_window, frames)
    phrases = [normalize_text(event.text) for event in events if isinstance(event, Phrase)]
    assert phrases == [normalize_text(LIGHTS), normalize_text(DOOR)]


def test_incomplete_directory_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("WSBRIDGE_MODELS", str(tmp_path / "cache"))
    (tmp_path / "config.json").write_text('{"model_type": "parakeet_ctc"}')
    with pytest.raises(ModelError, match="not a complete Parakeet TDT model"):
        LocalRecognizer(ModelConfig(name=str(tmp_path)), threads=1).get_model("en")


def test_only_neurons_that_no_input_activates_are_pruned():
    rng = np.random.default_rng(0)
    weight = rng.standard_normal((64, 256), np.float32) / 16
    gain, bias = np.ones(256, np.float32), np.zeros(256, np.float32)
    bias[0], gain[0] = 15, 0.01
    weight[:, 0] = 0
    weight[::2, 0] = -1  # The even neurons have a mean pre-activation of -15.
    weight[0, 1:] *= 10  # Its deviation still lets this one be positive.
    neurons = select_live_neurons(weight, gain, bias)
    assert {0, *range(1, 64, 2)} <= set(neurons)
    assert len(neurons) == 48  # 33, rounded up to a multiple of 16
    pre_activations = (rng.standard_normal((1000, 256)) * gain + bias) @ weight.T
    assert np.delete(pre_activations, neurons, axis=1).max() < -8
