"""Fires triggers from the detections of all sources."""

import asyncio
import logging
import math
from uuid import uuid4

from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import AudioEvent, Finalized, Phrase, PhraseRejected, Speech, Utterance
from wsbridge.core.privacy import TRIGGERS
from wsbridge.core.tasks import Component, TaskSupervisor
from wsbridge.inference.client import InferenceClient, SecondPassClient
from wsbridge.pipeline.settings import SourceConfig, SourceNames
from wsbridge.pipeline.speaker_service import Identification, SpeakerService
from wsbridge.triggers.alerts import AlertHandler
from wsbridge.triggers.answers import AnswerTranscriber
from wsbridge.triggers.assist.trigger import PREFIX_SLOT, AssistTrigger, get_command_text
from wsbridge.triggers.deduplication import Detection, DetectionDeduplicator
from wsbridge.triggers.detector import TriggerDetector
from wsbridge.triggers.dictation_triggers import DictationHandler
from wsbridge.triggers.events import (
    AssistCommand,
    NearMiss,
    TriggerDropped,
    Triggered,
    TriggersReloaded,
)
from wsbridge.triggers.grammar.results import Match, Miss
from wsbridge.triggers.lists import ListConfig
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.pending_alerts import PendingAlertStore
from wsbridge.triggers.pending_dictations import PendingDictationStore
from wsbridge.triggers.questions import QuestionHandler
from wsbridge.triggers.registry import TriggerRegistry
from wsbridge.triggers.resolution import resolve_triggers, set_default_sources
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.triggers.verification.search import GrammarSearcher

log = logging.getLogger(__name__)

MAX_AGE_SECONDS = 5.0  # Maximum time from the end of the speech; a later trigger is dropped
_POLL_SECONDS = 0.02
_DIALOG_REASON = "A hold was active, or a question awaited its answer."
_DICTATION_REASON = "It was part of a dictation."


