"""Accepts a sentence that the model spells differently: "John's lamp" for "Jon's lamp"."""

import asyncio
import logging
from dataclasses import replace

from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.core.errors import PronunciationError
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.nearest import find_nearest_sentences
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.text.language import Language
from wsbridge.triggers.text.pronunciation import can_pronounce, pronounce_texts
from wsbridge.triggers.verification.contrasts import find_contradiction

log = logging.getLogger(__name__)

_TEXT_COUNT, _SENTENCE_COUNT = 3, 4
_MIN_SIMILARITY = 0.5  # Of the spellings; below it, no process is started.


async def respell_homophones(grammar: Grammar, result: SearchResult) -> SearchResult:
    """Replace each of the best texts by the sentence that has the same phonemes, if any.

    The model's choice between homophones reflects its training text and not the audio.
    """
    if not (sentences := _list_similar_sentences(grammar, result)):
        return result
    language = grammar.language
    texts = {
        scored: stripped
        for scored in result.texts[:_TEXT_COUNT]
        if can_pronounce(stripped := _strip_fillers(language, scored.text))
        and not parse_commands(grammar, scored.text).matches
    }
    spellings = [*texts.values(), *sentences]
    try:
        pronunciations = await asyncio.to_thread(pronounce_texts, language, spellings)
    except PronunciationError as error:
        log.warning("Cannot compare homophones, which needs the program espeak-ng: %s", error)
        return result
    phonemes = dict(zip(spellings, pronunciations, strict=True))

    def respell_text(scored: ScoredText) -> ScoredText:
        if (text := texts.get(scored)) is None:
            return scored
        homophones = [sentence for sentence in sentences if phonemes[sentence] == phonemes[text]]
        if len(homophones) != 1 or find_contradiction(
            language, *map(language.tokenize_text, (text, homophones[0]))
        ):
            return scored
        respelled = homophones[0] + "?" * scored.text.endswith("?")
        return replace(scored, text=respelled, is_in_graph=True)

    return replace(result, texts=tuple(map(respell_text, result.texts)))


def _list_similar_sentences(grammar: Grammar, result: SearchResult) -> list[str]:
    """Omit a sentence with a wildcard, since "by the way" would match `buy {item}`."""
    if not result.texts or parse_commands(grammar, result.texts[0].text).matches:
        return []
    tokens = grammar.language.strip_fillers(grammar.language.tokenize_text(result.texts[0].text))
    return [
        nearest.text
        for nearest in find_nearest_sentences(grammar, tokens, _SENTENCE_COUNT)
        if nearest.is_complete
        and nearest.similarity >= _MIN_SIMILARITY
        and can_pronounce(nearest.text)
        and not any(x.match.is_sensitive for x in parse_commands(grammar, nearest.text).matches)
    ]


def _strip_fillers(language: Language, text: str) -> str:
    tokens = language.strip_fillers(language.tokenize_text(text))
    return text[tokens[0].start : tokens[-1].end] if tokens else text
