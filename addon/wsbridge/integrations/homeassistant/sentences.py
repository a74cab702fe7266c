"""Triggers that Home Assistant automations register over MQTT.

An automation registers its sentences whenever this service comes online. They are then matched like
the config's triggers, with the same holds, verification and deduplication.

A deleted automation sends nothing, and polling would flood its traces. One with
`confirms_matches` is therefore asked to register again when its trigger fires, or when the
WebSocket API reports its absence.
"""

import asyncio
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from paho.mqtt.client import MQTTMessage
from voluptuous import Invalid

from wsbridge.asr.settings import AUTO
from wsbridge.core.bus import EventBus
from wsbridge.core.schema import Section
from wsbridge.core.validators import Flag, Text
from wsbridge.integrations.homeassistant.events import AutomationsChanged
from wsbridge.integrations.homeassistant.exposure import find_violations
from wsbridge.integrations.mqtt.bridge import MAX_COMMAND_BYTES, MqttBridge
from wsbridge.integrations.mqtt.client import MAX_PACKET_BYTES
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.assist.safety import list_security_terms
from wsbridge.triggers.events import Triggered
from wsbridge.triggers.service import MAX_AGE_SECONDS, TriggerService
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.text.language_guess import list_likely_languages

log = logging.getLogger(__name__)

MAX_AUTOMATIONS = 500
_REREGISTRATION_TIMEOUT_SECONDS = 30.0
_DELETION_TIMEOUT_SECONDS = 1.0
_BATCH_SECONDS = 0.1  # coalesces a burst of registrations, as each update parses them all


@dataclass(frozen=True, kw_only=True)
class Registration:
    automation: Annotated[str, Text()]
    trigger: Annotated[TriggerConfig, Section(TriggerConfig)]
    # Whether it registers again when asked for its trigger's id, which shows that it still exists
    confirms_matches: Annotated[bool, Flag()] = False


