"""Recall and false triggers on synthesized commands and similar statements, in several languages.

The sentences are model-written. The synthesizers are in Debian's non-free component:
libttspico-utils, rhvoice, rhvoice-brazilian-portuguese, rhvoice-polish and rhvoice-russian.
"""

import subprocess
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from benchmarks.corpus import read_audio
from benchmarks.harness.report import format_table, print_progress
from benchmarks.harness.trigger_options import create_trigger_parser
from benchmarks.triggers_scenes import CONDITIONS, SceneBuilder, TriggerRunner
from wsbridge.app.config.load import parse_config
from wsbridge.core.samples import Samples
from wsbridge.triggers.events import Triggered

CASES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
_PICO_VOICES = {"de": "de-DE", "en": "en-GB", "es": "es-ES", "fr": "fr-FR", "it": "it-IT"}
_RHVOICE_VOICES = {"pl": "magda", "pt": "Leticia-F123", "ru": "aleksandr-hq"}
_PEAK_AMPLITUDE, _SILENCE_AMPLITUDE = 0.4, 0.004


@cache
def synthesize_speech(text: str, language: str) -> Samples:
    with TemporaryDirectory() as directory:
        path = Path(directory, "speech.wav")
        command = (
            ["pico2wave", "-l", _PICO_VOICES[language], "-w", str(path), text]
            if language in _PICO_VOICES
            else ["RHVoice-test", "-p", _RHVOICE_VOICES[language], "-o", str(path)]
        )
        subprocess.run(command, input=text.encode(), check=True, capture_output=True)
        audio = read_audio(path)
    start, end = np.flatnonzero(np.abs(audio) > _SILENCE_AMPLITUDE)[[0, -1]]
    return audio[start:end] * np.float32(_PEAK_AMPLITUDE / np.abs(audio).max())


def describe_event(event: Triggered) -> str:
    """Return the trigger's id and its numeric slots."""
    numbers = [str(value) for value in event.slots.values() if not isinstance(value, str)]
    return " ".join([event.trigger.id, *numbers])


def count_outcomes(
    runner: TriggerRunner, scenes: SceneBuilder, split: str, language: str, condition: str
) -> Counter[str]:
    cases = CASES[split][language]
    triggers = [{"id": name, "sentences": [text]} for name, text in cases["triggers"].items()]
    config = parse_config({"model": {"language": language}, "triggers": triggers})
    counts = Counter(dict.fromkeys(("Commands", "Correct", "Statements", "False triggers"), 0))
    for text, expected in (cases["commands"] | dict.fromkeys(cases["statements"], "")).items():
        audio = scenes.build_scene(synthesize_speech(text, language), text, condition, 0)
        [outcomes] = runner.detect_outcomes(audio, [config])
        fired = ", ".join(describe_event(x) for x in outcomes if isinstance(x, Triggered))
        counts["Commands" if expected else "Statements"] += 1
        if fired != expected:
            print_progress({"Spoken": text, "Fired": fired})
        if fired:
            counts["Correct" if fired == expected else "False triggers"] += 1
    return counts


def main() -> None:
    parser = create_trigger_parser(__doc__, default_split="held-out")
    parser.add_argument("--languages", nargs="+", choices=CASES["held-out"])
    parser.add_argument(
        "--conditions", nargs="+", choices=CONDITIONS, default=["close", "room", "tv12"]
    )
    options = parser.parse_args()
    if options.split not in CASES:
        parser.error("--split must be tuning or held-out")
    runner, scenes = TriggerRunner(options.second_pass), SceneBuilder(options.corpus, options.split)
    rows = []
    for condition, language in product(
        options.conditions, options.languages or CASES[options.split]
    ):
        counts = count_outcomes(runner, scenes, options.split, language, condition)
        rows.append(print_progress({"Condition": condition, "Language": language, **counts}))
    print(format_table(rows))


if __name__ == "__main__":
    main()
