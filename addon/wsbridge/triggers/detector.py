"""Detects triggers in one source's speech.

It works in audio time, which never runs backwards, and reports detections in monotonic time.
"""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean

from wsbridge.asr.settings import AUTO
from wsbridge.core.errors import RecognitionError
from wsbridge.core.events import (
    AudioEvent,
    Event,
    Finalized,
    Phrase,
    PhraseRejected,
    RecentSpeech,
    Speech,
    Utterance,
    UtteranceStage,
)
from wsbridge.core.privacy import PrivacyTimeline
from wsbridge.engine.utterances import has_partial_audio
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.pipeline.speaker_service import Identification, SpeakerService
from wsbridge.speakers.enrollment import MAX_ABSENT_COSINE
from wsbridge.triggers.commands import CommandDetector, UtteranceResult, reject_if_masked
from wsbridge.triggers.deduplication import Detection, estimate_snr_db
from wsbridge.triggers.enrolled_speech import EnrolledSpeechFinder
from wsbridge.triggers.enrolled_turns import EnrolledTurnFinder
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.results import Miss
from wsbridge.triggers.keywords import Keyword, KeywordSpotter, find_alerts
from wsbridge.triggers.language_selection import LanguageSelector
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.phrase_history import PhraseHistory
from wsbridge.triggers.registry import TriggerRegistry
from wsbridge.triggers.undecided_speech import UndecidedSpeech
from wsbridge.triggers.verification.alert_rule import is_alert
from wsbridge.triggers.verification.decision import Decision
from wsbridge.triggers.verification.search import GrammarSearcher
from wsbridge.triggers.verification.utterance import UtteranceVerifier
from wsbridge.words import get_text

_MAX_QUEUED_EVENTS = 64
# A shorter utterance is also verified as an `anywhere` sentence.
_MAX_ISOLATED_KEYWORD_SECONDS = 4.0
_MAX_CALL_SECONDS = 1.5  # Whisper detects the language of a longer call for help.
_KEYWORD_ONSET_SECONDS = 0.3  # Allowed overlap of two firings, since word timestamps are inexact


