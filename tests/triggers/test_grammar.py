"""The size, export and preparation of compiled grammars."""

import random
import threading

import hassil
import pytest

from tests.support.sentences import build_registry, generate_template, load_registry, match_slots
from wsbridge.core.errors import ConfigError
from wsbridge.triggers.grammar.compiler import NUMBER, WILDCARD
from wsbridge.triggers.grammar.graph import Grammar


def expand_rule(rules, index=0, state=0):
    """Return every label sequence from `state` to the end of a rule, as concatenated text."""
    if state == 1:
        return {""}
    expansions = set()
    for source, target, label in rules[index]:
        if source == state:
            label = {NUMBER: "#", WILDCARD: "*"}.get(label, label)
            heads = {label} if isinstance(label, str) else expand_rule(rules, label)
            tails = expand_rule(rules, index, target)
            expansions |= {head + tail for head in heads for tail in tails}
    return expansions


def test_export_has_every_label_kind():
    registry = build_registry(
        "en", {"room": ["hall", "den"]}, a="{room} {1..9:n}", b="go[es] 2 {x}"
    )
    expected = {"hall#", "den#", "gotwo*", "go#*", "goestwo*", "goes#*"}
    assert expand_rule(registry.get_grammar(None, "en").export_rules()) == expected


def test_export_agrees_with_hassil_on_random_templates():
    rng = random.Random(3)
    for _ in range(60):
        template = f"{generate_template(rng, 1)} go"
        samples = hassil.sample_expression(hassil.parse_sentence(template).expression)
        rules = build_registry(it=template).get_grammar(None, "en").export_rules()
        assert expand_rule(rules) == {sample.replace(" ", "") for sample in samples}, template


def test_shared_list_is_compiled_once():
    rng = random.Random(4)
    values = sorted({"".join(rng.choices("bcdfghkaeiou", k=9)) for _ in range(10_000)})
    triggers = {f"t{index}": f"do {index} to {{thing}} at {index}" for index in range(100)}
    registry = build_registry("en", {"thing": values}, **triggers)
    assert sum(map(len, registry.get_grammar(None, "en").export_rules())) < 2.5 * len(values)
    assert match_slots(registry, f"do 42 to {values[-1]} at 42") == {"t42": {"thing": values[-1]}}
    miss = registry.match_text(f"do 42 to {values[77]} add 42").miss
    assert miss.sentence == f"do 42 to {values[77]} at 42"


@pytest.mark.parametrize(
    ("sentence", "count", "message"),
    [
        ("go", 390, "at most 10,000 sentences, not 152,100"),
        ("go " * 1000, 30, "at most 1,000,000 characters"),
        ("(a;b;c;d;e;f)", 30, "at most 500,000 parts"),
    ],
    ids=["sentences", "characters", "permutations"],
)
def test_aliases_past_limit_are_rejected(sentence, count, message):
    first = f"  - {{id: t0, sentences: &all [{', '.join([sentence] * count)}]}}\n"
    rest = "".join(f"  - {{id: t{index}, sentences: *all}}\n" for index in range(1, count))
    with pytest.raises(ConfigError, match=message):
        load_registry(f"triggers:\n{first}{rest}")


def test_exponential_rules_are_rejected():
    rules = "".join(f"  r{index}: '{f'[<r{index + 1}>]' * 10}'\n" for index in range(8))
    with pytest.raises(ConfigError, match="too complex"):
        load_registry(f"expansion_rules:\n{rules}  r8: a\ntriggers: {{id: a, sentences: go <r0>}}")


async def test_prepare_grammars_compiles_once_off_event_loop(monkeypatch):
    threads = []
    monkeypatch.setattr(Grammar, "warm_up", lambda _: threads.append(threading.current_thread()))
    registry = build_registry("auto", it="go")
    await registry.prepare_grammars(None, "fi")
    await registry.prepare_grammars(None, "fi")
    assert len(threads) == 2  # One compilation for each match mode
    assert threading.current_thread() not in threads
