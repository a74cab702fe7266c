"""Conversion of any audio format to 16 kHz mono float32."""

import math

import av
import numpy as np

from wsbridge.core.errors import SourceError
from wsbridge.core.samples import SAMPLE_RATE, Samples

# Float formats have headroom above full scale, but huge values overflow the VAD's state.
_MAX_AMPLITUDE = 4.0
_POLARITY_TIME_CONSTANT_SECONDS = 5.0
_MAX_INVERTED_CORRELATION = -0.5


class Resampler:
    """Supports changes of sample rate, channel layout and sample format in mid-stream."""

    def __init__(self, channel_index: int | None = None) -> None:
        self._channel_index = channel_index  # None selects the downmix
        self._downmix = _Downmix()
        self._format: tuple[str, str, int] | None = None
        self._resampler: av.AudioResampler | None = None

    def convert_frame(self, frame: av.AudioFrame) -> Samples:
        frames = []
        frame_format = (frame.format.name, frame.layout.name, frame.sample_rate)
        if self._resampler is None or frame_format != self._format:
            frames = self._resampler.resample(None) if self._resampler else []
            self._format = frame_format
            self._resampler = av.AudioResampler("fltp", frame.layout, SAMPLE_RATE)
        frame.pts = None  # camera timestamps are discontinuous
        return self._join_frames(frames + self._resampler.resample(frame))

    def convert_pcm(self, data: bytes, rate: int, channels: int, sample_format: str) -> Samples:
        """Convert complete interleaved frames in an FFmpeg `sample_format`, such as s16 or flt."""
        sample_count = len(data) // channels // av.AudioFormat(sample_format).bytes
        if not sample_count:
            return self._join_frames([])
        frame = av.AudioFrame(sample_format, f"{channels} channels", sample_count)
        frame.planes[0].update(data)
        frame.sample_rate = rate
        return self.convert_frame(frame)

    def flush(self) -> Samples:
        resampler, self._resampler = self._resampler, None
        return self._join_frames(resampler.resample(None) if resampler else [])

    def _join_frames(self, frames: list[av.AudioFrame]) -> Samples:
        parts = [self._convert_to_mono(frame) for frame in frames]
        return np.concatenate(parts) if parts else np.zeros(0, np.float32)

    def _convert_to_mono(self, frame: av.AudioFrame) -> Samples:
        channels = frame.to_ndarray().astype(np.float32, copy=False)
        # The negated comparison is also true for NaN
        if not np.abs(channels).max(initial=0) <= _MAX_AMPLITUDE:
            channels = np.nan_to_num(channels).clip(-_MAX_AMPLITUDE, _MAX_AMPLITUDE)
        if self._channel_index is None:
            return self._downmix.mix_channels(channels)
        if self._channel_index >= len(channels):
            raise SourceError(
                f"channel_index must be from 0 to {len(channels) - 1}, got {self._channel_index}"
            )
        channel: Samples = channels[self._channel_index]
        return channel


class _Downmix:
    """Averages the channels. FFmpeg would apply surround weights to a microphone array."""

    def __init__(self) -> None:
        self._covariance = np.zeros((0, 0))

    def mix_channels(self, channels: Samples) -> Samples:
        """Flip a channel that would cancel the first, as from a balanced microphone's cold wire."""
        if (count := len(channels)) == 1:
            return channels.ravel()
        if len(self._covariance) != count:
            self._covariance = np.zeros((count, count))
        seconds = channels.shape[1] / SAMPLE_RATE
        self._covariance *= math.exp(-seconds / _POLARITY_TIME_CONSTANT_SECONDS)
        self._covariance += channels @ channels.T
        powers = self._covariance.diagonal()
        is_inverted = self._covariance[0] < _MAX_INVERTED_CORRELATION * np.sqrt(powers[0] * powers)
        return (np.where(is_inverted, -1, 1) / count).astype(np.float32) @ channels
