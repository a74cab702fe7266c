"""The benchmarks' measurement code, on inputs with known results."""

import subprocess
import sys
from argparse import Namespace

import numpy as np
import psutil
import pytest

from benchmarks.__main__ import find_benchmarks
from benchmarks.harness.faults import Fault
from benchmarks.harness.measurement import Result, Score, exceeds_max_lag
from benchmarks.harness.report import format_table
from benchmarks.harness.resources import ResourceMonitor, ResourceSample
from benchmarks.harness.service import PlayedCommand
from benchmarks.harness.speech import Speech, save_wav, select_excerpts
from benchmarks.live import compute_ratios
from benchmarks.peers.live import CumulativeTranscript
from benchmarks.soak import Outage, Record
from tests.support.broker import Message
from tests.support.speech import generate_silence
from wsbridge.formats.payloads import format_iso_time

START = 1_800_000_000.0
WORDS = [a + b for a in ("ka", "lo", "mi", "su", "te", "vo") for b in ("b", "d", "f", "g", "p")]
SPEECH = Speech(
    generate_silence(31), " ".join(WORDS), [(word, n + 1.0) for n, word in enumerate(WORDS)]
)


def build_arrivals(delay):
    return [(word, START + end + delay(end)) for word, end in SPEECH.word_ends]


def test_a_wrong_word_is_an_error_and_has_no_delay():
    recognized = build_arrivals(lambda _: 1.5)
    recognized[3] = "other", START + 99
    score = Score.from_words(SPEECH, START, recognized)
    assert score.errors.percent == pytest.approx(100 / 30)
    assert score.delays == [1.5] * 29
    assert (score + score).delays == [1.5] * 58


def test_unfinalized_draft_is_scored():
    score = Score.from_words(SPEECH, START, build_arrivals(lambda _: 1)[:-2], " ".join(WORDS[-2:]))
    assert (score.errors.percent, len(score.delays)) == (0, 28)


@pytest.mark.parametrize(
    ("recognized", "is_real_time"),
    [
        (build_arrivals(lambda _: 5), True),
        (build_arrivals(lambda end: 0.4 * end), False),
        (build_arrivals(lambda _: 1)[:21], False),
        ([], False),
    ],
    ids=["slow but steady", "falling behind", "output stops", "no output"],
)
def test_real_time_requires_low_tail_delay(recognized, is_real_time):
    assert Score.from_words(SPEECH, START, recognized).is_real_time is is_real_time


def test_run_is_aborted_only_when_most_words_are_overdue():
    assert exceeds_max_lag(SPEECH, elapsed=40, word_count=5)
    assert not exceeds_max_lag(SPEECH, elapsed=40, word_count=20)
    assert not exceeds_max_lag(SPEECH, elapsed=14, word_count=0)


def test_ratios_exclude_lagging_peers():
    def build_result(delay, cores):
        return Result(Score.from_words(SPEECH, START, build_arrivals(lambda _: delay)), cores, 100)

    results = {"slow": (4, 1), "wsbridge": (1, 0.25), "behind": (20, 2), "quick": (3, 2)}
    rows = compute_ratios({name: build_result(*figures) for name, figures in results.items()})
    assert [list(row.values()) for row in rows] == [
        ["quick / wsbridge", "3.0x", "3.0x", "8.0x", "1.0x"],
        ["slow / wsbridge", "4.0x", "4.0x", "4.0x", "1.0x"],
    ]


def test_a_resent_word_keeps_its_time_unless_it_changes():
    text = CumulativeTranscript()
    text.update_text("turn on the kit", 1)
    text.update_text("Turn on, the kitchen lights", 2)
    assert [time for _, time in text.words] == [1, 1, 1, 2, 2]


def test_excerpts_end_in_pause_and_keep_word_times(tmp_path):
    audio = np.random.default_rng(0).normal(0, 0.1, 31 * 16000)
    audio[11 * 16000 : 11 * 16000 + 8000] = 0
    for name in "ab":
        save_wav(tmp_path / f"{name}.wav", [audio])
        rows = (f"{end - 0.5}\t{end}\t{word}\n" for word, end in SPEECH.word_ends)
        (tmp_path / f"{name}.words.tsv").write_text("".join(rows))
    first, second = select_excerpts(Namespace(corpus=tmp_path, clips=["*"], half="all", seconds=20))
    assert 11 < first.seconds < 11.5
    assert first.text.split() == WORDS[:11]

    joined = Speech.from_parts([first, second], lead_in=2)
    second_start_index = round((joined.word_ends[11][1] - 1) * 16000)
    assert joined.word_ends[0] == (WORDS[0], 3)
    assert np.array_equal(joined.audio[second_start_index:][:100], second.audio[:100])


def test_monitor_counts_cpu_time_of_exited_child():
    child = (
        "import time\nheld = b'x' * 100_000_000\ninput()\n"
        "while time.process_time() < 0.4: pass\nprint(flush=True)\ninput()"
    )
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", parent], **pipes) as process:
        with ResourceMonitor(process.pid) as monitor:
            process.stdin.write(b"\n")
            process.stdout.readline()
            assert monitor.take_sample().threads == 2
            process.communicate(b"\n")
        assert not psutil.pid_exists(process.pid)
    assert monitor.samples[-1].cpu_seconds >= 0.35
    assert monitor.samples[-1].megabytes == 0
    assert 100 < monitor.peak_megabytes < 200


def test_soak_classifies_lost_and_duplicated_phrases():
    def build_phrase(second):
        times = {
            "start": format_iso_time(START + second + 0.05),
            "end": format_iso_time(START + second + 1),
        }
        return Message("wsbridge/hall/phrase", {"text": "Hi.", **times}, False, START + second + 2)

    played = [
        PlayedCommand("hall", Speech(generate_silence(1), "hi", []), START + offset)
        for offset in (0, 10, 30, 60, 70)
    ]
    outages = [
        Outage(Fault("here", ("hall",), None), START + 25, START + 35),
        Outage(Fault("elsewhere", ("porch",), None), START + 55, START + 65),
    ]
    samples = [ResourceSample(START + offset, offset / 10, 300, 9, 20) for offset in (0, 90)]
    record = Record(
        played, [build_phrase(offset) for offset in (0, 10, 10, 70, 80)], outages, samples
    )
    expected = {"Played": 5, "Lost in an outage": 1, "Lost otherwise": 1, "Duplicated": 1}
    expected |= {"Timestamp error ms": "+50", "Cores": "0.10", "Longest delay s": "1.0"}
    assert expected.items() <= record.summarize_period(START, START + 90).items()
    assert record.count_unmatched_phrases() == 1


def test_a_table_leaves_missing_cells_empty():
    assert format_table([{"a": 1}, {"b": 2}]) == "| a | b |\n| --- | --- |\n| 1 |  |\n|  | 2 |\n"


def test_only_modules_with_main_are_listed():
    matches = find_benchmarks()
    assert "real time" in matches["live"]
    assert not {"corpus", "scoring", "__main__"} & matches.keys()
