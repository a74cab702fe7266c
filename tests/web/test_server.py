"""Port binding, invalid requests and slow clients."""

import asyncio
import json
import random
import socket
import time

import aiohttp
import pytest
from yarl import URL

from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, accepts_connections, wait_until_async
from wsbridge.core.events import Draft
from wsbridge.integrations.web.live import MAX_CLIENT_COUNT, MAX_MESSAGE_BYTES
from wsbridge.integrations.web.requests import MAX_BODY_BYTES
from wsbridge.integrations.web.token import get_sign_in_link
from wsbridge.words import Word

POST_PATHS = (
    "/api/sources/kitchen/listening",
    "/api/meetings",
    "/api/meetings/x/command",
    "/api/triggers/try",
    "/api/search",
)


def create_draft(text):
    now = time.monotonic()
    return Draft((Word(text, now, now),), source="kitchen")


@pytest.fixture
def occupied_socket():
    with socket.create_server((LOOPBACK, 0)) as server_socket:
        yield server_socket


async def test_occupied_default_port_falls_back_to_free_port(
    start_server, occupied_socket, monkeypatch, caplog
):
    port = occupied_socket.getsockname()[1]
    monkeypatch.setattr("wsbridge.integrations.web.server.DEFAULT_PORT", port)
    caplog.set_level("INFO", "wsbridge")
    server = await start_server(port=port)
    assert (await (await server.create_client()).get("/")).status == 200
    assert f"Port {port} is in use" in caplog.text
    assert f"Web page: {server.web.url}" in caplog.text
    await server.web.token.save_token()
    config = server.service.config
    assert get_sign_in_link(config.web, config.data_dir).startswith(f"{server.web.url}#token=")


async def test_occupied_configured_port_is_retried(start_server, occupied_socket, caplog):
    port = occupied_socket.getsockname()[1]
    server = await start_server(port=port)
    await wait_until_async(lambda: f"port {port} is in use" in caplog.text)
    occupied_socket.close()
    assert (await (await server.create_client()).get("/")).url.port == port


async def test_disabled_opens_no_port(start_server):
    server = await start_server(enabled=False)
    await asyncio.sleep(0.1)
    assert not accepts_connections(server.service.config.web.port)


async def test_alive_but_not_ready_while_the_model_loads(start_server):
    client = await (await start_server()).create_client()
    alive, ready = await client.get("/healthz"), await client.get("/readyz")
    assert (alive.status, ready.status) == (200, 503)
    assert (await ready.json())["problems"] == {"Model": "loading the model"}


async def test_invalid_bodies_are_rejected(start_server, caplog):
    server = await start_server()
    client, rng = await server.create_client(), random.Random(0)
    bodies = [b"", b"[]", b"null", b"{}", b"[" * 8000, b'{"text": "\\ud800"}', b"1" * 8000]
    bodies += [rng.randbytes(rng.randrange(1, 200)) for _ in range(20)]
    bodies += [json.dumps({key: 7}).encode() for key in ("text", "listening", "action")]
    bodies += [b'{"action": "dance"}', b'{"source": "kitchen", "chanel": "none"}']
    for path in POST_PATHS:
        assert {(await client.post(path, data=body)).status for body in bodies} == {400}
        oversized_body = b" " * (MAX_BODY_BYTES + 1)
        for response in (
            await client.post(path, data=oversized_body),
            await client.post(path, data=oversized_body, chunked=True),
        ):
            assert response.status == 413
            assert str(MAX_BODY_BYTES) in await response.text()
    assert server.service.pipelines["kitchen"].status.meeting == "off"
    assert not caplog.records


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/meetings?limit=-1", 400),
        ("/api/meetings?limit=1e99", 400),
        ("/api/meetings/x?after=nan", 400),
        ("/api/meetings/x", 404),
        ("/api/meetings/%00%ff/md", 404),
        ("/api/meetings/x/exe", 400),
        ("/static/%2e%2e/access.py", 404),
        ("/static/%00", 404),
        ("/static/" + "x" * 5000, 404),
        ("/" + "x" * 9000, 400),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_invalid_urls_are_rejected(start_server, caplog, path, status):
    client = await (await start_server()).create_client()
    assert (await client.get(URL(path, encoded=True))).status == status
    assert not caplog.records


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"\x16\x03\x01 not HTTP at all\r\n\r\n", b"400"),
        (b"GET / HTTP/1.1\r\nAuthorization: Bearer secret\x00\r\n\r\n", b"400"),
        (
            b"POST /api/search HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\n"
            b"Content-Length: 9999999999\r\n\r\n",
            b"413",
        ),
    ],
)
async def test_malformed_request_is_rejected_and_not_logged(
    start_server, caplog, request_bytes, status
):
    server = await start_server(token="secret")
    await server.web.started.wait()
    reader, writer = await asyncio.open_connection(LOOPBACK, server.service.config.web.port)
    writer.write(request_bytes)
    assert status in await reader.readline()
    writer.close()
    assert not caplog.records


async def test_websocket_limits_are_enforced(start_server):
    client = await (await start_server()).create_client()
    connections = [await client.ws_connect("/api/live") for _ in range(MAX_CLIENT_COUNT)]
    with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
        await client.ws_connect("/api/live")

    await connections[0].send_str("x" * (MAX_MESSAGE_BYTES + 1))
    async for _ in connections[0]:
        pass
    assert connections[0].close_code == aiohttp.WSCloseCode.MESSAGE_TOO_BIG


async def test_stalled_client_blocks_no_other_and_skips_updates(start_server):
    server = await start_server()
    client = await server.create_client()
    stalled, responsive = [await client.ws_connect("/api/live") for _ in range(2)]
    for connection in (stalled, responsive):
        await connection.send_str("captions")

    async def receive_drafts_until(connection, last_draft):
        drafts = []
        while last_draft not in drafts:
            if part := (await connection.receive_json()).get("live/kitchen"):
                drafts.append(part["draft"].strip())
        return drafts

    draft_count = 40
    for number in range(draft_count):
        padding = " " * 1_000_000  # the total far exceeds the socket buffers
        server.service.bus.publish(create_draft(f"{number}{padding}"))
        await receive_drafts_until(responsive, str(number))
    assert len(await receive_drafts_until(stalled, str(draft_count - 1))) < draft_count / 2


async def test_unresponsive_client_is_disconnected(start_server, monkeypatch, caplog):
    monkeypatch.setattr("wsbridge.integrations.web.live._PING_SECONDS", 0.5)
    monkeypatch.setattr("wsbridge.integrations.web.live.MAX_CLIENT_COUNT", 1)
    server = await start_server()
    client = await server.create_client()
    stalled = await client.ws_connect("/api/live")
    await stalled.send_str("captions")
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while (await client.get("/api/live")).status == 503:
            padding = str(random.random()) * 100_000
            server.service.bus.publish(create_draft(padding))
            await asyncio.sleep(0.02)
    assert not caplog.records


async def test_stop_releases_port_with_open_websocket(start_server):
    server = await start_server()
    live = await (await server.create_client()).ws_connect("/api/live")
    await asyncio.wait_for(server.web.stop(), TIMEOUT_SECONDS)
    async for _ in live:
        pass
    second_server = await start_server(port=server.service.config.web.port)
    assert (await (await second_server.create_client()).get("/")).status == 200
