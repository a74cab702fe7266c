"""Builds a source's discovery payload: its device, entities and device triggers."""

import hashlib
from collections.abc import Iterable
from typing import Any, get_args

from wsbridge import __version__
from wsbridge.core.events import MeetingState, State
from wsbridge.integrations.mqtt.settings import MqttConfig
from wsbridge.meetings.commands import MAX_TITLE_LENGTH
from wsbridge.pipeline.settings import SOURCE_TYPES, SourceConfig
from wsbridge.triggers.settings import TriggerConfig

Component = dict[str, Any]
Device = dict[str, Any]  # a whole discovery payload

MANUFACTURER = "wsbridge"  # The blueprints filter devices by this value
MAX_STATE_LENGTH = 255  # Home Assistant rejects a longer state, and logs its text

# A stalled broker delivers messages late. The 15 s limit allows for some clock skew.
_IS_RECENT_TEMPLATE = (
    "(value_json.alert | default(false) "
    "or as_timestamp(now()) - as_timestamp(value_json.time, 0) < 15)"
)
_DIAGNOSTIC = {"entity_category": "diagnostic"}
_MEASUREMENT = {"platform": "sensor", "state_class": "measurement", **_DIAGNOSTIC}
_PROBLEM_SUMMARIES = {
    "trigger_problem": "cannot reload its triggers",
    "meeting_problem": "cannot store transcripts",
    "slack_problem": "cannot post to Slack",
}
_MEETING_ICONS = {"pause": "mdi:pause", "resume": "mdi:play", "stop": "mdi:stop"}


def build_discovery_topic(config: MqttConfig, source: SourceConfig) -> str:
    """Omits the instance name, so that a source keeps its device when it changes hosts."""
    base_topic_hash = hashlib.sha256(config.base_topic.encode()).hexdigest()[:6]
    device_id = f"{MANUFACTURER}_{base_topic_hash}_{source.slug}"
    return f"{config.discovery_prefix}/device/{device_id}/config"


def build_device(
    config: MqttConfig,
    source: SourceConfig,
    triggers: Iterable[TriggerConfig],
    availability: str,
    has_slack: bool,
) -> Device:
    root = f"{config.base_topic}/{source.slug}"
    published = config.publish
    trigger_ids = [
        item.id for item in triggers if "trigger" in published and item.applies_to(source.slug)
    ]
    entities = (
        _build_health_entities(root, has_slack)
        | _build_meeting_entities(root)
        | _build_speech_entities(root, published)
    )
    if trigger_ids:
        entities["trigger"] = _build_event_entity(root, trigger_ids)
    components = {
        key: {
            "name": key.replace("_", " ").capitalize(),
            "unique_id": f"{root}/{key}",
            "default_entity_id": f"{entity['platform']}.{source.slug}_{key}",
            **entity,
        }
        for key, entity in entities.items()
    }
    return {
        "device": {
            "identifiers": [root],  # The blueprints derive a source's topics from this identifier
            "name": source.name,
            "manufacturer": MANUFACTURER,
            "model": SOURCE_TYPES[source.kind].label,
            "sw_version": __version__,
            **({"suggested_area": source.area} if source.area else {}),
        },
        "origin": {"name": MANUFACTURER, "sw_version": __version__},
        "availability_topic": availability,
        "components": components
        | {f"said_{name}": _build_device_trigger(root, name) for name in trigger_ids},
    }


def _build_state_options(topic: str, value: str, **attributes: str) -> Component:
    """Return options that extract the state and `attributes` from the JSON on `topic`."""
    options = {"state_topic": topic, "value_template": "{{ " + value + " }}"}
    if attributes:
        pairs = ", ".join(f"'{name}': {source}" for name, source in attributes.items())
        options["json_attributes_topic"] = topic
        options["json_attributes_template"] = "{{ {" + pairs + "} | to_json }}"
    return options


def _build_problem_sensor(topic: str, condition: str, reason: str, summary: str) -> Component:
    """`summary` is the template expression for what follows the source's name in a title."""
    options = _build_state_options(
        topic,
        f"'ON' if {condition} else 'OFF'",
        reason=reason,
        summary=f"{summary} if {condition} else ''",
    )
    return {"platform": "binary_sensor", "device_class": "problem", **_DIAGNOSTIC, **options}


