"""Applies `model.vocabulary` by rescoring, so that a term needs acoustic evidence."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

import regex
from rapidfuzz.fuzz import ratio

from wsbridge.words import Word, is_written_as_name

ScoreWords = Callable[[Sequence[Word], Sequence[Word]], float]  # (prefix, words) to log-likelihood

_MIN_SIMILARITY_PERCENT = 50  # Minimum spelling similarity for a span to be rescored
_BONUS_PER_CHARACTER = 2.0  # In nats. The model's prior against a rare term grows with its length.
# The bonus against one word that may be a common word, which must outweigh a homophone in `terms`
_COMMON_WORD_BONUS_PER_CHARACTER = 0.75
_MAX_BONUS_NATS = 13.0
# Above this loss in nats, less similar candidates for the same words are not rescored.
_PRUNING_LOSS_NATS = 20.0
_PREFIX_WORDS = 4
_PUNCTUATION = regex.compile(r"(?s)(\W*).*?(\W*)")


def apply_vocabulary(
    words: list[Word], terms: Sequence[str], score_words: ScoreWords
) -> list[Word]:
    """Return `words` with each span that sounds like one of `terms` replaced by that term."""
    replacements: list[tuple[slice, list[Word]]] = []
    unavailable: set[int] = set()
    for _, span, term in sorted(_find_candidates(words, terms), key=lambda item: -item[0]):
        indices = range(span.start, span.stop)
        if unavailable.isdisjoint(indices):
            replacement = _build_term_words(term, words[span])
            loss = _compute_loss(words, span, replacement, score_words)
            if loss < _compute_bonus(words, span, term):
                replacements.append((span, replacement))
                unavailable.update(indices)
            elif loss > _PRUNING_LOSS_NATS:
                unavailable.update(indices)
    result = list(words)
    for span, replacement in sorted(replacements, key=lambda item: -item[0].start):
        result[span] = replacement
    return result


def _compute_bonus(words: list[Word], span: slice, term: str) -> float:
    """Return the largest loss, in nats, at which `term` replaces `words[span]`."""
    may_be_common = len(words[span]) == 1 and not is_written_as_name(words, span.start)
    per_character = _COMMON_WORD_BONUS_PER_CHARACTER if may_be_common else _BONUS_PER_CHARACTER
    return min(per_character * len(term), _MAX_BONUS_NATS)


def _compute_loss(
    words: list[Word], span: slice, replacement: list[Word], score_words: ScoreWords
) -> float:
    """Return the decrease in log-likelihood, in nats, if `replacement` replaces `words[span]`."""
    if replacement == words[span]:
        return 0.0
    prefix = words[max(span.start - _PREFIX_WORDS, 0) : span.start]
    following = words[span.stop : span.stop + 1]
    original, candidate = (
        score_words(prefix, [*part, *following]) for part in (words[span], replacement)
    )
    return original - candidate


def _find_candidates(words: list[Word], terms: Sequence[str]) -> Iterator[tuple[float, slice, str]]:
    """Yield the spelling similarity, the span of `words` and the term of each candidate."""
    for term in terms:
        key = Word(term, 0, 0).key
        for start in range(len(words)):
            # An unknown name is often written as several short words.
            for stop in range(start + 1, min(start + len(term.split()) + 2, len(words)) + 1):
                keys = [word.key for word in words[start:stop]]
                similarity = ratio(key, "".join(keys))
                # Omitting a word costs the model little, so each outer word must add similarity.
                trimmed_similarities = (ratio(key, "".join(part)) for part in (keys[1:], keys[:-1]))
                if (
                    key
                    and similarity >= _MIN_SIMILARITY_PERCENT
                    and similarity > max(trimmed_similarities)
                ):
                    yield similarity, slice(start, stop), term


def _build_term_words(term: str, originals: list[Word]) -> list[Word]:
    """Return `term` as words with the time span and the outer punctuation of `originals`."""
    match = _PUNCTUATION.fullmatch("".join(word.text for word in originals))
    assert match
    parts = f"{match[1]}{term.removesuffix(match[2])}{match[2]}".split()
    if parts == [word.text.strip() for word in originals]:
        return originals
    start, step = originals[0].start, (originals[-1].end - originals[0].start) / len(parts)
    probability = fmean(word.probability for word in originals)
    return [
        Word(f" {part}", start + index * step, start + (index + 1) * step, probability)
        for index, part in enumerate(parts)
    ]
