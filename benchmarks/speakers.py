"""Speaker identification and diarization. The latter needs `pip install pyannote.metrics`.

Diarization runs the live pipeline on a simulated clock, and scores the labels that a meeting ends
with. The splits share no speaker.
"""

import time
from asyncio import run
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from msgspec import json

from benchmarks.corpus import (
    Clip,
    add_noise,
    apply_impulse_response,
    create_corpus_parser,
    list_clips,
)
from benchmarks.harness.report import format_table, print_progress
from benchmarks.speakers_narrowband import apply_g711, calibrate_model
from tests.support.speakers import SPEAKER_MODEL
from wsbridge.app.config.load import parse_config
from wsbridge.app.transcribe import FileTranscriber
from wsbridge.core.errors import UserError
from wsbridge.core.events import Event, Phrase, VoiceActivity
from wsbridge.core.privacy import PrivacyTimeline
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.utterances import PRE_ROLL_SECONDS
from wsbridge.inference.speaker_model import InProcessSpeakerModel
from wsbridge.pipeline.enrollment import create_enrollment, extract_speech
from wsbridge.pipeline.recording import detect_speech
from wsbridge.pipeline.speaker_labeler import resolve_speakers
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.enrollment import EnrollmentList, identify_speaker
from wsbridge.speakers.model import load_embedder
from wsbridge.speakers.turns import build_turns

SETS = ("meeting", "speakers")
HELD_OUT_RECORDINGS = ("dialogue-3", "dialogue-4", "ami-en2004", "ami-es")
ENROLLMENT_SAMPLES = 20 * SAMPLE_RATE
COMMAND_SECONDS = 1.5
COMMAND_SAMPLES = round(COMMAND_SECONDS * SAMPLE_RATE)
# Seconds of the enrolled speaker, and then of another speaker
LONG_COMMAND_SECONDS = ((1.8, 0), (2.2, 0), (3.0, 0), (1.0, 1.3), (2.0, 1.3))
MAX_COMMAND_COUNT = 18  # Limit per speaker
NOISE_ATTENUATION_DB = 18
CHANNEL_PAIRS = (  # Of the enrollment and the command
    *(("close", "close"), ("close", "room"), ("close", "camera")),
    *(("camera", "camera"), ("camera", "close")),
)
COLLAR_SECONDS = 0.25  # NIST's unscored time on each side of a reference boundary


def read_turns(clip: Clip) -> list[tuple[float, float, str]]:
    """Return the start, end and speaker of each reference segment or word."""
    if (rttm := clip.path.with_suffix(".rttm")).exists():
        rows = map(str.split, rttm.read_text().splitlines())
        return [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]
    lines = clip.path.with_suffix(".words.tsv").read_text().splitlines()
    return [(float(r[0]), float(r[1]), r[3]) for r in (line.split("\t") for line in lines)]


def read_voices(corpus: Path, split: str) -> dict[str, np.ndarray]:
    if split == "tuning":
        return {c.path.stem: extract_speech([c.audio]) for c in list_clips(corpus, "read/*")}
    parts = defaultdict(list)
    for clip in list_clips(corpus, "speakers/*"):
        for start, end, speaker in read_turns(clip):
            span = slice(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE))
            parts[f"{clip.path.stem} {speaker}"].append(clip.audio[span])
    return {name: np.concatenate(audio) for name, audio in parts.items()}


async def measure_identification(corpus: Path, split: str, model: InProcessSpeakerModel):
    """Enroll each speaker alone, so that no other enrollment helps to reject an impostor."""
    voices = read_voices(corpus, split)
    rooms = list_clips(corpus, "rir/home-*", split)
    noise = Clip(corpus / "noise/kitchen.flac").audio

    def apply_channel(audio, channel, index=0, start=0):
        """A camera stays in one room, so that impostors share the enrollment's whole channel."""
        if channel == "close":
            return audio
        room = rooms[index % len(rooms) if channel == "room" else 0]
        reverberant = apply_impulse_response(audio, room.audio)[: len(audio)]
        audio = add_noise(reverberant, noise[start:], NOISE_ATTENUATION_DB)
        return apply_g711(audio) if channel == "camera" else audio

    enrollments, rows = defaultdict(list), []
    for channel, (name, audio) in product(("close", "camera"), voices.items()):
        recordings = {name: apply_channel(audio[:ENROLLMENT_SAMPLES], channel)}
        enrollments[channel].append(await create_enrollment(model, name, recordings))
    for enrollment_channel, channel in CHANNEL_PAIRS:
        outcomes, cpu_seconds = defaultdict(list), []
        for name, audio in voices.items():
            starts = range(ENROLLMENT_SAMPLES, len(audio) - COMMAND_SAMPLES, COMMAND_SAMPLES)
            for index, start in enumerate(starts[:MAX_COMMAND_COUNT]):
                command = audio[start : start + COMMAND_SAMPLES]
                command = apply_channel(command, channel, index, start)
                start_time = time.process_time()
                [embedding] = await model.compute_embeddings([command])
                cpu_seconds.append(time.process_time() - start_time)
                for item in enrollments[enrollment_channel]:
                    outcomes[item.name == name].append(
                        bool(identify_speaker(embedding, COMMAND_SECONDS, [item]))
                    )
        row = {
            "Enrollment": enrollment_channel,
            "Command": channel,
            "Speakers": len(voices),
            "Commands": len(outcomes[True]),
            "Enrolled accepted %": round(100 * np.mean(outcomes[True]), 1),
            "Others accepted %": round(100 * np.mean(outcomes[False]), 2),
            "CPU ms": round(1000 * np.median(cpu_seconds)),
        }
        rows.append(print_progress(row))
    return rows


