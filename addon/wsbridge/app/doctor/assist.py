"""Checks the connection to Assist, and each source's device, area and language."""

import asyncio
from collections.abc import Iterator

from wsbridge.app.config.root import Config
from wsbridge.app.doctor.findings import Finding, create_failure, create_success, create_warning
from wsbridge.integrations.homeassistant.assist.client import HomeAssistantError, connect
from wsbridge.integrations.homeassistant.assist.home import Home, fetch_home
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.assist.sentences import select_language


def check_assist(config: Config) -> Iterator[Finding]:
    if not config.homeassistant.intents_enabled:
        return
    try:
        home = asyncio.run(_fetch_home(config))
    except HomeAssistantError as error:
        yield create_failure(str(error))
        return
    if entity_count := len(home.vocabulary.entities):
        yield create_success(f"connected, with {entity_count} exposed entities")
    else:
        yield create_warning("no entity is exposed", "See Settings > Voice assistants > Expose.")
    sources = [source for source in config.sources if source.accept_commands]
    if not sources:
        yield create_warning("no source accepts commands", "Set 'accept_commands: true' on one.")
    for source in sources:
        yield _check_source(config, home, source)
    if not home.tts_engine and any(item.media_player for item in home.locations.values()):
        yield create_warning(
            "replies have no voice", "Choose a text-to-speech engine in the preferred assistant."
        )


async def _fetch_home(config: Config) -> Home:
    async with connect(config.homeassistant) as client:
        return await fetch_home(client, config.sources, config.mqtt.base_topic)


def _check_source(config: Config, home: Home, source: SourceConfig) -> Finding:
    location = home.locations[source.slug]
    if not select_language(source, config.model, home.vocabulary.language):
        return create_warning(f"it has no sentences in the language of {source.name}")
    if not location.device_id:
        return create_warning(
            f"{source.name} has no device, so each command must name its area",
            "Run wsbridge with mqtt.discovery, on the broker of Home Assistant's MQTT integration.",
        )
    if not location.area_name:
        return create_warning(
            f"{source.name} has no area, so each command must name one",
            "Set the area on its device page in Home Assistant.",
        )
    player = location.media_player
    feedback = f"replies on {player}" if player else "has no media player"
    return create_success(f"{source.name} is in {location.area_name}, and {feedback}")
