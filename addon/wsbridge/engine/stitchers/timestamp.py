"""Keeps the previous window's words throughout the overlap."""

from collections.abc import Sequence

from wsbridge.engine.stitchers.seam import Seam, Stitcher, seam_after
from wsbridge.words import Word


class TimestampStitcher(Stitcher):
    def stitch(self, previous: Sequence[Word], new: Sequence[Word]) -> Seam:
        return seam_after(previous, new, len(previous))
