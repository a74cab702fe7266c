"""Runs one command, after checking how Home Assistant itself would interpret it."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from wsbridge.core.clock import Clock
from wsbridge.integrations.homeassistant.assist.client import Client
from wsbridge.integrations.homeassistant.assist.home import DRY_RUN_COMMAND, Home
from wsbridge.triggers.assist.safety import AUTOMATION_INTENT, is_security_sensitive
from wsbridge.triggers.assist.sentences import is_supported
from wsbridge.triggers.assist.trigger import AssistTrigger
from wsbridge.triggers.assist.vocabulary import Entity
from wsbridge.triggers.events import AssistCommand
from wsbridge.triggers.service import MAX_AGE_SECONDS
from wsbridge.triggers.text.language import get_language

_AGENT_ID = "conversation.home_assistant"
_LATE_MESSAGE = f"Not sent, since it would have run over {MAX_AGE_SECONDS:g} s after it was said."


@dataclass(frozen=True)
class Outcome:
    is_success: bool
    message: str = field(repr=False)  # Assist's reply, or why the command was not sent
    is_reply: bool = False
    is_action: bool = False
    conversation_id: str | None = None  # Set if the reply is a question


async def warm_up(client: Client, trigger: AssistTrigger) -> None:
    """Preload the language in Home Assistant, to reduce the first command's latency."""
    examples = [text for texts in trigger.examples.values() for text in texts]
    sentences = examples[:2] or [""]
    await client.send_request(
        DRY_RUN_COMMAND, sentences=sentences, language=trigger.assist_language
    )


async def execute_command(
    client: Client, home: Home, command: AssistCommand, clock: Clock, conversation_id: str | None
) -> Outcome:
    """Execute `command` if a dry run confirms its interpretation within `MAX_AGE_SECONDS`."""
    deadline, location = command.time + MAX_AGE_SECONDS, home.locations[command.source]
    context = {"language": command.trigger.assist_language, "device_id": location.device_id}
    try:
        async with asyncio.timeout(deadline - clock.monotonic()):
            dry_run = await client.send_request(
                DRY_RUN_COMMAND, sentences=[command.sentence], **context
            )
    except TimeoutError:
        return Outcome(False, _LATE_MESSAGE)
    [interpretation] = dry_run["results"]
    # Assist's fallback matching cannot be checked.
    if not (interpretation and interpretation["match"]):
        hint = "" if location.area_name else " The source has no device with an area there."
        return Outcome(False, f"Not sent, since Home Assistant has no such command.{hint}")
    if refusal := _check_interpretation(interpretation, home, command):
        return Outcome(False, refusal)
    if clock.monotonic() > deadline:
        return Outcome(False, _LATE_MESSAGE)

    result = await client.send_request(
        "conversation/process",
        text=command.sentence,
        agent_id=_AGENT_ID,
        conversation_id=conversation_id,
        **context,
    )
    response = result["response"]
    reply = response["speech"].get("plain", {}).get("speech", "").strip()
    is_question = result.get("continue_conversation") or reply.endswith(("?", "？"))
    return Outcome(
        response["response_type"] != "error",
        reply,
        is_reply=True,
        is_action=bool(
            response["response_type"] == "action_done" and response["data"].get("success")
        ),
        conversation_id=result["conversation_id"] if is_question else None,
    )


def _check_interpretation(
    interpretation: dict[str, Any], home: Home, command: AssistCommand
) -> str | None:
    """Return why the command must not be sent, or None.

    Home Assistant's sentences or entities may differ from those that `command` was matched with.
    """
    intent = interpretation.get("intent", {}).get("name", AUTOMATION_INTENT)
    if not is_supported(intent):
        return "Not sent, since timers are not supported."
    known = home.vocabulary.entities_by_id
    targets = [  # An entity that is new since the last update may be an entrance.
        known.get(entity_id) or Entity(entity_id, device_class="door")
        for entity_id in interpretation.get("targets", ())
    ]
    if interpretation.get("source") == "custom":  # A custom intent can have arbitrary effects.
        targets.append(Entity("script.custom"))
    language = get_language(command.trigger.assist_language.partition("-")[0])
    if not command.is_sensitive and is_security_sensitive(
        intent, targets, command.sentence, language
    ):
        return "Not sent, since it would unlock, disarm or open an entrance, or start a recording."
    return None
