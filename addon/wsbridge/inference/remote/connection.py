"""Sends single requests to an inference server, and classifies their failures."""

import asyncio
import logging
import secrets
import ssl
from collections.abc import Collection
from functools import cache, cached_property
from http import HTTPStatus
from typing import Any, TypeVar, cast

import aiohttp
from msgspec import DecodeError

from wsbridge.asr.settings import ModelConfig
from wsbridge.core.errors import ModelError, RecognitionError, UnsupportedLanguageError
from wsbridge.inference.messages import (
    AnyRequest,
    Call,
    Reply,
    Request,
    decode_message,
    encode_message,
)
from wsbridge.inference.remote.deduplication import Deduplicator, split_message
from wsbridge.inference.remote.protocol import (
    CACHE_MISS,
    LOADING_HEADER,
    MEDIA_TYPE,
    PROTOCOL_VERSION,
    REQUEST_TIMEOUT_SECONDS,
    UNSUPPORTED_LANGUAGE,
    VERSION_HEADER,
    VERSION_MISMATCH,
    Role,
    ServerStatus,
)

log = logging.getLogger(__name__)

T = TypeVar("T")

_STATUS_TIMEOUT_SECONDS = 2.5
_RETRY_DELAYS_SECONDS = (0.0, 0.2)  # Behind a proxy, the next attempt reaches another replica.
_MAX_REASON_CHARACTERS = 500
_SESSION_ID = secrets.token_hex(8)  # Lets a proxy prefer the replica that has cached the chunks
_HOST_MISMATCH_CODES = (62, 64)  # X509_V_ERR_HOSTNAME_MISMATCH, X509_V_ERR_IP_ADDRESS_MISMATCH
_INVALID_REQUEST = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


class ServerError(ModelError):
    """A permanent failure, which requires a config change on the client or the server."""


class ServerUnavailableError(ServerError):
    """A transient failure, after which the same request may be repeated."""


class ServerLoadingError(ServerUnavailableError):
    """The server is downloading or loading the requested model."""


class ServerLanguageError(ServerError, UnsupportedLanguageError):
    """The server's model does not support a requested language."""


