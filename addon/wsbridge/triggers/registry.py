"""The active triggers, and their compiled grammars by source and language."""

import asyncio

from wsbridge.asr.settings import AUTO, ModelConfig
from wsbridge.core.errors import ConfigError
from wsbridge.core.validators import suggest_name
from wsbridge.pipeline.settings import SourceConfig
from wsbridge.triggers.assist.trigger import PREFIX_SLOT, AssistTrigger
from wsbridge.triggers.grammar.graph import Grammar, Network
from wsbridge.triggers.grammar.matching import find_occurrences, match_phrase
from wsbridge.triggers.grammar.results import Match, MatchResult, Miss
from wsbridge.triggers.misses import explain_miss
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.text.language_guess import (
    count_evidence,
    list_likely_languages,
    list_template_languages,
)

MAX_TEXT_LENGTH = 2000
MATCH_MODES = ("phrase", "anywhere")


class TriggerRegistry:
    def __init__(
        self,
        triggers: tuple[TriggerConfig, ...],
        sources: tuple[SourceConfig, ...],
        model: ModelConfig,
    ) -> None:
        self.triggers = triggers
        self._sources = sources
        self._model = model
        self._networks: dict[str, Network] = {}
        self._grammars_by_source: dict[tuple[str | None, str, str], Grammar] = {}
        self._grammars_by_triggers: dict[tuple[tuple[str, ...], str], Grammar] = {}
        self._prepared: set[tuple[str | None, str]] = set()
        self._languages_by_source: dict[str | None, list[str]] = {}

    def get_grammar(self, slug: str | None, spoken_language: str, match: str = "phrase") -> Grammar:
        """Return the grammar of source `slug` (None: all). Equal trigger sets share one."""
        code = "en" if self._model.translate else spoken_language
        if (slug, code, match) not in self._grammars_by_source:
            triggers = [
                trigger
                for trigger in self.triggers
                if trigger.match == match
                and trigger.language in (None, code)
                and (slug is None or trigger.applies_to(slug))
            ]
            key = (tuple(trigger.id for trigger in triggers), code)
            if key not in self._grammars_by_triggers:
                network = self._networks.setdefault(code, Network(get_language(code)))
                self._grammars_by_triggers[key] = Grammar(triggers, network.language, network)
            self._grammars_by_source[slug, code, match] = self._grammars_by_triggers[key]
        return self._grammars_by_source[slug, code, match]

    def list_languages(self, slug: str | None) -> list[str]:
        """Return the languages that the sentences of source `slug` may be written in."""
        if self._model.translate:
            return []  # The transcript is English, whichever language is spoken.
        if slug not in self._languages_by_source:
            triggers = [item for item in self.triggers if slug is None or item.applies_to(slug)]
            templates = (text for item in triggers if not item.language for text in item.sentences)
            codes = [item.language for item in triggers if item.language]
            self._languages_by_source[slug] = list(
                dict.fromkeys(codes + list_template_languages(templates))
            )
        return self._languages_by_source[slug]

    async def prepare_grammars(self, slug: str | None, spoken_language: str) -> None:
        """Compile in a thread if necessary, so that `get_grammar` does not block the event loop."""
        if (slug, spoken_language) not in self._prepared:
            await asyncio.to_thread(self._prepare_grammars, slug, spoken_language)

    def warm_up(self) -> "TriggerRegistry":
        """Compile the grammars now, so that the first command is not delayed."""
        for source in self._sources if self.triggers else ():
            if source.language != AUTO:
                self._prepare_grammars(source.slug, source.language)
        return self

    def is_sensitive(self, trigger: TriggerConfig) -> bool:
        """Return whether a sentence of `trigger` is security-sensitive at any of its sources."""
        codes = {source.language for source in self._sources if trigger.applies_to(source.slug)}
        return any(
            trigger.is_sensitive(
                get_language("en" if self._model.translate or code == AUTO else code)
            )
            for code in codes or {self._model.language}
        )

    def match_text(self, text: str, slug: str | None = None) -> MatchResult:
        """Match `text` as a transcript from source `slug`, or from any source if None."""
        if len(text) > MAX_TEXT_LENGTH:
            raise ConfigError(f"The text may have at most {MAX_TEXT_LENGTH:,} characters.")
        grammars = self._list_grammars(slug, text)
        grammars.sort(key=lambda pair: -count_evidence(pair[0].language.code, text))
        matches: list[Match] = []
        # Triggers that matched or were rejected, at another source or in a likelier language
        decided_ids: set[str] = set()
        for phrases, keywords in grammars:
            occurrences = [item for item, _ in find_occurrences(keywords, text)]
            # A security-sensitive keyword must be the whole of `text`.
            embedded = [x for x in occurrences if not (x.rejection or x.match.is_sensitive)]
            found = [
                *parse_commands(phrases, text).matches,
                *(embedded or parse_commands(keywords, text).matches),
            ]
            matches += [item.match for item in found if item.match.trigger.id not in decided_ids]
            rejected = [
                *match_phrase(phrases, text).rejected,
                *(x for x in occurrences if x.rejection),
            ]
            decided_ids |= {item.match.trigger.id for item in found + rejected}
        for match in matches:
            if isinstance(trigger := match.trigger, AssistTrigger) and (
                refusal := trigger.get_refusal(match, PREFIX_SLOT in matches[0].slots)
            ):
                return MatchResult(miss=Miss(trigger, match.sentence, refusal))
        if matches:
            return MatchResult(tuple(matches))
        active = [grammar for pair in grammars for grammar in pair if not grammar.is_empty]
        for grammar in active:
            if miss := explain_miss(grammar, text):
                return MatchResult(miss=miss)
        if active:
            return MatchResult(reason="No sentence is similar.")
        if any(not trigger.sources for trigger in self.triggers):
            return MatchResult(reason="No trigger applies, because 'accept_commands' is false.")
        return MatchResult(reason="There are no triggers" + " for this source" * bool(slug) + ".")

    def _prepare_grammars(self, slug: str | None, spoken_language: str) -> None:
        for match in MATCH_MODES:
            self.get_grammar(slug, spoken_language, match).warm_up()
        if any(source.language == AUTO for source in self._sources):
            self.list_languages(slug)
        self._prepared.add((slug, spoken_language))

    def _list_grammars(self, slug: str | None, text: str) -> list[tuple[Grammar, ...]]:
        """Return the distinct (phrase, anywhere) grammars.

        `auto` stands for the likely languages of `text`, and those of the sentence files.
        """
        sources: list[tuple[str | None, str]] = [
            (source.slug, source.language)
            for source in self._sources
            if slug in (None, source.slug)
        ]
        if slug is not None and not sources:
            hint = suggest_name(slug, [source.slug for source in self._sources])
            raise ConfigError(f"No source is named '{slug}'.{hint}")
        pairs = (
            tuple(self.get_grammar(source_slug, code, match) for match in MATCH_MODES)
            for source_slug, language in sources or [(None, self._model.language)]
            for code in (self._list_auto_languages(text) if language == AUTO else [language])
        )
        return list(dict.fromkeys(pairs))

    def _list_auto_languages(self, text: str) -> list[str]:
        file_languages = (trigger.language for trigger in self.triggers if trigger.language)
        return list(dict.fromkeys([*list_likely_languages(text), *file_languages]))