class AutomationSentences:
    def __init__(
        self,
        mqtt: MqttBridge,
        sources: Sequence[SourceConfig],
        triggers: TriggerService,
        bus: EventBus,
    ) -> None:
        self._mqtt, self._triggers = mqtt, triggers
        self._sources = {source.slug: source for source in sources}
        self._by_automation: dict[str, TriggerConfig] = {}
        self._confirming_names: set[str] = set()  # The automations with `confirms_matches`
        self._expiry_timers: dict[str, asyncio.TimerHandle] = {}  # By automation
        self._deferred: dict[str, list[Callable[[], None]]] = {}  # Publications, by trigger id
        self._batch_timer: asyncio.TimerHandle | None = None
        self._mqtt.connection.subscribe(self._build_topic("set"), self._handle_registration)
        bus.subscribe(AutomationsChanged, self._handle_automations_change)

    def request_sentences(self) -> None:
        """Ask every automation to register again, and remove those that do not."""
        self._request_registration("", _REREGISTRATION_TIMEOUT_SECONDS)

    def forward_trigger(self, event: Triggered, publish: Callable[[dict[str, Any]], None]) -> None:
        """Call `publish(additional payload fields)`, and check that its automation still exists.

        If phrases are withheld from the broker, the call waits for that check.
        """
        trigger_id = event.trigger.id
        if all(trigger.id != trigger_id for trigger in self._triggers.automation_triggers):
            publish({})
            return
        if is_confirmable := self._is_confirmable(trigger_id):
            self._request_registration(trigger_id, MAX_AGE_SECONDS)
        fields = self._classify_command(event)
        if "phrase" in self._mqtt.config.publish or not is_confirmable:
            publish(fields)
        else:
            self._deferred.setdefault(trigger_id, []).append(partial(publish, fields))

    def _is_confirmable(self, trigger_id: str) -> bool:
        names = {name for name, trigger in self._by_automation.items() if trigger.id == trigger_id}
        return names <= self._confirming_names

    def _classify_command(self, event: Triggered) -> dict[str, Any]:
        """Return the payload fields that `assist.yaml` needs to refuse its slot `command`."""
        if not isinstance(command := event.slots.get("command"), str):
            return {}
        code, assist_triggers = self._sources[event.source].language, self._triggers.assist_triggers
        entities = assist_triggers[0].vocabulary.entities if assist_triggers else ()
        terms = {
            term
            for item in (list_likely_languages(command) if code == AUTO else [code])
            for term in list_security_terms(command, entities, get_language(item))
        }
        return {"security_terms": sorted(terms)}

    def _handle_automations_change(self, event: AutomationsChanged) -> None:
        """Confirm each removal over MQTT, since a registrant may belong to another installation."""
        missing_names = self._by_automation.keys() - event.entity_ids
        for trigger_id in {self._by_automation[name].id for name in missing_names}:
            if self._is_confirmable(trigger_id):
                self._request_registration(trigger_id, _DELETION_TIMEOUT_SECONDS)

    def _request_registration(self, trigger_id: str, timeout_seconds: float) -> None:
        """Remove the automations of `trigger_id` (empty: all) unless they register in time."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout_seconds
        for name, trigger in self._by_automation.items():
            timer = self._expiry_timers.get(name)
            if trigger_id in ("", trigger.id) and (not timer or deadline < timer.when()):
                if timer:
                    timer.cancel()
                self._expiry_timers[name] = loop.call_at(deadline, self._remove_automation, name)
        self._mqtt.connection.publish(self._build_topic("get"), trigger_id)

    def _remove_automation(self, name: str) -> None:
        log.info("Removed the sentences of %.100r, which did not answer", name)
        self._set_trigger(name, None)

    def _handle_registration(self, message: MQTTMessage) -> None:
        name = None
        try:
            if message.retain:
                raise ValueError("The message is retained, so it may be old.")
            if len(message.payload) > MAX_PACKET_BYTES // 2:  # The client may have truncated it
                raise ValueError(f"The message is longer than {MAX_COMMAND_BYTES} bytes.")
            if isinstance(payload := json.loads(message.payload), dict):
                name = payload.get("automation")
                trigger = payload.get("trigger")
                if isinstance(trigger, dict) and trigger.get("sources") == []:
                    del trigger["sources"]  # a blueprint's optional input that was left empty
            if len(message.payload) > MAX_COMMAND_BYTES:
                raise ValueError(f"The sentences total more than {MAX_COMMAND_BYTES} bytes.")
            self._register_sentences(Section(Registration)(payload))
        except Invalid as error:
            self._publish_refusal(name, _describe_error(error))
        except (ValueError, RecursionError) as error:
            self._publish_refusal(name, str(error))

    def _register_sentences(self, registration: Registration) -> None:
        name, trigger = registration.automation, registration.trigger
        own_slugs = tuple(slug for slug in trigger.sources if slug in self._sources)
        if not self._sources or (trigger.sources and not own_slugs):
            self._set_trigger(name, None)  # the sources belong to another instance
            return
        if "trigger" not in self._mqtt.config.publish:
            raise ValueError("Add trigger to mqtt.publish in the wsbridge config.")
        if trigger.meeting:
            raise ValueError("Only a trigger in the config can command a meeting.")
        if any(trigger.id == configured.id for configured in self._triggers.config_triggers):
            raise ValueError(f"The config already has a trigger '{trigger.id}'.")
        if name not in self._by_automation and len(self._by_automation) >= MAX_AUTOMATIONS:
            raise ValueError(f"At most {MAX_AUTOMATIONS} automations can have sentences.")
        self._set_trigger(name, replace(trigger, sources=own_slugs))
        self._confirming_names.discard(name)
        if registration.confirms_matches:
            self._confirming_names.add(name)
        for publish in self._deferred.pop(trigger.id, ()):
            publish()

    def _set_trigger(self, name: str, trigger: TriggerConfig | None) -> None:
        if timer := self._expiry_timers.pop(name, None):
            timer.cancel()
        if trigger == self._by_automation.get(name):
            return
        if trigger:
            self._by_automation[name] = trigger
        else:
            del self._by_automation[name]
            self._confirming_names.discard(name)
        if not self._batch_timer:
            self._batch_timer = asyncio.get_running_loop().call_later(
                _BATCH_SECONDS, self._apply_triggers
            )

    def _apply_triggers(self) -> None:
        self._batch_timer = None
        # Automations with the same sentences share an id, and with it one trigger.
        triggers = tuple({trigger.id: trigger for trigger in self._by_automation.values()}.values())
        for trigger_id in self._deferred.keys() - {trigger.id for trigger in triggers}:
            log.warning("Dropped the trigger %s: its automation did not answer", trigger_id)
            del self._deferred[trigger_id]
        try:
            self._triggers.set_automation_triggers(triggers)
        except Invalid as error:
            _, index, *_ = error.path
            assert isinstance(index, int)
            self._refuse_triggers({triggers[index].id: _describe_error(error)})
            return
        if "phrase" not in self._mqtt.config.publish:
            violations = find_violations(self._triggers.automation_triggers)
            if reasons := {trigger.id: reason for trigger, reason in violations}:
                # Refused triggers are removed before the event loop resumes, so they never match.
                allowed = tuple(trigger for trigger in triggers if trigger.id not in reasons)
                self._triggers.set_automation_triggers(allowed)
                self._refuse_triggers(reasons)

    def _refuse_triggers(self, reasons_by_id: dict[str, str]) -> None:
        for name, trigger in list(self._by_automation.items()):
            if trigger.id in reasons_by_id:
                self._publish_refusal(name, reasons_by_id[trigger.id])
                self._set_trigger(name, None)

    def _publish_refusal(self, name: object, reason: str) -> None:
        log.warning("Refused the sentences of %.100r: %s", name, reason)
        refusal = json.dumps({"automation": name, "reason": reason})
        self._mqtt.connection.publish(self._build_topic("refused"), refusal)

    def _build_topic(self, name: str) -> str:
        return self._mqtt.build_topic("bridge", "sentences", name)


def _describe_error(error: Invalid) -> str:
    match error.path:
        case [*_, "sentences", int(index)]:
            return f"Sentence {index + 1}: {error.msg}"
        case [*_, key]:
            return f"{key}: {error.msg}"
    return error.msg
