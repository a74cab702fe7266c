import pickle
import random
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec import DecodeError

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.errors import DownloadError, ModelError, RecognitionError
from wsbridge.inference.messages import (
    Call,
    Reply,
    Transcribe,
    decode_message,
    encode_message,
    execute_call,
)
from wsbridge.inference.process import WorkerSetup
from wsbridge.words import Word

WORDS = (Word(" héllo", 1.0, 1.5, np.float64(0.25)),)
WINDOW = Window(
    np.linspace(-1, 1, 8, dtype=np.float32), 1.0, "en", prefix=WORDS, silences=((1, 2),)
)
REQUEST = Transcribe(WINDOW)
ENCODED_CALL = bytes(encode_message(Call(1, 7, REQUEST)))


def send_request(transcribe_window):
    reply = execute_call(
        decode_message(ENCODED_CALL, Call), SimpleNamespace(transcribe_window=transcribe_window)
    )
    return decode_message(encode_message(reply), Reply).get_result(REQUEST)


def test_window_and_hypothesis_round_trip():
    def transcribe_window(window):
        np.testing.assert_equal(vars(window), vars(WINDOW))
        return Hypothesis(window.prefix, "de", speech_confidence=0.5)

    assert send_request(transcribe_window) == Hypothesis(WORDS, "de", speech_confidence=0.5)


def test_worker_setup_round_trips():
    setup = WorkerSetup(ModelConfig(language="zh-TW", vocabulary=("Kathryn",)), 1, 2)
    assert decode_message(encode_message(setup), WorkerSetup) == setup


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (DownloadError("offline"), DownloadError("offline")),
        (ModelError("corrupt"), ModelError("corrupt")),
        (KeyError("private speech"), RecognitionError("KeyError")),
    ],
)
def test_errors_keep_their_type_and_omit_speech(error, expected):
    def transcribe_window(window):
        raise error

    with pytest.raises(type(expected)) as raised:
        send_request(transcribe_window)
    assert repr(raised.value) == repr(expected)


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(REQUEST),
        encode_message(Call(2, 7, REQUEST)),
        encode_message(Call(1, 7, {"type": "get_model"})),
        encode_message(Call(1, 7, Transcribe(Window(b"abc", 0, "en")))),
        encode_message(Call(1, 7, Transcribe(Window("text", 0, "en")))),
    ],
    ids=["pickle", "version", "request type", "audio length", "audio type"],
)
def test_invalid_calls_are_rejected(data):
    with pytest.raises(DecodeError):
        decode_message(data, Call)


def test_corrupt_bytes_decode_to_a_call_or_raise_value_error():
    generator = random.Random(0)
    for _ in range(2000):
        data = bytearray(ENCODED_CALL)
        data[generator.randrange(len(data))] = generator.randrange(256)
        with suppress(ValueError):
            assert isinstance(decode_message(bytes(data), Call).request, Transcribe)
