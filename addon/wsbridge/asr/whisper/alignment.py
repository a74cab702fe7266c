"""Token times from the decoder's attention to the audio, by dynamic time warping."""

import numpy as np

from wsbridge.core.samples import Floats


def compute_token_starts(attention: Floats) -> list[int]:
    """Return each token's start position, given `attention` as (head, token, position)."""
    weights = attention / (attention.sum(axis=2, keepdims=True) + 1e-9)
    weights -= weights.mean(axis=1, keepdims=True)
    weights /= np.sqrt(np.square(weights).mean(axis=1, keepdims=True)) + 1e-9
    gains = weights.mean(axis=0)
    # The first and last rows absorb untranscribed audio. They need equal gain, since the higher
    # one would shift all tokens to the opposite end of a partly transcribed window.
    gains[0] = gains[-1] = np.maximum(gains[0], gains[-1])
    gains = np.pad(gains.cumsum(axis=1), ((0, 0), (1, 0)))

    # best[p] is the maximum cumulative gain of the tokens so far over positions before p.
    best = gains[0]
    entries = []
    for gain in gains[1:]:
        entries.append(best - gain)
        best = np.maximum.accumulate(entries[-1]) + gain
    starts = [len(best) - 1]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return starts[:0:-1]
