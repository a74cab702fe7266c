"""Joins at the best run of equal words, leaving out the unreliable words at a window's edges."""

from collections.abc import Sequence

from wsbridge.engine.stitchers.seam import Seam, Stitcher, align_words, get_run_length, seam_after
from wsbridge.words import Word


class BoundaryWeightedStitcher(Stitcher):
    def stitch(self, previous: Sequence[Word], new: Sequence[Word]) -> Seam:
        min_keep = max(len(previous) - self.settings.discard_previous_words, 0)
        best = max(
            self.find_runs(previous, new, min_keep), key=lambda seam: seam.score, default=None
        )
        return best or seam_after(previous, new, min_keep)

    def find_runs(self, previous: Sequence[Word], new: Sequence[Word], min_keep: int) -> list[Seam]:
        """Return a seam for each run of aligned words that keeps at least `min_keep` words."""
        pairs = align_words(previous, new)
        return [
            Seam(keep, pairs[keep - 1] + 1, length, self._score_run(length, distance=keep - length))
            for keep in range(min_keep, len(previous) + 1)
            if (length := get_run_length(pairs, keep - 1)) >= self.settings.minimum_word_match
        ]

    def _score_run(self, length: int, distance: int) -> float:
        return length * (1 + min(distance / 10, 1)) if self.settings.use_weighting else length
