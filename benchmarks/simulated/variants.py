"""Stitching and voting variants for ablation benchmarks, applied as patches."""

from collections.abc import Sequence
from contextlib import ExitStack
from statistics import fmean
from unittest.mock import patch

import jellyfish

from wsbridge.engine import transcript
from wsbridge.engine.stitchers import Seam, align_words, boundary_weighted, seam, seam_after
from wsbridge.engine.stitchers.boundary_weighted import BoundaryWeightedStitcher
from wsbridge.words import Word


class _Rescored(BoundaryWeightedStitcher):
    """Selects among the same candidate runs with a different scoring function."""

    def stitch(self, previous: Sequence[Word], new: Sequence[Word]) -> Seam:
        min_keep = max(len(previous) - self.settings.discard_previous_words, 0)
        runs = self.find_runs(previous, new, min_keep)
        best = max(runs, key=lambda run: self.rescore_seam(run, previous, new), default=None)
        return best or seam_after(previous, new, min_keep)


class _ByEdge(_Rescored):
    def rescore_seam(self, run: Seam, previous: Sequence[Word], new: Sequence[Word]) -> float:
        return run.match * (1 + min((len(previous) - run.keep) / 10, 1))


class _ByProbability(_Rescored):
    def rescore_seam(self, run: Seam, previous: Sequence[Word], new: Sequence[Word]) -> float:
        return run.score * fmean(word.probability for word in new[run.skip - run.match : run.skip])


def patch_edge_distance():
    return patch.object(transcript, "create_stitcher", _ByEdge)


def patch_probability_weighting():
    return patch.object(transcript, "create_stitcher", _ByProbability)


def patch_phonetic_matching():
    """Aligns words, and counts their votes, by phonetic equality."""

    def encode_phonetic(words: Sequence[Word]) -> list[Word]:
        return [
            Word(jellyfish.metaphone(word.key) or word.key, word.start, word.end) for word in words
        ]

    def align_phonetic_words(previous: Sequence[Word], new: Sequence[Word]) -> dict[int, int]:
        return align_words(encode_phonetic(previous), encode_phonetic(new))

    stack = ExitStack()
    for module in (transcript, boundary_weighted, seam):
        stack.enter_context(patch.object(module, "align_words", align_phonetic_words))
    return stack


def patch_adaptive_threshold():
    """Require more right context, up to 2.5 s, for words with a lower probability."""
    is_confirmed = transcript.Transcript._is_confirmed

    def is_confirmed_after_delay(self, candidate, is_last: bool) -> bool:
        elapsed_seconds = self._last_window.end - candidate.word.end
        return elapsed_seconds >= 2.5 * (1 - candidate.word.probability) and is_confirmed(
            self, candidate, is_last
        )

    return patch.object(transcript.Transcript, "_is_confirmed", is_confirmed_after_delay)
