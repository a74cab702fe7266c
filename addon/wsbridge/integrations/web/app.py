"""The web application and its routes."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

import voluptuous as vol
from aiohttp import web

from wsbridge.core.bus import EventBus
from wsbridge.core.events import Event
from wsbridge.core.health import HealthRegistry
from wsbridge.integrations.web.access import IS_AUTHORIZED, AccessControl
from wsbridge.integrations.web.audio import AudioRoutes
from wsbridge.integrations.web.dashboard import DashboardState
from wsbridge.integrations.web.health import create_health_routes
from wsbridge.integrations.web.live import LiveUpdates
from wsbridge.integrations.web.meetings import MeetingRoutes
from wsbridge.integrations.web.metrics import Metrics
from wsbridge.integrations.web.requests import MAX_BODY_BYTES, convert_errors, get_source, read_body
from wsbridge.meetings.service import MeetingService
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.triggers.service import TriggerService

_STATIC_DIRECTORY = Path(__file__).with_name("static")


def create_app(
    access_control: AccessControl,
    pipelines: Mapping[str, SourcePipeline],
    triggers: TriggerService,
    meetings: MeetingService,
    meeting_routes: MeetingRoutes,
    dashboard: DashboardState,
    metrics: Metrics,
    bus: EventBus,
    health: HealthRegistry,
) -> web.Application:
    live = LiveUpdates(dashboard.get_snapshot)
    bus.subscribe(Event, lambda *_: live.notify_clients(), all_sources=True)
    audio_routes = AudioRoutes(pipelines, meetings)
    index_html = (_STATIC_DIRECTORY / "index.html").read_text(encoding="utf-8")
    static_files = {
        file.relative_to(_STATIC_DIRECTORY).as_posix(): file
        for file in _STATIC_DIRECTORY.rglob("*.*")
    }

    async def serve_page(request: web.Request) -> web.Response:
        status = 200 if request[IS_AUTHORIZED] else 401
        return web.Response(text=index_html, content_type="text/html", status=status)

    async def serve_static_file(request: web.Request) -> web.FileResponse:
        if not (file := static_files.get(request.match_info["name"])):
            raise web.HTTPNotFound
        return web.FileResponse(file)

    async def check_access(_: web.Request) -> web.Response:
        return web.json_response({})

    async def set_listening(request: web.Request) -> web.Response:
        source = get_source(request, pipelines)
        source.set_listening((await read_body(request, {"listening": bool}))["listening"])
        return web.json_response({"listening": not source.is_muted})

    async def match_sentence(request: web.Request) -> web.Response:
        body = await read_body(request, {"text": str, vol.Optional("source"): vol.Maybe(str)})
        result = await asyncio.to_thread(
            triggers.registry.match_text, body["text"], body.get("source")
        )
        matches = [{"trigger": match.trigger.id, "slots": match.slots} for match in result.matches]
        miss = result.miss and {
            "trigger": result.miss.trigger.id,
            "reason": result.miss.reason,
            "sentence": result.miss.sentence,
        }
        return web.json_response({"matches": matches, "miss": miss, "reason": result.reason})

    app = web.Application(middlewares=[convert_errors], client_max_size=MAX_BODY_BYTES)
    access_control.install_middleware(app)
    app.add_routes(
        [
            web.get("/", serve_page, name="page"),
            web.get("/static/{name:.+}", serve_static_file, name="static"),
            web.get("/api/access", check_access, name="access"),
            web.get("/api/live", live.handle_websocket, name="live"),
            web.get("/api/sources/{slug}/audio", audio_routes.handle_websocket, name="audio"),
            web.post("/api/sources/{slug}/listening", set_listening),
            web.post("/api/triggers/try", match_sentence),
            web.get("/metrics", metrics.handle_request, name="metrics"),
            *meeting_routes.routes,
            *create_health_routes(pipelines, health),
        ]
    )
    return app
