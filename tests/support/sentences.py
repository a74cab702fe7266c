"""Builds trigger registries for text matching tests."""

from pathlib import Path

from wsbridge.app.config.load import load_config, parse_config
from wsbridge.triggers.registry import TriggerRegistry


def load_registry(yaml_text):
    """Write `yaml_text` to ./config.yaml and load its triggers."""
    path = Path("config.yaml")
    path.write_text(yaml_text, encoding="utf-8")
    config = load_config(path, needs_sources=False)
    return TriggerRegistry(config.triggers, config.sources, config.model)


def build_registry(language="en", lists=None, **triggers):
    """Create one trigger per keyword argument, from its sentences or its config mapping."""
    config = parse_config(
        {
            "model": {"language": language},
            "lists": [{"name": name, "values": values} for name, values in (lists or {}).items()],
            "triggers": [
                {
                    "id": name,
                    **(
                        value if isinstance(value, dict) else {"sentences": _convert_to_list(value)}
                    ),
                }
                for name, value in triggers.items()
            ],
        }
    )
    return TriggerRegistry(config.triggers, config.sources, config.model)


def match_slots(registry, text):
    """Return the slots of each trigger that matches `text`, by trigger id."""
    return {match.trigger.id: match.slots for match in registry.match_text(text).matches}


def _convert_to_list(value):
    return value if isinstance(value, list) else [value]


def generate_template(rng, depth=3):
    parts = []
    for _ in range(rng.randint(1, 3)):
        if depth == 0 or rng.random() < 0.55:
            parts.append(rng.choice(["lamp", "door", "red", "kettle", "up", "garden"]))
        else:
            shape = rng.choice(["[{}]", "({}|{})", "[{}|{}]", "({};{})"])
            parts.append(shape.format(*(generate_template(rng, depth - 1) for _ in range(2))))
    return " ".join(parts)
