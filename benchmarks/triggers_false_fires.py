"""False triggers on speech and noise that contain no command."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.corpus import Clip, apply_impulse_response, list_clips
from benchmarks.harness.report import format_table, print_progress
from benchmarks.harness.trigger_options import create_trigger_parser
from benchmarks.triggers import add_opposites
from benchmarks.triggers_scenes import TriggerRunner, build_config, list_fired_sentences, mix_audio
from wsbridge.core.samples import Samples, get_duration

_SHORT_SENTENCES = ("stop", "next", "thank you", "good night")
_WILDCARD_SENTENCES = ("play {song}", "call {person}", "computer {request}", "add {item}")
_PATTERNS = ("meeting/*", "speakers/*", "read/*", "noise/*", "commands/wake-*", "languages/*")
_PAIR_DECIBELS = (0, 6, 12, 18)  # Attenuation of the second of two mixed recordings
_CONDITIONS = ("close", "room", "pair")


def generate_scenes(
    clips: list[Clip], condition: str, rooms: list[Clip], speakers: list[Clip]
) -> Iterator[tuple[Clip, Samples]]:
    """Yield mixed audio, rotating the room, second speaker and level per clip."""
    for index, clip in enumerate(clips):
        response = rooms[index % len(rooms)].audio
        if condition == "close":
            yield clip, clip.audio
        elif condition == "room":
            yield clip, apply_impulse_response(clip.audio, response)
        else:
            other = apply_impulse_response(speakers[(index + 1) % len(speakers)].audio, response)
            yield clip, mix_audio(clip.audio, other, _PAIR_DECIBELS[index % len(_PAIR_DECIBELS)])


def main() -> None:
    parser = create_trigger_parser(__doc__, default_split="all")
    parser.add_argument("--patterns", nargs="+", default=_PATTERNS)
    parser.add_argument("--conditions", nargs="+", choices=_CONDITIONS, default=_CONDITIONS)
    options = parser.parse_args()
    commands = add_opposites(list_clips(options.corpus, "commands/ha-en-*"), "en")
    config = build_config(tuple(sorted({*commands, *_SHORT_SENTENCES, *_WILDCARD_SENTENCES})), "en")
    rooms, speakers = (
        list_clips(options.corpus, p, options.split) for p in ("rir/home-*", "read/*")
    )
    runner, rows = TriggerRunner(options.second_pass), []
    for pattern in options.patterns:
        clips = list_clips(options.corpus, pattern, options.split)
        for condition in options.conditions:
            counts = Counter[str]()
            for clip, audio in generate_scenes(clips, condition, rooms, speakers):
                [outcomes] = runner.detect_outcomes(audio, [config])
                if fired := list_fired_sentences(outcomes):
                    print_progress({"Clip": clip.path.stem, "Fired": fired})
                counts.update(Seconds=round(get_duration(audio)), Triggers=len(fired))
            rows.append(print_progress({"Recordings": pattern, "Condition": condition, **counts}))
    print(format_table(rows))


if __name__ == "__main__":
    main()
