"""Synthetic homes for the Assist benchmarks and tests."""

from collections.abc import Iterator
from itertools import islice, product

from wsbridge.triggers.assist.vocabulary import Entity, Vocabulary

AREAS = ("Kitchen", "Living room", "Bedroom", "Office", "Bathroom", "Hall", "Garage", "Garden")
_PER_AREA = (("light", "ceiling light", None), ("light", "lamp", None), ("fan", "fan", None))
_OTHERS = (
    *(("cover", f"{area} blind", "blind") for area in AREAS[:4]),
    ("cover", "Big door", "garage"),
    ("lock", "Front door", None),
    ("switch", "Coffee machine", "outlet"),
    ("media_player", "TV", "tv"),
    ("media_player", "Radio", "speaker"),
    ("climate", "Thermostat", None),
    ("vacuum", "Robot", None),
    ("scene", "Dinner", None),
    ("scene", "Movie time", None),
    ("script", "Good night", None),
    ("todo", "Shopping list", None),
    ("weather", "Forecast", None),
)
_POSITIONS = "north south east west upper lower inner outer corner middle window desk shelf wall"
_FIXTURES = "spot strip bulb lantern sconce pendant socket heater pump blower meter probe"
_EXTRA_DOMAINS = ("light",) * 6 + ("switch",) * 3 + ("fan", "sensor", "sensor")


def build_vocabulary(entity_count: int = 40) -> Vocabulary:
    """Return 40 typical entities, followed by generated ones up to `entity_count`."""
    rows = [(domain, f"{area} {name}", cls) for area in AREAS for domain, name, cls in _PER_AREA]
    fixtures = list(zip(_EXTRA_DOMAINS, _FIXTURES.split(), strict=True))
    extras = (
        (domain, f"{area} {position} {name}{suffix}", None)
        for suffix, position, area, (domain, name) in product(
            ("", " 2"), _POSITIONS.split(), AREAS, fixtures
        )
    )
    rows += [*_OTHERS, *islice(extras, entity_count - len(rows) - len(_OTHERS))]
    entities = tuple(
        Entity(f"{domain}.{name.lower().replace(' ', '_')}", (name,), device_class, _get_area(name))
        for domain, name, device_class in rows
    )
    return Vocabulary("en", entities, AREAS, ("Upstairs", "Downstairs"))


def iterate_discovery_messages(vocabulary: Vocabulary) -> Iterator[tuple[str, dict]]:
    """Yield (topic, payload) for each entity that MQTT can provide, as an optimistic device."""
    for entity in vocabulary.entities:
        [name], key = entity.names, entity.id.partition(".")[2]
        device = {"identifiers": [key], "name": name, "suggested_area": entity.area_name}
        payload = {"name": None, "unique_id": key, "default_entity_id": entity.id, "device": device}
        payload |= {"device_class": entity.device_class} if entity.device_class else {}
        if entity.domain in ("light", "fan", "switch", "cover", "lock", "scene"):
            payload["command_topic"] = f"home/{entity.id}"
        elif entity.domain == "sensor":
            payload["state_topic"] = f"home/{entity.id}"
        else:
            continue
        yield f"homeassistant/{entity.domain}/{key}/config", payload


def _get_area(name: str) -> str:
    return next((area for area in AREAS if name.startswith(area)), "Garage")
