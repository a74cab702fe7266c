"""A fake of Home Assistant's ingress proxy: a path prefix, an iframe and its own peer address."""

import asyncio
import sys
from contextlib import suppress
from threading import Thread

import aiohttp
from aiohttp import web

from tests.support.processes import LOOPBACK, Process, find_free_port

INGRESS_PEER = "127.0.0.2"
PREFIX = "/api/hassio_ingress/a1B2"

_PANEL_HTML = f"""<home-assistant></home-assistant>
<script>document.querySelector("home-assistant").hass = {{themes: {{darkMode: true}}}}</script>
<iframe src="{PREFIX}/" width="1200" height="700"></iframe>"""
_DROPPED_HEADERS = ("content-length", "transfer-encoding", "sec-websocket")
_ADDON_SCRIPT = f"""
import asyncio, dataclasses, pathlib, sys
from wsbridge.app.config.load import load_config
from wsbridge.app.service import Service

async def serve_proxy():
    config = load_config(pathlib.Path(sys.argv[1]))
    web = dataclasses.replace(config.web, ingress_peer="{INGRESS_PEER}")
    await Service(dataclasses.replace(config, web=web)).run()

asyncio.run(serve_proxy())
"""


def create_ingress_service(service):
    """Return a process for `service` with `ingress_peer` set, which no config file can do."""
    command = [sys.executable, "-c", _ADDON_SCRIPT, service.config_file]
    return Process(command, service.config_file.with_suffix(".log"))


class FakeIngress:
    def __init__(self, service_port):
        self.port = find_free_port()
        self._target = f"http://{LOOPBACK}:{service_port}"
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start_server(), self._loop).result()

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        asyncio.run_coroutine_threadsafe(self._session.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _start_server(self):
        async def serve_panel(_):
            return web.Response(text=_PANEL_HTML, content_type="text/html")

        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(local_addr=(INGRESS_PEER, 0))
        )
        app = web.Application()
        app.add_routes(
            [web.get("/", serve_panel), web.route("*", PREFIX + "/{_:.*}", self._forward_request)]
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, self.port).start()

    async def _forward_request(self, request):
        url = self._target + request.path_qs.removeprefix(PREFIX)
        headers = _filter_headers(request.headers) | {
            "X-Ingress-Path": PREFIX,
            "X-Forwarded-Host": request.host,
        }
        if "Upgrade" in request.headers:
            return await self._forward_websocket(request, url, headers)
        body = await request.read()
        async with self._session.request(
            request.method, url, headers=headers, data=body
        ) as response:
            headers = _filter_headers(response.headers)
            return web.Response(status=response.status, headers=headers, body=await response.read())

    async def _forward_websocket(self, request, url, headers):
        async def copy_messages(source, sink):
            with suppress(ConnectionError):
                async for message in source:
                    await sink.send_str(message.data)
            await sink.close()

        protocols = request.headers["Sec-WebSocket-Protocol"].split(", ")
        downstream = web.WebSocketResponse(protocols=protocols)
        await downstream.prepare(request)
        async with self._session.ws_connect(url, headers=headers, protocols=protocols) as upstream:
            await asyncio.gather(
                copy_messages(downstream, upstream), copy_messages(upstream, downstream)
            )
        return downstream


def _filter_headers(headers):
    return {
        name: value
        for name, value in headers.items()
        if not name.lower().startswith(_DROPPED_HEADERS)
    }
