"""The HTTP API for meetings."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import voluptuous as vol
from aiohttp import web
from slugify import slugify

from wsbridge.core.errors import UserError
from wsbridge.integrations.web.requests import get_query_integer, read_body
from wsbridge.meetings.commands import MeetingCommand
from wsbridge.meetings.editing import correct_displayed_phrase, replace_text
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.layout import (
    format_duration,
    format_offset,
    remove_disfluencies,
    select_readable_entries,
)
from wsbridge.meetings.model import FORMATS, Entry, Meeting
from wsbridge.meetings.service import MeetingService

_DEFAULT_PAGE_SIZE = 30
_MAX_HIT_COUNT = 100
_START_OPTIONS = {vol.Optional("title"): vol.Maybe(str), vol.Optional("channel"): vol.Maybe(str)}


def serialize_meeting(meeting: Meeting, meetings: MeetingService) -> dict[str, Any]:
    """`state` is a `MeetingState`, "stopping", or "foreign" if another instance left it open."""
    state: str = meeting.state
    if state != "off" and meeting.instance != meetings.instance:
        state = "foreign"
    elif state != "off" and meeting.id not in {item.id for item in meetings.running_meetings}:
        state = "stopping"
    field_names = ("id", "title", "sources", "channels", "started", "is_damaged")
    return {name: getattr(meeting, name) for name in field_names} | {
        "state": state,
        "duration": format_duration(meeting.seconds) if state == "off" else None,
    }


class MeetingRoutes:
    def __init__(
        self,
        meetings: MeetingService,
        on_delete: Callable[[str], None],
        slack_channels: Sequence[str],
        send_to_slack: Callable[[str, str], Awaitable[None]],
    ) -> None:
        self._meetings, self._repository, self._on_delete = meetings, meetings.repository, on_delete
        self._slack_channels, self._send_to_slack = slack_channels, send_to_slack
        self.routes = [
            web.get("/api/meetings", self._list_meetings),
            web.post("/api/meetings", self._start_meeting),
            web.post("/api/search", self._search_meetings),  # POST, because proxies log URLs
            web.get("/api/meetings/{id}", self._read_transcript),
            web.delete("/api/meetings/{id}", self._delete_meeting),
            web.post("/api/meetings/{id}/command", self._control_meeting),
            web.post("/api/meetings/{id}/send", self._send_meeting),
            web.post("/api/meetings/{id}/notes", self._add_note),
            web.post("/api/meetings/{id}/rename-speaker", self._rename_speaker),
            web.post("/api/meetings/{id}/correct-phrase", self._correct_phrase),
            web.post("/api/meetings/{id}/replace-text", self._replace_text),
            web.get("/api/meetings/{id}/{format}", self._download_transcript),
        ]

    async def _start_meeting(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"source": vol.In(self._meetings.slugs), **_START_OPTIONS})
        try:
            command = MeetingCommand("start", body.get("title"), body.get("channel"))
            meeting = self._meetings.execute_command(body["source"], command)
        except ValueError as error:
            raise UserError(error) from None
        return web.json_response(serialize_meeting(meeting, self._meetings))

    async def _control_meeting(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"action": vol.In(("pause", "resume", "stop"))})
        try:
            await self._meetings.control_meeting(request.match_info["id"], body["action"])
        except ValueError as error:
            raise UserError(error) from None
        return web.json_response({})

    async def _list_meetings(self, request: web.Request) -> web.Response:
        limit = get_query_integer(request, "limit", _DEFAULT_PAGE_SIZE)
        stored = await asyncio.to_thread(self._repository.list_meetings, limit + 1)
        summaries = [serialize_meeting(meeting, self._meetings) for meeting in stored[:limit]]
        return web.json_response({"meetings": summaries, "more": len(stored) > limit})

    async def _search_meetings(self, request: web.Request) -> web.Response:
        text = (await read_body(request, {"text": str}))["text"]
        results = await asyncio.to_thread(self._repository.search_text, text, _MAX_HIT_COUNT + 1)
        hits = [
            {
                "meeting": serialize_meeting(result.meeting, self._meetings),
                "entry": _serialize_entry(result.meeting, result.entry),
            }
            for result in results[:_MAX_HIT_COUNT]
        ]
        return web.json_response({"hits": hits, "more": len(results) > _MAX_HIT_COUNT})

    async def _read_transcript(self, request: web.Request) -> web.Response:
        meeting_id, after = request.match_info["id"], get_query_integer(request, "after", 0)
        transcript = await asyncio.to_thread(self._repository.read_transcript, meeting_id, after)
        meeting = transcript.meeting
        entries = select_readable_entries(meeting, transcript.entries)
        body = {
            "meeting": serialize_meeting(meeting, self._meetings),
            "entries": [_serialize_entry(meeting, entry) for entry in entries],
            "slack_channels": self._slack_channels,
            "final_entry_count": meeting.final_entry_count,
            "edit_count": meeting.edit_count,
            "speakers": list(dict.fromkeys(meeting.speaker_names.values())),
        }
        return web.json_response(body)

    async def _download_transcript(self, request: web.Request) -> web.Response:
        meeting_id, format_name = request.match_info["id"], request.match_info["format"]
        text = await asyncio.to_thread(export_meeting, self._repository, meeting_id, format_name)
        disposition = f'attachment; filename="meeting-{slugify(meeting_id)}.{format_name}"'
        return web.Response(
            text=text,
            content_type=FORMATS[format_name],
            headers={"Content-Disposition": disposition},
        )

    async def _send_meeting(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"channel": str})
        await self._send_to_slack(request.match_info["id"], body["channel"])
        return web.json_response({})

    async def _add_note(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"text": str})
        self._meetings.add_note(request.match_info["id"], body["text"])
        return web.json_response({})

    async def _rename_speaker(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"speaker": str, "name": str})
        await self._meetings.rename_speaker(request.match_info["id"], **body)
        return web.json_response({})

    async def _correct_phrase(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"number": int, "displayed_text": str, "text": str})
        edit = partial(correct_displayed_phrase, **body)
        await self._meetings.edit_meeting(request.match_info["id"], edit)
        return web.json_response({})

    async def _replace_text(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"old": str, "new": str})
        await self._meetings.edit_meeting(request.match_info["id"], partial(replace_text, **body))
        return web.json_response({})

    async def _delete_meeting(self, request: web.Request) -> web.Response:
        meeting = await self._meetings.delete_meeting(request.match_info["id"])
        self._on_delete(meeting.id)
        return web.json_response({})


def _serialize_entry(meeting: Meeting, entry: Entry) -> dict[str, Any]:
    return {
        "number": entry.number,
        "offset": format_offset(entry.start),  # The same string as in exports and Slack
        "text": remove_disfluencies(entry) or entry.text,
        "label": meeting.get_label(entry),
        "speaker": meeting.get_speaker(entry),
        "is_note": entry.source is None,
        "opens_paragraph": entry.opens_paragraph,
    }
