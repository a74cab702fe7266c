"""Plays replies and chimes, and holds the sources that can record them."""

import asyncio
import json
import logging
from collections import defaultdict
from contextlib import suppress
from typing import Any

from wsbridge.integrations.homeassistant.assist.client import Client, HomeAssistantError
from wsbridge.integrations.homeassistant.assist.home import Home
from wsbridge.triggers.questions import QuestionHandler

log = logging.getLogger(__name__)

_PLAYBACK_LATENCY_SECONDS = 2.0  # Allowance for speech synthesis and buffering
_SPOKEN_BYTES_PER_SECOND = 11  # Across scripts, bytes predict duration better than characters.
_MAX_PLAYBACK_SECONDS = 60.0
_ECHO_TAIL_SECONDS = 0.3
_ACTIVE_STATES = ("playing", "buffering")


class Feedback:
    def __init__(self, questions: QuestionHandler) -> None:
        self._questions = questions
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # By media player

    async def speak_text(self, client: Client, home: Home, slug: str, text: str) -> bool:
        """Return whether `text` was played."""
        player = home.locations[slug].media_player
        if not (text and home.tts_engine):
            return False
        data = {"entity_id": home.tts_engine, "media_player_entity_id": player, "message": text}
        seconds = len(text.encode()) / _SPOKEN_BYTES_PER_SECOND
        return await self._play_feedback(
            client, home, slug, "tts.speak", data | {"cache": False}, seconds
        )

    async def play_chime(self, client: Client, home: Home, slug: str, media_id: str) -> bool:
        data = {"entity_id": home.locations[slug].media_player, "announce": True}
        data |= {"media_content_id": media_id, "media_content_type": "music"}
        return await self._play_feedback(client, home, slug, "media_player.play_media", data, None)

    async def _play_feedback(
        self,
        client: Client,
        home: Home,
        slug: str,
        action: str,
        data: dict[str, Any],
        speech_seconds: float | None,
    ) -> bool:
        """`speech_seconds` is None for a sound without words, which needs no hold."""
        if not (player := home.locations[slug].media_player):
            return False
        domain, service = action.split(".")
        call = {"domain": domain, "service": service, "service_data": data}
        async with self._locks[player]:
            try:
                if speech_seconds is None:
                    await client.send_request("call_service", **call)
                else:
                    slugs = _list_colocated_sources(home, slug)
                    await self._play_with_hold(client, player, slugs, call, speech_seconds)
            except HomeAssistantError as error:
                log.warning("No feedback was played on %s: %s", player, error)
                return False
        return True

    async def _play_with_hold(
        self, client: Client, player: str, slugs: list[str], call: dict[str, Any], seconds: float
    ) -> None:
        """Hold `slugs` until `player` stops or, if it reports no start, for about `seconds`."""
        started, stopped = asyncio.Event(), asyncio.Event()

        def handle_state(event: dict[str, Any]) -> None:
            state = event["variables"]["trigger"]["to_state"] or {}
            if state.get("state") in _ACTIVE_STATES:
                started.set()
            elif started.is_set():
                stopped.set()

        trigger = {"platform": "state", "entity_id": player, "to": None}
        subscription_id = await client.subscribe("subscribe_trigger", handle_state, trigger=trigger)
        self._set_holds(player, slugs, _MAX_PLAYBACK_SECONDS)
        try:
            await client.send_request("call_service", **call)
            with suppress(TimeoutError):
                await asyncio.wait_for(started.wait(), _PLAYBACK_LATENCY_SECONDS + seconds)
                await asyncio.wait_for(stopped.wait(), _PLAYBACK_LATENCY_SECONDS + 2 * seconds)
        finally:
            self._set_holds(player, slugs, _ECHO_TAIL_SECONDS)
            with suppress(HomeAssistantError):
                await client.unsubscribe(subscription_id)

    def _set_holds(self, player: str, slugs: list[str], seconds: float) -> None:
        for slug in slugs:
            # Raised at the hold limit, where another hold already applies
            with suppress(ValueError):
                self._questions.set_hold(slug, json.dumps({"id": player, "seconds": seconds}))


def _list_colocated_sources(home: Home, slug: str) -> list[str]:
    """Return the sources that share the area or the media player of `slug`."""
    location = home.locations[slug]
    return [
        key
        for key, other in home.locations.items()
        if other.media_player == location.media_player
        or (location.area_name and other.area_name == location.area_name)
    ]
