"""Decides which of one source's utterances are commands, and when they fire."""

import math
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

import numpy as np

from wsbridge.core.events import Utterance, UtteranceStage
from wsbridge.core.samples import SAMPLE_RATE, Samples, split_frames
from wsbridge.core.speech_timing import MAX_COMMAND_SECONDS
from wsbridge.engine.utterances import (
    BACKGROUND_LEAD_SECONDS,
    HEAD_SECONDS,
    ISOLATION_SECONDS,
    MAX_UTTERANCE_SECONDS,
    PRE_ROLL_SECONDS,
    has_partial_audio,
)
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.matching import find_anywhere_matches
from wsbridge.triggers.grammar.negation import follows_negation
from wsbridge.triggers.misses import explain_miss
from wsbridge.triggers.natural_speech import ends_in_wildcard, parse_commands
from wsbridge.triggers.text.language import ends_with_phrase
from wsbridge.triggers.verification.decision import Decision
from wsbridge.triggers.verification.utterance import Search, UtteranceVerifier

SENSITIVE_SILENCE_SECONDS = 2.0  # Minimum silence before a security-sensitive command
_CONTINUATION_FACTOR = 2.5  # Maximum gap inside unfinished speech, as a multiple of the long pause
# Speech that is 10 dB quieter than a wake phrase is background, and does not complete it.
_MIN_CONTINUATION_POWER_RATIO = 0.1
_MIN_UNRELATED_WORDS, _MIN_UNRELATED_PROBABILITY = 4, 0.75
# Allows for foreground boundaries that shift with the level threshold
_TIME_TOLERANCE_SECONDS = 0.2


@dataclass(frozen=True)
class UtteranceResult:
    utterance: Utterance
    decision: Decision


@dataclass
class _SegmentationState:
    """The state of one segmentation: by silence, or by level."""

    verifier: UtteranceVerifier  # Caches the searches of `audio`
    audio: Samples | None = None  # The latest utterance's samples
    pending: UtteranceResult | None = None  # A match that waits for a longer silence
    tentative: UtteranceResult | None = None  # The latest match at the tentative stage
    opening: Utterance | None = None  # The start of a sentence, such as a wake phrase
    fired_until: float = -math.inf
    # End of the audio that was decided or classified as non-speech
    consumed_until: float = -math.inf
    abandoned_until: float = -math.inf  # Speech that starts earlier cannot become a command.
    unfinished_end: float = -math.inf  # End time of an incomplete clause, such as "don't"


