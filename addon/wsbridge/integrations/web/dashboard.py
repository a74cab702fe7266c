"""The state that the web UI renders, as a flat mapping whose keys are sent when they change."""

import asyncio
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.errors import UserError
from wsbridge.core.events import Event
from wsbridge.core.health import HealthRegistry
from wsbridge.core.privacy import LOCAL
from wsbridge.formats.payloads import build_state_payload
from wsbridge.integrations.web.history import RETENTION_SECONDS, EventHistory
from wsbridge.integrations.web.meetings import serialize_meeting
from wsbridge.meetings.events import MeetingChanged, StoreChanged
from wsbridge.meetings.model import UnknownMeetingError
from wsbridge.meetings.service import MeetingService
from wsbridge.pipeline.browser_meetings import LOCAL_SLUG, ROOM_SLUG, TAB_SLUG
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.pipeline.source import SourcePipeline
from wsbridge.triggers.assist.trigger import AssistTrigger
from wsbridge.triggers.registry import TriggerRegistry
from wsbridge.triggers.service import TriggerService
from wsbridge.triggers.settings import TriggerConfig

_METER_FLOOR_AMPLITUDE = 10 ** (-70 / 20)
_MAX_RESULT_COUNT = 40
_TRIGGER_KEYS = (
    "id",
    "sentences",
    "sources",
    "match",
    "cooldown_seconds",
    "meeting",
    "allowed_speakers",
)
_POLL_SECONDS = 5
_BROWSER_LOCATIONS = {ROOM_SLUG: "This device's microphone", LOCAL_SLUG: "A call in another tab"}

Snapshot = dict[str, Any]


