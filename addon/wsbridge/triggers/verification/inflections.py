"""Accepts a sentence that was spoken with other articles or word endings: "light" for "lights"."""

from collections.abc import Sequence
from dataclasses import replace

from Stemmer import Stemmer

from wsbridge.asr.search import SearchResult
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.grammar.nearest import find_nearest_sentences
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.text.language import Language, Token

_MIN_WORD_COUNT = 3  # Minimum words, excluding stop words; in fewer, any word may be the verb
_CANDIDATE_COUNT = 2


def add_inflected_sentence(grammar: Grammar, result: SearchResult) -> SearchResult:
    """Give the transcript's score to the sentence that it inflects, if there is exactly one.

    The model is certain of the ending that was spoken, so the sentence itself scores far too low.
    """
    if not result.texts or parse_commands(grammar, result.texts[0].text).matches:
        return result
    transcript, *others = result.texts
    language = grammar.language
    tokens = language.strip_fillers(language.tokenize_text(transcript.text))
    if not (language.silent_suffixes or _can_inflect(language, tokens)):
        return result
    sentences = [
        nearest.text
        for nearest in find_nearest_sentences(grammar, tokens, _CANDIDATE_COUNT)
        if nearest.is_complete
        and is_inflection(language, tokens, language.tokenize_text(nearest.text))
    ]
    if len(sentences) != 1:
        return result
    text = sentences[0] + "?" * transcript.text.endswith("?")
    return replace(result, texts=(transcript, replace(transcript, text=text), *others))


def is_inflection(
    language: Language, recognized: Sequence[Token], expected: Sequence[Token]
) -> bool:
    """Return whether only endings differ, and not audibly in the first word or as a past tense."""
    if not _can_inflect(language, recognized):
        return len(recognized) == len(expected) and all(
            _is_homophone(language, *pair) for pair in zip(recognized, expected, strict=True)
        )
    first, second = (_remove_stop_words(language, tokens) for tokens in (recognized, expected))
    if len(first) != len(second):
        return False
    for index, pair in enumerate(zip(first, second, strict=True)):
        if _is_homophone(language, *pair):
            continue
        shorter, longer = sorted((token.key for token in pair), key=len)
        is_report = index == len(first) - 1 and longer[len(shorter) :] in language.past_suffixes
        if index == 0 or is_report or not _is_same_stem(language.code, shorter, longer):
            return False
    return True


def _can_inflect(language: Language, tokens: Sequence[Token]) -> bool:
    """Return whether `tokens` are enough to identify a sentence despite audible differences."""
    return len(_remove_stop_words(language, tokens)) >= _MIN_WORD_COUNT


def _is_homophone(language: Language, first: Token, second: Token) -> bool:
    """Return whether the words are equal, or differ by a silent suffix. Articles never do."""
    shorter, longer = sorted((first.key, second.key), key=len)
    return not set(first.forms).isdisjoint(second.forms) or (
        shorter not in language.stop_words
        and longer in {shorter + suffix for suffix in language.silent_suffixes}
    )


def _is_same_stem(language_code: str, shorter: str, longer: str) -> bool:
    try:
        stemmer = Stemmer(language_code, 0)
    except KeyError:  # The language has no stemmer.
        return False
    return longer.startswith(shorter) and len(set(stemmer.stemWords([shorter, longer]))) == 1


def _remove_stop_words(language: Language, tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if token.key not in language.stop_words]
