"""The baseline: joins at the longest suffix of the previous text that is a prefix of the new."""

from collections.abc import Sequence

from wsbridge.engine.stitchers.seam import Seam, Stitcher, align_words, get_run_length, seam_after
from wsbridge.words import Word


class SimpleStitcher(Stitcher):
    def stitch(self, previous: Sequence[Word], new: Sequence[Word]) -> Seam:
        pairs, last_index = align_words(previous, new), len(previous) - 1
        length = get_run_length(pairs, last_index)
        if length >= self.settings.minimum_word_match and pairs[last_index] + 1 == length:
            return Seam(len(previous), length, length, length)
        return seam_after(previous, new, len(previous))