class DashboardState:
    def __init__(
        self,
        pipelines: Mapping[str, SourcePipeline],
        triggers: TriggerService,
        meetings: MeetingService,
        get_undeliverable_reason: Callable[[], str | None],
        bus: EventBus,
        clock: Clock,
        health: HealthRegistry,
    ) -> None:
        self._pipelines, self._trigger_service, self._meetings = pipelines, triggers, meetings
        self._clock, self._health = clock, health
        self._sources = {slug: _serialize_source(item.config) for slug, item in pipelines.items()}
        self._histories = {
            slug: EventHistory(clock, get_undeliverable_reason) for slug in pipelines
        }
        self._locations = self._list_meeting_locations()
        # By id: the sources, start and end of each meeting whose text may be in the histories
        self._stopped_meetings: dict[str, tuple[Collection[str], float, float]] = {}
        self._get_trigger_list = lru_cache(maxsize=1)(self._build_trigger_list)
        self._revision = clock.time()  # A change makes the page read the stored meetings again
        bus.subscribe(Event, self._handle_event, LOCAL, all_sources=True)

    async def expire_history(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            cutoff_time = self._clock.monotonic() - RETENTION_SECONDS
            for history in self._histories.values():
                history.discard_before(cutoff_time)
            for meeting_id, (_, _, end) in list(self._stopped_meetings.items()):
                if end < cutoff_time:
                    self.discard_meeting(meeting_id)

    async def watch_database(self) -> None:
        """Detect edits and deletions by another process, such as `wsbridge meetings delete`."""
        database, known_time = self._meetings.repository.database, None
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            modification_time = await asyncio.to_thread(database.get_modification_time)
            self._revision += modification_time != known_time
            known_time = modification_time
            for meeting_id in list(self._stopped_meetings):
                if await self._is_deleted(meeting_id):
                    self.discard_meeting(meeting_id)

    def discard_meeting(self, meeting_id: str) -> None:
        """Remove the text that was spoken during a meeting from the histories."""
        slugs, start, end = self._stopped_meetings.pop(meeting_id, ((), 0.0, 0.0))
        for slug in slugs:
            self._histories[slug].discard_text(start, end)
        self._revision += 1

    def get_snapshot(self, view: str, scope: str = "") -> Snapshot:
        """Return the keys common to all views, and those that `view` renders.

        With `scope`, they describe only the state and the captions of the source with that slug.
        """
        pipelines = {
            slug: pipeline
            for slug, pipeline in self._pipelines.items()
            if scope in ("", slug)
            and not (pipeline.config.is_meeting_only and pipeline.status.meeting == "off")
        }
        snapshot: Snapshot = {"sources": [self._sources[slug] for slug in pipelines]}
        snapshot |= {"scope": scope, "notices": []} if scope else {"notices": self._list_notices()}
        if scope and view not in ("sources", "captions"):
            view = ""
        for slug, pipeline in pipelines.items():
            history = self._histories[slug]
            recorder = self._trigger_service.questions.recorders.get(slug)  # None if meeting-only
            is_dictating = bool(recorder and recorder.is_active)
            snapshot[f"status/{slug}"] = _serialize_status(pipeline) | {"dictating": is_dictating}
            if view == "sources":
                amplitude = min(max(pipeline.level, _METER_FLOOR_AMPLITUDE), 1)
                snapshot[f"level/{slug}"] = round(20 * math.log10(amplitude))
            if view in ("sources", "captions"):
                snapshot[f"phrases/{slug}"] = list(history.phrases)
            if view in ("sources", "captions", "meetings"):
                snapshot[f"live/{slug}"] = history.live_text
            if view == "tuning":
                snapshot[f"windows/{slug}"] = history.list_windows()
        if view == "triggers":
            snapshot |= {
                "triggers": self._get_trigger_list(self._trigger_service.registry),
                "trigger_results": self._list_results(),
            }
        if view == "meetings":
            snapshot |= {
                "locations": self._locations,
                "active_meetings": [
                    serialize_meeting(meeting, self._meetings)
                    for meeting in self._meetings.active_meetings
                ],
                "revision": self._revision,
            }
        return snapshot

    def _handle_event(self, event: Event) -> None:
        if history := self._histories.get(event.source):
            history.handle_event(event)
        if isinstance(event, MeetingChanged | StoreChanged):
            self._revision += 1
        if isinstance(event, MeetingChanged) and event.change == "stopped":
            slugs, now = event.meeting.sources.keys() & self._histories, self._clock.monotonic()
            self._stopped_meetings[event.meeting.id] = (slugs, now - event.seconds, now)

    async def _is_deleted(self, meeting_id: str) -> bool:
        try:
            await asyncio.to_thread(self._meetings.repository.get_meeting, meeting_id)
        except UserError as error:
            return isinstance(error, UnknownMeetingError) and not self._meetings.error_message
        return False

    def _list_notices(self) -> list[dict[str, Any]]:
        return [
            {"title": part, "text": text, "is_error": is_error}
            for is_error, texts in ((True, self._health.errors), (False, self._health.progress))
            for part, text in texts.items()
        ]

    def _list_meeting_locations(self) -> list[dict[str, Any]]:
        """Return each room, and each source that belongs to no room."""
        locations = {}
        for slug, pipeline in self._pipelines.items():
            location = self._meetings.config.find_room(slug) or pipeline.config
            if slug == TAB_SLUG:
                continue
            members = self._meetings.config.get_room_sources(slug)
            locations[location] = {
                "slug": slug,
                "name": _BROWSER_LOCATIONS.get(slug, location.name),
                "captured_sources": [
                    self._sources[member] for member in members if slug in _BROWSER_LOCATIONS
                ],
                "channels": self._meetings.get_channels(slug),
                "default_channels": self._meetings.get_default_channels(slug),
            }
        return list(locations.values())

    def _build_trigger_list(self, registry: TriggerRegistry) -> list[dict[str, Any]]:
        automation_ids = {trigger.id for trigger in self._trigger_service.automation_triggers}
        return [
            {key: getattr(trigger, key) for key in _TRIGGER_KEYS}
            | {
                "security_sensitive": registry.is_sensitive(trigger),
                "is_from_automation": trigger.id in automation_ids,
            }
            for trigger in _split_assist_triggers(registry.triggers)
        ]

    def _list_results(self) -> list[dict[str, Any]]:
        results = [
            {"source": slug, **item}
            for slug, history in self._histories.items()
            for item in (*history.fired, *history.missed)
        ]
        return sorted(results, key=lambda item: -item["id"])[:_MAX_RESULT_COUNT]


def _split_assist_triggers(triggers: Iterable[TriggerConfig]) -> Iterator[TriggerConfig]:
    """Show Assist's sentences as one trigger for each source, with examples for its area."""
    for trigger in triggers:
        if not isinstance(trigger, AssistTrigger):
            yield trigger
            continue
        for slug, examples in trigger.examples.items():
            area_name = trigger.vocabulary.source_areas.get(slug) or "no area"
            yield TriggerConfig(
                id=f"Assist: {area_name}",
                sentences=examples or trigger.sentences,
                sources=(slug,),
                security_sensitive=False,
            )


def _serialize_source(source: SourceConfig) -> dict[str, Any]:
    return {
        "slug": source.slug,
        "name": source.name,
        "area": source.area,
        "kind": source.kind,
        "inputs": _list_inputs(source),
        "is_meeting_only": source.is_meeting_only,
        "accept_commands": source.accept_commands,
        "settings": asdict(source.settings),
        "votes_needed": source.settings.votes_needed,
    }


def _list_inputs(source: SourceConfig) -> list[str]:
    """Return what a browser may send to `source`. A call's audio must fire no trigger."""
    if source.is_meeting_only:
        return ["tab" if source.slug == TAB_SLUG else "microphone"]
    if not source.browser:
        return []
    return ["microphone"] if source.accept_commands else ["microphone", "tab"]


def _serialize_status(source: SourcePipeline) -> dict[str, Any]:
    return build_state_payload(source.status) | {
        "receiving": source.is_receiving_audio,
        "speaking": source.is_speaking,
        "delay": round(source.word_delay_seconds, 1),
    }
