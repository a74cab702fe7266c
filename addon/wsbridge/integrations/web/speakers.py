"""The HTTP API for enrolled speakers."""

import asyncio
from collections.abc import Mapping

import voluptuous as vol
from aiohttp import web

from wsbridge.integrations.web.requests import read_body
from wsbridge.pipeline.live_enrollment import enroll_from_source
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.enrollment import EnrollmentStore


def create_speaker_routes(
    speakers: SpeakerService, store: EnrollmentStore, pipelines: Mapping[str, SourcePipeline]
) -> list[web.RouteDef]:
    async def list_speakers(_: web.Request) -> web.Response:
        stored = await asyncio.to_thread(store.read_enrollments)
        return web.json_response({"names": [item.name for item in stored.enrollments]})

    async def enroll_speaker(request: web.Request) -> web.Response:
        """Responds once the recording has ended. Closing the connection cancels it."""
        body = await read_body(request, {"name": str, "source": vol.In(tuple(pipelines))})
        enrollment = await enroll_from_source(
            speakers, pipelines[body["source"]], body["name"], lambda: request.transport is None
        )
        await asyncio.to_thread(store.save_enrollment, enrollment)
        similar_name = await asyncio.to_thread(store.find_similar_speaker, enrollment)
        return web.json_response({"name": enrollment.name, "similar_name": similar_name})

    async def delete_speaker(request: web.Request) -> web.Response:
        body = await read_body(request, {"name": str})  # Not in the URL, which proxies log
        await asyncio.to_thread(store.delete_enrollment, body["name"])
        return web.json_response({})

    return [
        web.get("/api/speakers", list_speakers),
        web.post("/api/speakers", enroll_speaker),
        web.post("/api/speakers/delete", delete_speaker),
    ]
