"""Pruned beam search with speculative decoding; it branches only at uncertain tokens."""

import math
from typing import NamedTuple

import numpy as np

from wsbridge.asr.whisper.backend import DecodingOptions, Tokens
from wsbridge.asr.whisper.onnx_decoder import PrefixTree, TokenPath
from wsbridge.core.samples import Floats

_BEAM_WIDTH = 5
_PRUNING_MARGIN_NATS = 2.5  # Maximum log-probability gap to the best branch
_MAX_SPECULATIVE_TOKENS = 12  # Limit per decoder step; tokens after a mismatch are discarded


class Branch(NamedTuple):
    score: float
    tokens: TokenPath
    probabilities: tuple[float, ...]


def search_beam(tree: PrefixTree, options: DecodingOptions, end_token: int) -> Branch:
    """Return the best branch. It ends with `end_token` unless `max_new_tokens` was reached."""
    beam, finished = [Branch(0.0, (), ())], []
    while len(beam[0].tokens) <= options.max_new_tokens:
        if any(branch.tokens not in tree for branch in beam):
            # A decoder step costs little more for a dozen tokens than for one.
            best, remaining_count = beam[0].tokens, options.max_new_tokens - len(beam[0].tokens)
            speculative_tokens = _find_continuation(options.speculative_tokens, best)[
                : min(_MAX_SPECULATIVE_TOKENS, remaining_count)
            ]
            tree.add_paths([(*best, *speculative_tokens), *(branch.tokens for branch in beam)])
        candidates = []
        for branch in beam:
            probabilities = tree.get_probabilities(branch.tokens)
            if options.requires_text and not branch.tokens:
                probabilities[end_token] = 0
            candidates += _extend_branch(branch, probabilities)
        candidates = sorted(candidates, reverse=True)[:_BEAM_WIDTH]
        candidates = [
            branch
            for branch in candidates
            if branch.score >= candidates[0].score - _PRUNING_MARGIN_NATS
        ]
        finished += [branch for branch in candidates if branch.tokens[-1] == end_token]
        if candidates[0].tokens[-1] == end_token:
            return max(finished, key=lambda branch: branch.score / len(branch.tokens))
        beam = [branch for branch in candidates if branch.tokens[-1] != end_token]
    return beam[0]


def _extend_branch(branch: Branch, probabilities: Floats) -> list[Branch]:
    candidates = np.flatnonzero(
        probabilities >= probabilities.max() * math.exp(-_PRUNING_MARGIN_NATS)
    )
    top_tokens = candidates[np.argsort(probabilities[candidates])[-_BEAM_WIDTH:]]
    return [
        Branch(
            branch.score + math.log(p + 1e-30), (*branch.tokens, token), (*branch.probabilities, p)
        )
        for token, p in zip(top_tokens.tolist(), probabilities[top_tokens].tolist(), strict=True)
    ]


def _find_continuation(speculative_tokens: Tokens, tokens: TokenPath) -> Tokens:
    """Return the `speculative_tokens` that follow `tokens`, resynchronizing after a mismatch."""
    if tuple(speculative_tokens[: len(tokens)]) == tokens:
        return speculative_tokens[len(tokens) :]
    indices = [index + 1 for index, token in enumerate(speculative_tokens) if token == tokens[-1]]
    return (
        speculative_tokens[min(indices, key=lambda index: abs(index - len(tokens))) :]
        if indices
        else ()
    )
