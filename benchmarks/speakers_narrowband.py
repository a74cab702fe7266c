"""A camera's G.711 audio, and the calibration of `wsbridge.speakers.narrowband`."""

from collections.abc import Iterable

import av
import numpy as np

from wsbridge.audio.resample import Resampler
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.speakers.embeddings import create_probe_audio, normalize_embedding
from wsbridge.speakers.model import SpeakerEmbedder
from wsbridge.speakers.narrowband import NarrowbandCalibration

CHUNK_SAMPLES = 2 * SAMPLE_RATE
CHUNK_COUNT = 12  # Per speaker


def apply_g711(audio: Samples) -> Samples:
    """Encode `audio` as 8 kHz mu-law, and decode it as a source does."""
    encoder, decoder = (av.CodecContext.create("pcm_mulaw", mode) for mode in "wr")
    for codec in (encoder, decoder):
        codec.sample_rate, codec.layout, codec.format = 8000, "mono", "s16"
    frame = av.AudioFrame.from_ndarray(np.float32(audio)[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    packets, resampler = encoder.encode(frame) + encoder.encode(None), Resampler()
    parts = [resampler.convert_frame(item) for p in packets for item in decoder.decode(p)]
    return np.concatenate([*parts, resampler.flush()])


def calibrate_model(embedder: SpeakerEmbedder, voices: Iterable[Samples]) -> NarrowbandCalibration:
    """The direction is the mean shift that G.711 causes in the embeddings of `voices`."""
    chunks = [
        audio[start : start + CHUNK_SAMPLES]
        for audio in voices
        for start in range(0, len(audio) - CHUNK_SAMPLES, CHUNK_SAMPLES)[:CHUNK_COUNT]
    ]
    shift = sum(embedder.embed_chunk(apply_g711(c)) - embedder.embed_chunk(c) for c in chunks)
    vectors = embedder.embed_chunk(create_probe_audio()), normalize_embedding(shift)
    return NarrowbandCalibration(*(tuple(round(x, 3) for x in v.tolist()) for v in vectors))
