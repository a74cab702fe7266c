"""Crosstalk from a call into the room's microphone: errors, duplicates and delay after merging.

The far end is one recording, captured directly by the call source and through a simulated room by
the microphone. A second recording, spoken in the room, alternates with it. The clock is simulated.
"""

from bisect import bisect
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.corpus import (
    Clip,
    add_noise,
    apply_impulse_response,
    create_corpus_parser,
    list_clips,
)
from benchmarks.harness.report import format_table
from benchmarks.scoring import Errors, compute_percentiles
from wsbridge.app.config.load import parse_config
from wsbridge.app.offline import get_offline_source, run_offline
from wsbridge.asr.local import LocalRecognizer
from wsbridge.core.events import Finalized, Phrase, PhraseRejected, Speech
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.inference.in_process import InProcessClient, load_second_pass
from wsbridge.meetings.transcript import TranscriptBuilder
from wsbridge.pipeline.recording import detect_speech
from wsbridge.words import get_text

TURN_WORDS = 22
RMS_LEVEL = 0.05
LAG_SECONDS = 0.2  # Latency from the call source, through the loudspeaker, to the microphone


@dataclass
class Scenario:
    text: str
    events: list  # (time, source, event), in order
    turn_ends: list[float]  # The far end has the first turn, and every second one

    def get_speaker(self, time: float) -> str:
        return ("call", "room")[bisect(self.turn_ends, time) % 2]


def split_turns(clip: Clip):
    """Yield the audio and text of `clip` in turns that end on a word boundary."""
    words, start = clip.word_ends, 0
    for first in range(0, min(len(words), 2 * TURN_WORDS), TURN_WORDS):
        turn_words = words[first : first + TURN_WORDS]
        end = round(max(time for _, time in turn_words) * SAMPLE_RATE)
        yield (
            clip.audio[start:end] * (RMS_LEVEL / clip.audio.std()),
            " ".join(word for word, _ in turn_words),
        )
        start = end


def build_scenario(far_end, near_end, response, noise, collect_events) -> Scenario:
    call, room, texts = [], [], []
    gap = np.zeros(SAMPLE_RATE // 2, np.float32)
    for (far_audio, far_text), (near_audio, near_text) in zip(
        split_turns(far_end), split_turns(near_end), strict=False
    ):
        call += [far_audio, gap, np.zeros_like(near_audio), gap]
        room += [np.zeros_like(far_audio), gap, near_audio, gap]
        texts += [far_text, near_text]
    turn_ends = list(np.cumsum([len(part) for part in call])[1::2] / SAMPLE_RATE)
    call, room = np.concatenate(call), np.concatenate(room)
    echo = np.concatenate([np.zeros(round(LAG_SECONDS * SAMPLE_RATE), np.float32), call])
    echo = apply_impulse_response(echo, response) if response is not None else echo
    room = add_noise(room + echo[: len(room)], noise, 25)

    events = [
        (now, source, event)
        for source, audio in (("room", room), ("call", call))
        for now, event in collect_events(audio)
    ]
    return Scenario(" ".join(texts), sorted(events, key=lambda item: item[0]), turn_ends)


def merge_sources(scenario: Scenario, *, is_revised: bool):
    """Return each word of the transcript with its source, and the delay of each live word."""
    builder, entries, delays = TranscriptBuilder(), {}, []
    ticks = [(time, None, None) for time in np.arange(0, scenario.events[-1][0] + 20, 0.25)]
    for now, source, event in sorted(scenario.events + ticks, key=lambda item: item[0]):
        match event:
            case Finalized():
                builder.add_words(source, event.phrase_id, "en", event.words, now)
            case Phrase(id=phrase_id) | PhraseRejected(phrase_id=phrase_id) if not is_revised:
                builder.merger.close_phrase(source, phrase_id)
            case Phrase():
                builder.close_phrase(source, event.id, event.words)
            case PhraseRejected():
                builder.close_phrase(source, event.phrase_id, ())
            case Speech():
                builder.merger.handle_speech(source, event.active, event.time)
        for entry in builder.collect_changes(now):
            known_count = len(entries[entry.number].words) if entry.number in entries else 0
            delays += [now - word.end for word in entry.words[known_count:]]
            entries[entry.number] = entry
    return [(word, entry.source) for entry in entries.values() for word in entry.words], delays


def concatenate_sources(scenario: Scenario, sources):
    phrases = [
        (now, source, event)
        for now, source, event in scenario.events
        if source in sources and isinstance(event, Phrase)
    ]
    words = [(now, source, word) for now, source, event in phrases for word in event.words]
    return [(word, source) for _, source, word in words], [now - word.end for now, _, word in words]


def generate_scenarios(corpus: Path, count: int, half: str):
    config = parse_config({"model": {"device": "cpu"}})
    client = InProcessClient(LocalRecognizer(config.model, threads=1))
    second_pass = load_second_pass(config.model, ["en"], thread_count=1)

    def collect_events(audio):
        events, source = [], get_offline_source(config)
        frames = detect_speech([audio])
        run_offline(config, source, client, frames, lambda *item: events.append(item), second_pass)
        return events

    speech = list_clips(corpus, "read/*", half) + list_clips(corpus, "meeting/*", half)
    speech = [clip for clip in speech if len(clip.word_ends) >= 2 * TURN_WORDS]
    responses = [None, *(clip.audio for clip in list_clips(corpus, "rir/*"))]
    noises = list_clips(corpus, "noise/*noise*") or list_clips(corpus, "noise/*")
    for n in range(count):
        far_end, near_end = speech[n % len(speech)], speech[(n + len(speech) // 2) % len(speech)]
        yield build_scenario(
            far_end, near_end, responses[n % len(responses)], noises[0].audio, collect_events
        )


def print_report(scenarios: list[Scenario]) -> None:
    rows = []
    for name, transcribe_scenario in {
        "Room microphone alone": lambda scenario: concatenate_sources(scenario, {"room"}),
        "Both sources, not merged": lambda scenario: concatenate_sources(
            scenario, {"room", "call"}
        ),
        "Merged, live words": partial(merge_sources, is_revised=False),
        "Merged, after the second pass": partial(merge_sources, is_revised=True),
    }.items():
        errors, delays, labels = Errors(), [], []
        for scenario in scenarios:
            words, word_delays = transcribe_scenario(scenario)
            errors += Errors.from_texts(scenario.text, get_text(word for word, _ in words))
            delays += word_delays
            labels += [source == scenario.get_speaker(word.middle) for word, source in words]
        rows.append(
            {
                "Transcript": name,
                "Word errors %": f"{errors.percent:.1f}",
                "Extra words %": f"{100 * errors.inserted / errors.words:.1f}",
                "Right source %": f"{100 * np.mean(labels):.1f}",
                "Delay p50 / p95 s": "{:.2f} / {:.2f}".format(*compute_percentiles(delays)),
            }
        )
    print(format_table(rows))


def main() -> None:
    parser = create_corpus_parser(__doc__)
    parser.add_argument("--scenarios", type=int, default=8)
    parser.add_argument("--half", choices=("tuning", "held-out", "all"), default="held-out")
    options = parser.parse_args()
    print_report(list(generate_scenarios(options.corpus, options.scenarios, options.half)))


if __name__ == "__main__":
    main()
