"""The HTTP interface that the inference server and its clients share.

`GET /status?language=...` returns a `ServerStatus`. `POST /<role>` takes a deduplicated `Call` and
returns a `Reply`. Bodies are MessagePack, and errors are plain text that quotes no speech.
"""

from http import HTTPStatus
from typing import Literal, TypeAlias, get_args, get_type_hints

from msgspec import Struct

from wsbridge.inference.messages import Call

Role: TypeAlias = Literal["first_pass", "second_pass", "speakers"]

[PROTOCOL_VERSION] = get_args(get_type_hints(Call)["version"])
VERSION_HEADER = "Wsbridge-Protocol"
LOADING_HEADER = "Wsbridge-Loading"  # Marks a 503 response whose cause is a model that is loading
MEDIA_TYPE = "application/msgpack"
MAX_MESSAGE_BYTES = 16 * 2**20
REQUEST_TIMEOUT_SECONDS = 60.0

CACHE_MISS = HTTPStatus.CONFLICT  # The client must repeat the request without references.
VERSION_MISMATCH = HTTPStatus.PRECONDITION_FAILED
UNSUPPORTED_LANGUAGE = HTTPStatus.UNPROCESSABLE_ENTITY


class SecondPassStatus(Struct):
    description: str  # Which model was selected, and why
    languages: tuple[str, ...]  # Empty if no model is selected
    error_message: str | None
    is_preparing: bool  # Whether `error_message` reports the normal progress of a start
    device: str | None  # cpu or cuda, once the model has loaded


class ServerStatus(Struct):
    model_name: str
    device: str | None  # cpu or cuda, once the model has loaded
    error_message: str | None  # Why the requested languages cannot be served at present
    has_failed: bool  # Whether `error_message` reports a failure instead of progress
    translate: bool
    script: str | None
    vocabulary: tuple[str, ...]
    second_pass: SecondPassStatus
