"""The time from the end of a spoken command to its trigger's arrival from a broker."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpus import apply_impulse_response, list_clips
from benchmarks.harness.report import format_table, print_progress
from benchmarks.harness.service import BenchmarkHarness
from benchmarks.harness.trigger_options import create_trigger_parser
from benchmarks.scoring import compute_percentiles
from benchmarks.triggers import add_opposites
from benchmarks.triggers_scenes import build_trigger_configs, mix_audio
from wsbridge.core.samples import SAMPLE_RATE

_LEAD_SECONDS = 2


def main() -> None:
    parser = create_trigger_parser(__doc__, default_split=None)
    parser.add_argument(
        "--conditions", nargs="+", choices=["close", "tv12"], default=["close", "tv12"]
    )
    options = parser.parse_args()
    clips = list_clips(options.corpus, "commands/ha-en-*")
    sentences, rows = add_opposites(clips, "en"), []
    room, *_ = list_clips(options.corpus, "rir/home-*", "held-out")
    readers = list_clips(options.corpus, "read/*", "held-out")
    with TemporaryDirectory() as directory, BenchmarkHarness(Path(directory)) as harness:
        triggers, model = build_trigger_configs(sentences), {"second_pass": options.second_pass}
        harness.start_service("room", triggers=triggers, model=model)
        for condition in options.conditions:
            delays = []
            for index, clip in enumerate(clips):
                audio = np.pad(clip.audio, (_LEAD_SECONDS * SAMPLE_RATE, SAMPLE_RATE))
                if condition == "tv12":
                    speech = readers[index % len(readers)].audio[index * SAMPLE_RATE :][
                        : len(audio)
                    ]
                    audio = mix_audio(audio, apply_impulse_response(speech, room.audio), 12)
                start = harness.players["room"].play(audio, 0.5) + _LEAD_SECONDS
                topic = f"wsbridge/room/trigger/t{sentences.index(clip.text.lower())}"
                times = [
                    item.time for item in harness.mqtt.get_messages(topic) if item.time > start
                ]
                delays += [time - start - clip.word_ends[-1][1] for time in times]
            median, high = (f"{value:.2f} s" for value in compute_percentiles(delays))
            row = {"Condition": condition, "Commands": len(clips), "Fired": len(delays)}
            rows.append(print_progress(row | {"p50": median, "p95": high}))
    print(format_table(rows))


if __name__ == "__main__":
    main()
