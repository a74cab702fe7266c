"""Keeps Assist's sentences up to date, and sends it the commands that match them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from json import dumps
from typing import Any
from uuid import uuid4

from wsbridge.asr.settings import ModelConfig
from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.health import HealthRegistry
from wsbridge.core.normalization import normalize_text
from wsbridge.core.privacy import LOCAL, TRIGGERS
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.integrations.homeassistant.assist.client import (
    AuthorizationError,
    Client,
    HomeAssistantError,
    connect,
)
from wsbridge.integrations.homeassistant.assist.execution import Outcome, execute_command, warm_up
from wsbridge.integrations.homeassistant.assist.feedback import Feedback
from wsbridge.integrations.homeassistant.assist.home import CHANGE_EVENTS, Home, fetch_home
from wsbridge.integrations.homeassistant.events import AutomationsChanged
from wsbridge.integrations.homeassistant.settings import HomeAssistantConfig
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.assist.sentences import build_assist_triggers
from wsbridge.triggers.assist.trigger import AssistTrigger
from wsbridge.triggers.events import Answer, AssistCommand, AssistResult, NearMiss
from wsbridge.triggers.service import TriggerService

log = logging.getLogger(__name__)

HEALTH_PART = "Assist"
_RETRY_SECONDS = 3.0
_AUTHORIZATION_RETRY_SECONDS = 3600.0  # Home Assistant can ban an address after failed logins.
_DEBOUNCE_SECONDS = 1.0  # Also covers the delay from a registry entry to its state
_REFRESH_SECONDS = 60.0  # Entities without a unique id change without an event.
_AUTOMATIONS_TEMPLATE = (
    "{{ states.automation | selectattr('state', 'eq', 'on') | map(attribute='entity_id') | list }}"
)


class AssistService(Component):
    """Does nothing, and opens no connection, unless `config.intents_enabled` is set."""

    def __init__(
        self,
        config: HomeAssistantConfig,
        sources: Sequence[SourceConfig],
        model: ModelConfig,
        base_topic: str,
        triggers: TriggerService,
        bus: EventBus,
        clock: Clock,
        health: HealthRegistry,
        tasks: TaskSupervisor,
    ) -> None:
        self._config, self._sources, self._model = config, sources, model
        self._base_topic, self._triggers = base_topic, triggers
        self._bus, self._clock, self._health, self._tasks = bus, clock, health, tasks
        self.home: Home | None = None
        self._client: Client | None = None
        self._feedback = Feedback(triggers.questions)
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # By source
        self._follow_ups: dict[str | int, tuple[AssistTrigger, str]] = {}  # By request id
        if config.intents_enabled:
            health.set_error(HEALTH_PART, None)
            # Like a trigger, a command also works while a meeting is paused.
            bus.subscribe(AssistCommand, self._handle_command, TRIGGERS)
            bus.subscribe(Answer, self._handle_answer, LOCAL)
            bus.subscribe(NearMiss, self._handle_near_miss, LOCAL)

    async def start(self) -> None:
        if self._config.intents_enabled:
            self._tasks.spawn_task(self._maintain_connection())

    async def _maintain_connection(self) -> None:
        while True:
            try:
                async with connect(self._config) as client:
                    await self._track_changes(client)
            except HomeAssistantError as error:
                self._report_error(str(error))
                if isinstance(error, AuthorizationError):
                    await asyncio.sleep(_AUTHORIZATION_RETRY_SECONDS)
            except Exception as error:  # An unexpected response format must not stop recognition.
                log.debug("Reading Home Assistant's registries failed", exc_info=True)
                self._report_error(f"A response could not be read: {type(error).__name__}.")
                await asyncio.sleep(_REFRESH_SECONDS)
            await asyncio.sleep(_RETRY_SECONDS)

    def _report_error(self, message: str) -> None:
        if self._health.parts[HEALTH_PART] != message:
            log.warning("Assist: %s", message)
        self._health.set_error(HEALTH_PART, message)

    async def _track_changes(self, client: Client) -> None:
        """Run until a request fails, as it does once the connection is lost."""
        changed = asyncio.Event()
        client.reader.add_done_callback(lambda _: changed.set())
        for name in CHANGE_EVENTS:
            await client.subscribe("subscribe_events", lambda _: changed.set(), event_type=name)
        await client.subscribe(
            "render_template", self._handle_automations, template=_AUTOMATIONS_TEMPLATE
        )
        try:
            while True:
                changed.clear()
                await self._apply_home(
                    client, await fetch_home(client, self._sources, self._base_topic)
                )
                if not self._client:
                    log.info("Assist is connected")
                self._client = client
                self._health.set_error(HEALTH_PART, None)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _REFRESH_SECONDS)
                await asyncio.wait([client.reader], timeout=_DEBOUNCE_SECONDS)
        finally:
            self._client = None

    def _handle_automations(self, event: dict[str, Any]) -> None:
        self._bus.publish(AutomationsChanged(frozenset(event.get("result", ()))))

    async def _apply_home(self, client: Client, home: Home) -> None:
        previous, config = self.home, self._config
        triggers = self._triggers.assist_triggers
        if is_changed := not previous or previous.vocabulary != home.vocabulary:
            triggers = await asyncio.to_thread(
                build_assist_triggers,
                *(home.vocabulary, self._sources, self._model),
                *(config.prefixes, config.allow_security_sensitive),
            )
        # Home Assistant warms up during the compilation. A failure only delays the first command.
        warm_ups = asyncio.gather(
            *(warm_up(client, trigger) for trigger in triggers if is_changed or not self._client),
            return_exceptions=True,
        )
        if is_changed:
            await self._triggers.set_assist_triggers(triggers)
            log.info("Assist has %d exposed entities", len(home.vocabulary.entities))
        await warm_ups
        self.home = home
        for slug, location in home.locations.items():
            if not previous or previous.locations[slug].area_name != location.area_name:
                log.info("Assist: the area of %s is %s", slug, location.area_name or "not set")

    def _handle_command(self, command: AssistCommand, conversation_id: str | None = None) -> None:
        self._tasks.spawn_task(self._run_command(command, conversation_id))

    def _handle_answer(self, answer: Answer) -> None:
        if (follow_up := self._follow_ups.pop(answer.request, None)) and answer.words:
            trigger, conversation_id = follow_up
            command = AssistCommand(
                *(trigger, answer.text, answer.text, False),
                *(answer.words[0].start, answer.words[-1].end),
                source=answer.source,
                audio_origin=answer.audio_origin,
            )
            self._handle_command(command, conversation_id)

    def _handle_near_miss(self, miss: NearMiss) -> None:
        """Reply to `miss` only if it begins with a prefix; other speech may be conversation."""
        client, home, trigger = self._client, self.home, miss.trigger
        if client and home and isinstance(trigger, AssistTrigger) and self._config.replies_enabled:
            is_held = self._triggers.questions.dialogs[miss.source].is_suppressed
            prefixes = tuple(map(normalize_text, trigger.prefixes))
            if normalize_text(miss.text).startswith(prefixes) and not is_held(
                miss.start, miss.time
            ):
                self._tasks.spawn_task(
                    self._feedback.speak_text(client, home, miss.source, trigger.miss_reply)
                )

    async def _run_command(self, command: AssistCommand, conversation_id: str | None) -> None:
        async with self._locks[command.source]:  # Serializes the commands of one source
            client, home = self._client, self.home
            outcome = Outcome(False, "Not sent, since Home Assistant is not connected.")
            try:
                if client and home:
                    outcome = await execute_command(
                        client, home, command, self._clock, conversation_id
                    )
            except HomeAssistantError as error:
                outcome = Outcome(False, str(error))
            except (LookupError, TypeError, ValueError) as error:
                outcome = Outcome(False, f"A response could not be read: {type(error).__name__}.")
        if not outcome.is_reply:
            log.warning("Assist, a command from %s: %s", command.source, outcome.message)
        self._bus.publish(
            AssistResult(
                *(command.trigger, command.text, outcome.is_success, outcome.message),
                *(command.start, command.time),
                source=command.source,
                audio_origin=command.audio_origin,
            )
        )
        if client and home and outcome.is_reply:
            await self._report_outcome(client, home, command, outcome)

    async def _report_outcome(
        self, client: Client, home: Home, command: AssistCommand, outcome: Outcome
    ) -> None:
        slug, feedback = command.source, self._feedback
        if self._config.chime and outcome.is_action:
            await feedback.play_chime(client, home, slug, self._config.chime)
        elif self._config.replies_enabled:
            was_spoken = await feedback.speak_text(client, home, slug, outcome.message)
            if was_spoken and outcome.conversation_id:
                request = f"assist-{uuid4().hex}"
                self._follow_ups[request] = command.trigger, outcome.conversation_id
                self._triggers.questions.start_question(slug, dumps({"request": request}))
