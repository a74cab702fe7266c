"""Bandwidth extension, without which the VAD misses high-passed and narrowband speech.

Intercoms, small microphones and reflective rooms attenuate the fundamental. Rectification rebuilds
it from the harmonics. It is added in proportion to the deficit relative to average speech. The same
signal fills the band above 4 kHz, which is empty in 8 kHz audio.
"""

import numpy as np

from wsbridge.core.samples import SAMPLE_RATE, Samples, compute_speech_spectrum

_BAND_CENTERS_HZ = np.geomspace(180, 2860, 13)
_LOW_BANDS, _MID_BANDS = slice(0, 2), slice(2, -1)  # The last band is unbounded.
_SMOOTHING_PER_FRAME = 0.92  # A time constant of about 0.4 s
_NOISE_RISE_PER_FRAME = 1.01
_MIN_LOW_BAND_RATIO = 0.5  # Amplitude relative to average speech
_FILTER_HZ, _FILTER_GAINS = (50, 100, 300, 450), (0, 1.2, 1.2, 0)
_HIGH_FILTER_HZ, _HIGH_FILTER_GAINS = (3600, 4000), (0, 0.3)
_MIN_EMPTY_BAND_HZ = 5000  # Above the transition band of a resampler from 8 kHz
_MAX_EMPTY_BAND_RATIO = 1e-4  # Power density relative to that of the last mid band


class BandwidthExtender:
    """Adds the missing bands to one stream's frames. An instance holds that stream's state."""

    def __init__(self, frame_length: int) -> None:
        frequencies = np.fft.rfftfreq(frame_length, 1 / SAMPLE_RATE)
        bands = [
            np.interp(np.log(frequencies + 1), np.log(_BAND_CENTERS_HZ), unit)
            for unit in np.eye(len(_BAND_CENTERS_HZ))
        ]
        bands.append((frequencies >= _MIN_EMPTY_BAND_HZ).astype(np.float64))
        self._filterbank = np.transpose([band / band.sum() for band in bands]).astype(np.float32)
        self._speech_spectrum = compute_speech_spectrum(_BAND_CENTERS_HZ)
        self._window = np.hanning(frame_length).astype(np.float32)
        self._filter = np.interp(frequencies, _FILTER_HZ, _FILTER_GAINS).astype(np.float32)
        self._high_filter = np.float32(np.interp(frequencies, _HIGH_FILTER_HZ, _HIGH_FILTER_GAINS))
        self._power: Samples | None = None
        self._noise = np.full(len(bands), np.inf, np.float32)

    def extend_bandwidth(self, frames: Samples) -> Samples:
        power, noise = self._track_band_powers(frames)
        is_narrowband = power[:, -1] < _MAX_EMPTY_BAND_RATIO * power[:, -3]
        level = self._compute_band_levels(power[:, :-1], noise[:, :-1])
        ratio = np.sqrt(_compute_row_means(level[:, _LOW_BANDS]) / level[:, _MID_BANDS].max(axis=1))
        if ratio.min() >= _MIN_LOW_BAND_RATIO and not is_narrowband.any():
            return frames
        deficit = np.maximum(1 - ratio / _MIN_LOW_BAND_RATIO, 0).astype(np.float32)
        gains = deficit[:, None] * self._filter + is_narrowband[:, None] * self._high_filter
        missing_bands = np.fft.irfft(np.fft.rfft(np.abs(frames)) * gains)
        extended: Samples = frames + missing_bands.astype(np.float32)
        return extended

    def _track_band_powers(self, frames: Samples) -> tuple[Samples, Samples]:
        """Return each band's smoothed power and noise floor. The last column is the high band."""
        power = np.abs(np.fft.rfft(frames * self._window)) ** 2 @ self._filterbank + 1e-12
        noise = np.empty_like(power)
        for index, row in enumerate(power):
            previous = row if self._power is None else self._power
            self._power = power[index] = (
                _SMOOTHING_PER_FRAME * previous + (1 - _SMOOTHING_PER_FRAME) * row
            )
            self._noise = noise[index] = np.minimum(
                self._power, self._noise * _NOISE_RISE_PER_FRAME
            )
        return power, noise

    def _compute_band_levels(self, power: Samples, noise: Samples) -> Samples:
        """Return each band's power over the noise floor, relative to average speech."""
        # All bands get the same noise term, so a signal near the noise floor is not extended.
        excess = np.maximum(power - 2 * noise, 0) / self._speech_spectrum
        levels: Samples = excess + _compute_row_means(noise)[:, None]
        return levels


def _compute_row_means(rows: Samples) -> Samples:
    """Equals `rows.mean(axis=1)`, whose overhead exceeds the arithmetic for a single frame."""
    means: Samples = np.add.reduce(rows, axis=1) / rows.shape[1]
    return means