class TriggerService(Component):
    def __init__(
        self,
        triggers: tuple[TriggerConfig, ...],
        lists: tuple[ListConfig, ...],
        sources: tuple[SourceConfig, ...],
        model: ModelConfig,
        recognizer: InferenceClient,
        bus: EventBus,
        clock: Clock,
        tasks: TaskSupervisor,
        second_pass: SecondPassClient | None = None,
        speakers: SpeakerService | None = None,
        pending_alerts: PendingAlertStore | None = None,
        pending_dictations: PendingDictationStore | None = None,
    ) -> None:
        self._speakers = speakers or SpeakerService()
        self.config_triggers, self._lists = triggers, lists
        self.automation_triggers: tuple[TriggerConfig, ...] = ()
        self.assist_triggers: tuple[AssistTrigger, ...] = ()
        self.registry = TriggerRegistry(triggers, sources, model)
        self._searcher = GrammarSearcher(recognizer, second_pass)
        answers = AnswerTranscriber(
            model, recognizer, self._searcher, lambda slug: self._detectors[slug].phrases
        )
        self.questions = QuestionHandler(
            sources, answers.transcribe_answer, self._identify_speaker, bus, clock, tasks
        )
        self._sources, self._model = sources, model
        self._bus, self._clock, self._tasks = bus, clock, tasks
        self._deduplicator = DetectionDeduplicator()
        self._pending_alerts = pending_alerts
        self._alerts = AlertHandler(self._fire_triggers, bus, clock, pending_alerts)
        self._dictations = DictationHandler(
            self.questions.recorders, bus, clock, pending_dictations
        )
        self._poll_timer: asyncio.TimerHandle | None = None
        self._last_fired: dict[str, float] = {}
        self._detectors = detectors = {
            source.slug: TriggerDetector(
                source,
                lambda: self.registry,
                self._searcher,
                self._handle_detection,
                self._speakers,
                bus.timelines[source.slug],
            )
            for source in sources
        }
        for event_type in (Speech, Finalized, Phrase, PhraseRejected, AudioEvent):
            bus.subscribe(event_type, lambda e: detectors[e.source].handle_event(e), TRIGGERS)

    async def start(self) -> None:
        if self._pending_alerts:
            self._recover_alerts(self._pending_alerts)
        self._dictations.recover_dictations(self.config_triggers)
        self._tasks.spawn_task(self._warm_up(self.registry))
        for detector in self._detectors.values():
            self._tasks.spawn_task(detector.run())

    async def stop(self) -> None:
        try:
            for detector in self._detectors.values():
                await detector.flush()
        finally:  # Also runs if a verification exceeds the shutdown timeout
            self._alerts.flush()
            for recorder in self.questions.recorders.values():
                recorder.finish_dictation()
        for detection in self._deduplicator.take_best_detections(self._clock.monotonic(), {}):
            self._fire_triggers(detection)

    def has_pending_meeting_command(self, slug: str) -> bool:
        """Whether speech that has ended at this source may still pause or stop a meeting."""
        is_undecided = self._detectors[slug].is_awaiting_decision(self._clock.monotonic())
        return (is_undecided or self._deduplicator.is_waiting) and any(
            trigger.interrupts_meeting and trigger.applies_to(slug)
            for trigger in self.config_triggers
        )

    def set_config_triggers(
        self, triggers: tuple[TriggerConfig, ...], lists: tuple[ListConfig, ...]
    ) -> None:
        """Raise `Invalid`, and change nothing, if an automation's sentence does not fit `lists`.

        The running sources keep their `accept_commands`, whatever the file now says about them.
        """
        resolve_triggers(self.automation_triggers, lists, SourceNames(self._sources))
        self.config_triggers, self._lists = set_default_sources(triggers, self._sources), lists
        self.set_automation_triggers(self.automation_triggers)
        self._bus.publish(TriggersReloaded())

    def set_automation_triggers(self, triggers: tuple[TriggerConfig, ...]) -> None:
        """Replace the triggers that are not in the config. An invalid sentence raises `Invalid`."""
        self.automation_triggers = resolve_triggers(
            triggers, self._lists, SourceNames(self._sources)
        )
        self.registry = self._create_registry()
        self._tasks.spawn_task(self._warm_up(self.registry))

    async def set_assist_triggers(self, triggers: tuple[AssistTrigger, ...]) -> None:
        """Compile a registry with `triggers`. The previous one stays in use until then."""
        self.assist_triggers, previous = triggers, self.registry
        await self._warm_up(registry := self._create_registry())
        if self.registry is previous:  # Otherwise a newer registry already includes `triggers`.
            self.registry = registry

    def _recover_alerts(self, store: PendingAlertStore) -> None:
        """Fire, without text, the alerts that were pending when the previous run was killed."""
        alerts = {trigger.id: trigger for trigger in self.config_triggers if trigger.alert}
        for slug, trigger_id, time in store.list_alerts():
            if slug in self._detectors and (trigger := alerts.get(trigger_id)):
                self._bus.publish(Triggered(uuid4().hex, trigger, "", {}, time, time, source=slug))
        store.save_alerts([])

    def _create_registry(self) -> TriggerRegistry:
        triggers = (*self.config_triggers, *self.automation_triggers, *self.assist_triggers)
        return TriggerRegistry(triggers, self._sources, self._model)

    async def _warm_up(self, registry: TriggerRegistry) -> None:
        await asyncio.to_thread(registry.warm_up)
        for source in self._sources if registry.triggers else ():
            if source.language != AUTO:
                await self._searcher.prepare_graph(
                    registry.get_grammar(source.slug, source.language)
                )

    async def _identify_speaker(self, utterance: Utterance) -> Identification:
        time = (utterance.start + utterance.end) / 2 - utterance.audio_origin
        timeline = self._bus.timelines[utterance.source]
        return await self._speakers.identify_audio(
            utterance.audio, timeline, time, utterance.background_clips
        )

    def _handle_detection(self, detection: Detection, miss: Miss | None) -> None:
        detection = self._alerts.take_alerts(detection)
        dialog = self.questions.dialogs[detection.source]
        is_dictated = self._is_dictated(detection)
        has_meeting = any(timeline.is_in_meeting() for timeline in self._bus.timelines.values())
        if detection.interrupts_meeting and has_meeting:
            self._handle_meeting_interruption(detection)
        elif is_dictated or dialog.is_suppressed(detection.start, detection.end):
            self._deduplicator.suppress_detection(detection, self._clock.monotonic())
            for match in detection.matches:
                reason = _DICTATION_REASON if is_dictated else _DIALOG_REASON
                self._publish_miss(detection, match.trigger, reason)
        elif detection.matches:
            self._deduplicator.add_detection(detection, self._clock.monotonic())
        elif miss:
            self._publish_miss(detection, miss.trigger, miss.reason, miss.sentence)
        self._poll_deduplicator()

    def _handle_meeting_interruption(self, detection: Detection) -> None:
        """Ignore holds, dictations and sources outside the meeting, which would prolong it."""
        timeline = self._bus.timelines[detection.source]
        if timeline.is_in_meeting(detection.start - detection.audio_origin):
            self.questions.recorders[detection.source].finish_dictation(detection.start)
            self._deduplicator.add_detection(detection, self._clock.monotonic())
        else:
            reason = "No meeting is running at this source."
            self._publish_miss(detection, detection.matches[0].trigger, reason)

    def _poll_deduplicator(self) -> None:
        now = self._clock.monotonic()
        undecided = {
            slug: item.list_undecided_starts(now) for slug, item in self._detectors.items()
        }
        verifying = {
            slug for slug, item in self._detectors.items() if item.is_awaiting_decision(now)
        }
        for detection in self._deduplicator.take_best_detections(now, undecided, verifying):
            self._fire_triggers(detection)
        if self._poll_timer:
            self._poll_timer.cancel()
        if self._deduplicator.is_waiting:
            loop = asyncio.get_running_loop()
            self._poll_timer = loop.call_later(_POLL_SECONDS, self._poll_deduplicator)

    def _fire_triggers(self, detection: Detection) -> None:
        slug = detection.source
        others = (item.last_non_command for key, item in self._detectors.items() if key != slug)
        contradicting = next(
            (other for other in others if other and other.is_contradicting(detection)), None
        )
        for match in detection.matches:
            trigger = match.trigger
            elapsed = detection.end - self._last_fired.get(trigger.id, -math.inf)
            # A request to stop recording is executed however late.
            can_expire = not (trigger.alert or trigger.interrupts_meeting)
            if contradicting and not trigger.alert:
                reason = f"{contradicting.source} recognized something else, with better audio."
                self._publish_miss(detection, trigger, reason)
            # The dictation began during deduplication.
            elif self._is_dictated(detection) and not trigger.alert:
                self._publish_miss(detection, trigger, _DICTATION_REASON)
            elif refusal := detection.identification.get_refusal(trigger.allowed_speakers):
                hint = self._speakers.describe_missing_names(trigger.allowed_speakers)
                self._publish_miss(detection, trigger, f"{refusal} {hint}".rstrip())
            elif can_expire and self._clock.monotonic() - detection.end > MAX_AGE_SECONDS:
                reason = "the recognizer is behind"
                log.warning(
                    "Dropped the trigger %s after %g s: %s", trigger.id, MAX_AGE_SECONDS, reason
                )
                self._bus.publish(TriggerDropped(None, trigger, source=slug))
                self._publish_miss(detection, trigger, f"It was too old: {reason}.")
            elif isinstance(trigger, AssistTrigger):
                self._request_assist(detection, trigger, match)
            elif abs(elapsed) < trigger.cooldown_seconds:
                self._publish_miss(detection, trigger, "It fired less than cooldown_seconds ago.")
            else:
                self._last_fired[trigger.id] = detection.end
                self._publish_trigger(
                    Triggered(
                        *(uuid4().hex, trigger, detection.text, match.slots),
                        *(detection.start, detection.end),
                        speaker=detection.identification.speaker,
                        source=slug,
                        audio_origin=detection.audio_origin,
                    )
                )

    def _request_assist(self, detection: Detection, trigger: AssistTrigger, match: Match) -> None:
        slug = detection.source
        keywords = self.registry.get_grammar(slug, trigger.language or "", "anywhere")
        sentence = get_command_text(match)
        if parse_commands(keywords, sentence).matches:
            return  # A user-defined trigger takes precedence.
        has_prefix = PREFIX_SLOT in detection.matches[0].slots
        if refusal := trigger.get_refusal(match, has_prefix, bool(detection.identification.name)):
            self._publish_miss(detection, trigger, refusal, sentence)
        else:
            self._bus.publish(
                AssistCommand(
                    *(trigger, detection.text, sentence, match.is_sensitive),
                    *(detection.start, detection.end),
                    source=slug,
                    audio_origin=detection.audio_origin,
                )
            )

    def _is_dictated(self, detection: Detection) -> bool:
        recorder = self.questions.recorders[detection.source]
        return recorder.is_dictated(detection.start, detection.end)

    def _publish_trigger(self, event: Triggered) -> None:
        if config := event.trigger.dictation:
            self._dictations.start_dictation(event, config)
        else:
            self._bus.publish(event)

    def _publish_miss(
        self, detection: Detection, trigger: TriggerConfig, reason: str, sentence: str = ""
    ) -> None:
        self._bus.publish(
            NearMiss(
                trigger,
                detection.text,
                reason,
                detection.start,
                detection.end,
                sentence,
                source=detection.source,
                audio_origin=detection.audio_origin,
            )
        )
