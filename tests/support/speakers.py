"""The real speaker model's location, and a fake model for the simulated service."""

import asyncio

import numpy as np

from tests.support.processes import TOOLS
from wsbridge.core.errors import ModelError, RecognitionError
from wsbridge.speakers.embeddings import normalize_embedding
from wsbridge.speakers.enrollment import Enrollment, EnrollmentStore
from wsbridge.speakers.turns import FRAME_SAMPLES

SPEAKER_MODEL = str(TOOLS / "speaker-model")
SAMPLE_SCALE = 2**16  # A simulated word's samples are its number divided by this
_VOICES = np.eye(8, dtype=np.float32)


class FakeSpeakerModel:
    """Each voice is a unit vector, and a clip's embedding is the mean of its words' voices."""

    def __init__(self):
        self.error_message, self.callbacks, self.probe = None, [], _VOICES[-1]
        self.segmentation_error = None
        self.voices = {}  # By word number
        self.is_running, self.latency_seconds = False, 0.05

    async def run(self):
        self.is_running = True
        try:
            await asyncio.Future()
        finally:
            self.is_running = False

    async def wait_until_ready(self):
        pass

    async def compute_embeddings(self, clips):
        await asyncio.sleep(self.latency_seconds)
        if self.error_message:
            raise RecognitionError
        totals = np.array([self._sum_voices(clip) for clip in clips])
        if not totals.any():  # Words without a voice have no speaker.
            raise RecognitionError
        return normalize_embedding(totals)

    async def detect_activity(self, audio):
        if self.segmentation_error:
            raise ModelError(self.segmentation_error)
        frames = audio[: len(audio) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
        return np.minimum([self._sum_voices(frame)[:3] for frame in frames], 1)

    def _sum_voices(self, clip):
        numbers = np.round(clip[::100] * SAMPLE_SCALE).astype(int).tolist()
        voices = [self.voices[number] for number in numbers if number in self.voices]
        return sum((_VOICES[voice] for voice in voices), 0 * self.probe)


def enroll_fake_voice(data_directory, name, voice):
    embedding, probe = (tuple(_VOICES[index].tolist()) for index in (voice, -1))
    EnrollmentStore(data_directory).save_enrollment(Enrollment(name, embedding, probe, 20.0, 0.0))