class CommandDetector:
    def __init__(
        self, long_pause_seconds: float, search: Search, finds_keywords: bool = False
    ) -> None:
        """With `finds_keywords`, a sentence inside the best transcript matches too."""
        self._finds_keywords = finds_keywords
        self._continuation_seconds = _CONTINUATION_FACTOR * long_pause_seconds
        self._create_verifier = partial(UtteranceVerifier, search, finds_keywords)
        self._ambiguous_until = -math.inf
        self._tracks = {
            is_foreground: _SegmentationState(self._create_verifier())
            for is_foreground in (False, True)
        }

    @property
    def has_pending_match(self) -> bool:
        return any(track.pending for track in self._tracks.values())

    async def process_utterance(
        self, grammar: Grammar, utterance: Utterance
    ) -> list[UtteranceResult]:
        """Call for every stage of every utterance. Return each result once, matched or not."""
        track = self._tracks[utterance.is_foreground]
        if utterance.audio is not track.audio:
            track.audio, track.verifier = utterance.audio, self._create_verifier()
        results = self._expire_pending_match(track, utterance)
        phrase = slice_after(utterance, track.consumed_until, track.fired_until)
        if phrase is None or phrase.start < self._tracks[not phrase.is_foreground].fired_until:
            track.pending = None
            return results
        if self._awaits_wildcard_end(track, phrase) or self._is_redundant(phrase):
            return results

        *earlier, result = await self._verify_in_context(grammar, track, phrase)
        if not result.decision.is_viable:
            track.abandoned_until = phrase.end
        if phrase.is_foreground and _adds_no_words(result, track.tentative):
            result = reject_if_masked(result)
        if phrase.stage is UtteranceStage.TENTATIVE:
            if result.decision.matches:
                track.tentative = result
            return results
        result = self._reject_if_ambiguous(result)
        if earlier:
            track.consumed_until = track.fired_until = earlier[0].utterance.end
        track.pending = None
        if result.decision.matches and phrase.stage < _get_required_stage(grammar, result.decision):
            track.pending = result
            return results + earlier
        if result.decision.matches or phrase.stage >= UtteranceStage.FINAL:
            decision = await track.verifier.verify_ending(
                grammar, result.utterance, result.decision
            )
            result = replace(result, decision=_check_limits(result.utterance, decision))
        if result.decision.matches:
            track.consumed_until = track.fired_until = phrase.end
            for state in self._tracks.values():
                state.opening = None
        elif phrase.stage >= UtteranceStage.FINAL:
            track.consumed_until = phrase.end
            result = self._close_non_command(grammar, track, result)
        else:
            if result.decision.is_viable and not (result.decision.text or phrase.words):
                track.consumed_until = phrase.end  # Non-speech audio, such as a cough or a chime
            return results + earlier
        return [*results, *earlier, result]

    def _expire_pending_match(
        self, track: _SegmentationState, utterance: Utterance
    ) -> list[UtteranceResult]:
        pending = track.pending
        if pending is None or utterance.start <= pending.utterance.end:
            return []
        track.pending = None
        if pending.utterance.stage < UtteranceStage.FINAL:
            return []  # The audio was interrupted before the silence was complete.
        reason = f"It is security-sensitive, and speech followed within {ISOLATION_SECONDS:g} s."
        return [replace(pending, decision=pending.decision.reject_matches(reason))]

    def _reject_if_ambiguous(self, result: UtteranceResult) -> UtteranceResult:
        """Give speech that was found ambiguous no second attempt at a sensitive command."""
        if result.decision.is_ambiguous:
            self._ambiguous_until = max(self._ambiguous_until, result.utterance.end)
        if not (result.decision.is_sensitive and result.utterance.start < self._ambiguous_until):
            return result
        reason = "It is security-sensitive, and may have been another sentence."
        return replace(result, decision=result.decision.reject_matches(reason))

    def _is_redundant(self, phrase: Utterance) -> bool:
        """Return whether searching `phrase` would only delay a match that is about to fire."""
        if phrase.is_foreground:
            match = self._tracks[False].tentative
            is_tentative = phrase.stage is UtteranceStage.TENTATIVE
            return is_tentative and match is not None and phrase.start < match.utterance.end
        pending = self._tracks[True].pending
        has_background = (
            pending and pending.utterance.start - phrase.start > BACKGROUND_LEAD_SECONDS
        )
        return bool(has_background) and phrase.stage < UtteranceStage.FINAL

    def _awaits_wildcard_end(self, track: _SegmentationState, phrase: Utterance) -> bool:
        """Return whether to defer decoding until a wildcard's text has ended."""
        is_open = track.pending and ends_in_wildcard(track.pending.decision.matches[-1])
        return bool(has_partial_audio(phrase) or is_open) and phrase.stage < UtteranceStage.FINAL

    async def _verify_in_context(
        self, grammar: Grammar, track: _SegmentationState, phrase: Utterance
    ) -> list[UtteranceResult]:
        """Return the result for `phrase`, preceded by a pending match that it did not extend."""
        if opening := self._find_opening(phrase):
            joined = await self._verify_audio(grammar, track, _join_utterances(opening, phrase))
            if joined.decision.matches or joined.decision.is_prefix:
                return [joined]
        if not phrase.silence_before or self._follows_unfinished_speech(track, phrase):
            return [UtteranceResult(phrase, Decision(phrase.text))]
        result, pending = await self._verify_audio(grammar, track, phrase), track.pending
        if pending and not result.decision.matches and not pending.decision.is_sensitive:
            end = pending.utterance.end
            if rest := slice_after(phrase, end, end):
                second = await self._verify_audio(grammar, track, rest, is_forced=True)
                if second.decision.matches:
                    return [pending, second]
        return [result]

    def _find_opening(self, phrase: Utterance) -> Utterance | None:
        """Return the start of a sentence, in either segmentation, that `phrase` may complete."""
        for is_foreground in (phrase.is_foreground, not phrase.is_foreground):
            opening = self._tracks[is_foreground].opening
            if (
                opening
                and 0 <= phrase.start - opening.end <= self._continuation_seconds
                and _compute_peak_power(phrase.audio)
                >= _MIN_CONTINUATION_POWER_RATIO * _compute_peak_power(opening.audio)
            ):
                return opening
        return None

    async def _verify_audio(
        self,
        grammar: Grammar,
        track: _SegmentationState,
        phrase: Utterance,
        is_forced: bool = False,
    ) -> UtteranceResult:
        is_candidate = track.pending or track.verifier.has_searched(grammar, phrase)
        if not (is_candidate or _matches_text(grammar, phrase)):
            is_abandoned = phrase.start < track.abandoned_until and not (
                is_forced or _may_be_misrecognized(grammar, phrase)
            )
            if is_abandoned or (not self._finds_keywords and _is_unrelated(grammar, phrase)):
                return UtteranceResult(phrase, Decision(phrase.text, is_viable=not is_abandoned))
        return UtteranceResult(phrase, await track.verifier.verify_utterance(grammar, phrase))

    def _follows_unfinished_speech(self, track: _SegmentationState, phrase: Utterance) -> bool:
        """Return whether an incomplete clause at a similar level directly precedes `phrase`."""
        is_near = phrase.silence_before <= self._continuation_seconds
        tracks = self._tracks.values() if is_near else [track]
        return any(
            0 <= phrase.start - t.unfinished_end <= self._continuation_seconds for t in tracks
        )

    def _close_non_command(
        self, grammar: Grammar, track: _SegmentationState, result: UtteranceResult
    ) -> UtteranceResult:
        """Record whether the speech was unfinished, and explain why nothing fired."""
        phrase, decision, language = result.utterance, result.decision, grammar.language
        # The first pass mixes foreground speech with its background.
        text = decision.text if phrase.is_foreground or not phrase.words else phrase.text
        is_continuation = self._follows_unfinished_speech(track, phrase)
        is_prefix = decision.is_prefix or parse_commands(grammar, text).is_prefix
        is_opening = is_prefix and phrase.silence_before > 0 and not is_continuation
        track.opening = phrase if is_opening else None
        tokens = [
            token for token in language.tokenize_text(text) if token.key not in language.hesitations
        ]
        # A command may restart after "set a timer to", but "don't" negates whatever follows.
        if (
            ends_with_phrase(tokens, language.denials if is_opening else language.unfinished)
            or follows_negation(language, text, tokens, len(tokens))
            or (is_continuation and phrase.words and not tokens)
        ):
            track.unfinished_end = phrase.end
        if decision.miss is None and (matches := parse_commands(grammar, decision.text).matches):
            reason = (
                "It continues an incomplete sentence."
                if is_continuation
                else "Its start was cut off."
            )
            decision = replace(decision, matches=tuple(matches)).reject_matches(reason)
        miss = decision.miss or explain_miss(grammar, decision.text)
        return UtteranceResult(phrase, replace(decision, miss=miss))


