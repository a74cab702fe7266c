"""The typed, versioned MessagePack messages between an inference client and a worker.

Decoding constructs only the types declared here and validates every field, so it is safe on
untrusted bytes. To add a request, subclass `Request` and list it in `AnyRequest`.
"""

from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast, get_args

import numpy as np
from msgspec import Raw, Struct, msgpack

from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.search import SearchQuery, SearchResult
from wsbridge.core.errors import DownloadError, ModelError, RecognitionError
from wsbridge.core.samples import Samples

if TYPE_CHECKING:  # A client does not import the model runtimes.
    from wsbridge.asr.local import LocalRecognizer

T = TypeVar("T")


class Request(Struct, Generic[T], tag=True):
    """A request whose result has the type `T`."""

    def execute_request(self, recognizer: "LocalRecognizer") -> T:
        raise NotImplementedError


class Transcribe(Request[Hypothesis]):
    window: Window

    def execute_request(self, recognizer: "LocalRecognizer") -> Hypothesis:
        return recognizer.transcribe_window(self.window)


class Search(Request[SearchResult | None]):
    query: SearchQuery

    def execute_request(self, recognizer: "LocalRecognizer") -> SearchResult | None:
        return recognizer.search_graph(self.query)


class Embed(Request[list[list[float]]]):
    """Returns the speaker embedding of each clip."""

    clips: tuple[Samples, ...]

    def execute_request(self, recognizer: "LocalRecognizer") -> list[list[float]]:
        from wsbridge.speakers.model import load_embedder

        embedder = load_embedder(recognizer.speaker_embedding)
        return [embedder.compute_embedding(clip).tolist() for clip in self.clips]


class DetectActivity(Request[list[list[float]] | str]):
    """Returns each speaker's speech probability by frame, or why the model is unavailable."""

    audio: Samples

    def execute_request(self, recognizer: "LocalRecognizer") -> list[list[float]] | str:
        from wsbridge.speakers.activity import load_segmentation_model

        model = load_segmentation_model(recognizer.speaker_segmentation)
        return model if isinstance(model, str) else model.detect_activity(self.audio).tolist()


class WarmUp(Request[float]):
    language: str

    def execute_request(self, recognizer: "LocalRecognizer") -> float:
        return recognizer.warm_up(self.language)


class GetDevice(Request[str]):
    def execute_request(self, recognizer: "LocalRecognizer") -> str:
        return recognizer.device


class CheckResources(Request[str | None]):
    """Returns the resource that the worker's machine lacks for Parakeet, or None."""

    def execute_request(self, recognizer: "LocalRecognizer") -> str | None:
        from wsbridge.asr.parakeet.resources import check_resources

        return check_resources()


class Ping(Request[float | None]):
    """Bypasses the queue. Returns the download's progress if it changed since the last ping."""


AnyRequest = (
    Transcribe | Search | Embed | DetectActivity | WarmUp | GetDevice | CheckResources | Ping
)


class Call(Struct):
    version: Literal[1]  # Increment on an incompatible change to any message
    id: int
    request: AnyRequest


class Reply(Struct):
    id: int
    result: Raw  # The encoded result, or with `error` the encoded error message
    error: Literal["download", "model", "recognition"] | None = None

    def get_result(self, request: Request[T]) -> T:
        """Return the result of `request`, or raise the error that it caused."""
        if self.error:
            raise _ERROR_TYPES[self.error](decode_message(self.result, str))
        [result_type] = get_args(request.__orig_bases__[0])  # type: ignore[attr-defined]
        return cast(T, decode_message(self.result, result_type))


_ERROR_TYPES = {"download": DownloadError, "model": ModelError, "recognition": RecognitionError}


def execute_call(call: Call, recognizer: "LocalRecognizer") -> Reply:
    try:
        return Reply(call.id, encode_message(call.request.execute_request(recognizer)))
    except ModelError as error:
        kind: Any = "download" if isinstance(error, DownloadError) else "model"
        return Reply(call.id, encode_message(str(error)), kind)
    except Exception as error:  # Only its type is sent, since its message may quote speech.
        return Reply(call.id, encode_message(type(error).__name__), "recognition")


def encode_message(message: object) -> Raw:
    return Raw(msgpack.encode(message, enc_hook=_convert_value))


def decode_message(data: bytes | Raw, message_type: type[T]) -> T:
    """Raise `msgspec.DecodeError` unless `data` is a valid `message_type`."""
    return msgpack.decode(
        data, type=message_type, dec_hook=lambda _, audio: np.frombuffer(audio, "<f4")
    )


def _convert_value(value: Any) -> object:
    """Return a NumPy value or a subclass of `str` as a type that MessagePack supports."""
    if isinstance(value, str):
        return str(value)
    return (
        np.ascontiguousarray(value, "<f4").data if isinstance(value, np.ndarray) else value.item()
    )
