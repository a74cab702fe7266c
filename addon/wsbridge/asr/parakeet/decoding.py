"""Greedy decoding for a token-and-duration transducer (Xu et al., arXiv:2304.06795)."""

import math
from dataclasses import dataclass

from wsbridge.asr.parakeet.network import ParakeetNetwork
from wsbridge.core.samples import Floats

_MAX_TOKENS_PER_FRAME = 10


@dataclass(frozen=True, slots=True)
class Emission:
    token: int
    frame: int
    frame_count: int  # The predicted duration, which may be 0.
    probability: float


def decode_greedy(network: ParakeetNetwork, encoding: Floats) -> list[Emission]:
    emissions: list[Emission] = []
    prediction, state = network.predict_start()
    frame = tokens_in_frame = 0
    while frame < len(encoding):
        [token_scores], [duration_scores] = network.join(encoding[frame], prediction)
        token = int(token_scores.argmax())
        frame_count = network.durations[duration_scores.argmax()]
        if token != network.blank_id:
            emissions.append(Emission(token, frame, frame_count, math.exp(token_scores[token])))
            prediction, state = network.run_predictor([token], state)
            tokens_in_frame += 1
        if frame_count or token == network.blank_id or tokens_in_frame >= _MAX_TOKENS_PER_FRAME:
            frame += max(frame_count, 1)
            tokens_in_frame = 0
    return emissions