def reject_if_masked(result: UtteranceResult) -> UtteranceResult:
    """Reject a match whose confidence is so low that other speech may mask a "don't" in it."""
    decision = result.decision
    if not (decision.matches and decision.may_be_masked):
        return result
    return replace(result, decision=decision.reject_matches("Other speech made it unclear."))


def _adds_no_words(result: UtteranceResult, earlier: UtteranceResult | None) -> bool:
    """Return whether `result` extends the audio of `earlier`, but matches the same sentence."""
    phrase = result.utterance
    return (
        earlier is not None
        and phrase.start < earlier.utterance.end < phrase.end - _TIME_TOLERANCE_SECONDS
        and result.decision.meaning == earlier.decision.meaning
    )


def _matches_text(grammar: Grammar, phrase: Utterance) -> bool:
    return bool(parse_commands(grammar, phrase.text).matches)


def _may_be_misrecognized(grammar: Grammar, phrase: Utterance) -> bool:
    """Return whether complete speech needs a search, although its start resembled no sentence."""
    if phrase.stage < UtteranceStage.FINAL:
        return False
    is_short = phrase.end - phrase.start <= MAX_COMMAND_SECONDS
    return is_short or explain_miss(grammar, phrase.text) is not None


def _is_unrelated(grammar: Grammar, phrase: Utterance) -> bool:
    """Return whether the first pass alone shows that it is no command, which saves a search."""
    min_count = _MIN_UNRELATED_WORDS * (2 if phrase.is_foreground else 1)
    if len(phrase.words) < min_count:
        return False
    is_confident = fmean(word.probability for word in phrase.words) >= _MIN_UNRELATED_PROBABILITY
    return is_confident and not (
        parse_commands(grammar, phrase.text).can_extend
        or explain_miss(grammar, phrase.text)
        # The first pass often adds background words to a foreground command.
        or (phrase.is_foreground and find_anywhere_matches(grammar, phrase.text))
    )


