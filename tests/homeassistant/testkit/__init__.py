"""Test integration: an access token, a `record` action, and TTS, media and to-do entities.

The player shows its message as `media_title` and plays until stopped. Tests produce the audio.
"""

import json
from pathlib import Path

from homeassistant.components import media_player, todo, tts
from homeassistant.components.media_player import MediaPlayerEntityFeature as Feature
from homeassistant.components.tts.media_source import parse_media_source_id
from homeassistant.helpers.start import async_at_started


class FakeTts(tts.TextToSpeechEntity):
    _attr_name = "Voice"
    _attr_default_language = "en"
    _attr_supported_languages = ("en",)


class FakeMediaPlayer(media_player.MediaPlayerEntity):
    _attr_name = "Speaker"
    _attr_state = "idle"
    _attr_supported_features = Feature.PLAY_MEDIA | Feature.STOP | Feature.MEDIA_ANNOUNCE

    async def async_play_media(self, media_type, media_id, **options):
        self._attr_media_title = parse_media_source_id(media_id)["message"]
        self._attr_state = "playing"

    async def async_media_stop(self):
        self._attr_state = "idle"


class FakeTodoList(todo.TodoListEntity):
    _attr_name = "Jobs"
    _attr_supported_features = todo.TodoListEntityFeature.CREATE_TODO_ITEM

    async def async_create_todo_item(self, item):
        self._attr_todo_items = [*(self.todo_items or ()), item]
        await self.hass.services.async_call(
            "testkit", "record", {"name": "todo", "text": item.summary}
        )


async def async_setup(hass, config):
    def append_record(call):
        with Path(hass.config.path("records")).open("a") as records:
            records.write(json.dumps(dict(call.data)) + "\n")

    async def create_token(_):
        user = await hass.auth.async_create_system_user("Tests", group_ids=["system-admin"])
        token = hass.auth.async_create_access_token(
            await hass.auth.async_create_refresh_token(user)
        )
        await hass.async_add_executor_job(Path(hass.config.path("token")).write_text, token)

    hass.services.async_register("testkit", "record", append_record)
    await hass.data[tts.DATA_COMPONENT].async_add_entities([FakeTts()])
    player = FakeMediaPlayer()
    player._attr_unique_id = config["testkit"].get("player_id")  # Required for an area
    await hass.data[media_player.DATA_COMPONENT].async_add_entities([player])
    await hass.data[todo.DATA_COMPONENT].async_add_entities([FakeTodoList()])
    async_at_started(hass, create_token)
    return True
