"""The endpoint for a browser's audio, scoped tokens and TLS, without a browser or a model."""

import asyncio
import ssl
from functools import partial

import aiohttp
import pytest
import trustme

from tests.support.processes import LOOPBACK, find_free_port
from wsbridge.app.config.load import parse_config
from wsbridge.core.errors import ConfigError
from wsbridge.integrations.web import audio
from wsbridge.meetings.commands import MeetingCommand

TOKEN = "tablet-secret"
TABLET = {"name": "tablet", "browser": True, "token": TOKEN}
SOURCES = [TABLET, {"name": "office", "browser": True}, {"name": "hall", "pipe": "-"}]
AUDIO_PATH = "api/sources/tablet/audio?rate=16000"
FRAME = bytes(range(256)) * 4


@pytest.fixture
def start_server(start_server):
    return partial(start_server, SOURCES, is_model_ready=True)


@pytest.fixture
async def server(start_server):
    return await start_server()


@pytest.fixture
async def tablet(server):
    return await server.create_anonymous_client(Authorization=f"Bearer {TOKEN}")


async def wait_for_close(socket):
    async with asyncio.timeout(30):
        async for _ in socket:
            pass
    return socket.close_code


async def test_scoped_token_can_do_nothing_else(server, tablet):
    allowed_routes = ("page", "static", "access", "live", "healthz", "readyz")
    for route in server.web._app.router.routes():
        # /metrics needs no token on loopback
        if route.resource.name not in (*allowed_routes, "metrics"):
            path = route.resource.canonical.format(slug="office", id="x", format="txt", name="x")
            assert (await tablet.request(route.method, path[1:])).status == 403, path
    assert (
        await tablet.post("api/sources/tablet/listening", json={"listening": True})
    ).status == 403
    assert "sources" not in await (await tablet.get("readyz")).json()


@pytest.mark.parametrize("view", ["sources", "captions", "triggers", "meetings", "tuning"])
async def test_scoped_token_shows_only_its_source(server, view):
    snapshot = server.web._dashboard.get_snapshot(view, "tablet")
    assert [source["slug"] for source in snapshot.pop("sources")] == ["tablet"]
    assert {key for key in snapshot if not key.endswith("/tablet")} == {"scope", "notices"}


async def test_live_connection_applies_the_scope(tablet):
    async with tablet.ws_connect("api/live") as socket:
        assert len((await socket.receive_json())["sources"]) == 1


async def test_second_sender_is_refused_until_the_first_closes(tablet):
    async with tablet.ws_connect(AUDIO_PATH) as first:
        assert (await first.receive_json())["capture"]
        assert await wait_for_close(await tablet.ws_connect(AUDIO_PATH)) == audio.SOURCE_BUSY
    async with tablet.ws_connect(AUDIO_PATH) as third:
        assert (await third.receive_json())["capture"]


@pytest.mark.parametrize(
    ("messages", "expected_code"),
    [
        ([bytes(32_000)] * 30, aiohttp.WSCloseCode.POLICY_VIOLATION),
        ([b""] * 5000, aiohttp.WSCloseCode.POLICY_VIOLATION),
        ([bytes(audio.MAX_MESSAGE_BYTES + 2)], aiohttp.WSCloseCode.MESSAGE_TOO_BIG),
        ([b"odd"], aiohttp.WSCloseCode.UNSUPPORTED_DATA),
        ([FRAME] * 10, aiohttp.WSCloseCode.TRY_AGAIN_LATER),
    ],
)
async def test_sender_beyond_a_limit_is_disconnected(server, tablet, messages, expected_code):
    socket = await tablet.ws_connect(AUDIO_PATH)
    for message in messages:
        await socket.send_bytes(message)
    assert await wait_for_close(socket) == expected_code


async def test_only_browser_sources_accept_audio(server):
    client = await server.create_client()
    assert (await client.get("api/sources/hall/audio?rate=16000")).status == 404
    assert (await client.get("api/sources/office/audio?rate=1")).status == 400


async def test_addon_serves_scoped_tokens_on_a_separate_tls_port(start_server, tmp_path):
    authority, cert_file, port = trustme.CA(), tmp_path / "server.pem", find_free_port()
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(cert_file)
    authority.configure_trust(context := ssl.create_default_context())
    server = await start_server(cert_file=cert_file, tls_port=port, ingress_peer="127.0.0.2")
    assert (await (await server.create_client("127.0.0.2")).get("api/meetings")).status == 200
    async with aiohttp.ClientSession(f"https://{LOOPBACK}:{port}") as client:
        for token, expected in [("wrong", 401), (TOKEN, 200)]:
            headers = {"Authorization": f"Bearer {token}"}
            assert (
                await client.get("/api/access", headers=headers, ssl=context)
            ).status == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"web": {"enabled": False}}, "requires the web UI"),
        ({"web": {"token": TOKEN}}, "must differ from web.token"),
        ({"web": {"cert_file": __file__}}, "needs a PEM certificate"),
        ({"sources": [TABLET | {"token": "short"}]}, "must be 8 to 256"),
        ({"sources": [{"name": "hall", "pipe": "-", "token": TOKEN}]}, "does not apply"),
    ],
)
def test_invalid_config_is_rejected(keys, expected):
    with pytest.raises(ConfigError, match=expected):
        parse_config({"sources": [TABLET]} | keys)


async def test_meeting_only_source_is_listed_only_during_its_meeting(server):
    def list_slugs():
        return [item["slug"] for item in server.web._dashboard.get_snapshot("sources")["sources"]]

    assert "browser.room" not in list_slugs()
    server.service.meeting_pipelines["browser.room"].set_meeting("on", frozenset())
    assert "browser.room" in list_slugs()


async def test_sender_joins_only_its_own_meeting(server):
    client, meetings = await server.create_client(), server.service.meetings

    def connect_sender(meeting_id):
        path = f"api/sources/browser.room/audio?rate=16000&meeting_id={meeting_id}"
        return client.ws_connect(path)

    def execute_command(action):
        return meetings.execute_command("browser.room", MeetingCommand(action)).id

    first_id = execute_command("start")
    socket = await connect_sender(first_id)
    assert (await socket.receive_json())["meeting_id"] == first_id
    execute_command("stop")
    execute_command("start")
    assert await wait_for_close(socket) == audio.MEETING_ENDED
    for meeting_id in (first_id, ""):
        assert (await (await connect_sender(meeting_id)).receive()).data == audio.MEETING_ENDED
    execute_command("stop")
    assert (await (await connect_sender(first_id)).receive()).data == audio.MEETING_ENDED
