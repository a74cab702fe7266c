"""Acoustic conditions for the trigger benchmarks, and the runner behind `match --audio`."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np

from benchmarks.corpus import Clip, apply_impulse_response, list_clips, read_audio
from benchmarks.offline_runner import OfflineRunner
from wsbridge.app.config.load import parse_config
from wsbridge.app.config.root import Config
from wsbridge.app.match_audio import detect_triggers
from wsbridge.app.offline import get_offline_source
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.protocol import Hypothesis, Window
from wsbridge.asr.search import PrefixScorer, SearchQuery
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.triggers.events import NearMiss, Triggered

CONDITIONS = ("close", "kitchen", "room", "tv12", "tv25", "tv6", "tv0")
_LEVEL_SAMPLES = 2048  # Levels compare the loudest 128 ms.
_PEAK_AMPLITUDE = 0.5


def measure_level(audio: Samples) -> float:
    energy = np.concatenate([[0], np.cumsum(audio.astype(float) ** 2)])
    return float(np.sqrt((energy[_LEVEL_SAMPLES:] - energy[:-_LEVEL_SAMPLES]).max()))


def mix_audio(audio: Samples, background: Samples, decibels_down: float) -> Samples:
    background = np.resize(background, len(audio))
    gain = measure_level(audio) / measure_level(background) * 10 ** (-decibels_down / 20)
    mixed = audio + np.float32(gain) * background
    return mixed * np.float32(_PEAK_AMPLITUDE / np.abs(mixed).max())


class SceneBuilder:
    """The two splits share no room, no television speaker and no part of the kitchen noise."""

    def __init__(self, corpus: Path, split: str) -> None:
        self.rooms = list_clips(corpus, "rir/home-*", split)
        self._televisions = list_clips(corpus, "read/*", split)
        kitchen = read_audio(corpus / "noise" / "kitchen.flac")
        halves = dict(zip(("tuning", "held-out"), np.array_split(kitchen, 2), strict=True))
        self._kitchen = halves.get(split, kitchen)

    def build_scene(self, audio: Samples, name: str, condition: str, trial: int) -> Samples:
        """Successive `trial` numbers cycle through the rooms."""
        if condition == "close":
            return audio
        seed = zlib.crc32(name.encode())
        random = np.random.default_rng([seed, trial, CONDITIONS.index(condition)])
        response = self.rooms[(seed + trial) % len(self.rooms)].audio
        lead_seconds = random.uniform(*((1, 4) if condition.startswith("tv") else (0.3, 1.5)))
        audio = np.pad(audio, (round(lead_seconds * SAMPLE_RATE), 3 * SAMPLE_RATE // 2))

        def cut_excerpt(source: Samples) -> Samples:
            return source[random.integers(len(source) - len(audio)) :][: len(audio)]

        if condition == "kitchen":
            return mix_audio(audio, cut_excerpt(self._kitchen), 12)
        if condition == "room":
            distant = apply_impulse_response(audio, response)[: len(audio)]
            return mix_audio(distant, cut_excerpt(self._kitchen), 18)
        television: Clip = self._televisions[random.integers(len(self._televisions))]
        speech = apply_impulse_response(cut_excerpt(television.audio), response)
        return mix_audio(audio, speech, int(condition[2:]))


class _CachingRecognizer(LocalRecognizer):
    """Runs each encoder once per recording, however many sets of triggers it is tried against."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, threads=1)
        self.hypotheses: dict[str, Hypothesis] = {}
        self.scorers: dict[bytes, PrefixScorer] = {}

    def transcribe_window(self, window: Window) -> Hypothesis:
        key = sha256(window.audio.tobytes() + repr(vars(window)).encode()).hexdigest()
        if key not in self.hypotheses:
            self.hypotheses[key] = super().transcribe_window(window)
        return self.hypotheses[key]

    def create_prefix_scorer(self, query: SearchQuery) -> PrefixScorer:
        if (key := query.audio.tobytes()) not in self.scorers:
            self.scorers[key] = super().create_prefix_scorer(query)
        return self.scorers[key]


class _SearchOnlyRecognizer(_CachingRecognizer):
    """Skips the second pass of phrases, which only wildcards and alerts use."""

    def transcribe_window(self, window: Window) -> Hypothesis:
        return Hypothesis((), window.language)


class TriggerRunner(OfflineRunner):
    def __init__(self, second_pass: str) -> None:
        self.recognizers: list[_CachingRecognizer] = []
        super().__init__(second_pass)

    def _create_recognizer(self, model: ModelConfig, is_second_pass: bool) -> LocalRecognizer:
        create = _SearchOnlyRecognizer if is_second_pass else _CachingRecognizer
        self.recognizers.append(create(model))
        return self.recognizers[-1]

    def detect_outcomes(
        self, audio: Samples, configs: Iterable[Config], speakers: SpeakerService | None = None
    ) -> list[list[Triggered | NearMiss]]:
        """Return the outcomes of one recording under each of `configs`."""
        for recognizer in self.recognizers:
            recognizer.scorers.clear()
        return [
            detect_triggers(
                config,
                get_offline_source(config),
                self._client,
                [audio],
                self._second_pass,
                speakers,
            )
            for config in configs
        ]


def build_trigger_configs(sentences: Iterable[str]) -> list[dict[str, object]]:
    return [{"id": f"t{index}", "sentences": [text]} for index, text in enumerate(sentences)]


@cache
def build_config(sentences: tuple[str, ...], language: str) -> Config:
    return parse_config(
        {"model": {"language": language}, "triggers": build_trigger_configs(sentences)}
    )


def remove_sentence(config: Config, sentence: str) -> Config:
    return replace(config, triggers=tuple(t for t in config.triggers if t.sentences != (sentence,)))


def list_fired_sentences(outcomes: Iterable[Triggered | NearMiss]) -> list[str]:
    return [item.trigger.sentences[0] for item in outcomes if isinstance(item, Triggered)]
