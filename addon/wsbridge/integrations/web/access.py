"""Authentication and cross-origin protection.

The token is never stored in a cookie, because browsers send cookies to every port of a host.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterable
from hmac import compare_digest

from aiohttp import web
from aiohttp.typedefs import Handler

from wsbridge.core.network import is_loopback
from wsbridge.integrations.web.token import AccessToken
from wsbridge.pipeline.settings import SourceConfig

MAX_FAILED_ATTEMPTS = 20  # Limit per minute and client address
IS_AUTHORIZED = web.RequestKey("is_authorized", bool)
SCOPE = web.RequestKey("scope", str)  # The slug to which the token is limited, or ""

_PROBE_ROUTES = ("healthz", "readyz")  # Public routes, whose details require authentication
_STATIC_ROUTES = ("page", "static")  # Routes without data, which serve the sign-in form
# Allowed for a scoped token, as is its own source's "audio" route
_SCOPED_ROUTES = (*_STATIC_ROUTES, "access", "live")
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class AccessControl:
    def __init__(
        self, token: AccessToken, ingress_peer: str | None, sources: Iterable[SourceConfig]
    ) -> None:
        self._scopes = {source.token: source.slug for source in sources if source.token}
        self._token, self._ingress_peer = token, ingress_peer
        self._rejected_tokens: dict[str | None, set[int]] = defaultdict(set)  # Hashes, by address
        self._minute = 0

    def install_middleware(self, app: web.Application) -> None:
        app.middlewares.append(self._authorize_request)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _authorize_request(
        self, request: web.Request, handler: Handler
    ) -> web.StreamResponse:
        route = request.match_info.route.name
        try:
            self._check_origin(request)
            request[SCOPE] = self._check_client(request)
            _check_scope(request)
        except web.HTTPClientError as error:
            is_sign_in = route in _STATIC_ROUTES and isinstance(error, web.HTTPUnauthorized)
            if not (is_sign_in or route in _PROBE_ROUTES):
                raise
            request[IS_AUTHORIZED] = False
        else:
            request[IS_AUTHORIZED] = True
        return await handler(request)

    def _check_origin(self, request: web.Request) -> None:
        """Reject cross-origin browser requests, except navigation to the page."""
        site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
        if origin is None:
            is_link = request.match_info.route.name == "page"
            is_same_origin = site in (None, "none", "same-origin") or is_link
        else:
            host = origin.partition("://")[2].lower()
            origin_hosts = {host, _strip_port(host)}  # Some proxies drop the port from Host
            is_same_origin = site == "same-origin" or (
                not site and bool(origin_hosts & _get_hosts(request))
            )
        if not is_same_origin:
            raise web.HTTPForbidden(
                text="Cross-origin requests are forbidden. A proxy must forward the Host header."
            )

    def _check_client(self, request: web.Request) -> str:
        """Return the client's scope."""
        if self._ingress_peer and request.remote == self._ingress_peer:
            return ""
        if not (self._token.value or self._scopes):
            raise web.HTTPForbidden(text="Open wsbridge from Home Assistant's sidebar.")
        is_metrics = request.match_info.route.name == "metrics"
        if is_metrics and self._token.is_generated and _is_local_request(request):
            return ""
        return self._check_token(request)

    def _check_token(self, request: web.Request) -> str:
        """Return the token's scope. Only distinct invalid tokens count as failed attempts."""
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._rejected_tokens = minute, defaultdict(set)
        if request_token := _get_request_token(request):
            rejected = self._rejected_tokens[request.remote]
            if len(rejected) >= MAX_FAILED_ATTEMPTS:
                raise web.HTTPTooManyRequests(text="Too many invalid tokens. Retry in 60 s.")
            for token, scope in [(self._token.value, ""), *self._scopes.items()]:
                if token and compare_digest(
                    request_token.encode(errors="replace"), token.encode().hex().encode()
                ):
                    return scope
            rejected.add(hash(request_token))
        raise web.HTTPUnauthorized(
            text="A token is required: see `wsbridge doctor --sign-in-link`."
        )


def _check_scope(request: web.Request) -> None:
    route, scope = request.match_info.route.name, request[SCOPE]
    is_own_audio = route == "audio" and request.match_info["slug"] == scope
    if scope and not (route in _SCOPED_ROUTES or is_own_audio):
        raise web.HTTPForbidden(
            text="This token is limited to the audio and the text of one source."
        )


def _get_request_token(request: web.Request) -> str:
    """Return the token in hex, the encoding that a WebSocket subprotocol name allows."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip().encode(errors="replace").hex()
    return request.headers.get("Sec-WebSocket-Protocol", "").partition("token.")[2]


def _get_hosts(request: web.Request) -> set[str]:
    """Return the values of the Host and X-Forwarded-Host headers."""
    names = [request.host, *request.headers.get("X-Forwarded-Host", "").split(",")]
    return {name.strip().lower() for name in names if name}


def _get_forwarded_clients(request: web.Request) -> set[str]:
    """Return the client addresses in the request's proxy forwarding headers."""
    header_values = [
        *request.headers.getall("X-Forwarded-For", []),
        request.headers.get("X-Real-IP", ""),
    ]
    clients = [
        *",".join(header_values).split(","),
        *(hop.get("for", "") for hop in request.forwarded),
    ]
    return {client.strip() for client in clients} - {""}


def _is_local_request(request: web.Request) -> bool:
    """Whether the peer, the requested host and every forwarded client are loopback addresses."""
    authorities = {request.remote or "", *_get_hosts(request), *_get_forwarded_clients(request)}
    return all(is_loopback(item) or is_loopback(_strip_port(item)) for item in authorities)


def _strip_port(authority: str) -> str:
    return re.sub(r":\d+$", "", authority).strip("[]")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_SECURITY_HEADERS)
    is_static = request.match_info.route.name in _STATIC_ROUTES
    response.headers["Cache-Control"] = "no-cache" if is_static else "no-store"
    if response.status == web.HTTPUnauthorized.status_code:
        response.headers["WWW-Authenticate"] = "Bearer"