def _get_required_stage(grammar: Grammar, decision: Decision) -> UtteranceStage:
    if decision.is_sensitive:
        return UtteranceStage.ISOLATED
    is_one_word = len(grammar.language.tokenize_text(decision.matches[-1].sentence)) == 1
    return UtteranceStage.FINAL if decision.can_extend or is_one_word else UtteranceStage.PAUSED


def _check_limits(utterance: Utterance, decision: Decision) -> Decision:
    if decision.is_sensitive and utterance.silence_before < SENSITIVE_SILENCE_SECONDS:
        return decision.reject_matches(
            f"It is security-sensitive, and followed speech within {SENSITIVE_SILENCE_SECONDS:g} s."
        )
    if decision.matches and utterance.end - utterance.start > MAX_UTTERANCE_SECONDS:
        return decision.reject_matches(
            f"It was longer than the limit of {MAX_UTTERANCE_SECONDS:g} s."
        )
    return decision


def slice_after(utterance: Utterance, time: float, speech_end: float) -> Utterance | None:
    """Return the part after the pause at `time`. The speech before it ended at `speech_end`."""
    if utterance.start > time:
        return utterance
    if utterance.end <= time + _TIME_TOLERANCE_SECONDS:
        return None
    start = min(time + PRE_ROLL_SECONDS, utterance.end)
    is_missing = has_partial_audio(utterance) and start - utterance.start > HEAD_SECONDS
    return replace(
        utterance,
        words=tuple(word for word in utterance.words if word.middle > time),
        start=start,
        silence_before=0 if is_missing else min(utterance.silence_before, start - speech_end),
        audio=utterance.audio[round((start - utterance.start) * SAMPLE_RATE) :],
    )


def _compute_peak_power(audio: Samples) -> float:
    """Return the highest mean power of the frames of `audio`."""
    return float(np.square(split_frames(audio)).mean(axis=1).max(initial=0))


def _join_utterances(first: Utterance, second: Utterance) -> Utterance:
    return replace(
        second,
        words=first.words + second.words,
        start=first.start,
        silence_before=first.silence_before,
        audio=np.concatenate([first.audio, second.audio]),
    )
