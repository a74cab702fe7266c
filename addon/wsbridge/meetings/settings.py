"""The `meetings` section."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from voluptuous import Invalid

from wsbridge.core.schema import ListOf, Section, prefix_error_path
from wsbridge.core.validators import Number, Text
from wsbridge.pipeline.settings import SourceNames

MAX_HOURS = 168


@dataclass(frozen=True, kw_only=True)
class RoomConfig:
    name: Annotated[str, Text()]
    # Source names, which loading resolves to slugs
    sources: Annotated[tuple[str, ...], ListOf(Text())]

    def __post_init__(self) -> None:
        if not self.sources:
            raise Invalid("needs at least one source.", ["sources"])


@dataclass(frozen=True, kw_only=True)
class MeetingsConfig:
    rooms: Annotated[tuple[RoomConfig, ...], ListOf(Section(RoomConfig), unique="name")] = ()
    silence_minutes: Annotated[float, Number(0.01, 1440)] = 15
    max_hours: Annotated[float, Number(0.001, MAX_HOURS)] = 8
    retention_days: Annotated[float, Number(0, 36_500)] = 0  # 0 disables automatic deletion

    def find_room(self, slug: str) -> RoomConfig | None:
        return next((room for room in self.rooms if slug in room.sources), None)

    def get_room_sources(self, slug: str) -> tuple[str, ...]:
        """Return the slugs of all sources in the same room as `slug`."""
        room = self.find_room(slug)
        return room.sources if room else (slug,)

    def resolve_sources(self, names: SourceNames) -> Self:
        resolved = replace(self, rooms=())
        for index, room in enumerate(self.rooms):
            with prefix_error_path("rooms", index):
                slugs = names.resolve_slugs(room.sources)
                for slug in slugs:
                    if other_room := resolved.find_room(slug):
                        raise Invalid(
                            f"'{slug}' is already in the room '{other_room.name}'. "
                            "A source can be in one room only.",
                            ["sources"],
                        )
            resolved = replace(resolved, rooms=(*resolved.rooms, replace(room, sources=slugs)))
        return resolved
