"""The liveness and readiness probes."""

from collections.abc import Mapping

from aiohttp import web

from wsbridge.core.health import HealthRegistry
from wsbridge.formats.payloads import build_state_payload
from wsbridge.integrations.web.access import IS_AUTHORIZED
from wsbridge.pipeline.source import SourcePipeline


def create_health_routes(
    pipelines: Mapping[str, SourcePipeline], health: HealthRegistry
) -> list[web.RouteDef]:
    async def serve_liveness(_: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def serve_readiness(request: web.Request) -> web.Response:
        statuses = {
            slug: source.status
            for slug, source in pipelines.items()
            if not source.config.is_meeting_only
        }
        is_ready = "Model" not in health.errors and all(
            status.state == "listening" for status in statuses.values()
        )
        details = {
            "sources": {slug: build_state_payload(status) for slug, status in statuses.items()},
            "problems": health.errors,
        }
        body = {"ready": is_ready, **(details if request[IS_AUTHORIZED] else {})}
        return web.json_response(body, status=200 if is_ready else 503)

    return [
        web.get("/healthz", serve_liveness, name="healthz"),
        web.get("/readyz", serve_readiness, name="readyz"),
    ]
