"""False trigger rate between synthesized sentences that sound similar."""

from collections import Counter
from itertools import product

from benchmarks.harness.report import format_table, print_progress
from benchmarks.harness.trigger_options import create_trigger_parser
from benchmarks.triggers_scenes import (
    CONDITIONS,
    SceneBuilder,
    TriggerRunner,
    build_config,
    list_fired_sentences,
    remove_sentence,
)
from tests.support.speech import VOICES, build_audio

# The sentences of a family sound similar, and have different meanings.
_FAMILIES = [
    family.split(", ")
    for family in (
        "turn on the porch light, turn off the porch light, turn off the garage light, "
        "don't turn off the porch light, he can turn on the porch light, turn on the porch heater",
        "lock the patio door, unlock the patio door, lock the cellar door, wash the patio door, "
        "I asked her not to lock the patio door, lock the patio door at night",
        "open the shutters, close the shutters, never open the shutters, paint the shutters",
        "dim the lights to 14 percent, dim the lights to 40 percent, "
        "dim the lights to 4 percent, set the volume to 40 percent",
        "start the sprinklers, stop the sprinklers, check the sprinklers, start the coffee maker",
        "activate away mode, deactivate away mode, activate party mode, who activated away mode",
        "feed the fish, eat the fish, feed the birds",
        "wake up, warm up, hurry up, shut up",
        "make the kitchen red, make the kitchen white, make the office red, clean the kitchen",
    )
]


def main() -> None:
    parser = create_trigger_parser(__doc__, default_split="held-out")
    parser.add_argument("--voices", nargs="+", choices=VOICES, default=list(VOICES))
    parser.add_argument(
        "--conditions", nargs="+", choices=CONDITIONS, default=["close", "room", "tv12"]
    )
    options = parser.parse_args()
    scenes, runner = SceneBuilder(options.corpus, options.split), TriggerRunner(options.second_pass)
    sentences = tuple(sentence for family in _FAMILIES for sentence in family)
    config, rows = build_config(sentences, "en"), []
    for condition in options.conditions:
        counts = Counter[str]()
        for sentence, voice in product(sentences, options.voices):
            speech = build_audio(f"{sentence.capitalize()}.", voice=voice)
            audio = scenes.build_scene(speech, f"{voice} {sentence}", condition, 0)
            outcomes = runner.detect_outcomes(audio, [config, remove_sentence(config, sentence)])
            fired, fired_without_own = map(list_fired_sentences, outcomes)
            false_triggers = [text for text in fired if text != sentence]
            if false_triggers or fired_without_own:
                print_progress({"Spoken": sentence, "Fired": false_triggers + fired_without_own})
            counts["Trials"] += 1
            counts["Correct"] += fired == [sentence]
            counts["Wrong"] += len(false_triggers)
            counts["Wrong, own trigger removed"] += len(fired_without_own)
        rows.append(print_progress({"Condition": condition, **counts}))
    print(format_table(rows))


if __name__ == "__main__":
    main()
