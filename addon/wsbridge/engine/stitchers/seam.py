"""The stitcher interface, and word alignment between two hypotheses."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wsbridge.words import MAX_WORD_OFFSET_SECONDS, Word

if TYPE_CHECKING:
    from wsbridge.engine.settings import EngineConfig

_JITTER_SECONDS = 0.08


@dataclass(frozen=True)
class Seam:
    """The stitched text is `previous[:keep] + new[skip:]`."""

    keep: int
    skip: int
    match: int = 0  # Length of the run of aligned words that ends at the seam
    score: float = 0.0


class Stitcher(ABC):
    def __init__(self, settings: "EngineConfig") -> None:
        self.settings = settings

    @abstractmethod
    def stitch(self, previous: Sequence[Word], new: Sequence[Word]) -> Seam:
        """Return where to join the previous window's text to the new one's. Either may be empty."""


def align_words(previous: Sequence[Word], new: Sequence[Word]) -> dict[int, int]:
    """Map indices in `previous` to those in `new` of the same word at the same time.

    Pairs are mutual nearest neighbours, which keeps the words of "no no no" apart.
    """
    if not previous or not new:
        return {}
    earliest, latest = new[0].start - _JITTER_SECONDS, previous[-1].end + _JITTER_SECONDS
    new_by_key: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for j, word in enumerate(new):
        if (middle := word.middle) <= latest:
            new_by_key[word.key].append((j, middle))
    distances = [
        (seconds, i, j)
        for i, word in enumerate(previous)
        if (middle := word.middle) >= earliest
        for j, new_middle in new_by_key[word.key]
        if (seconds := abs(middle - new_middle)) <= MAX_WORD_OFFSET_SECONDS
    ]
    pairs, visited_previous, visited_new = {}, set(), set()
    for _, i, j in sorted(distances):
        if i not in visited_previous and j not in visited_new:
            pairs[i] = j
        visited_previous.add(i)
        visited_new.add(j)
    return pairs


def get_run_length(pairs: dict[int, int], last_index: int) -> int:
    """Return the number of consecutive `pairs` that end at `previous[last_index]`."""
    length = 0
    while last_index in pairs and pairs.get(last_index - length) == pairs[last_index] - length:
        length += 1
    return length


def seam_after(previous: Sequence[Word], new: Sequence[Word], keep: int) -> Seam:
    """Return the seam that keeps `keep` previous words and continues with the later new words."""
    if keep == 0:
        return Seam(0, 0)
    pairs = align_words(previous, new)
    if keep - 1 in pairs:
        return Seam(keep, pairs[keep - 1] + 1)
    skip = sum(word.middle <= previous[keep - 1].end for word in new)
    min_skip = max((j + 1 for i, j in pairs.items() if i < keep), default=0)
    max_skip = min((j for i, j in pairs.items() if i >= keep), default=len(new))
    return Seam(keep, max(min(skip, max_skip), min_skip))
