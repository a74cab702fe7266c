"""Finds `match: anywhere` sentences in the first pass's words, and verifies them in the audio."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wsbridge.asr.search import SearchResult
from wsbridge.core.events import RecentSpeech
from wsbridge.core.samples import Samples
from wsbridge.engine.utterances import PRE_ROLL_SECONDS, select_audio
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.matching import ParseResult, TextMatch, find_anywhere_matches
from wsbridge.triggers.natural_speech import ends_in_wildcard
from wsbridge.triggers.verification.decision import Decision, decide_command
from wsbridge.words import Word, get_text

# After this duration, a match that could still extend fires with its words so far.
MAX_KEYWORD_SECONDS = 8.0
_CONTEXT_SECONDS = 1.0  # Surrounding speech that is verified with a keyword


@dataclass(frozen=True)
class Keyword:
    start: float
    end: float
    audio: Samples
    decision: Decision
    speaker_audio: Samples  # The keyword's audio without context, which may have another speaker


class KeywordSpotter:
    def __init__(self, search: Callable[[Grammar, Samples, str], Awaitable[SearchResult]]) -> None:
        self._search = search
        # By trigger id, since the same words arrive in several events
        self._checked_until: dict[str, float] = {}

    async def process_speech(self, grammar: Grammar, speech: RecentSpeech) -> list[Keyword]:
        keywords = []
        for match, can_extend in find_anywhere_matches(grammar, speech.text):
            words, trigger_id = get_words_in_span(speech.words, match.span), match.match.trigger.id
            is_new = words[0].middle > self._checked_until.get(trigger_id, -math.inf)
            is_overdue = speech.end - words[0].start > MAX_KEYWORD_SECONDS
            # A security-sensitive sentence must be a whole utterance.
            if is_new and (speech.is_final or is_overdue or not can_extend):
                self._checked_until[trigger_id] = words[-1].end
                if not match.match.is_sensitive:
                    keywords.append(await self._verify_audio(grammar, speech, match, words))
        return keywords

    async def _verify_audio(
        self, grammar: Grammar, speech: RecentSpeech, match: TextMatch, words: list[Word]
    ) -> Keyword:
        start, end = words[0].start, words[-1].end
        context_end = end + (0 if ends_in_wildcard(match) else _CONTEXT_SECONDS)
        context = [w for w in speech.words if start - _CONTEXT_SECONDS <= w.middle <= context_end]
        audio = select_audio(
            speech, context[0].start - PRE_ROLL_SECONDS, context[-1].end + PRE_ROLL_SECONDS
        )
        if match.match.trigger.alert:  # Alerts skip verification, which could delay or drop them.
            decision = Decision(speech.text, (match,))
        else:
            result = await self._search(grammar, audio, speech.language)
            parse = partial(_parse_keyword, grammar, match.match.trigger.id)
            decision = decide_command(grammar.language, result, parse, "")
        if decision.matches:
            decision = replace(decision, text=decision.text[decision.matches[0].span])
        elif not decision.miss:
            decision = replace(decision, matches=(match,)).reject_matches(
                "The audio does not confirm it."
            )
        return Keyword(start, end, audio, decision, select_audio(speech, start, end))


def find_alerts(grammar: Grammar, words: Sequence[Word]) -> list[Keyword]:
    """Return the alerts in a published phrase, whose text is better than the first pass's."""
    text, no_audio, keywords = get_text(words), np.zeros(0, np.float32), []
    for match, _ in find_anywhere_matches(grammar, text):
        if match.match.trigger.alert and not match.match.trigger.allowed_speakers:
            spoken = get_words_in_span(words, match.span)
            decision = Decision(text[match.span], (match,))
            keywords.append(Keyword(spoken[0].start, spoken[-1].end, no_audio, decision, no_audio))
    return keywords


def _parse_keyword(grammar: Grammar, trigger_id: str, text: str) -> ParseResult:
    found = [
        item
        for item, _ in find_anywhere_matches(grammar, text)
        if item.match.trigger.id == trigger_id
    ]
    return ParseResult([item for item in found if not item.match.is_sensitive][-1:])


def get_words_in_span(words: Sequence[Word], span: slice) -> list[Word]:
    """Return the words that overlap `span` of their joined text."""
    overlapping, start = [], len(words[0].text.lstrip()) - len(words[0].text)
    for word in words:
        end = start + len(word.text)
        if start < span.stop and span.start < end:
            overlapping.append(word)
        start = end
    return overlapping
