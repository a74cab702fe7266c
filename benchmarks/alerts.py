"""How often and how soon a call for help fires an alert, and how often other speech does."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product

from benchmarks.corpus import SPLITS, list_clips
from benchmarks.harness.report import format_table, print_progress
from benchmarks.harness.trigger_options import create_trigger_parser
from benchmarks.offline_runner import OfflineRunner
from benchmarks.scoring import compute_percentiles
from benchmarks.triggers_scenes import CONDITIONS, SceneBuilder
from tests.support.speech import VOICES, synthesize_speech
from wsbridge.app.config.load import parse_config
from wsbridge.app.config.root import Config
from wsbridge.core.samples import Samples
from wsbridge.triggers.events import Triggered

_SENTENCES = ["help", "I've fallen", "emergency", "call an ambulance"]
# One call for each split on every line
_CALLS = (
    *("Help!", "Help."),
    *("Help me!", "Please help!"),
    *("Help! Help!", "Help, help me!"),
    *("I've fallen.", "I have fallen!"),
    *("Emergency!", "It's an emergency."),
    *("Call an ambulance!", "Quick, call an ambulance."),
    *("I can't breathe, help!", "Why won't you help me?"),
    *("Somebody help me, please!", "I can't get up, I need help."),
    "I've fallen on the stairs and I cannot move my leg.",
    "I have fallen in the bathroom and my hip is bleeding.",
)
# Lone words that resemble an alert, alternating between the splits
_SIMILAR_WORDS = ("How?", "Hal!", "Hell!", "Held.", "Huh?", "Hm?", "Hello.", "Hi.", "Well.", "Yep.")
_SYNTHESIZED_TEXTS = {"synthesized": _CALLS, "one-word": _CALLS[:2], "similar": _SIMILAR_WORDS}
_CONVERSATIONS = ("meeting/*", "speakers/*", "read/*", "noise/*")
_RECORDED_KEYWORDS = ("computer", "smart mirror")  # The corpus has no recorded call for help.


def build_config(sentences: list[str]) -> Config:
    alert = {"id": "alert", "sentences": sentences, "alert": True}
    return parse_config({"triggers": [alert]})


def iterate_calls(options: Namespace, kind: str) -> Iterator[tuple[str, Samples, list[str]]]:
    """Yield the name and the audio of each recording, with the sentences of the alert."""
    if texts := _SYNTHESIZED_TEXTS.get(kind):
        for call, voice in product(texts[SPLITS[options.split]], VOICES):
            yield f"{voice}: {call}", synthesize_speech(call, voice), _SENTENCES
    elif kind == "recorded":
        for keyword in _RECORDED_KEYWORDS:
            pattern = f"commands/wake-{keyword.replace(' ', '-')}-*"
            for clip in list_clips(options.corpus, pattern, options.split):
                yield clip.path.stem, clip.audio, [keyword]
    else:
        unrelated = ("commands/ha-en-*", "commands/wake-*-?[01].*")
        for pattern in _CONVERSATIONS if kind == "conversation" else unrelated:
            for clip in list_clips(options.corpus, pattern, options.split):
                yield clip.path.stem, clip.audio, _SENTENCES


def main() -> None:
    kinds = [*_SYNTHESIZED_TEXTS, "recorded", "unrelated", "conversation"]
    parser = create_trigger_parser(__doc__, default_split="held-out")
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds, help="of speech")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=["room", "tv12"])
    parser.add_argument("--trials", type=int, default=1, help="scenes for each recording")
    options = parser.parse_args()
    scenes, runner = SceneBuilder(options.corpus, options.split), OfflineRunner(options.second_pass)
    rows = []
    cases = [  # A conversation is played once, as it was recorded.
        (kind, condition)
        for kind in options.kinds
        for condition in (["close"] if kind == "conversation" else options.conditions)
    ]
    for kind, condition in cases:
        counts, delays = [], []
        trials = range(1 if condition == "close" else options.trials)
        for (name, speech, sentences), trial in product(iterate_calls(options, kind), trials):
            audio = scenes.build_scene(speech, name, condition, trial)
            events = runner.list_events(build_config(sentences), audio, Triggered)
            texts = [event.text for _, event in events]
            delays += [now - event.time for now, event in events[:1]]
            counts.append(len(texts))
            print_progress({"Condition": condition, "Spoken": name, "Fired": texts})
        fired_count = sum(map(bool, counts))
        row = {"Trials": len(counts), "Fired": fired_count, "Repeats": sum(counts) - fired_count}
        wait = " / ".join(f"{value:.2f}" for value in compute_percentiles(delays))
        rows.append({"Speech": kind, "Condition": condition, **row, "Wait p50 / p95, s": wait})
    print(format_table(rows))


if __name__ == "__main__":
    main()
