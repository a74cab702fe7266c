"""The log-mel features that Whisper's encoder reads, 100 frames a second."""

from functools import cache

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from wsbridge.core.samples import SAMPLE_RATE, Floats, Samples, compute_speech_spectrum

FULL_INPUT_FRAMES = 3000  # Whisper's 30 s training input
_PEAK_LEVEL = 1.5
_SILENCE_LEVEL = _PEAK_LEVEL - 2  # Whisper clips 80 dB below the peak.
_BELS_PER_UNIT = 4
_SMOOTHING_WIDTH_FRACTION = 0.04  # Fraction of the mel bands; narrower detail is speech
_EQUALIZATION_STRENGTH, _MAX_GAIN_BELS = 0.8, 2.5


def compute_log_mel(audio: Samples, mel_bins: int) -> Floats:
    """Return peak-normalized features, so that gain is irrelevant and silence is constant."""
    peak = max(float(np.abs(audio).max(initial=0)), 1e-4)
    features: Floats = _get_extractor(mel_bins)(audio / peak, padding=800)
    return features + (_PEAK_LEVEL - max(float(features.max()), 0.5))


def equalize_spectrum(features: Floats) -> Floats:
    """Return `features` with most of the microphone and room frequency response removed."""
    speech_spectrum, smoothing = _get_equalizer_tables(len(features))
    bels = smoothing @ np.log10(speech_spectrum / (10 ** (_BELS_PER_UNIT * features)).mean(axis=1))
    gains = (
        _EQUALIZATION_STRENGTH
        * np.clip(bels - np.median(bels), -_MAX_GAIN_BELS, _MAX_GAIN_BELS)
        / _BELS_PER_UNIT
    )
    result: Floats = features + gains[:, None].astype(np.float32)
    result += features.max() - result.max()
    return result.clip(_SILENCE_LEVEL)


def pad_features(features: Floats, frame_count: int) -> Floats:
    """Return a batch of one, padded with silence or truncated to `frame_count`."""
    batch = np.full(
        (1, len(features), min(frame_count + frame_count % 2, FULL_INPUT_FRAMES)),
        _SILENCE_LEVEL,
        np.float32,
    )
    batch[0, :, : features.shape[1]] = features[:, : batch.shape[2]]
    return batch


@cache
def _get_extractor(mel_bins: int) -> FeatureExtractor:
    return FeatureExtractor(feature_size=mel_bins)


@cache
def _get_equalizer_tables(mel_bins: int) -> tuple[Floats, Floats]:
    """Return the average speech power per mel band, and a matrix that smooths across bands."""
    filters = _get_extractor(mel_bins).mel_filters
    spectrum = filters @ compute_speech_spectrum(np.linspace(0, SAMPLE_RATE / 2, filters.shape[1]))
    bands = np.arange(mel_bins) / mel_bins
    weights = np.exp(-0.5 * ((bands[:, None] - bands) / _SMOOTHING_WIDTH_FRACTION) ** 2)
    return spectrum, weights / weights.sum(axis=1, keepdims=True)
