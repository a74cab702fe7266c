"""Selects the language in which an utterance is verified under `language: auto`.

Whisper often misdetects a short or distant command's language, and over a television detects the
television's. Another language's lexicon would not recognize the command's negation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from wsbridge.asr.search import SearchResult
from wsbridge.core.events import Utterance
from wsbridge.core.samples import Samples
from wsbridge.core.speech_timing import MAX_COMMAND_SECONDS
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.registry import MATCH_MODES, TriggerRegistry
from wsbridge.triggers.text.language_guess import select_likeliest_language
from wsbridge.triggers.verification.decision import decide_command
from wsbridge.triggers.verification.utterance import Search


@dataclass(frozen=True)
class _CachedSearch:
    grammar: Grammar
    audio: Samples
    result: SearchResult = field(repr=False)


class LanguageSelector:
    def __init__(self, slug: str, search: Search) -> None:
        self._slug, self._search = slug, search
        self._cached_searches: dict[bool, _CachedSearch] = {}  # By `is_foreground`

    async def select_language(self, registry: TriggerRegistry, utterance: Utterance) -> str:
        """Return the detected language, unless a language of the triggers fits the text better."""
        codes = list(dict.fromkeys([utterance.language, *registry.list_languages(self._slug)]))
        if len(codes) == 1:
            return utterance.language
        is_short = utterance.end - utterance.start <= MAX_COMMAND_SECONDS
        if is_short or utterance.is_foreground:
            text = await self._recognize_text(registry, codes, utterance)
        else:
            text = utterance.text
        return select_likeliest_language(text, codes)

    async def search_grammar(
        self, grammar: Grammar, audio: Samples, language: str, *, use_second_pass: bool = True
    ) -> SearchResult:
        """Return the result that `select_language` obtained for these arguments, or search."""
        for cached in self._cached_searches.values():
            if use_second_pass and cached.grammar is grammar and cached.audio is audio:
                return cached.result
        return await self._search(grammar, audio, language, use_second_pass=use_second_pass)

    async def _recognize_text(
        self, registry: TriggerRegistry, codes: Sequence[str], utterance: Utterance
    ) -> str:
        """Return the fixed words of the sentences that would fire, or else the best transcript."""
        cached = self._cached_searches.get(utterance.is_foreground)
        if cached is None or cached.audio is not utterance.audio:
            if (grammar := await self._find_grammar(registry, codes)) is None:
                return utterance.text
            result = await self._search(grammar, utterance.audio, grammar.language.code)
            cached = _CachedSearch(grammar, utterance.audio, result)
            self._cached_searches[utterance.is_foreground] = cached
        language, parse = cached.grammar.language, partial(parse_commands, cached.grammar)
        decision = decide_command(language, cached.result, parse, utterance.text)
        return " ".join(item.sentence for item in decision.matches) or decision.text

    async def _find_grammar(
        self, registry: TriggerRegistry, codes: Sequence[str]
    ) -> Grammar | None:
        """Return the first grammar that has a sentence. A trigger may be limited to a language."""
        for code in codes:
            await registry.prepare_grammars(self._slug, code)
            for match in MATCH_MODES:
                if not (grammar := registry.get_grammar(self._slug, code, match)).is_empty:
                    return grammar
        return None
