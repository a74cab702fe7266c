"""The targets that a command can name: the entities exposed to Assist, the areas and the floors."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Entity:
    id: str
    names: tuple[str, ...] = ()  # The entity's name and its aliases
    device_class: str | None = None
    area_name: str | None = None
    controls_recording: bool = False  # Whether it belongs to a wsbridge device

    @property
    def domain(self) -> str:
        return self.id.partition(".")[0]


@dataclass(frozen=True)
class Vocabulary:
    language: str = "en"  # Home Assistant's configured language, such as pt-BR
    entities: tuple[Entity, ...] = ()
    area_names: tuple[str, ...] = ()
    floor_names: tuple[str, ...] = ()
    automation_sentences: tuple[str, ...] = ()
    # Area names, by source slug
    source_areas: Mapping[str, str | None] = field(default_factory=dict)

    @cached_property
    def entities_by_id(self) -> dict[str, Entity]:
        return {entity.id: entity for entity in self.entities}

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(name for x in self.entities for name in {*map(str.casefold, x.names)})

    @cached_property
    def _representatives(self) -> list[Entity]:
        """One unnamed entity for each domain, device class and `controls_recording`.

        Only Home Assistant's dry run resolves an area to entities, whose names are then checked.
        """
        kinds = {(x.domain, x.device_class, x.controls_recording): x for x in self.entities}
        return [replace(entity, names=()) for entity in kinds.values()]

    def is_unique(self, slots: Mapping[str, Any]) -> bool:
        """Return whether `slots` name an entity that shares none of its names with another."""
        entity = self.entities_by_id.get(slots.get("name", ""))
        return entity is not None and all(
            self._name_counts[x.casefold()] == 1 for x in entity.names
        )

    def list_targets(self, slots: Mapping[str, Any]) -> list[Entity]:
        """Return an entity of each kind that `slots` select in any area. `name` holds an id."""
        if entity := self.entities_by_id.get(slots.get("name", "")):
            return [entity]
        domains, classes = (convert_to_list(slots.get(key)) for key in ("domain", "device_class"))
        if classes:  # Applies even if no exposed entity has one of `classes`
            return [Entity(f"{x}.any", (), y) for x in domains or ["cover"] for y in classes]
        return [entity for entity in self._representatives if entity.domain in domains]


def convert_to_list(value: Any) -> list[Any]:
    """Return a slot's `value`, which may be None, a scalar or a list, as a list."""
    return value if isinstance(value, list) else [] if value is None else [value]
