"""Fetches Assist's vocabulary, and each source's device, area and media player."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from wsbridge.integrations.homeassistant.assist.client import Client
from wsbridge.integrations.homeassistant.entities import MANUFACTURER
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.assist.vocabulary import Entity, Vocabulary

Json: TypeAlias = dict[str, Any]

CHANGE_EVENTS = (
    *(f"{kind}_registry_updated" for kind in ("entity", "device", "area", "floor")),
    *("automation_reloaded", "core_config_updated", "homeassistant_started"),
)
DRY_RUN_COMMAND = "conversation/agent/homeassistant/debug"
_ANNOUNCE_FEATURE = 2**20  # `MediaPlayerEntityFeature.MEDIA_ANNOUNCE`
_LIST_COMMANDS = (
    *("get_config", "get_states", "homeassistant/expose_entity/list"),
    "conversation/sentences/list",
    *(f"config/{kind}_registry/list" for kind in ("device", "area", "floor")),
)


@dataclass(frozen=True)
class Location:
    """A source's device, area and media player in Home Assistant."""

    device_id: str | None = None
    area_name: str | None = None
    media_player: str | None = None


@dataclass(frozen=True)
class Home:
    vocabulary: Vocabulary
    locations: dict[str, Location]  # By source slug
    tts_engine: str | None


async def fetch_home(client: Client, sources: Sequence[SourceConfig], base_topic: str) -> Home:
    # Default exposure is stored, and thus listed, only once Assist has evaluated it. Unlike
    # `conversation/prepare`, a dry run does not build the fallback matcher, which takes a second.
    await client.send_request(DRY_RUN_COMMAND, sentences=[""])
    config, state_list, exposure, sentences, device_list, areas, floors = await asyncio.gather(
        *map(client.send_request, _LIST_COMMANDS)
    )
    states = {state["entity_id"]: state for state in state_list}
    exposed_ids = sorted(
        entity_id
        for entity_id, assistants in exposure["exposed_entities"].items()
        if assistants.get("conversation") and entity_id in states
    )
    player_ids = [key for key in sorted(states) if _can_announce(states[key])]
    entries = await client.send_request(
        "config/entity_registry/get_entries", entity_ids=[*exposed_ids, *player_ids]
    )
    devices = {device["id"]: device for device in device_list}
    area_names = {area["area_id"]: area["name"] for area in areas}
    entity_areas = {
        key: area_names.get(entry["area_id"] or devices.get(entry["device_id"], {}).get("area_id"))
        for key, entry in entries.items()
        if entry
    }
    players = {entity_areas.get(key): key for key in reversed(player_ids)}
    locations = {}
    for source in sources:
        identifier = ["mqtt", f"{base_topic}/{source.slug}"]
        device: Json = next((x for x in device_list if identifier in x.get("identifiers", ())), {})
        area_name = area_names.get(device.get("area_id"))
        player = source.media_player or (players.get(area_name) if area_name else None)
        locations[source.slug] = Location(device.get("id"), area_name, player)
    vocabulary = Vocabulary(
        config["language"],
        tuple(
            _build_entity(states[key], entries.get(key) or {}, entity_areas.get(key), devices)
            for key in exposed_ids
        ),
        _list_names(areas),
        _list_names(floors),
        tuple(sorted(set(sentences["trigger_sentences"]))),
        {slug: location.area_name for slug, location in locations.items()},
    )
    engines = (
        key for key in states if key.startswith("tts.") and states[key]["state"] != "unavailable"
    )
    return Home(vocabulary, locations, await _select_tts_engine(client, config, sorted(engines)))


async def _select_tts_engine(client: Client, config: Json, engines: list[str]) -> str | None:
    """Return a TTS engine, preferring that of the user's preferred Assist pipeline."""
    if len(engines) > 1 and "assist_pipeline" in config["components"]:
        pipeline = await client.send_request("assist_pipeline/pipeline/get")
        engines = [key for key in engines if key == pipeline["tts_engine"]]
    return engines[0] if len(engines) == 1 else None


def _build_entity(
    state: Json, entry: Json, area_name: str | None, devices: dict[str, Json]
) -> Entity:
    attributes = state["attributes"]
    names = [attributes.get("friendly_name"), *entry.get("aliases", ())]
    if entry.get("next_name_part", "device") != "device":  # Assist omits the device's name.
        names.append(entry.get("name") or entry.get("original_name"))
    unique_names = tuple(dict.fromkeys(str(name) for name in names if name))
    is_own = devices.get(entry.get("device_id", ""), {}).get("manufacturer") == MANUFACTURER
    return Entity(
        state["entity_id"], unique_names, attributes.get("device_class"), area_name, is_own
    )


def _list_names(entries: Iterable[Json]) -> tuple[str, ...]:
    return tuple(sorted({name for entry in entries for name in (entry["name"], *entry["aliases"])}))


def _can_announce(state: Json) -> bool:
    return (
        state["entity_id"].startswith("media_player.")
        and state["state"] != "unavailable"
        and bool(state["attributes"].get("supported_features", 0) & _ANNOUNCE_FEATURE)
    )
