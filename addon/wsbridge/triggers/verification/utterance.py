"""Verifies one utterance, on the first-pass model too if the second-pass model is uncertain."""

from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from wsbridge.asr.search import SearchResult
from wsbridge.core.events import Utterance, UtteranceStage
from wsbridge.core.normalization import normalize_text
from wsbridge.core.samples import Samples, get_duration
from wsbridge.engine.utterances import has_partial_audio
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.matching import ParseResult, find_anywhere_matches
from wsbridge.triggers.natural_speech import ends_in_wildcard, parse_commands
from wsbridge.triggers.text.language import Language
from wsbridge.triggers.verification.alert_rule import can_hide_alert, is_alert
from wsbridge.triggers.verification.contrasts import has_leading_speech, is_continued
from wsbridge.triggers.verification.decision import (
    Decision,
    combine_decisions,
    decide_command,
    find_transcript,
)
from wsbridge.triggers.verification.homophones import respell_homophones
from wsbridge.triggers.verification.inflections import add_inflected_sentence
from wsbridge.triggers.verification.rejections import LONGER_SENTENCE_REASON

# Minimum text length per duration of audio, since models skip speech that they cannot decode.
_MAX_EXTRA_SECONDS, _MIN_BYTES_PER_SECOND = 2.0, 4.0
# Halved for a text of low confidence, and raised to half the word count of a long text
_MAX_EXTRA_FIRST_PASS_WORDS = 4


class Search(Protocol):
    async def __call__(
        self, grammar: Grammar, audio: Samples, language: str, *, use_second_pass: bool = True
    ) -> SearchResult: ...


class UtteranceVerifier:
    """Caches the searches, so that all stages and slices of one utterance need one instance."""

    def __init__(self, search: Search, finds_keywords: bool) -> None:
        """With `finds_keywords`, a sentence inside the best transcript matches too."""
        self._search, self._finds_keywords = search, finds_keywords
        self._results: dict[tuple[bool, Grammar, int], SearchResult] = {}

    def has_searched(self, grammar: Grammar, phrase: Utterance) -> bool:
        return (True, grammar, len(phrase.audio)) in self._results

    async def verify_utterance(self, grammar: Grammar, phrase: Utterance) -> Decision:
        language = grammar.language
        result = await self._get_result(grammar, phrase, use_second_pass=True)
        parse = partial(parse_commands, grammar)
        if self._finds_keywords and result.texts:
            parse = partial(_parse_keywords, grammar, result.texts[0].text)
        decision = decide_command(language, result, parse, phrase.text)
        if not decision.matches and phrase.stage >= UtteranceStage.PAUSED:
            # The second-pass model misses some lone words that the first pass recognizes.
            is_first_pass_match = decision.is_uncertain and parse(phrase.text).matches
            finds_alerts = self._finds_keywords and grammar.has_alerts
            if is_first_pass_match or (finds_alerts and can_hide_alert(language, result)):
                result = await self._get_result(grammar, phrase, use_second_pass=False)
                second = decide_command(language, result, parse, decision.text)
                if is_alert(second.matches):
                    decision = second
                elif is_first_pass_match:
                    decision = combine_decisions(language, decision, second)
        if decision.matches and _skips_speech(language, decision, phrase):
            return decision.reject_matches("More was said than was recognized.")
        return decision

    async def verify_ending(
        self, grammar: Grammar, phrase: Utterance, decision: Decision
    ) -> Decision:
        """Revise `decision` if its speaker continued at the level of the background.

        Given the audio after the foreground too, a model continues the sentence with the same
        speaker's words, and omits another's or starts a new sentence for them.
        """
        if phrase.trailing_audio is None or self._finds_keywords or not _needs_ending(decision):
            return decision
        language, audio = grammar.language, np.concatenate([phrase.audio, phrase.trailing_audio])
        result = await self._get_result(grammar, replace(phrase, audio=audio), use_second_pass=True)
        parse = partial(parse_commands, grammar)
        transcript = find_transcript(language, result, parse)
        if decision.matches and not is_continued(language, transcript, decision.text):
            return decision
        extended = decide_command(language, result, parse, phrase.text)
        is_open = any(map(ends_in_wildcard, decision.matches[-1:]))
        if extended.meaning == decision.meaning and parse(transcript).matches and not is_open:
            return decision  # The added words are optional.
        is_complete = extended.matches and not (extended.can_extend or extended.is_sensitive)
        if is_complete and extended.meaning != decision.meaning:
            return extended
        if not decision.matches:
            return decision
        return replace(decision.reject_matches(LONGER_SENTENCE_REASON), text=transcript)

    async def _get_result(
        self, grammar: Grammar, phrase: Utterance, use_second_pass: bool
    ) -> SearchResult:
        if (key := (use_second_pass, grammar, len(phrase.audio))) not in self._results:
            result = await self._search(
                grammar, phrase.audio, phrase.language, use_second_pass=use_second_pass
            )
            result = await respell_homophones(grammar, result)
            self._results[key] = add_inflected_sentence(grammar, result)
        return self._results[key]


def _skips_speech(language: Language, decision: Decision, phrase: Utterance) -> bool:
    """Return whether `phrase` holds much more speech than the text of `decision`.

    With two speakers at similar levels, the words that a model skips can include a "don't".
    """
    max_seconds = _MAX_EXTRA_SECONDS + len(decision.text.encode()) / _MIN_BYTES_PER_SECOND
    if get_duration(phrase.audio) > max_seconds:
        return True
    if any(item.match.trigger.alert for item in decision.matches):
        return False
    tokens, first_pass = map(language.tokenize_text, (decision.text, phrase.text))
    if decision.has_wildcard:
        # Background speech that precedes the sentence would also fill its wildcard.
        if not phrase.is_foreground and has_leading_speech(language, first_pass, tokens):
            return True
        if has_partial_audio(phrase):
            return False  # `decision` covers only an excerpt.
    max_extra_count = _MAX_EXTRA_FIRST_PASS_WORDS // (2 if decision.may_be_masked else 1)
    # Parts of a misrecognized compound are additional words, but add no characters.
    extra_length = len(normalize_text(phrase.text)) - len(normalize_text(decision.text))
    return min(len(first_pass) - len(tokens), extra_length) > max(max_extra_count, len(tokens) // 2)


def _needs_ending(decision: Decision) -> bool:
    if not decision.matches:
        return decision.is_prefix and decision.miss is None
    trigger = decision.matches[-1].match.trigger
    return not (trigger.alert or trigger.dictation)


def _parse_keywords(grammar: Grammar, transcript: str, text: str) -> ParseResult:
    result = parse_commands(grammar, text)
    keywords = [
        item
        for item, _ in ([] if result.matches else find_anywhere_matches(grammar, text))
        if not item.match.is_sensitive and (text == transcript or item.match.trigger.alert)
    ]
    return ParseResult(keywords) if keywords else result
