"""The ONNX graphs against CTranslate2's independent float32 implementation of the same weights."""

import ctranslate2
import numpy as np
import pytest
from faster_whisper.tokenizer import Tokenizer
from tokenizers import Tokenizer as Vocabulary

from tests.support.speech import build_audio
from wsbridge.asr.whisper.backend import WindowKey
from wsbridge.asr.whisper.features import FULL_INPUT_FRAMES, compute_log_mel, pad_features
from wsbridge.asr.whisper.loading import prepare_model
from wsbridge.asr.whisper.onnx_backend import OnnxBackend
from wsbridge.asr.whisper.onnx_decoder import PrefixTree

MODEL = "openai/whisper-tiny.en"
TEXT = "Early in the morning we walked down to the river and waited there for the boat to come."
TOP_TOKEN_COUNT = 20


@pytest.fixture(scope="module")
def tokenizer():
    path = prepare_model(MODEL, "cpu") / "tokenizer.json"
    return Tokenizer(Vocabulary.from_file(str(path)), multilingual=False)


@pytest.fixture(scope="module")
def backend(tokenizer):
    return OnnxBackend(prepare_model(MODEL, "cpu"), tokenizer, threads=1)


@pytest.fixture(scope="module")
def features():
    return compute_log_mel(build_audio(0.3, TEXT, 0.3), 80)


@pytest.fixture(scope="module")
def reference(tokenizer, features):
    """The greedy tokens for the 30 s input, and the logits from which each was chosen."""
    model = ctranslate2.models.Whisper(str(prepare_model(MODEL, "cuda")), compute_type="float32")
    [result] = model.generate(
        ctranslate2.StorageView.from_array(pad_features(features, FULL_INPUT_FRAMES)),
        [[tokenizer.sot, tokenizer.no_timestamps]],
        beam_size=1,
        suppress_tokens=[],
        suppress_blank=False,
        return_logits_vocab=True,
    )
    tokens = tuple(result.sequences_ids[0])
    return tokens, np.array([np.array(row).ravel() for row in result.logits[0]])[: len(tokens)]


def create_tree(backend, tokenizer, features):
    trunk = [tokenizer.sot, tokenizer.no_timestamps]
    return PrefixTree(backend._decoder, backend.encode_features(features), trunk)


def get_logits(tree, tokens):
    return np.array([tree._logits[tokens[:index]] for index in range(len(tokens))])


def compute_mean_error(logits, expected):
    """Compare each row's top tokens, without the row offset that softmax ignores."""
    top_indices = np.argsort(expected, axis=1)[:, -TOP_TOKEN_COUNT:]
    differences = np.take_along_axis(logits - expected, top_indices, axis=1)
    return np.abs(differences - differences.mean(axis=1, keepdims=True)).mean()


@pytest.mark.parametrize(
    ("uses_padding_cache", "max_error"), [(False, 0.3), (True, 0.4)], ids=["30 s", "padding cache"]
)
def test_logits_match_reference(
    backend, tokenizer, features, reference, uses_padding_cache, max_error
):
    tokens, expected = reference
    if not uses_padding_cache:
        [features] = pad_features(features, FULL_INPUT_FRAMES)
    tree = create_tree(backend, tokenizer, features)
    tree.add_paths([tokens])
    logits = get_logits(tree, tokens)
    assert len(tokens) >= len(TEXT.split())
    assert compute_mean_error(logits, expected) < max_error
    assert (logits.argmax(axis=1) == tokens).mean() >= 0.9


def test_logits_are_independent_of_steps_and_sibling_branches(
    backend, tokenizer, features, reference
):
    tokens, _ = reference
    one_step, stepwise = (create_tree(backend, tokenizer, features) for _ in range(2))
    one_step.add_paths([tokens])
    for index in range(len(tokens)):
        stepwise.add_paths([(*tokens[:index], 1000 + index, 2000), tokens[: index + 1]])
    assert compute_mean_error(get_logits(stepwise, tokens), get_logits(one_step, tokens)) < 0.15


def encode_growing_windows(backend, features, key):
    for frame_count in range(250, features.shape[1], 32):
        backend.encode_features(features[:, :frame_count], key)
    return backend.encode_features(features, key)


def test_logits_from_cached_audio_match_reference(backend, tokenizer, features, reference):
    tokens, expected = reference
    encoding = encode_growing_windows(backend, features, WindowKey("stream", 0.0))
    assert not np.array_equal(
        encoding["audio_keys0"], backend.encode_features(features)["audio_keys0"]
    )
    tree = PrefixTree(backend._decoder, encoding, [tokenizer.sot, tokenizer.no_timestamps])
    tree.add_paths([tokens])
    assert compute_mean_error(get_logits(tree, tokens), expected) < 0.4


@pytest.mark.parametrize("key", [WindowKey("second", 1.0), WindowKey("first", 2.0)])
def test_cached_audio_is_not_used_for_another_stream_or_start(backend, features, key):
    backend.encode_features(features[:, ::-1], WindowKey("first", 1.0))
    np.testing.assert_equal(
        backend.encode_features(features, key), backend.encode_features(features)
    )
