"""The inference server's ASGI app. It writes no request to disk and logs none."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from hmac import compare_digest
from http import HTTPStatus
from typing import Any, cast, get_args

from msgspec import DecodeError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from wsbridge import __version__
from wsbridge.core.errors import ModelError, RecognitionError, UnsupportedLanguageError
from wsbridge.inference.messages import (
    Call,
    DetectActivity,
    Embed,
    Reply,
    Request,
    Transcribe,
    decode_message,
    encode_message,
)
from wsbridge.inference.remote.deduplication import CacheMissError, ChunkCache, Reference
from wsbridge.inference.remote.models import ServedModels
from wsbridge.inference.remote.protocol import (
    CACHE_MISS,
    LOADING_HEADER,
    MAX_MESSAGE_BYTES,
    MEDIA_TYPE,
    PROTOCOL_VERSION,
    REQUEST_TIMEOUT_SECONDS,
    UNSUPPORTED_LANGUAGE,
    VERSION_HEADER,
    VERSION_MISMATCH,
    Role,
)
from wsbridge.inference.remote.validation import validate_language, validate_request
from wsbridge.inference.supervisor import WorkerSupervisor

MAX_REQUESTS_PER_SECOND = 500  # Per client address; one active source sends about 3
MAX_PENDING_REQUESTS = 128


class InferenceServer:
    """`app` starts and stops `models` with its lifespan."""

    def __init__(self, models: ServedModels, token: str) -> None:
        self._models = models
        self._authorization = f"Bearer {token}".encode()
        self._chunks = ChunkCache()
        self._request_counts: Counter[str] = Counter()  # By address, in `_current_second`
        self._current_second = 0
        self._pending_count = 0
        routes = [
            Route("/healthz", self._handle_health),
            Route("/status", self._handle_status),
            *(
                Route(f"/{role}", partial(self._handle_call, role), methods=["POST"])
                for role in get_args(Role)
            ),
        ]
        handlers: dict[Any, Any] = {
            UnsupportedLanguageError: lambda _, error: PlainTextResponse(
                str(error), UNSUPPORTED_LANGUAGE
            ),
            ClientDisconnect: lambda *_: Response(status_code=HTTPStatus.BAD_REQUEST),
        }
        self.app = Starlette(routes=routes, exception_handlers=handlers, lifespan=self._run_models)

    @asynccontextmanager
    async def _run_models(self, _: Starlette) -> AsyncIterator[None]:
        self._models.start()
        self._models.tasks.spawn_task(self._evict_chunks())
        try:
            yield
        finally:
            await asyncio.gather(self._models.tasks.cancel_all(), return_exceptions=True)

    async def _evict_chunks(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._chunks.evict_chunks()

    async def _handle_health(self, _: HttpRequest) -> Response:
        if not self._models.is_ready:
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "the model is not loaded")
        return PlainTextResponse("ok")

    async def _handle_status(self, request: HttpRequest) -> Response:
        self._check_access(request)
        languages = request.query_params.getlist("language")
        try:
            for language in languages:
                validate_language(language)
        except ValueError as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, str(error)) from None
        return _create_response(self._models.get_status(languages))

    async def _handle_call(self, role: Role, request: HttpRequest) -> Response:
        self._check_access(request)
        if self._pending_count >= MAX_PENDING_REQUESTS:
            message = f"it is overloaded, with {MAX_PENDING_REQUESTS} requests pending"
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, message)
        self._pending_count += 1
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
                call, language = await self._read_call(request)
                if isinstance(call.request, Embed | DetectActivity) != (role == "speakers"):
                    raise HTTPException(HTTPStatus.BAD_REQUEST, f"{role} cannot serve this type")
                model = self._models.get_model(role, language)
                return _create_response(await _execute_call(call, model, request))
        except TimeoutError:
            message = f"the request took over {REQUEST_TIMEOUT_SECONDS:g} s"
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, message) from None
        finally:
            self._pending_count -= 1

    def _check_access(self, request: HttpRequest) -> None:
        if (second := int(time.monotonic())) != self._current_second:
            self._current_second = second
            self._request_counts.clear()
        address = request.client.host if request.client else ""
        self._request_counts[address] += 1
        if self._request_counts[address] > MAX_REQUESTS_PER_SECOND:
            message = f"one address may send at most {MAX_REQUESTS_PER_SECOND} requests a second"
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, message, {"Retry-After": "1"})
        authorization = request.headers.get("Authorization", "").encode("latin-1")
        if not compare_digest(authorization, self._authorization):
            message = "model.server_token must be the same on the client and the server"
            raise HTTPException(HTTPStatus.UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})
        if (version := request.headers.get(VERSION_HEADER, "none")) != str(PROTOCOL_VERSION):
            raise HTTPException(
                VERSION_MISMATCH,
                f"it has protocol version {PROTOCOL_VERSION} (wsbridge {__version__}), but the "
                f"client has {version[:10]}. Install the same release on both",
            )

    async def _read_call(self, request: HttpRequest) -> tuple[Call, str | None]:
        """Return the validated call, and the language that selects its model."""
        try:
            body = bytearray()
            async for data in request.stream():
                body += data
                if len(body) > MAX_MESSAGE_BYTES:
                    raise OverflowError
            parts = decode_message(bytes(body), list[bytes | Reference])
            call = decode_message(self._chunks.join_parts(parts, MAX_MESSAGE_BYTES), Call)
            return call, validate_request(call.request)
        except CacheMissError:
            raise HTTPException(CACHE_MISS, "a referenced chunk is not cached") from None
        except OverflowError:
            message = f"a request may have at most {MAX_MESSAGE_BYTES} bytes"
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message) from None
        except (DecodeError, RecursionError):  # The exception's message may quote the request
            raise HTTPException(HTTPStatus.BAD_REQUEST, "the request is malformed") from None
        except ValueError as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, str(error)) from None


async def _execute_call(call: Call, model: WorkerSupervisor, request: HttpRequest) -> Reply:
    if model.error_message:
        headers = {LOADING_HEADER: "true"} if model.is_preparing else None
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, model.error_message, headers)
    is_urgent = not isinstance(call.request, Transcribe) or call.request.window.ends_in_silence
    async with model.scheduler.acquire_slot(lambda: is_urgent):
        if await request.is_disconnected():
            raise ClientDisconnect
        try:
            result = await model.execute_request(cast(Request[object], call.request))
        except (ModelError, RecognitionError) as error:
            return Reply(call.id, encode_message(type(error).__name__), "recognition")
    return Reply(call.id, encode_message(result))


def _create_response(message: object) -> Response:
    return Response(bytes(encode_message(message)), media_type=MEDIA_TYPE)
