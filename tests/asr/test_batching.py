"""Batching of concurrent calls, and the CUDA backend's use of it, on the CPU."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import ctranslate2
import pytest

from tests.support.harness import normalize_text
from tests.support.processes import TIMEOUT_SECONDS, wait_until
from tests.support.speech import build_audio
from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.asr.whisper.batching import Batcher
from wsbridge.asr.whisper.loading import load_whisper, prepare_model
from wsbridge.words import get_text

SENTENCES = ["Turn on the kitchen light.", "Is the front door open?", "Dinner is ready."]


def call_in_one_batch(batcher, calls):
    """Return the futures of `calls`, which are all queued before `batcher` takes a batch."""
    batcher._is_running = True
    with ThreadPoolExecutor(len(calls)) as pool:
        try:
            futures = []
            for call in calls:
                futures.append(pool.submit(call))
                wait_until(lambda: len(batcher._queue) == len(futures), "a queued item")
        finally:
            with batcher._condition:
                batcher._is_running = False
                batcher._condition.notify_all()
    return futures


def test_batches_have_one_key_and_a_bounded_size():
    batches = []

    def negate_numbers(numbers):
        batches.append(numbers)
        return [-number for number in numbers]

    batcher = Batcher(negate_numbers, lambda number: number % 2, 3)
    assert batcher.process_items([]) == []
    assert batcher.process_items([1, 2, 3, 5, 7, 4]) == [-1, -2, -3, -5, -7, -4]
    assert batches == [[1, 3, 5], [2, 4], [7]]


def test_calls_during_a_batch_share_the_next_batch_and_its_exception():
    batches, released = [], Event()

    def invert_numbers(numbers):
        batches.append(sorted(numbers))
        assert released.wait(TIMEOUT_SECONDS)
        return [1 / number for number in numbers]

    batcher = Batcher(invert_numbers, lambda _: None, 8)
    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(batcher.process_items, [4])
        wait_until(lambda: batches, "the first batch")
        later = [pool.submit(batcher.process_items, [number]) for number in (0, 2)]
        wait_until(lambda: len(batcher._queue) == 2, "two queued items")
        released.set()
    assert first.result() == [0.25] and batches == [[4], [0, 2]]
    assert all(isinstance(future.exception(), ZeroDivisionError) for future in later)
    assert batcher.process_items([2]) == [0.5]


@pytest.fixture(scope="module")
def model():
    """Uses float32, since int8 rounding amplifies the difference between batch sizes."""
    directory, create_model = (
        prepare_model("openai/whisper-tiny.en", "cuda"),
        ctranslate2.models.Whisper,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            ctranslate2.models,
            "Whisper",
            lambda *arguments, **options: create_model(
                *arguments, **options | {"compute_type": "float32"}
            ),
        )
        return load_whisper(str(directory), ModelConfig(), "cpu", 1, print)


@pytest.fixture(scope="module")
def expected_words(model):
    """Maps windows with prefixes of different lengths to their words without batching."""
    windows = [Window(build_audio(0.3, sentence, 0.5), 0.0, "en") for sentence in SENTENCES]
    prefix = model.transcribe_window(windows[0]).words[:2]
    windows[0] = Window(windows[0].audio, 0.0, "en", prefix=prefix, silences=((0.0, 10.0),))
    return {window: model._decode_once(window, "").words for window in windows}


@pytest.mark.parametrize("operation", ["encoder", "generator", "aligner"])
def test_batched_windows_equal_single_windows(model, expected_words, operation, monkeypatch):
    batcher, batch_sizes = getattr(model._backend._model, operation), []
    process_batch = batcher._process_batch
    monkeypatch.setattr(
        batcher,
        "_process_batch",
        lambda items: batch_sizes.append(len(items)) or process_batch(items),
    )
    calls = [partial(model._decode_once, window, "") for window in expected_words]
    results = [future.result().words for future in call_in_one_batch(batcher, calls)]
    assert batch_sizes[0] == len(SENTENCES)
    assert normalize_text(get_text(results[1])) == normalize_text(SENTENCES[1])
    for words, expected in zip(results, expected_words.values(), strict=True):
        assert get_text(words) == get_text(expected) != ""
        for word, single in zip(words, expected, strict=True):
            assert (word.start, word.end, word.probability) == pytest.approx(
                (single.start, single.end, single.probability), abs=0.021
            )


def test_prompts_of_similar_length_are_truncated_to_one_length(model):
    tokenizer, audio = model._create_tokenizer("en"), build_audio(1.0)
    for word_count in (8, 15):
        window = Window(audio, 0.0, "en", prompt=" old" * (word_count - 8) + " new" * 8)
        prompt = model._build_options(window, tokenizer, " Zigbee.").prompt
        assert tokenizer.decode(prompt) == " Zigbee." + " new" * 8


def test_batched_sentences_and_prefixes_equal_single_ones(model):
    audio = build_audio(0.3, SENTENCES[0], 0.5)
    batched, single = (model.create_prefix_scorer(audio, "en") for _ in range(2))
    expected = [single.compute_priors([sentence])[0] for sentence in SENTENCES]
    assert batched.compute_priors(SENTENCES) == pytest.approx(expected, abs=0.01)
    texts = [" Turn on the kitchen light.", " Is"]
    prefixes = [tuple(model._create_tokenizer("en").encode(text)) for text in texts]
    for prefix, scores in zip(prefixes, batched.score_next_tokens(prefixes), strict=True):
        assert scores == pytest.approx(single.score_next_tokens([prefix])[0], abs=0.01)
