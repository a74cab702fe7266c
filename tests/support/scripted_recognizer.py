"""A fake recognizer that returns a script's words for each window, as Whisper would."""

import math
import random
from dataclasses import dataclass, field, replace

import numpy as np

from tests.support.replay import replay_frames
from wsbridge.asr.protocol import Hypothesis
from wsbridge.core.events import Phrase
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS
from wsbridge.engine.core import Engine
from wsbridge.engine.settings import EngineConfig
from wsbridge.words import Word, find_word_spans

FRAME = np.zeros(FRAME_SAMPLES, np.float32)


def build_timed_words(text, start=0.0, word_seconds=0.4):
    return [
        Word(
            f" {text}"[start_offset:end_offset],
            start + index * word_seconds,
            start + (index + 1) * word_seconds,
        )
        for index, (start_offset, end_offset) in enumerate(find_word_spans(f" {text}"))
    ]


@dataclass
class ScriptedRecognizer:
    words: list
    seconds: float
    garbled: bool = False  # corrupt words at window edges, and jitter all timestamps
    windows: list = field(default_factory=list)
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    @classmethod
    def from_parts(cls, *parts, word_seconds=0.4, **options):
        """Each string in `parts` is speech; each number is seconds of silence."""
        words, now = [], 0.5
        for part in parts:
            if isinstance(part, str):
                words += build_timed_words(part, now, word_seconds)
            now = words[-1].end if isinstance(part, str) else now + part
        return cls(words, now, **options)

    def generate_frames(self, voice=1.0):
        probabilities = np.zeros(math.ceil(self.seconds / FRAME_SECONDS))
        for word in self.words:
            probabilities[int(word.start / FRAME_SECONDS) : math.ceil(word.end / FRAME_SECONDS)] = (
                voice
            )
        return ((FRAME, probability) for probability in probabilities.tolist())

    def recognize_window(self, window):
        self.windows.append(window)
        prefix_end = window.prefix[-1].end if window.prefix else -math.inf
        return Hypothesis(
            tuple(
                self._clip_to_window(word, window)
                for word in self.words
                if word.end > window.start + 0.05
                and word.start < window.end - 0.05
                and word.middle > prefix_end
            )
        )

    def run_engine(self, recognize_window=None, voice=1.0, **keys):
        """Return (engine time, event) for every event."""
        engine = Engine(EngineConfig.from_keys(keys), "en")
        events = replay_frames(
            engine, recognize_window or self.recognize_window, self.generate_frames(voice)
        )
        return [(engine.now, event) for event in events]

    def get_phrases(self, **options):
        return [event.text for _, event in self.run_engine(**options) if isinstance(event, Phrase)]

    def _clip_to_window(self, word, window):
        start, end = max(word.start, window.start), min(word.end, window.end)
        if not self.garbled:
            return replace(word, start=start, end=end)
        is_cut = end - start < word.end - word.start - 0.05
        text = f" x{self.rng.randrange(10**6)}" if is_cut else word.text
        recognized = Word(text, start, end, self.rng.uniform(0.5, 1))
        return recognized.shift_times(self.rng.uniform(-0.03, 0.03))