def _build_health_entities(root: str, has_slack: bool) -> dict[str, Component]:
    state, readings = f"{root}/state", f"{root}/readings"
    problems = ["trigger_problem", "meeting_problem", *(["slack_problem"] if has_slack else [])]
    return {
        "listening": {
            "platform": "switch",
            "icon": "mdi:microphone",
            "command_topic": f"{root}/listening/set",
            **_build_state_options(state, "'OFF' if value_json.state == 'muted' else 'ON'"),
        },
        "status": {
            "platform": "sensor",
            "device_class": "enum",
            "options": list(get_args(State)),
            "icon": "mdi:ear-hearing",
            **_build_state_options(state, "value_json.state", reason="value_json.reason"),
        },
        "problem": _build_problem_sensor(
            state,
            "value_json.state not in ['listening', 'muted']",
            "value_json.reason",
            "'is ' ~ value_json.state",
        ),
        **{
            key: _build_problem_sensor(
                readings, f"value_json.{key}", f"value_json.{key}", repr(_PROBLEM_SUMMARIES[key])
            )
            for key in problems
        },
        "delay": {
            "device_class": "duration",
            "unit_of_measurement": "s",
            **_MEASUREMENT,
            **_build_state_options(readings, "value_json.delay"),
        },
        "load": {
            "icon": "mdi:gauge",
            "unit_of_measurement": "%",
            **_MEASUREMENT,
            **_build_state_options(readings, "value_json.load"),
        },
    }


def _build_meeting_entities(root: str) -> dict[str, Component]:
    command = {"platform": "button", "command_topic": f"{root}/meeting/set"}
    # Found through the device, since users may change entity ids.
    start = (
        "{% set title = device_entities(device_id(entity_id)) | select('match', 'text[.]')"
        " | select('has_value') | map('states') | join | trim %}"
        "{{ {'action': 'start', 'title': title} | to_json if title else 'START' }}"
    )
    return {
        "meeting": {
            "platform": "sensor",
            "device_class": "enum",
            "options": list(get_args(MeetingState)),
            "icon": "mdi:account-group",
            **_build_state_options(f"{root}/state", "value_json.meeting"),
        },
        # Home Assistant stores the title. Nothing subscribes to its topic, so typing starts no
        # meeting.
        "meeting_title": {
            "platform": "text",
            "icon": "mdi:format-title",
            "command_topic": f"{root}/meeting/title",
            "max": MAX_TITLE_LENGTH,
            "optimistic": True,
            # Initializes the state to "" instead of "unknown".
            **_build_state_options(f"{root}/state", "this.state if has_value(entity_id) else ''"),
        },
        "start_meeting": {**command, "icon": "mdi:record", "command_template": start},
        **{
            f"{action}_meeting": {**command, "icon": icon, "payload_press": action.upper()}
            for action, icon in _MEETING_ICONS.items()
        },
    }


def _build_speech_entities(root: str, published: tuple[str, ...]) -> dict[str, Component]:
    # Disabled by default, because Home Assistant's recorder would store the transcripts.
    text = {"platform": "sensor", "icon": "mdi:text", "enabled_by_default": False}
    truncated_text = f"value_json.text | truncate({MAX_STATE_LENGTH}, true, '…', 0)"
    entities: dict[str, Component] = {}
    if "speech" in published:
        entities["speech"] = {
            "platform": "binary_sensor",
            "device_class": "sound",
            "icon": "mdi:waveform",
            **_build_state_options(f"{root}/readings", "'ON' if value_json.speech else 'OFF'"),
        }
    if "phrase" in published:
        attributes = {key: f"value_json.{key}" for key in ("text", "end", "language", "confidence")}
        entities["last_phrase"] = text | _build_state_options(
            f"{root}/phrase", truncated_text, **attributes
        )
    if "draft" in published:
        entities["caption"] = text | _build_state_options(f"{root}/caption", "value_json.text")
    return entities


def _build_event_entity(root: str, trigger_ids: list[str]) -> Component:
    # Automations' triggers use these topics too. Home Assistant would log the whole payload of an
    # unknown event type.
    is_listed = "value_json.trigger in this.attributes.event_types"
    event = "dict(value_json, event_type=value_json.trigger) | to_json"
    return {
        "platform": "event",
        "icon": "mdi:account-voice",
        "event_types": trigger_ids,
        **_build_state_options(
            f"{root}/trigger/+", f"{event} if {is_listed} and {_IS_RECENT_TEMPLATE} else ''"
        ),
    }


def _build_device_trigger(root: str, trigger_id: str) -> Component:
    return {
        "platform": "device_automation",
        "automation_type": "trigger",
        "type": "said",
        "subtype": trigger_id,
        "topic": f"{root}/trigger/{trigger_id}",
        "value_template": "{{ 'fresh' if " + _IS_RECENT_TEMPLATE + " else 'late' }}",
        "payload": "fresh",
    }
