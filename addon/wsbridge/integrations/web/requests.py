"""Validates requests, and converts user errors to HTTP error responses."""

import json
from collections.abc import Mapping
from typing import Any

import voluptuous as vol
from aiohttp import web
from aiohttp.typedefs import Handler

from wsbridge.core.errors import UserError
from wsbridge.core.validators import Number
from wsbridge.meetings.model import StoreError, UnknownMeetingError
from wsbridge.pipeline.source import SourcePipeline

MAX_BODY_BYTES = 8192


async def read_body(request: web.Request, schema: dict[Any, Any]) -> dict[str, Any]:
    if (request.content_length or 0) > MAX_BODY_BYTES:
        message = f"The text is too long: a request is limited to {MAX_BODY_BYTES} bytes."
        raise web.HTTPRequestEntityTooLarge(
            MAX_BODY_BYTES, request.content_length or 0, text=message
        )
    try:
        document = json.loads(await request.read())
        json.dumps(document, ensure_ascii=False).encode()  # Rejects unpaired surrogates
    except (ValueError, RecursionError, ConnectionError, web.RequestPayloadError):
        raise UserError("The request must be JSON in UTF-8.") from None
    try:
        body: dict[str, Any] = vol.Schema(schema, required=True)(document)
    except vol.Invalid as error:
        raise UserError(f"The request body is invalid: {error}.") from None
    return body


def get_source(request: web.Request, pipelines: Mapping[str, SourcePipeline]) -> SourcePipeline:
    if not (source := pipelines.get(request.match_info["slug"])):
        raise web.HTTPNotFound(text="There is no such source.")
    return source


def get_query_integer(request: web.Request, name: str, default: int) -> int:
    try:
        return int(Number(0, 1e9, whole=True)(request.query.get(name, default)))
    except vol.Invalid as error:
        raise UserError(f"'{name}' {error}") from None


@web.middleware
async def convert_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UnknownMeetingError:
        raise web.HTTPNotFound(text="There is no such meeting. It may have been deleted.") from None
    except StoreError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None
    except UserError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