class ServerConnection:
    """Use it on one event loop only, and `aclose` it there."""

    def __init__(self, config: ModelConfig) -> None:
        self.name = f"the inference server at {config.server_url}"
        self._config = config
        self._is_secure = (config.server_url or "").startswith("https")
        self._deduplicator = _get_deduplicator(config.server_url)
        self._timeouts: set[asyncio.Timeout] = set()  # One timeout per request in flight

    async def get_status(self, languages: Collection[str]) -> ServerStatus:
        """Raise `ServerError` if a model for `languages` has failed, or the configs conflict."""
        query = [("language", language) for language in dict.fromkeys(languages)]
        try:
            code, body = await self._fetch_response(
                "GET", "status", _STATUS_TIMEOUT_SECONDS, params=query
            )
        except ServerUnavailableError:
            for timeout in self._timeouts:  # A half-open connection would never raise an error.
                if not timeout.expired():
                    timeout.reschedule(0)
            raise
        status = self._decode_response(code, body, ServerStatus)
        if status.has_failed:
            raise ServerError(f"{self.name} failed: {status.error_message}".rstrip("."))
        config = self._config
        if status.translate != config.translate:
            raise ServerError(f"model.translate must be the same as on {self.name}")
        if config.script not in (None, status.script):
            raise ServerError(f"{self.name} must also have the language {config.script}")
        return status

    async def execute_request(self, role: Role, request: Request[T]) -> T:
        """Raise `RecognitionError` if `request` is invalid or fails, else `ServerError`."""
        call = Call(PROTOCOL_VERSION, 0, cast(AnyRequest, request))
        chunks = split_message(encode_message(call))
        for parts in (self._deduplicator.replace_chunks(chunks), chunks):
            data = bytes(encode_message(parts))
            code, body = await self._fetch_response(
                "POST", role, REQUEST_TIMEOUT_SECONDS, data=data
            )
            if code != CACHE_MISS:
                break
        if code in (*_INVALID_REQUEST, UNSUPPORTED_LANGUAGE):
            log.warning("The inference server refused a request: %s", _decode_reason(body))
            raise RecognitionError
        return self._decode_response(code, body, Reply).get_result(request)

    async def aclose(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        config = self._config
        ca_file = config.server_ca_file
        context = ssl.create_default_context(cafile=ca_file) if self._is_secure else True
        headers = {
            "Authorization": f"Bearer {config.server_token}",
            "Content-Type": MEDIA_TYPE,
            "X-Session-Id": _SESSION_ID,
            VERSION_HEADER: str(PROTOCOL_VERSION),
        }
        connector = aiohttp.TCPConnector(ssl=context, limit=0)
        return aiohttp.ClientSession(connector=connector, headers=headers)

    async def _fetch_response(
        self, method: str, path: str, timeout_seconds: float, **options: Any
    ) -> tuple[int, bytes]:
        """Return the status code and the body. Requests are stateless, so retrying is safe."""
        try:
            async with asyncio.timeout(timeout_seconds) as timeout:
                self._timeouts.add(timeout)
                for delay_seconds in _RETRY_DELAYS_SECONDS:
                    try:
                        return await self._send_single_request(method, path, **options)
                    except ServerUnavailableError:
                        await asyncio.sleep(delay_seconds)
                return await self._send_single_request(method, path, **options)
        except TimeoutError:
            raise ServerUnavailableError(f"{self.name} does not answer") from None
        finally:
            self._timeouts.discard(timeout)

    async def _send_single_request(
        self, method: str, path: str, **options: Any
    ) -> tuple[int, bytes]:
        url = f"{self._config.server_url}/{path}"
        try:
            async with self._session.request(
                method, url, allow_redirects=False, **options
            ) as reply:
                code, body = reply.status, await reply.read()
        except aiohttp.ClientConnectorCertificateError as error:
            reason = getattr(error.certificate_error, "verify_message", "invalid").rstrip(".")
            if getattr(error.certificate_error, "verify_code", None) in _HOST_MISMATCH_CODES:
                hint = "model.server_url must have a host name that the certificate lists"
            elif self._config.server_ca_file:
                hint = "Check the certificate, and its issuer in model.server_ca_file"
            else:
                hint = "For a private certificate, set model.server_ca_file"
            raise ServerError(
                f"the certificate of {self.name} is not trusted ({reason}). {hint}"
            ) from None
        except aiohttp.ClientSSLError:
            raise ServerError(f"{self.name} does not use TLS. Check model.server_url") from None
        except aiohttp.ClientConnectorError:
            raise ServerUnavailableError(f"{self.name} is unreachable") from None
        except aiohttp.ClientError:
            hint = "" if self._is_secure else ". If it uses TLS, model.server_url must have https"
            raise ServerUnavailableError(f"{self.name} closed the connection{hint}") from None
        if code in (HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS):
            is_loading = LOADING_HEADER in reply.headers
            error_type = ServerLoadingError if is_loading else ServerUnavailableError
            raise error_type(f"{self.name} is not ready: {_decode_reason(body)}")
        if code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise ServerUnavailableError(f"{self.name} failed with HTTP status {code}")
        return code, body

    def _decode_response(self, code: int, body: bytes, message_type: type[T]) -> T:
        if code in (HTTPStatus.UNAUTHORIZED, VERSION_MISMATCH, UNSUPPORTED_LANGUAGE):
            error_type = ServerLanguageError if code == UNSUPPORTED_LANGUAGE else ServerError
            raise error_type(f"{self.name} refused this client: {_decode_reason(body)}")
        try:
            return decode_message(body, message_type)
        except DecodeError:
            raise ServerError(
                f"{self._config.server_url} is not a wsbridge inference server "
                f"(HTTP status {code}). Check model.server_url"
            ) from None


def describe_ignored_vocabulary(config: ModelConfig, status: ServerStatus) -> str | None:
    """Return a warning if the client's `model.vocabulary` has terms that the server's lacks."""
    if not (missing_count := len(set(config.vocabulary) - set(status.vocabulary))):
        return None
    return (
        f"{missing_count} term(s) of model.vocabulary have no effect. "
        "Add them to model.vocabulary on the inference server"
    )


@cache
def _get_deduplicator(server_url: str) -> Deduplicator:
    """Return the process-wide deduplicator, so that the second pass resends no audio."""
    return Deduplicator()


def _decode_reason(body: bytes) -> str:
    return " ".join(body.decode(errors="replace").split())[:_MAX_REASON_CHARACTERS]
