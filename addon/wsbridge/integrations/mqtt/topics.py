"""Maps events to each source's topics, and its `set` topics to commands."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import Draft, Event, Finalized, Phrase, Speech
from wsbridge.core.privacy import LOCAL, TRIGGERS
from wsbridge.formats.payloads import build_phrase_payload, format_iso_time
from wsbridge.integrations.mqtt.bridge import RETAINED_COMMAND_REASON, MqttBridge
from wsbridge.integrations.mqtt.events import SourceClaimed
from wsbridge.integrations.mqtt.outbox import MqttOutbox
from wsbridge.integrations.mqtt.outbox_store import DurableMessage
from wsbridge.integrations.mqtt.switch import parse_switch, unwrap_payload
from wsbridge.meetings.commands import MeetingCommand, parse_command
from wsbridge.meetings.events import MeetingChanged
from wsbridge.meetings.service import MeetingService
from wsbridge.pipeline.source import MAX_DELAY_SECONDS, SourcePipeline
from wsbridge.triggers.dialog import MAX_HOLD_SECONDS
from wsbridge.triggers.events import Answer, TriggerDropped, Triggered
from wsbridge.triggers.questions import QuestionHandler
from wsbridge.triggers.service import MAX_AGE_SECONDS
from wsbridge.words import Word

log = logging.getLogger(__name__)


class MqttTopics:
    def __init__(
        self,
        mqtt: MqttBridge,
        outbox: MqttOutbox,
        pipelines: Mapping[str, SourcePipeline],
        questions: QuestionHandler,
        meetings: MeetingService,
        bus: EventBus,
        clock: Clock,
        forward_trigger: Callable[[Triggered, Callable[[dict[str, Any]], None]], None],
    ) -> None:
        """`forward_trigger(event, publish)` may defer a trigger, and add fields to its payload."""
        self._mqtt, self._pipelines, self._clock = mqtt, pipelines, clock
        self._outbox, self._questions, self._meetings = outbox, questions, meetings
        self._enabled_topics = mqtt.config.publish
        self._can_publish_answers = not {"phrase", "answer"}.isdisjoint(mqtt.config.publish)
        mqtt.subscribe_command(
            "meeting", self._execute_meeting_command, self._pause_for_retained_command
        )
        mqtt.subscribe_command("ask", self._start_question)
        mqtt.subscribe_command("hold", self._set_hold)
        bus.subscribe(Event, self._publish_event, LOCAL)
        if "trigger" in self._enabled_topics:
            bus.subscribe(
                Triggered,
                lambda event: forward_trigger(event, partial(self._publish_trigger, event)),
                TRIGGERS,
            )

    def _publish_event(self, event: Event) -> None:
        slug = event.source
        match event:
            case Phrase() if "phrase" in self._enabled_topics:
                self._enqueue_text(slug, "phrase", self._build_phrase_payload(event))
            case Finalized() if "words" in self._enabled_topics:
                payload = {"source": slug, "phrase_id": event.phrase_id, "text": event.text}
                self._enqueue_text(slug, "words", payload)
            case Draft() if "draft" in self._enabled_topics:
                self._mqtt.publish(slug, "draft", {"source": slug, "text": event.text})
            case Speech() | SourceClaimed() if "speech" in self._enabled_topics:
                is_active = (
                    event.active if isinstance(event, Speech) else self._pipelines[slug].is_speaking
                )
                self._mqtt.publish(slug, "speech", "ON" if is_active else "OFF")
            case Answer():
                self._publish_answer(event)
            case TriggerDropped(id=str(), trigger=trigger):
                log.warning(
                    "Dropped the trigger %s after %g s: the broker is unreachable",
                    trigger.id,
                    MAX_AGE_SECONDS,
                )
            case MeetingChanged():
                self._publish_meeting_change(event)

    def _enqueue_text(self, slug: str, name: str, payload: Mapping[str, object]) -> None:
        """Queue `payload` with the age limit `MAX_DELAY_SECONDS`, which exceeds a trigger's."""
        age = self._pipelines[slug].excess_delay_seconds - (MAX_DELAY_SECONDS - MAX_AGE_SECONDS)
        self._mqtt.enqueue_message(slug, name, dict(payload), age)

    def _build_phrase_payload(self, phrase: Phrase) -> dict[str, object]:
        area = self._pipelines[phrase.source].config.area
        return build_phrase_payload(
            phrase.shift_times(self._clock.wall_offset), phrase.source, area
        )

    def _publish_trigger(self, event: Triggered, fields: dict[str, Any]) -> None:
        slug, trigger = event.source, event.trigger
        payload = {
            "id": event.id,
            "trigger": trigger.id,
            "source": slug,
            "area": self._pipelines[slug].config.area,
            "text": event.text,
            "slots": event.slots,
            "speaker": event.speaker,
            "time": format_iso_time(event.time + self._clock.wall_offset),
            **fields,
        }
        if trigger.alert or trigger.dictation:
            topic, spoken_time = (
                f"{slug}/trigger/{trigger.id}",
                event.time + self._clock.wall_offset,
            )
            message = DurableMessage(topic, payload | {"alert": trigger.alert}, spoken_time)
            self._outbox.add_message(event.id, message)
            return
        age = self._clock.monotonic() - event.time
        dropped = TriggerDropped(event.id, trigger, source=slug)
        self._mqtt.enqueue_message(slug, f"trigger/{trigger.id}", payload, age, dropped)

    def _publish_answer(self, answer: Answer) -> None:
        slug, now = answer.source, self._clock.monotonic()
        words = answer.words if self._can_publish_answers else ()
        # An empty answer is a phrase of one empty word, spoken now.
        phrase = Phrase(
            words or (Word("", now, now, 0),),
            answer.id,
            answer.language,
            answer.identification.speaker if words else None,
            source=slug,
        )
        payload = self._build_phrase_payload(phrase) | ({} if words else {"words": []})
        reason = answer.reason or (None if words else "withheld")
        payload |= {"request": answer.request, "reason": reason}
        self._mqtt.enqueue_message(
            slug, "answer", payload, 0 if answer.is_dictated else now - phrase.end
        )

    def _publish_meeting_change(self, event: MeetingChanged) -> None:
        meeting = event.meeting
        payload = {
            "event": event.change,
            "id": meeting.id,
            "title": meeting.title,
            "sources": list(meeting.sources),
            "channels": list(meeting.channels),
            "start": format_iso_time(meeting.started),
            "seconds": round(event.seconds, 1),
            "reason": event.reason,
        }
        for slug in meeting.sources:
            if slug in self._pipelines:  # A meeting-only source has no topics.
                self._mqtt.enqueue_message(slug, "meeting", payload)

    def _execute_meeting_command(self, slug: str, payload: str) -> None:
        try:
            self._meetings.execute_command(slug, _parse_meeting_command(payload))
        except ValueError as error:
            self._mqtt.enqueue_message(slug, "meeting", {"event": "refused", "reason": str(error)})
            raise

    def _pause_for_retained_command(self, slug: str, payload: str) -> None:
        """Pause for a retained PAUSE or STOP, which may belong to an earlier meeting."""
        if _parse_meeting_command(payload).action not in ("pause", "stop"):
            raise ValueError(RETAINED_COMMAND_REASON)
        if self._meetings.get_running_meeting(slug):
            self._meetings.execute_command(slug, MeetingCommand("pause"))

    def _set_hold(self, slug: str, payload: str) -> None:
        is_number = payload.strip('"')[:1].isdigit()  # `1` is a duration in seconds.
        if not is_number and (is_on := parse_switch(payload)) is not None:
            payload = str(MAX_HOLD_SECONDS if is_on else 0)
        self._questions.set_hold(slug, payload)

    def _start_question(self, slug: str, payload: str) -> None:
        self._questions.start_question(slug, payload)
        if not self._can_publish_answers:
            log.warning("The answer will be empty: mqtt.publish has neither phrase nor answer")


def _parse_meeting_command(payload: str) -> MeetingCommand:
    if (is_on := parse_switch(payload)) is not None:
        return MeetingCommand("start" if is_on else "stop")
    text = unwrap_payload(payload)
    return parse_command("pause" if text.lower() == "paused" else text)
