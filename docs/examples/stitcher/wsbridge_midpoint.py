"""A stitcher that changes over in the middle of the overlap, farthest from both edges."""

from collections.abc import Sequence

from wsbridge.engine.stitchers import Seam, Stitcher, seam_after
from wsbridge.words import Word


class MidpointStitcher(Stitcher):
    def stitch(self, previous: Sequence[Word], new: Sequence[Word]) -> Seam:
        if not previous or not new:
            return Seam(keep=len(previous), skip=0)
        middle = (new[0].start + previous[-1].end) / 2
        return seam_after(previous, new, keep=sum(word.middle < middle for word in previous))
