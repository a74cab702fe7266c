"""Word delay, errors and cost in real time: the running service beside each live peer."""

import time
from dataclasses import dataclass, field
from fnmatch import fnmatch
from math import inf

from benchmarks.corpus import Clip, create_corpus_parser
from benchmarks.harness.measurement import Result, measure_playback
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.service import PUBLISH, create_harness
from benchmarks.harness.speech import Speech, save_wav
from benchmarks.peers.live import PEERS
from benchmarks.peers.offline import get_transcripts
from benchmarks.scoring import Errors, compute_percentiles, compute_phrase_delays
from benchmarks.splits import SPLIT_NAMES, list_split

OURS, WHISPER_ONLY, OFFLINE = "wsbridge", "wsbridge-second-pass-off", "offline"
SYSTEMS = (OURS, WHISPER_ONLY, *PEERS, OFFLINE)
_DEFAULT_SYSTEMS = (
    *(OURS, WHISPER_ONLY),
    *("whisperlivekit-alignatt-tiny", "faster-whisper-windows-base", OFFLINE),
)
_RATIOS = ("Delay p50 (target 3x)", "Delay p95 (target 3x)", "CPU (target 5x; off: 10x)", "Memory")


@dataclass(frozen=True)
class Run:
    """One system on one split. The sum of two runs pools their words."""

    seconds: float
    words: Result | None = None  # Live words; None for the offline system
    phrase_errors: Errors = field(default_factory=Errors)
    phrase_delays: list[float] = field(default_factory=list)

    def __add__(self, other: "Run") -> "Run":
        seconds, words = self.seconds + other.seconds, None
        if self.words and other.words:
            first, second = self.words, other.words
            words = Result(
                first.score and second.score and first.score + second.score,
                (first.cores * self.seconds + second.cores * other.seconds) / seconds,
                max(first.megabytes, second.megabytes),
            )
        errors = self.phrase_errors + other.phrase_errors
        return Run(seconds, words, errors, self.phrase_delays + other.phrase_delays)

    def to_row(self) -> Row:
        row = self.words.to_row() if self.words else {}
        if self.phrase_errors.words:
            row["Phrase errors %"] = f"{self.phrase_errors.percent:.1f}"
        if self.phrase_delays:
            median, p95 = compute_percentiles(self.phrase_delays)
            row["Phrase delay p50 / p95 s"] = f"{median:.2f} / {p95:.2f}"
        return row


def run_peer(name: str, speech: Speech) -> Run:
    with create_harness() as harness:
        pid, probe = PEERS[name](harness)
        return Run(speech.seconds, measure_playback([pid], [probe], [speech]))


def run_service(second_pass: str, speech: Speech) -> Run:
    with create_harness() as harness:
        service = harness.start_service("room", mqtt=PUBLISH, model={"second_pass": second_pass})
        start_time = time.time()
        pids = [service.process.pid, harness.broker.process.pid]
        result = measure_playback(pids, [harness.create_probe("room")], [speech])
        phrases = [
            (item.payload["text"], item.time - start_time) for item in harness.get_phrases("room")
        ]
    errors = Errors.from_texts(speech.text, " ".join(text for text, _ in phrases))
    return Run(speech.seconds, result, errors, compute_phrase_delays(speech.word_ends, phrases))


def run_offline(parts: list[Speech]) -> Run:
    with create_harness() as harness:
        files = [
            save_wav(harness.directory / f"{n}.wav", [part.audio]) for n, part in enumerate(parts)
        ]
        recognized = " ".join(get_transcripts([Clip(file) for file in files]))
    speech = Speech.from_parts(parts)
    return Run(speech.seconds, phrase_errors=Errors.from_texts(speech.text, recognized))


def run_system(name: str, parts: list[Speech]) -> Run:
    if name == OFFLINE:
        run = run_offline(parts)
    elif name in PEERS:
        run = run_peer(name, Speech.from_parts(parts))
    else:
        run = run_service("auto" if name == OURS else "off", Speech.from_parts(parts))
    print_progress({"System": name, **run.to_row()})
    return run


def compute_ratios(results: dict[str, Result]) -> list[Row]:
    """Divide the figures of each peer that keeps up by ours, ordered by median delay."""
    figures = {
        name: (*compute_percentiles(result.score.delays), result.cores, result.megabytes)
        for name, result in results.items()
        if result.is_real_time
    }
    own_figures = {name: figures.pop(name) for name in (OURS, WHISPER_ONLY) if name in figures}
    return [
        {"Peer that keeps up": f"{name} / {our_name}"}
        | {title: f"{a / b:.1f}x" for title, a, b in zip(_RATIOS, peer_values, values, strict=True)}
        for our_name, values in own_figures.items()
        for name, peer_values in sorted(figures.items(), key=lambda item: item[1])
    ]


def print_report(title: str, runs: dict[str, Run], parts: list[Speech]) -> None:
    speech = Speech.from_parts(parts)
    print(f"### {title} recordings\n")
    print(f"{speech.seconds:.0f} s from {len(parts)} clips, {len(speech.text.split())} words.\n")
    print(format_table([{"System": name, **run.to_row()} for name, run in runs.items()]))
    if compared := compute_ratios({name: run.words for name, run in runs.items() if run.words}):
        print(format_table(compared), flush=True)


def main() -> None:
    parser = create_corpus_parser(__doc__, epilog=f"Systems: {', '.join(SYSTEMS)}")
    add = parser.add_argument
    add("--splits", nargs="+", choices=SPLIT_NAMES, default=SPLIT_NAMES)
    add("--seconds", type=float, default=inf, help="of each clip; whole, they last over 10 minutes")
    add(
        "--systems",
        nargs="+",
        default=_DEFAULT_SYSTEMS,
        metavar="GLOB",
        help="default: %(default)s",
    )
    arguments = parser.parse_args()
    names = []
    for pattern in arguments.systems:
        matches = [name for name in SYSTEMS if fnmatch(name, pattern)]
        names += matches or parser.error(f"no system matches {pattern}")
    all_parts: list[Speech] = []
    totals: dict[str, Run] = {}
    for split in arguments.splits:
        # Read speech is last, because `is_real_time` is evaluated on the last third.
        clips = [
            clip
            for kind in ("meetings", "read")
            for clip in list_split(arguments.corpus, split, kind)
        ]
        if not clips:
            parser.error(f"{arguments.corpus} has no {split} recordings")
        parts = [Speech.from_clip(clip, arguments.seconds) for clip in clips]
        runs = {name: run_system(name, parts) for name in dict.fromkeys(names)}
        print_report(split.capitalize(), runs, parts)
        all_parts += parts
        totals = {name: totals[name] + run if totals else run for name, run in runs.items()}
    if len(arguments.splits) > 1:
        print_report("All", totals, all_parts)


if __name__ == "__main__":
    main()
