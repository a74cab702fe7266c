"""Assist's sentences: coverage, false actions in conversation, spoken accuracy and a large home.

The home is that of `assist_home`. Home Assistant does not run: an action is a command that passes
the safety rules and would be sent.
"""

import csv
import math
import re
import resource
import time
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median

from benchmarks.assist_home import build_vocabulary
from benchmarks.assist_samples import list_samples
from benchmarks.corpus import DEFAULT_DIRECTORY, SPLITS, list_clips
from benchmarks.harness.report import format_table, print_progress
from benchmarks.offline_runner import OfflineRunner
from benchmarks.sentences import load_tests
from wsbridge.app.config.load import parse_config
from wsbridge.app.config.root import Config
from wsbridge.core.samples import get_duration
from wsbridge.engine.settings import EngineConfig
from wsbridge.triggers.assist.safety import INTENT_SLOT
from wsbridge.triggers.assist.sentences import build_assist_triggers, is_supported
from wsbridge.triggers.assist.trigger import PREFIX_SLOT
from wsbridge.triggers.assist.vocabulary import Entity, Vocabulary
from wsbridge.triggers.events import AssistCommand
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.natural_speech import parse_commands
from wsbridge.triggers.registry import TriggerRegistry
from wsbridge.triggers.verification.decoding_graph import build_decoding_graph

_RECORDINGS = ("meeting/*", "speakers/*", "read/*", "noise/*", "commands/wake-*")


def build_config(vocabulary: Vocabulary) -> Config:
    sources = [{"name": "room", "pipe": "-", "language": vocabulary.language}]
    config = parse_config({"sources": sources})
    triggers = build_assist_triggers(vocabulary, config.sources, config.model, ("computer",), False)
    object.__setattr__(config, "triggers", triggers)
    return config


def build_grammar(config: Config) -> Grammar:
    registry = TriggerRegistry(config.triggers, config.sources, config.model).warm_up()
    return registry.get_grammar("room", config.sources[0].language)


