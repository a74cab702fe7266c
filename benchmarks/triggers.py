"""How many recorded commands fire their trigger, and how many fire another, by condition."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.corpus import Clip, list_clips
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.trigger_options import create_trigger_parser
from benchmarks.triggers_scenes import (
    CONDITIONS,
    SceneBuilder,
    TriggerRunner,
    build_config,
    list_fired_sentences,
    remove_sentence,
)
from wsbridge.app.config.load import load_config
from wsbridge.triggers.events import Triggered

_SWAPS = {
    "en": "activate:deactivate cancel:restart locked:unlocked lock:unlock front:back next:previous "
    "pause:unpause off:on office:attic kitchen:bedroom green:red outdoor:indoor 3:13 10:20 5:9 "
    "5:50 minutes:seconds date:time",
    "fr": "allume:éteins éteins:allume ouvre:ferme ferme:ouvre fermer:ouvrir 80:90 50:15 10:6 "
    "verrouille:déverrouille déverrouille:verrouille suivant:précédent bureau:salon salon:bureau "
    "chambre:cuisine rouge:rose 20:5 30:13 5:7 secondes:minutes",
    "wake": "computer:commuter jarvis:service mirror:meter glass:grass alexa:alaska",
    "de": "ein:aus aus:ein offen:geschlossen geschlossen:offen kalt:alt garagenlicht:gartenlicht",
    "nl": "aan:uit uit:aan open:gesloten gesloten:open koud:oud woonkamerlamp:slaapkamerlamp",
    "es": "apagar:encender encender:apagar enciende:apaga abierta:cerrada garaje:jardín calor:frío",
    "it": "accendi:spegni spegnere:accendere aperta:chiusa garage:giardino soggiorno:bagno",
    "pt": "acenda:apague ligar:desligar interna:externa externa:interna quarto:banheiro",
    "sv": "på:av av:på tänd:släck släck:tänd röd:grön grön:gul blå:grå",
}
_NEGATIONS = {
    "en": "don't",
    "fr": "ne pas",
    "de": "nicht",
    "nl": "niet",
    "es": "no",
    "it": "non",
    "pt": "não",
    "sv": "inte",
}
_DEFAULT_CONDITIONS = {
    "en": ("close", "room", "tv12", "tv25"),
    "fr": ("close", "room"),
    "wake": ("close", "room", "tv12"),
    "orders": ("close", "kitchen", "room"),
}


def get_pattern(name: str) -> str:
    prefix = {"en": "ha-", "fr": "ha-", "wake": ""}.get(name, "tts-")
    return f"commands/{prefix}{name}-*"


def get_language(name: str) -> str:
    """Return the language of a command set, which is its name except for wake words."""
    return "en" if name == "wake" else name


def add_opposites(clips: Iterable[Clip], name: str) -> tuple[str, ...]:
    """Return each clip's sentence, its negation, and its variants with one word replaced."""
    spoken = {clip.text.lower() for clip in clips}
    swaps = [pair.split(":") for pair in _SWAPS[name].split()]
    swapped = {re.sub(rf"\b{old}\b", new, text) for text in spoken for old, new in swaps}
    negated = {f"{_NEGATIONS[get_language(name)]} {text}" for text in spoken}
    return tuple(sorted(spoken | swapped | negated))


class Benchmark:
    def __init__(self, corpus: Path, split: str, runner: TriggerRunner) -> None:
        self._corpus, self._split, self._runner = corpus, split, runner
        self._scenes = SceneBuilder(corpus, split)

    def measure_commands(self, name: str, condition: str, trial_count: int) -> Row:
        pattern, counts = get_pattern(name), Counter[str]()
        sentences = add_opposites(list_clips(self._corpus, pattern), name)
        config = build_config(sentences, get_language(name))
        for clip in list_clips(self._corpus, pattern, self._split):
            sentence = clip.text.lower()
            for trial in range(trial_count):
                audio = self._scenes.build_scene(clip.audio, clip.path.stem, condition, trial)
                outcomes = self._runner.detect_outcomes(
                    audio, [config, remove_sentence(config, sentence)]
                )
                fired, fired_without_own = map(list_fired_sentences, outcomes)
                counts["Trials"] += 1
                counts["Correct"] += fired == [sentence]
                counts["Wrong"] += sum(text != sentence for text in fired)
                counts["Wrong, own trigger removed"] += len(fired_without_own)
                if fired != [sentence] or fired_without_own:
                    print_progress(
                        {
                            "Clip": clip.path.stem,
                            "Trial": trial,
                            "Fired": fired,
                            "Removed": fired_without_own,
                        }
                    )
        return counts

    def measure_orders(self, condition: str, trial_count: int) -> Row:
        directory, counts = self._corpus / "orders", Counter[str]()
        config = load_config(directory / "triggers.yaml", needs_sources=False)
        expected = json.loads((directory / "slots.json").read_bytes())
        for clip in list_clips(self._corpus, "orders/*", self._split):
            for trial in range(trial_count):
                audio = self._scenes.build_scene(clip.audio, clip.path.stem, condition, trial)
                [outcomes] = self._runner.detect_outcomes(audio, [config])
                fired = [item.slots for item in outcomes if isinstance(item, Triggered)]
                counts["Trials"] += 1
                counts["Correct"] += (is_correct := fired == [expected[clip.path.stem]])
                counts["Wrong"] += bool(fired) and not is_correct
                if not is_correct:
                    print_progress({"Clip": clip.path.stem, "Trial": trial, "Fired": fired})
        return counts


def main() -> None:
    parser = create_trigger_parser(__doc__, default_split="held-out")
    parser.add_argument(
        "--sets", nargs="+", choices=[*_SWAPS, "orders"], default=[*_SWAPS, "orders"]
    )
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS)
    parser.add_argument("--trials", type=int, default=3, help="per clip; each has another room")
    options = parser.parse_args()
    benchmark = Benchmark(options.corpus, options.split, TriggerRunner(options.second_pass))
    rows = []
    for name in options.sets:
        for condition in options.conditions or _DEFAULT_CONDITIONS.get(name, ["close"]):
            trial_count = 1 if condition == "close" else options.trials
            if name == "orders":
                counts = benchmark.measure_orders(condition, trial_count)
            else:
                counts = benchmark.measure_commands(name, condition, trial_count)
            rows.append(print_progress({"Set": name, "Condition": condition, **counts}))
    print(format_table(rows))


if __name__ == "__main__":
    main()
