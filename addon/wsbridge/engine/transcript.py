"""The live transcript: stitches windows, counts votes, and finalizes words in order."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wsbridge.asr.protocol import Window
from wsbridge.core.events import Stitched
from wsbridge.engine.settings import EngineConfig
from wsbridge.engine.stitchers import align_words, create_stitcher, seam_after
from wsbridge.engine.windows import LONGEST_OVERLAP_SECONDS
from wsbridge.words import Word

_EDGE_SECONDS = 0.25  # A word that ends this close to a window's end may be truncated
_BONUS_VOTE_PROBABILITY = 0.9
_BONUS_VOTE_MARGIN_SECONDS = 0.4
# With this much right context, a word gets the bonus vote at any probability. A word that is still
# unstable by then does not improve, and would delay all later words.
_FULL_CONTEXT_SECONDS = 0.7
_HISTORY_WORDS = 200


@dataclass(frozen=True)
class _Candidate:
    word: Word
    votes: int
    # Whether the word precedes the seam and is absent from the latest window
    is_expired: bool = False


class Transcript:
    def __init__(self, settings: EngineConfig) -> None:
        self._settings = settings
        self._stitcher = create_stitcher(settings)
        self.finalized: deque[Word] = deque(maxlen=_HISTORY_WORDS)
        self._draft: list[_Candidate] = []
        self._last_window: Window | None = None

    @property
    def draft(self) -> tuple[Word, ...]:
        return tuple(candidate.word for candidate in self._draft)

    def stitch(self, window: Window, words: Sequence[Word]) -> Stitched:
        """Merge `words`, which follow `window.prefix`, into the draft and update its votes."""
        new = (*window.prefix, *words)
        last_window, self._last_window = self._last_window or window, window
        finalized = [
            word for word in self.finalized if word.end > min(last_window.start, window.start)
        ]
        history = (*finalized, *self.draft)
        # Draft words truncated by the previous window's end are complete in this window.
        complete_count = sum(
            not _is_at_edge(word, last_window) or word.middle < window.start for word in self.draft
        )
        previous = history[: len(finalized) + complete_count]

        seam = proposed = self._stitcher.stitch(previous, new)
        has_start_moved = window.start > last_window.start and not window.prefix
        if seam.match and not has_start_moved:
            # No draft word is at this window's start, so the new hypothesis supersedes them all.
            seam = replace(seam, keep=0, skip=0)
        min_keep = len(finalized) + sum(word.middle < window.start for word in self.draft)
        if seam.keep < min_keep:
            seam = seam_after(history, new, min_keep)
        skip = max(seam.skip, len(window.prefix))

        pairs = align_words(history, new)
        votes = [0] * len(new)
        votes[skip:] = [1] * (len(new) - skip)
        kept = []
        for index, candidate in enumerate(self._draft, len(finalized)):
            new_index = pairs.get(index)
            if index >= seam.keep:
                if new_index is not None and new_index >= skip:
                    votes[new_index] += candidate.votes
            elif new_index is None or new_index >= skip:
                kept.append(replace(candidate, is_expired=True))
            else:
                votes[new_index] = candidate.votes + 1
                # A window's first word is capitalized whether or not it starts a sentence.
                kept.append(
                    _Candidate(new[new_index] if new_index else candidate.word, votes[new_index])
                )
        self._draft = kept + [_Candidate(new[j], votes[j]) for j in range(skip, len(new))]
        remaining = align_words(history, self.draft)
        changes = [
            (index, _explain_removal(word, last_window, words))
            for index, word in enumerate(history[len(finalized) :], len(finalized))
            if index not in remaining
        ]
        return Stitched(
            new,
            window.start,
            window.end,
            history,
            proposed.keep,
            proposed.skip,
            proposed.match,
            (*votes,),
            (*changes,),
        )

    def finalize_by_votes(self) -> list[Word]:
        count = 0
        for index, candidate in enumerate(self._draft):
            if self._is_confirmed(candidate, is_last=index == len(self._draft) - 1):
                count = index + 1
            elif not candidate.is_expired:
                break
        return self.finalize_words(
            keep_count=min(len(self._draft) - count, self._settings.draft_words)
        )

    def finalize_words(self, keep_count: int = 0) -> list[Word]:
        """Finalize all but the last `keep_count` draft words, regardless of votes."""
        count = max(len(self._draft) - keep_count, 0)
        words = []
        for word in self.draft[:count]:
            start = max(word.start, self.finalized[-1].end) if self.finalized else word.start
            words.append(replace(word, start=start, end=max(word.end, start)))
            self.finalized.append(words[-1])
        del self._draft[:count]
        return words

    def _is_confirmed(self, candidate: _Candidate, is_last: bool) -> bool:
        word, window = candidate.word, self._last_window
        assert window
        # The last word's punctuation depends on what follows it.
        if _is_at_edge(word, window) or (is_last and self._settings.mode == "sliding"):
            return False
        if self._settings.mode == "longest" and not window.ends_in_silence:
            # Before a cut through speech, a model predicts words and gives early timestamps.
            return word.end <= window.end - LONGEST_OVERLAP_SECONDS
        is_probable = word.probability >= _BONUS_VOTE_PROBABILITY
        margin_seconds = _BONUS_VOTE_MARGIN_SECONDS if is_probable else _FULL_CONTEXT_SECONDS
        has_bonus_vote = (
            self._settings.probability_votes and word.end <= window.end - margin_seconds
        )
        return candidate.votes + has_bonus_vote >= self._settings.votes_needed


def _explain_removal(word: Word, last_window: Window, new_words: Sequence[Word]) -> str:
    if _is_at_edge(word, last_window):
        return "It was cut off at the previous window's edge."
    if any(new.start < word.end and new.end > word.start for new in new_words):
        return "This window transcribed the same audio differently."
    return "This window has no word at that time."


def _is_at_edge(word: Word, window: Window) -> bool:
    return not window.ends_in_silence and word.end > window.end - _EDGE_SECONDS
