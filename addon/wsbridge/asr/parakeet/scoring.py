"""The forward algorithm of a token-and-duration transducer."""

from collections.abc import Sequence

import numpy as np

from wsbridge.asr.parakeet.network import ParakeetNetwork
from wsbridge.core.samples import Floats


def compute_log_likelihood(
    network: ParakeetNetwork, encoding: Floats, tokens: Sequence[int], prefix: Sequence[int] = ()
) -> float:
    """Return log P(`tokens` | `encoding`, `prefix`), summed over all alignments."""
    frame_count = len(encoding)
    targets = np.minimum(np.arange(frame_count)[:, None] + network.durations, frame_count)
    # The log-probability of reaching each frame, or the end, with the tokens so far emitted
    forward = np.full(frame_count + 1, -np.inf)
    forward[0] = 0.0
    prediction, state = network.predict_start(prefix)
    for token in (*tokens, None):
        token_scores, duration_scores = network.join(encoding, prediction)
        blank_scores = token_scores[:, [network.blank_id]] + duration_scores
        for frame in range(frame_count):
            advancing = targets[frame] > frame  # A blank never has the duration 0.
            scores = forward[frame] + blank_scores[frame, advancing]
            np.logaddexp.at(forward, targets[frame, advancing], scores)
        if token is not None:
            scores = (forward[:-1] + token_scores[:, token])[:, None] + duration_scores
            forward = np.full(frame_count + 1, -np.inf)
            np.logaddexp.at(forward, targets, scores)
            prediction, state = network.run_predictor([token], state)
    return float(forward[-1])
