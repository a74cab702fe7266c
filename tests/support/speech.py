"""Test audio, synthesized with Piper."""

import hashlib
from functools import cache

import numpy as np
from filelock import FileLock

from tests.support.processes import TOOLS
from wsbridge.audio.resample import Resampler
from wsbridge.core.samples import SAMPLE_RATE

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}


def synthesize_speech(text, voice="ljspeech"):
    """Return deterministic audio, trimmed of silence and cached on disk."""
    name = hashlib.sha256(f"{voice} {text}".encode()).hexdigest()[:16]
    file = TOOLS / "speech" / f"{name}.npy"
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            np.save(file, _synthesize_text(text, voice))
    return np.load(file)


def generate_silence(seconds):
    """Return low-level noise, since exact zeros would indicate a dead microphone."""
    noise = np.random.default_rng(0).normal(0, 2e-4, round(seconds * SAMPLE_RATE))
    return noise.astype(np.float32)


def build_audio(*parts, voice="ljspeech"):
    """Concatenate `parts`: strings are synthesized, and numbers are seconds of silence."""

    def render_part(part):
        if isinstance(part, str):
            return synthesize_speech(part, voice)
        return part if isinstance(part, np.ndarray) else generate_silence(part)

    return np.concatenate([render_part(part) for part in parts])


def encode_pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def _synthesize_text(text, voice):
    from piper import SynthesisConfig

    deterministic = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.5)
    resampler = Resampler()
    parts = [
        resampler.convert_pcm(chunk.audio_int16_bytes, chunk.sample_rate, 1, "s16")
        for chunk in _load_voice(voice).synthesize(text, deterministic)
    ]
    audio = np.concatenate([*parts, resampler.flush()])
    audible_indexes = np.flatnonzero(np.abs(audio) > 0.004)
    return audio[audible_indexes[0] : audible_indexes[-1]]


@cache
def _load_voice(name):
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    files = (VOICES[name], f"{VOICES[name]}.json")
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in files))
