"""A transducer's prefix probabilities, by the forward algorithm over a pruned lattice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wsbridge.asr.parakeet.network import ParakeetNetwork
from wsbridge.asr.parakeet.tokenizer import ParakeetTokenizer
from wsbridge.asr.search import MIN_TOKEN_SCORE_NATS, Calibration, Prefix
from wsbridge.core.samples import Floats

_MIN_FRAME_PROBABILITY = 1e-3  # Frames with a lower forward probability are pruned.
_MAX_FRAMES_PER_JOIN = 6
_MAX_TOKENS_PER_FRAME = 2
_MIN_PROBABILITY = 1e-30


@dataclass(frozen=True, slots=True)
class _LatticeRow:
    """The lattice row of one prefix, over the frames at which it can end."""

    scores: Floats  # (vocabulary,): log-probability of the next token; the blank is the end.
    tokens: np.ndarray  # Candidate token ids for a search, ascending
    emissions: Floats  # (frames, tokens): probability that the token follows from that frame
    durations: Floats  # (frames, durations)
    targets: np.ndarray  # (frames, durations): the frame at which each transition arrives


class ParakeetPrefixScorer:
    calibration = Calibration(
        prior_weight=0.15,
        base_deficit=2.0,
        deficit_slope=3.0,
        max_deficit=7.0,
        min_margin=1.5,
        max_prior_ratio=0.2,
        max_rare_prior_ratio=0.45,
    )
    # In unclear audio, openers such as "Yeah" alone fill a beam of 8.
    beam_width = 16

    def __init__(
        self,
        network: ParakeetNetwork,
        tokenizer: ParakeetTokenizer,
        encoding: Floats,
        foreign_tokens: Sequence[int] = (),
    ):
        """Scores are conditioned on the absence of `foreign_tokens`."""
        self._foreign_tokens = np.asarray(foreign_tokens, np.intp)
        self.end_token = network.blank_id
        self.max_token_count = _MAX_TOKENS_PER_FRAME * len(encoding)
        self._network = network
        self._tokenizer = tokenizer
        self._encoding = encoding
        frames = np.arange(len(encoding))[:, None]
        self._targets = np.minimum(frames + network.durations, len(encoding))
        # A blank always advances, so its duration 0 counts as 1.
        self._blank_targets: list[list[int]] = np.maximum(self._targets, frames + 1).tolist()
        [prediction], [state] = network.predict_start()
        self._predictions: dict[Prefix, tuple[Floats, Floats]] = {(): (prediction, state)}
        arrivals = np.zeros(len(encoding) + 1)
        arrivals[0] = 1
        self._rows: dict[Prefix, _LatticeRow] = {(): self._compute_row(prediction, arrivals)}

    def decode_tokens(self, tokens: Prefix) -> str:
        return "".join([self._tokenizer.pieces[token] for token in tokens])

    def score_next_tokens(self, prefixes: Sequence[Prefix]) -> list[Floats]:
        self._run_predictor(prefixes)
        for prefix in prefixes:
            if prefix not in self._rows:
                arrivals = self._compute_arrivals(self._rows[prefix[:-1]], prefix[-1])
                self._rows[prefix] = self._compute_row(self._predictions[prefix][0], arrivals)
        return [self._rows[prefix].scores for prefix in prefixes]

    def compute_priors(self, texts: Sequence[str]) -> list[float]:
        """Estimate the internal language model with a zero encoding (Meng et al., 2021)."""
        sequences = [tuple(self._tokenizer.encode(text)) for text in texts]
        for length in range(max(map(len, sequences), default=0)):
            self._run_predictor(tokens[:length] for tokens in sequences if len(tokens) > length)
        prefixes = list({tokens[:end] for tokens in sequences for end in range(len(tokens))} | {()})
        predictions = np.stack([self._predictions[prefix][0] for prefix in prefixes])
        scores = self._network.join(np.zeros_like(predictions[0]), predictions)[0]
        scores[:, self.end_token] = -np.inf
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True) + _MIN_PROBABILITY)
        rows = dict(zip(prefixes, scores, strict=True))
        return [
            sum(float(rows[tokens[:index]][token]) for index, token in enumerate(tokens))
            for tokens in sequences
        ]

    def _run_predictor(self, prefixes: Iterable[Prefix]) -> None:
        if new := sorted({prefix for prefix in prefixes if prefix not in self._predictions}):
            states = np.stack([self._predictions[prefix[:-1]][1] for prefix in new])
            outputs = self._network.run_predictor([prefix[-1] for prefix in new], states)
            self._predictions.update(zip(new, zip(*outputs, strict=True), strict=True))

    def _compute_arrivals(self, parent: _LatticeRow, token: int) -> np.ndarray:
        """Return the distribution of the frame that follows the emission of `token`."""
        weights = parent.emissions[:, [parent.tokens.searchsorted(token)]] * parent.durations
        arrivals = np.bincount(parent.targets.ravel(), weights.ravel(), len(self._encoding) + 1)
        return np.asarray(arrivals / arrivals.sum())

    def _compute_row(self, prediction: Floats, arrivals: np.ndarray) -> _LatticeRow:
        """Propagate `arrivals` along blanks, evaluating the joint network at likely frames only."""
        forward: list[float] = arrivals.tolist()
        frames: list[int] = []
        token_chunks = [np.empty((0, self.end_token + 1), np.float32)]
        durations: list[list[float]] = []
        while chunk := _select_active_frames(forward, frames[-1] + 1 if frames else 0):
            tokens, chunk_durations = self._network.join(self._encoding[chunk], prediction)
            token_chunks.append(np.exp(tokens, out=tokens))
            blanks = tokens[:, self.end_token].tolist()
            for frame, blank, shares in zip(
                chunk, blanks, np.exp(chunk_durations).tolist(), strict=True
            ):
                for target, share in zip(self._blank_targets[frame], shares, strict=True):
                    forward[target] += forward[frame] * blank * share
                durations.append(shares)
            frames += chunk
        tokens = np.concatenate(token_chunks)
        weights = np.array([forward[frame] for frame in frames], np.float32)
        probabilities = weights @ tokens
        probabilities[self.end_token] = forward[-1]
        foreign_share = probabilities[self._foreign_tokens].sum()
        probabilities[self._foreign_tokens] = 0
        if foreign_share > _MIN_FRAME_PROBABILITY:
            probabilities *= 1 + foreign_share / (probabilities.sum() + _MIN_PROBABILITY)
        scores = np.log(probabilities + _MIN_PROBABILITY)
        kept = np.flatnonzero(scores > MIN_TOKEN_SCORE_NATS)
        emissions = tokens[:, kept] * weights[:, None]
        return _LatticeRow(scores, kept, emissions, np.array(durations), self._targets[frames])


def _select_active_frames(forward: Sequence[float], start: int) -> list[int]:
    """Return the next frames from `start` to evaluate. The last index of `forward` is the end."""
    frames = range(start, len(forward) - 1)
    active = [frame for frame in frames if forward[frame] > _MIN_FRAME_PROBABILITY]
    return list(range(active[0], active[-1] + 1))[:_MAX_FRAMES_PER_JOIN] if active else []
