"""Authentication and cross-origin protection."""

from types import SimpleNamespace

import aiohttp
import pytest

from wsbridge.app.config.load import parse_config
from wsbridge.core.errors import ConfigError
from wsbridge.integrations.web.access import MAX_FAILED_ATTEMPTS

SUPERVISOR_ADDRESS = "127.0.0.2"
TOKEN = "open sesame, 100%"
READ_PATHS = ("/api/meetings", "/api/access")


async def get_statuses(client):
    """Return the HTTP statuses of read requests, a mute request and a WebSocket handshake."""
    statuses = {(await client.get(path)).status for path in READ_PATHS}
    mute_response = await client.post("/api/sources/kitchen/listening", json={"listening": False})
    try:
        async with client.ws_connect("/api/live") as live:
            assert "sources" in await live.receive_json()
            return {*statuses, mute_response.status, 200}
    except aiohttp.WSServerHandshakeError as error:
        return {*statuses, mute_response.status, error.status}


@pytest.mark.parametrize("host", ["localhost:8099", "127.0.0.1", "[::1]:9000", "LOCALHOST"])
async def test_loopback_needs_token_except_for_metrics(start_server, host):
    server, headers = await start_server(), {"Host": host, "Origin": f"http://{host.lower()}"}
    anonymous = await server.create_anonymous_client(**headers)
    assert await get_statuses(anonymous) == {401}
    assert (await anonymous.get("/metrics")).status == 200
    assert await get_statuses(await server.create_client(**headers)) == {200}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.example"},
        {"Host": "localhost.example:8099"},
        {"Host": "other.example@localhost"},
        {"X_Forwarded_Host": "home.example"},
        {"X_Forwarded_For": "127.0.0.1, 192.0.2.7"},
        {"X_Real_IP": "192.0.2.7"},
        {"Forwarded": 'for="[2001:db8::7]:4711"'},
    ],
    ids=str,
)
async def test_metrics_need_token_for_non_local_request(start_server, headers):
    server = await start_server()
    assert (await (await server.create_anonymous_client(**headers)).get("/metrics")).status == 401
    assert (await (await server.create_client(**headers)).get("/metrics")).status == 200


async def test_metrics_need_token_for_non_loopback_peer(start_server, monkeypatch):
    """A client on another machine can send `Host: localhost`."""
    monkeypatch.setattr("aiohttp.web.BaseRequest.remote", "192.0.2.7")
    client = await (await start_server()).create_anonymous_client(Host="localhost")
    assert (await client.get("/metrics")).status == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:3000", "Host": "localhost:8099"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
    ids=str,
)
async def test_cross_origin_requests_are_rejected(start_server, headers):
    server = await start_server()
    assert await get_statuses(await server.create_client(**headers)) == {403}
    assert not server.service.pipelines["kitchen"].is_muted


async def test_cross_site_link_is_allowed_and_framing_is_not(start_server):
    page = await (await (await start_server()).create_client(Sec_Fetch_Site="cross-site")).get("/")
    assert page.status == 200
    assert "frame-ancestors 'self'" in page.headers["Content-Security-Policy"]


async def test_configured_token_is_required(start_server):
    server = await start_server(token=TOKEN)
    for authorization in (
        "",
        "Bearer",
        "Bearer open",
        f"Bearer {TOKEN}!",
        "Bearer ü",
        f"Basic {TOKEN}",
    ):
        assert await get_statuses(await server.create_client(Authorization=authorization)) == {401}
    for path in ("/", "/metrics"):
        assert (await (await server.create_client()).get(path)).status == 401

    valid_headers = {"Authorization": f"Bearer {TOKEN}", "Host": "pi.example:8099"}
    assert await get_statuses(
        await server.create_client(**valid_headers, Origin="http://pi.example:8099")
    ) == {200}
    assert await get_statuses(
        await server.create_client(**valid_headers, Origin="http://other.example")
    ) == {403}


async def test_distinct_wrong_tokens_are_rate_limited_per_address(start_server, monkeypatch):
    monkeypatch.setattr("wsbridge.integrations.web.access.time", SimpleNamespace(monotonic=int))
    server = await start_server(token=TOKEN)
    client = await server.create_client(SUPERVISOR_ADDRESS)

    async def get_status(token):
        return (await client.get("/metrics", headers={"Authorization": f"Bearer {token}"})).status

    assert {await get_status("outdated") for _ in range(2 * MAX_FAILED_ATTEMPTS)} == {401}
    assert await get_status(TOKEN) == 200
    assert {await get_status(index) for index in range(MAX_FAILED_ATTEMPTS - 1)} == {401}
    assert await get_status("one too many") == await get_status(TOKEN) == 429
    other_client = await server.create_client(Authorization=f"Bearer {TOKEN}")
    assert await get_statuses(other_client) == {200}


async def test_ingress_accepts_only_supervisor(start_server):
    server = await start_server(ingress_peer=SUPERVISOR_ADDRESS)
    ingress_headers = {"X_Forwarded_Host": "home.example", "Origin": "https://home.example:8123"}
    assert await get_statuses(
        await server.create_client(SUPERVISOR_ADDRESS, **ingress_headers)
    ) == {200}
    assert await get_statuses(
        await server.create_client(X_Forwarded_For=SUPERVISOR_ADDRESS, **ingress_headers)
    ) == {403}
    assert (await (await server.create_client()).get("/")).status == 403

    cross_origin_headers = ingress_headers | {"Origin": "https://other.example"}
    assert await get_statuses(
        await server.create_client(SUPERVISOR_ADDRESS, **cross_origin_headers)
    ) == {403}


@pytest.mark.parametrize(
    "web", [{"token": TOKEN}, {"ingress_peer": SUPERVISOR_ADDRESS}, {}], ids=str
)
async def test_probes_omit_details_without_authentication(start_server, web):
    client = await (await start_server(**web)).create_anonymous_client()
    alive, ready = await client.get("/healthz"), await client.get("/readyz")
    assert (alive.status, ready.status, await ready.json()) == (200, 503, {"ready": False})


@pytest.mark.parametrize("token", ["geheimer Schlüssel", "two\nlines", "space "])
def test_token_invalid_in_http_header_is_rejected(token):
    with pytest.raises(ConfigError, match=r"web\.token: .*(ASCII|LINE FEED)"):
        parse_config({"web": {"token": token}})