def measure_load(_: Namespace) -> Iterator[dict]:
    """Measure grammar compilation. It must run first, since peak memory is per process."""
    start_seconds, start = time.process_time(), resource.getrusage(resource.RUSAGE_SELF)
    build_decoding_graph(build_grammar(build_config(build_vocabulary(2000))), False)
    added_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start.ru_maxrss
    seconds = round(time.process_time() - start_seconds, 2)
    yield {"Entities": 2000, "CPU seconds": seconds, "Added MB": added_kb // 1024}


def measure_coverage(_: Namespace) -> Iterator[dict]:
    """Match Home Assistant's test sentences, with the names of all its test homes merged."""
    for language in ("en", "de"):
        tests = [(intent, test) for intent, test in load_tests(language) if is_supported(intent)]
        entities, areas, floors = (
            sorted({(x["name"], x.get("domain")) for _, test in tests for x in test.get(key, ())})
            for key in ("entities", "areas", "floors")
        )
        entities += [("unused", domain) for domain in ("media_player", "vacuum", "lawn_mower")]
        vocabulary = Vocabulary(
            language,
            tuple(Entity(f"{domain}.{name}", (name,)) for name, domain in entities),
            *(tuple(name for name, _ in items) for items in (areas, floors)),
        )
        grammar, counts = build_grammar(build_config(vocabulary)), Counter[str]()
        for intent, test in tests:
            for text in (text for case in test.get("tests", ()) for text in case["sentences"]):
                matches = [item.match for item in parse_commands(grammar, text).matches]
                is_correct = [match.slots[INTENT_SLOT] for match in matches] == [intent]
                counts.update(Sentences=1, Matched=int(bool(matches)), Intent=int(is_correct))
        yield {"Language": language, **counts}


def load_turns() -> list[list[str]]:
    """Return the rows of the conversations: meeting, start, end, speaker and text."""
    with (DEFAULT_DIRECTORY / "talk" / "ami.tsv").open(encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def measure_conversation(_: Namespace) -> Iterator[dict]:
    """Count false actions, matching each turn both whole and sentence by sentence."""
    turns = (row[-1] for row in load_turns())
    texts = Counter(text for turn in turns for text in {turn, *re.split(r"(?<=[.?!]) ", turn)})
    yield count_actions(texts, is_enrolled=False)


def measure_enrolled_conversation(_: Namespace) -> Iterator[dict]:
    """Count false actions if every speaker is enrolled, for turns that are a whole utterance."""
    utterances: list[list[str]] = []  # The turns between two long pauses of all speakers
    ends: dict[str, float] = defaultdict(lambda: -math.inf)
    for meeting, start, end, _speaker, text in sorted(
        load_turns(), key=lambda x: (x[0], float(x[1]))
    ):
        if float(start) - ends[meeting] >= EngineConfig().trigger_pause_seconds:
            utterances.append([])
        utterances[-1].append(text)
        ends[meeting] = max(ends[meeting], float(end))
    yield count_actions(
        Counter(turns[0] for turns in utterances if len(turns) == 1), is_enrolled=True
    )


def count_actions(texts: Counter[str], is_enrolled: bool) -> dict:
    grammar = build_grammar(build_config(build_vocabulary()))
    counts = Counter(Texts=texts.total(), Refused=0, Actions=0)
    for text, count in texts.items():
        for match in (item.match for item in parse_commands(grammar, text).matches):
            refusal = match.trigger.get_refusal(match, is_enrolled=is_enrolled)
            counts[outcome := "Refused" if refusal else "Actions"] += count
            print_progress({outcome: match.sentence, "Count": count})
    return counts


def measure_spoken_commands(options: Namespace) -> Iterator[dict]:
    runner, config = OfflineRunner(), build_config(build_vocabulary(options.entities))
    grammar = build_grammar(config)

    def parse_slots(text: str) -> list[dict]:
        matches = parse_commands(grammar, text.lower()).matches
        return [item.match.slots | {PREFIX_SLOT: None} for item in matches]

    for kind, samples in list_samples(options.split).items():
        counts, delays = Counter(Correct=0, Wrong=0, Missed=0), []
        for text, speaker, audio in samples:
            expected, commands = parse_slots(text), runner.list_events(config, audio, AssistCommand)
            assert expected, f"{text!r} matches no sentence"
            delays += [now - command.time for now, command in commands]
            slots = [item for _, command in commands for item in parse_slots(command.sentence)]
            outcome = "Missed" if not slots else "Correct" if slots == expected else "Wrong"
            counts[outcome] += 1
            print_progress({outcome: text, "Speaker": speaker})
        yield {"Speech": kind, **counts, "Endpointing p50 (s)": round(median(delays), 2)}


def measure_recordings(options: Namespace) -> Iterator[dict]:
    runner, config = OfflineRunner(), build_config(build_vocabulary(options.entities))
    for pattern in _RECORDINGS:
        counts = Counter[str]()
        for clip in list_clips(DEFAULT_DIRECTORY, pattern):
            action_count = len(runner.list_events(config, clip.audio, AssistCommand))
            counts.update(Seconds=round(get_duration(clip.audio)), Actions=action_count)
        yield {"Recordings": pattern, **counts}


PARTS = {
    "load": measure_load,
    "coverage": measure_coverage,
    "talk": measure_conversation,
    "enrolled": measure_enrolled_conversation,
    "spoken": measure_spoken_commands,
    "recordings": measure_recordings,
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--entities", type=int, default=40, help="for the parts with audio")
    parser.add_argument("--split", choices=SPLITS, default="held-out", help="for `spoken`")
    options = parser.parse_args()
    for name in options.parts:
        print(format_table([print_progress(row) for row in PARTS[name](options)]))


if __name__ == "__main__":
    main()
