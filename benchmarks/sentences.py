"""Home Assistant's test sentences, matched as text against its own templates.

The templates of `home-assistant-intents` load through `sentence_files`. The names of all test
homes of a language form one home, which makes more sentences ambiguous than in each test alone.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import yaml
from home_assistant_intents import get_intents

from benchmarks.corpus import DEFAULT_DIRECTORY
from wsbridge.app.config.load import parse_config
from wsbridge.triggers.grammar.matching import match_phrase
from wsbridge.triggers.misses import explain_miss
from wsbridge.triggers.registry import TriggerRegistry


def load_tests(language):
    """Return (intent name, test file content) pairs."""
    paths = sorted((DEFAULT_DIRECTORY / "intents" / language).glob("*/*.yaml"))
    return [(path.parent.name, yaml.load(path.read_bytes(), yaml.CSafeLoader)) for path in paths]


def build_registry(language, tests):
    lists = {}
    for name, key in (("name", "entities"), ("area", "areas"), ("floor", "floors")):
        items = {(x["name"], x.get("domain")) for _, test in tests for x in test.get(key, ())}
        values = [{"in": text, "context": {"domain": domain}} for text, domain in sorted(items)]
        lists[name] = {"values": values if name == "name" else [x["in"] for x in values]}
    content = {"language": language, "intents": get_intents(language)["intents"], "lists": lists}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "sentences.yaml")
        path.write_text(json.dumps(content, ensure_ascii=False, indent=0), encoding="utf-8")
        config = parse_config({"model": {"language": language}, "sentence_files": [str(path)]})
    return TriggerRegistry(config.triggers, config.sources, config.model)


def has_expected_slots(slots, expected):
    """Compare ignoring case and outer spaces. A list in `expected` holds alternatives."""
    return all(
        str(slots.get(name)).casefold()
        in [str(x).casefold().strip() for x in (value if isinstance(value, list) else [value])]
        for name, value in expected.items()
    )


def measure_language(language, is_verbose):
    tests = load_tests(language)
    start = time.process_time()
    grammar = build_registry(language, tests).get_grammar(None, language)
    grammar.warm_up()
    load_seconds = time.process_time() - start
    cases = [
        (intent, text, case.get("slots") or {})
        for intent, test in tests
        for case in test.get("tests", ())
        for text in case["sentences"]
    ]
    counts = dict.fromkeys(("intent", "intent_and_slots", "no_other_intent"), 0)
    match_seconds = []
    for intent, text, expected in cases:
        start = time.process_time()
        matches = {x.match.trigger.id: x.match.slots for x in match_phrase(grammar, text).matches}
        match_seconds.append(time.process_time() - start)
        is_correct = intent in matches and has_expected_slots(matches[intent], expected)
        counts["intent"] += intent in matches
        counts["intent_and_slots"] += is_correct
        counts["no_other_intent"] += is_correct and len(matches) == 1
        if is_verbose and not (is_correct and len(matches) == 1):
            print(f"  {text!r}: expected {intent} {expected}, got {matches}")
    start = time.process_time()
    samples = cases[:: len(cases) // 10]
    for _, text, _ in samples:
        explain_miss(grammar, f"zebra {text}")
    return {
        "language": language,
        "sentences": len(cases),
        **{f"{name}_percent": round(100 * n / len(cases), 2) for name, n in counts.items()},
        "load_cpu_seconds": round(load_seconds, 2),
        "match_cpu_ms_p50": round(1000 * statistics.median(match_seconds), 1),
        "match_cpu_ms_p95": round(1000 * statistics.quantiles(match_seconds, n=20)[-1], 1),
        "miss_cpu_ms_mean": round(1000 * (time.process_time() - start) / len(samples)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=["en", "de"])
    parser.add_argument("--verbose", action="store_true", help="list the incorrect sentences")
    arguments = parser.parse_args()
    for language in arguments.languages:
        print(json.dumps(measure_language(language, arguments.verbose)))


if __name__ == "__main__":
    main()
