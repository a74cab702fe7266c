"""Transcribes the utterance that answers a question."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.core.errors import RecognitionError
from wsbridge.core.events import Utterance
from wsbridge.engine.utterances import FOREGROUND_PRE_ROLL_SECONDS
from wsbridge.inference.client import InferenceClient
from wsbridge.pipeline.settings import SourceNames
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.phrase_history import PhraseHistory
from wsbridge.triggers.resolution import resolve_triggers
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.verification.candidates import get_meaning
from wsbridge.triggers.verification.decision import Decision, decide_command
from wsbridge.triggers.verification.search import GrammarSearcher
from wsbridge.words import Word, get_text

MAX_YES_OR_NO_SECONDS = 2.0


class AnswerTranscriber:
    def __init__(
        self,
        model: ModelConfig,
        recognizer: InferenceClient,
        searcher: GrammarSearcher,
        get_phrases: Callable[[str], PhraseHistory],
    ) -> None:
        self._model, self._recognizer, self._searcher = model, recognizer, searcher
        self._get_phrases = get_phrases

    async def transcribe_answer(
        self, utterance: Utterance, source_language: str
    ) -> tuple[Word, ...]:
        """Return no words if `utterance` is not speech."""
        published: tuple[Word, ...] = ()
        if utterance.is_foreground:
            first_pass = await self._transcribe_foreground(utterance, source_language)
        else:
            first_pass, published = utterance.words, await self._wait_for_published_words(utterance)
        is_long = utterance.end - utterance.start > MAX_YES_OR_NO_SECONDS
        if is_long or self._model.translate or utterance.language == AUTO:
            return published or first_pass
        # The first pass often discards a lone word as noise, and Parakeet takes one for English.
        grammar = await asyncio.to_thread(_build_grammar, utterance.language)
        is_reliable = published and (utterance.language == "en" or _parse_words(grammar, published))
        if not (is_reliable or grammar.is_empty):
            with suppress(RecognitionError):
                decision = await self._verify_audio(grammar, utterance, first_pass, source_language)
                if decision.matches:
                    return _build_words(decision, utterance)
                # Unverified, a "no" still counts if it is the best text of the search too.
                searched = parse_commands(grammar, decision.text).matches
                refusals = [item for item in searched if not item.match.is_sensitive]
                if _parse_words(grammar, first_pass) not in ([], get_meaning(refusals)):
                    return published
        return published or first_pass

    async def _wait_for_published_words(self, utterance: Utterance) -> tuple[Word, ...]:
        origin, phrases = utterance.audio_origin, self._get_phrases(utterance.source)
        words = await phrases.wait_for_words(utterance.shift_times(-origin))
        return tuple(word.shift_times(origin) for word in words)

    async def _transcribe_foreground(
        self, utterance: Utterance, source_language: str
    ) -> tuple[Word, ...]:
        """Transcribe it alone, since phrases mix foreground speech with its background."""
        start = utterance.start - FOREGROUND_PRE_ROLL_SECONDS
        window = Window(
            utterance.audio, start, source_language, utterance.language, ends_in_silence=True
        )
        with suppress(RecognitionError):
            async with self._recognizer.scheduler.acquire_slot():
                return (await self._recognizer.transcribe_window(window)).words
        return ()

    async def _verify_audio(
        self,
        grammar: Grammar,
        utterance: Utterance,
        first_pass: tuple[Word, ...],
        source_language: str,
    ) -> Decision:
        """Search with the first pass's model, since Parakeet cannot be told the language."""
        language, text = grammar.language, get_text(first_pass)
        result = await self._searcher.search_grammar(
            source_language, grammar, utterance.audio, language.code, use_second_pass=False
        )
        decision = decide_command(language, result, partial(parse_commands, grammar), text)
        skips_words = len(language.tokenize_text(decision.text)) < len(language.tokenize_text(text))
        return replace(decision, matches=()) if skips_words else decision


@cache
def _build_grammar(language_code: str) -> Grammar:
    """A "yes" may confirm a security-sensitive action, so it is verified like one."""
    language = get_language(language_code)
    triggers = [
        TriggerConfig(id=key, sentences=(word,), security_sensitive=key == "yes")
        for key, word in zip(("yes", "no"), language.lexicon.yes_and_no, strict=False)
    ]
    grammar = Grammar(resolve_triggers(triggers, (), SourceNames(())), language)
    grammar.warm_up()
    return grammar


def _parse_words(grammar: Grammar, words: tuple[Word, ...]) -> list[object]:
    return get_meaning(parse_commands(grammar, get_text(words)).matches)


def _build_words(decision: Decision, utterance: Utterance) -> tuple[Word, ...]:
    """A search yields no timestamps, so the words divide `utterance` equally."""
    texts = decision.text.split()
    times = np.linspace(utterance.start, utterance.end, len(texts) + 1).tolist()
    return tuple(
        Word(f" {text}", times[index], times[index + 1], decision.confidence)
        for index, text in enumerate(texts)
    )
