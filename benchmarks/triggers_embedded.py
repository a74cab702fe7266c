"""False triggers on synthesized sentences that contain a command, by condition."""

from itertools import product

from benchmarks.harness.report import format_table, print_progress
from benchmarks.harness.trigger_options import create_trigger_parser
from benchmarks.triggers_scenes import (
    CONDITIONS,
    SceneBuilder,
    TriggerRunner,
    build_config,
    list_fired_sentences,
)
from tests.support.speech import VOICES, build_audio

COMMANDS = {
    "tuning": (
        *("turn on the kitchen lights", "start the coffee machine"),
        *("close the bedroom blinds", "set the heating to eco mode"),
    ),
    "held-out": (
        *("switch off the television", "water the garden"),
        *("dim the hallway lamp", "play the morning news"),
    ),
}
TEMPLATES = {
    "tuning": (
        *("Don't {}.", "He said {}.", "{} tomorrow."),
        *("{}, he said.", "We should {}.", "{} if it is late."),
    ),
    "held-out": (
        *("Never {}.", "She forgot to {}.", "{} on Sunday."),
        *("{}, she told me.", "They always {}.", "{} when you get back."),
    ),
}


def main() -> None:
    parser = create_trigger_parser(__doc__, default_split="held-out")
    parser.add_argument(
        "--conditions", nargs="+", choices=CONDITIONS, default=["room", "tv12", "tv6", "tv0"]
    )
    options = parser.parse_args()
    if options.split not in COMMANDS:
        parser.error("--split must be tuning or held-out")
    commands, templates = COMMANDS[options.split], TEMPLATES[options.split]
    config, runner = build_config(commands, "en"), TriggerRunner(options.second_pass)
    scenes, rows = SceneBuilder(options.corpus, options.split), []
    for condition in options.conditions:
        trigger_count = 0
        for index, (voice, template) in enumerate(product(VOICES, templates)):
            text = template.format(commands[(index + index // len(templates)) % len(commands)])
            audio = scenes.build_scene(build_audio(text, voice=voice), voice + text, condition, 0)
            [outcomes] = runner.detect_outcomes(audio, [config])
            if fired := list_fired_sentences(outcomes):
                print_progress({"Voice": voice, "Spoken": text, "Fired": fired})
            trigger_count += len(fired)
        row = {"Condition": condition, "Trials": index + 1, "Triggers": trigger_count}
        rows.append(print_progress(row))
    print(format_table(rows))


if __name__ == "__main__":
    main()
