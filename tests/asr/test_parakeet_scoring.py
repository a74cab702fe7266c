import math

import numpy as np
import pytest

from wsbridge.asr.parakeet.scoring import compute_log_likelihood


class RandomTransducer:
    """Its encoding and predictions are indices into random tables of probabilities."""

    blank_id, durations = 2, (0, 1, 2)

    def __init__(self, seed):
        generator = np.random.default_rng(seed)
        self.tokens, self.lengths = generator.dirichlet([1, 1, 1], size=(2, 4, 5))

    def predict_start(self, prefix):
        return 0, 0

    def run_predictor(self, tokens, state):
        return state + 1, state + 1

    def join(self, frames, prediction):
        return np.log(self.tokens[frames, prediction]), np.log(self.lengths[frames, prediction])

    def enumerate_alignments(self, tokens, frame=0, index=0):
        """Return the total probability of `tokens[index:]` from `frame` on, by recursion."""
        if frame >= 4:
            return float(index == len(tokens))
        steps = [(self.blank_id, duration, index) for duration in (1, 2)]
        steps += [(token, d, index + 1) for token in tokens[index:][:1] for d in self.durations]
        return sum(
            self.tokens[frame, index, token]
            * self.lengths[frame, index, duration]
            * self.enumerate_alignments(tokens, frame + duration, next_index)
            for token, duration, next_index in steps
        )


@pytest.mark.parametrize("tokens", [[], [0], [1, 0], [0, 0, 1, 1]])
@pytest.mark.parametrize("seed", range(3))
def test_forward_algorithm_equals_the_sum_over_all_alignments(seed, tokens):
    network = RandomTransducer(seed)
    expected = math.log(network.enumerate_alignments(tokens))
    assert compute_log_likelihood(network, np.arange(4), tokens) == pytest.approx(expected)