async def measure_enrollment(corpus: Path, split: str, model: InProcessSpeakerModel):
    """Count the refused recordings of one speaker, and of two who alternate."""
    voices = [audio[:ENROLLMENT_SAMPLES] for audio in read_voices(corpus, split).values()]
    voices = [audio / audio.std() * 0.04 for audio in voices]
    rooms, noise = list_clips(corpus, "rir/home-*", split), Clip(corpus / "noise/kitchen.flac")
    refusals = defaultdict(list)
    for index, audio in enumerate(voices):
        reverberant = apply_impulse_response(audio, rooms[index % len(rooms)].audio)[: len(audio)]
        camera_audio = apply_g711(add_noise(reverberant, noise.audio, NOISE_ATTENUATION_DB))
        recordings = {"One speaker, close": audio, "One speaker, camera": camera_audio}
        for factor in (1, 2):
            turns = [
                voice[turn * length :][:length]
                for turn in range(ENROLLMENT_SAMPLES // ((factor + 1) * COMMAND_SAMPLES))
                for voice, length in (
                    (audio, factor * COMMAND_SAMPLES),
                    (voices[index - 1], COMMAND_SAMPLES),
                )
            ]
            recordings[f"Turns of {factor * COMMAND_SECONDS:g} and {COMMAND_SECONDS:g} s"] = (
                np.concatenate(turns)
            )
        for name, recording in recordings.items():
            try:
                await create_enrollment(model, name, {name: extract_speech([recording])})
                refusals[name].append(False)
            except UserError:
                refusals[name].append(True)
    return [{"Recording": k, "Count": len(v), "Refused": sum(v)} for k, v in refusals.items()]


async def measure_long_commands(corpus: Path, split: str, model: InProcessSpeakerModel):
    """Identify padded commands across a room, of which another speaker may say the last part."""
    voices = {k: v for k, v in read_voices(corpus, split).items() if len(v) > 26 * SAMPLE_RATE}
    rooms, noise = list_clips(corpus, "rir/home-*", split), Clip(corpus / "noise/kitchen.flac")
    random, speakers, outcomes = np.random.default_rng(0), SpeakerService(model), defaultdict(list)

    def cut_speech(name, seconds):
        length = round(seconds * SAMPLE_RATE)
        audio = voices[name][random.integers(ENROLLMENT_SAMPLES, len(voices[name]) - length) :]
        return audio[:length] / audio[:length].std() * 0.05

    for name, audio in voices.items():
        enrollment = await create_enrollment(model, name, {name: audio[:ENROLLMENT_SAMPLES]})
        speakers.stored = EnrollmentList([enrollment])
        for index, (seconds, other_seconds) in product(range(8), LONG_COMMAND_SECONDS):
            parts = [cut_speech(name, seconds)]
            if other_seconds:
                other_name = random.choice([key for key in voices if key != name])
                parts.append(cut_speech(other_name, other_seconds) / 2**0.5)
            padded = np.pad(np.concatenate(parts), round(PRE_ROLL_SECONDS * SAMPLE_RATE))
            command = apply_impulse_response(padded, rooms[index % len(rooms)].audio)[: len(padded)]
            command = add_noise(command, noise.audio[index * SAMPLE_RATE :], NOISE_ATTENUATION_DB)
            identification = await speakers.identify_audio(command, PrivacyTimeline(), 0)
            outcomes[seconds, other_seconds].append(bool(identification.name))
    return [
        {"Enrolled s": key[0], "Other s": key[1], "Commands": len(items), "Accepted": sum(items)}
        for key, items in outcomes.items()
    ]


def count_correct_words(phrases, turns, mapping) -> int:
    """Count the words whose speaker has the reference turn at, or nearest to, their midpoint."""
    correct_count = 0
    for phrase in phrases:
        for word in phrase.words:
            gaps = [(max(a - word.middle, word.middle - b, 0), name) for a, b, name in turns]
            correct_count += (min(gaps)[0], mapping.get(phrase.speaker)) in gaps
    return correct_count


def is_held_out(clip: Clip) -> bool:
    return clip.path.stem.startswith(HELD_OUT_RECORDINGS)


def transcribe_clip(clip: Clip, transcriber: FileTranscriber) -> list[Event]:
    events = []
    transcriber.transcribe_audio(detect_speech([clip.audio]), events.append)
    return events


def measure_diarization(results: list[tuple[Clip, list[Event]]]):
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    def build_annotation(turns):
        annotation = Annotation()
        for index, (start, end, speaker) in enumerate(turns):
            annotation[Segment(start, end), index] = speaker
        return annotation.support()

    metrics = {name: DiarizationErrorRate() for name in ("Phrase", "Turn")}
    metrics["Turn, with collar"] = DiarizationErrorRate(collar=2 * COLLAR_SECONDS)
    counts = Counter()
    for clip, events in results:
        turns = read_turns(clip)
        reference = build_annotation(turns)
        published = [event for event in events if isinstance(event, Phrase)]
        for stage, phrases in (("published", published), ("final", resolve_speakers(events))):
            hypothesis = build_annotation((p.start, p.end, p.speaker) for p in phrases)
            mapping = metrics["Phrase"].optimal_mapping(reference, hypothesis)
            counts[stage] += count_correct_words(phrases, turns, mapping)
        counts["words"] += sum(len(phrase.words) for phrase in published)
        windows = [event for event in events if isinstance(event, VoiceActivity)]
        rttm = build_annotation(build_turns(windows, phrases))
        uem = Timeline([Segment(0, len(clip.audio) / SAMPLE_RATE)])
        metrics["Phrase"](reference, hypothesis, uem=uem)
        metrics["Turn"](reference, rttm, uem=uem)
        metrics["Turn, with collar"](reference, rttm, uem=uem)
    row = {
        "Words": counts["words"],
        "Correct as published %": round(100 * counts["published"] / (counts["words"] or 1), 1),
        "Correct at the end %": round(100 * counts["final"] / (counts["words"] or 1), 1),
    }
    for name, metric in metrics.items():
        errors = (metric[key] for key in ("missed detection", "false alarm", "confusion"))
        parts = ", ".join(f"{100 * seconds / metric['total']:.1f}" for seconds in errors)
        row[f"{name} DER % (miss, false alarm, confusion)"] = f"{100 * abs(metric):.1f} ({parts})"
    return row


def main() -> None:
    parser = create_corpus_parser(__doc__)
    tasks = {
        "identification": measure_identification,
        "enrollment": measure_enrollment,
        "long-commands": measure_long_commands,
    }
    parser.add_argument("task", choices=(*tasks, "diarization", "calibration"))
    parser.add_argument("--split", choices=("tuning", "held-out", "all"), default="held-out")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, help="for diarization")
    parser.add_argument("--model", default=SPEAKER_MODEL, help="as model.speaker_embedding")
    parser.add_argument("--second-pass", default="off", help="as model.second_pass")
    arguments = parser.parse_args()
    model = {"speaker_embedding": arguments.model, "second_pass": arguments.second_pass}
    config = parse_config({"model": model | {"threads": 1, "language": "en"}})
    corpus, split = arguments.corpus, arguments.split
    if arguments.task == "calibration":
        voices = read_voices(corpus, "tuning").values()
        print(json.encode(calibrate_model(load_embedder(arguments.model), voices)).decode())
        return
    if arguments.task in tasks:
        rows = run(tasks[arguments.task](corpus, split, InProcessSpeakerModel(config.model)))
    else:
        transcriber, rows = FileTranscriber(config, is_live=True, diarize=True), []
        for name in arguments.sets:
            results = [
                (clip, transcribe_clip(clip, transcriber))
                for clip in list_clips(corpus, f"{name}/*")
                if split == "all" or is_held_out(clip) == (split == "held-out")
            ]
            parts = {item[0].path.stem: [item] for item in results} | {split: results}
            if split == "all":
                parts["held-out"] = [item for item in results if is_held_out(item[0])]
            for part, items in parts.items():
                row = {"Set": name, "Clips": part, **measure_diarization(items)}
                rows.append(print_progress(row))
    print(format_table(rows), end="")


if __name__ == "__main__":
    main()
