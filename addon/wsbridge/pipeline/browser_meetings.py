"""The built-in sources with which any browser can record a meeting, with no config entry."""

from wsbridge.engine.settings import EngineConfig
from wsbridge.pipeline.settings import SourceConfig

# A configured source's id cannot contain a period.
ROOM_SLUG, LOCAL_SLUG, TAB_SLUG = "browser.room", "browser.local", "browser.tab"
CALL_SLUGS = (LOCAL_SLUG, TAB_SLUG)
CALL_ROOM_NAME = "a call"

_NAMES = {ROOM_SLUG: "Browser", LOCAL_SLUG: "Microphone", TAB_SLUG: "Call"}


def create_meeting_sources(language: str, settings: EngineConfig) -> list[SourceConfig]:
    return [
        SourceConfig(
            name=name,
            id=slug,
            browser=True,
            accept_commands=False,
            language=language,
            settings=settings,
            is_meeting_only=True,
        )
        for slug, name in _NAMES.items()
    ]