class TriggerDetector:
    def __init__(
        self,
        source: SourceConfig,
        get_registry: Callable[[], TriggerRegistry],
        searcher: GrammarSearcher,
        on_detection: Callable[[Detection, Miss | None], None],
        speakers: SpeakerService,
        timeline: PrivacyTimeline,
    ) -> None:
        self.last_non_command: Detection | None = None  # The latest utterance, unless a command
        self.phrases = PhraseHistory()
        self._source = source
        self._long_pause_seconds = long_pause = source.settings.trigger_pause_seconds
        self._get_registry = get_registry
        self._on_detection, self._timeline = on_detection, timeline
        search = partial(searcher.search_grammar, source.language)
        self._language_selector = selector = LanguageSelector(source.slug, search)
        self._commands = CommandDetector(long_pause, selector.search_grammar)
        self._lone_keywords = CommandDetector(
            long_pause, selector.search_grammar, finds_keywords=True
        )
        self._keywords = KeywordSpotter(partial(search, is_embedded=True))
        self._speakers = speakers
        self._search = search
        self._enrolled_speech = EnrolledSpeechFinder()
        self._enrolled_turns = EnrolledTurnFinder(speakers, long_pause)
        self._queue: asyncio.Queue[AudioEvent | Phrase] = asyncio.Queue(_MAX_QUEUED_EVENTS)
        self._latest_utterances: dict[bool, Utterance] = {}  # By `is_foreground`
        # End time of the last keyword that fired, by trigger id
        self._keyword_ends: dict[str, float] = {}
        self._language = source.language
        self._is_verifying = False
        self._undecided = UndecidedSpeech(long_pause)
        self._fired_until = -math.inf
        self._enrolled_fired_until = -math.inf  # Other segmentations may find that command again.
        self._audio_origin = 0.0

    def list_undecided_starts(self, now: float) -> list[float]:
        """Return the start time of each interval of speech that awaits a decision."""
        starts = self._list_ended_starts(now) + self._undecided.list_ongoing_starts()
        return [start + self._audio_origin for start in starts]

    def is_awaiting_decision(self, now: float) -> bool:
        """Return whether speech has ended that may yet fire a trigger."""
        return self._is_busy or bool(self._list_ended_starts(now))

    @property
    def _is_busy(self) -> bool:
        return self._is_verifying or not self._queue.empty()

    def _list_ended_starts(self, now: float) -> list[float]:
        return self._undecided.list_ended_starts(
            now - self._audio_origin, self._is_busy, self._commands.has_pending_match
        )

    def handle_event(self, event: Event) -> None:
        self._audio_origin = event.audio_origin
        match event.shift_times(-event.audio_origin):
            case Speech(active=active, time=time):
                self._undecided.set_activity(active, time)
            case Finalized() as finalized:
                self.phrases.add_live_words(finalized)
            case PhraseRejected() as rejection:
                self.phrases.reject_phrase(rejection)
            case Phrase() as phrase:
                self.phrases.add_phrase(phrase)
                if any(trigger.alert for trigger in self._get_registry().triggers):
                    self._enqueue_event(phrase)
            case AudioEvent() as speech if (
                speech.language != AUTO and self._get_registry().triggers
            ):
                if isinstance(speech, Utterance):
                    self._latest_utterances[speech.is_foreground] = speech
                self._enqueue_event(speech)

    def _enqueue_event(self, event: AudioEvent | Phrase) -> None:
        if self._queue.full():
            self._queue.get_nowait()
            self._queue.task_done()
        self._queue.put_nowait(event)

    async def run(self) -> None:
        while True:
            event = await self._queue.get()
            self._is_verifying = True
            with suppress(RecognitionError):  # The recognizer reports its own failures.
                await self._process_event(event)
            self._is_verifying = False
            self._queue.task_done()

    async def flush(self) -> None:
        await self._queue.join()

    async def _process_event(self, event: AudioEvent | Phrase) -> None:
        if isinstance(event, Utterance) and self._should_skip_speculation(event):
            return
        registry, slug, self._language = self._get_registry(), self._source.slug, event.language
        await registry.prepare_grammars(slug, event.language)
        if isinstance(event, Utterance) and self._source.language == AUTO:
            language = await self._language_selector.select_language(registry, event)
            await registry.prepare_grammars(slug, language)
            event = replace(event, language=language)
        keywords = registry.get_grammar(slug, event.language, "anywhere")
        if isinstance(event, Phrase):
            for keyword in find_alerts(keywords, event.words):
                await self._report_keyword(keywords, keyword)
        elif isinstance(event, RecentSpeech):
            for keyword in await self._keywords.process_speech(keywords, event):
                await self._report_keyword(keywords, keyword)
            if self._speakers.stored.enrollments:
                await self._detect_enrolled_commands(
                    registry.get_grammar(slug, event.language), event
                )
        elif isinstance(event, Utterance):
            await self._detect_commands(registry.get_grammar(slug, event.language), event)
            await self._detect_isolated_keyword(keywords, event)
            if self._source.language == AUTO:
                await self._detect_alerts_in_other_languages(registry, event)

    def _should_skip_speculation(self, utterance: Utterance) -> bool:
        """Return whether `utterance` is tentative, and superseded or of unconfirmed language."""
        is_superseded = (
            self._latest_utterances[utterance.is_foreground].audio is not utterance.audio
        )
        is_tentative = utterance.stage is UtteranceStage.TENTATIVE
        return is_tentative and (is_superseded or utterance.language != self._language)

    async def _detect_commands(self, grammar: Grammar, utterance: Utterance) -> None:
        results = (
            [] if grammar.is_empty else await self._commands.process_utterance(grammar, utterance)
        )
        if any(result.decision.matches for result in results):
            self._fired_until = utterance.end
        if self._commands.has_pending_match or self._fired_until > utterance.start:
            self.last_non_command = None
        elif utterance.words and utterance.stage is not UtteranceStage.TENTATIVE:
            confidence = fmean(word.probability for word in utterance.words)
            decision = Decision(utterance.text, confidence=confidence)
            self.last_non_command = self._build_detection(grammar, utterance, decision)
        for result in results:
            if result.utterance.start >= self._enrolled_fired_until:
                decision = await self._refill_wildcards(grammar, result)
                await self._report_detection(grammar, result.utterance, decision)
        if utterance.stage is not UtteranceStage.TENTATIVE:
            self._undecided.mark_decided(utterance.end)

    async def _detect_enrolled_commands(self, grammar: Grammar, speech: RecentSpeech) -> None:
        """A wildcard would capture background words, so a sentence with one is ignored."""
        if grammar.is_empty:
            return
        utterances = self._enrolled_speech.find_utterances(grammar, speech)
        for utterance in utterances + await self._enrolled_turns.find_utterances(speech):
            if utterance.start <= self._fired_until:
                continue
            identification = await self._speakers.identify_audio(
                utterance.audio,
                self._timeline,
                utterance.start,
                utterance.background_clips,
                max_background_cosine=MAX_ABSENT_COSINE,  # One adjacent word may be a negation.
            )
            if identification.name:
                # Turns overlap, and a shared detector would cut off the start of the later one.
                detector = CommandDetector(self._long_pause_seconds, self._search)
                results = await detector.process_utterance(grammar, utterance)
                for result in map(reject_if_masked, results):
                    if result.decision.has_wildcard:
                        continue
                    if result.decision.matches:
                        self._fired_until = self._enrolled_fired_until = utterance.end
                    # Each of several commands needs a speaker clip of its own.
                    verified = identification if len(result.decision.matches) <= 1 else None
                    await self._report_detection(
                        grammar, result.utterance, result.decision, verified
                    )

    async def _refill_wildcards(self, grammar: Grammar, result: UtteranceResult) -> Decision:
        """Fill wildcards from the published text, which applies `model.vocabulary`.

        Unlike the verified audio, that text also covers the whole of a long utterance.
        """
        utterance, decision = result.utterance, result.decision
        if utterance.is_foreground or not decision.has_wildcard:
            return decision
        texts = [get_text(await self.phrases.wait_for_words(utterance))]
        is_long = has_partial_audio(utterance)
        for text in [*texts, utterance.text] if is_long else texts:
            improved = replace(
                decision, text=text, matches=tuple(parse_commands(grammar, text).matches)
            )
            if improved.meaning == decision.meaning:
                return improved
        return decision.reject_matches("Its transcript does not match.") if is_long else decision

    async def _detect_isolated_keyword(self, grammar: Grammar, utterance: Utterance) -> None:
        """Find an `anywhere` sentence in a short utterance, where the first pass missed it."""
        if (
            grammar.is_empty
            or utterance.stage < UtteranceStage.FINAL
            or utterance.start < self._get_decided_until()
        ):
            return
        if utterance.end - utterance.start > _MAX_ISOLATED_KEYWORD_SECONDS:
            # The utterance only provides context for the keyword
            utterance = replace(utterance, silence_before=0)
        for result in await self._lone_keywords.process_utterance(grammar, utterance):
            if result.utterance.silence_before:
                spoken = result.utterance
                keyword = Keyword(
                    spoken.start, spoken.end, spoken.audio, result.decision, spoken.audio
                )
                await self._report_keyword(grammar, keyword)

    async def _detect_alerts_in_other_languages(
        self, registry: TriggerRegistry, utterance: Utterance
    ) -> None:
        """Search each language of the triggers, since a short call does not reveal its own."""
        start, end, audio = utterance.start, utterance.end, utterance.audio
        if utterance.stage is not UtteranceStage.FINAL or end - start > _MAX_CALL_SECONDS:
            return
        for code in registry.list_languages(self._source.slug):
            if code == utterance.language or start < self._get_decided_until():
                continue
            await registry.prepare_grammars(self._source.slug, code)
            grammar = registry.get_grammar(self._source.slug, code, "anywhere")
            if grammar.has_alerts:
                verifier = UtteranceVerifier(self._search, finds_keywords=True)
                decision = await verifier.verify_utterance(
                    grammar, replace(utterance, language=code)
                )
                if is_alert(decision.matches):
                    await self._report_keyword(grammar, Keyword(start, end, audio, decision, audio))

    def _get_decided_until(self) -> float:
        return max([self._fired_until, *self._keyword_ends.values()])

    async def _report_keyword(self, grammar: Grammar, keyword: Keyword) -> None:
        """Report `keyword`, unless it has already fired as a whole utterance."""
        onset = min((keyword.start + keyword.end) / 2, keyword.start + _KEYWORD_ONSET_SECONDS)
        decision = keyword.decision
        trigger_ids = [item.match.trigger.id for item in decision.matches]
        if all(onset > self._keyword_ends.get(item, -math.inf) for item in trigger_ids):
            self._keyword_ends |= dict.fromkeys(trigger_ids, keyword.end)
            await self._report_detection(grammar, keyword, decision)

    async def _report_detection(
        self,
        grammar: Grammar,
        speech: Utterance | Keyword,
        decision: Decision,
        identification: Identification | None = None,
    ) -> None:
        detection = self._build_detection(grammar, speech, decision)
        if decision.matches:
            audio = speech.speaker_audio if isinstance(speech, Keyword) else speech.audio
            background_clips = () if isinstance(speech, Keyword) else speech.background_clips
            time = (speech.start + speech.end) / 2
            identification = identification or await self._speakers.identify_audio(
                audio, self._timeline, time, background_clips, len(decision.matches)
            )
            detection = replace(detection, identification=identification)
        self._on_detection(detection, decision.miss)

    def _build_detection(
        self, grammar: Grammar, speech: Utterance | Keyword, decision: Decision
    ) -> Detection:
        return Detection(
            self._source.slug,
            self._audio_origin,
            speech.start + self._audio_origin,
            speech.end + self._audio_origin,
            decision.text,
            grammar.language,
            decision.confidence,
            estimate_snr_db(speech.audio),
            tuple(item.match for item in decision.matches),
            has_wildcard=decision.has_wildcard,
            is_keyword=isinstance(speech, Keyword),
        )
