"""The effect of stitching and voting, and answers to the stitching paper's open questions."""

import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from statistics import fmean
from unittest.mock import patch

from matplotlib.figure import Figure

from benchmarks.accuracy import LANGUAGES
from benchmarks.corpus import Clip, list_clips
from benchmarks.harness.report import Row
from benchmarks.scoring import Errors, align_words
from benchmarks.simulated import variants
from benchmarks.simulated.options import list_speech_clips, run_parts
from benchmarks.simulated.runs import format_error_rate, recognize_window, run_clip, summarize_runs
from wsbridge.asr.protocol import Window
from wsbridge.core.events import Stitched
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.settings import PRESETS, VOTES
from wsbridge.engine.transcript import Transcript
from wsbridge.words import join_words

_STITCHERS = ("boundary_weighted", "simple", "timestamp")
_DISCARDS = (0, 1, 2, 4, 6, 10)
_BIN_SECONDS = 0.25


def measure_stitchers(arguments: Namespace) -> Iterator[Row]:
    read, meeting = list_speech_clips(arguments)
    for preset in PRESETS:
        for name in _STITCHERS:
            scores = summarize_runs(read, meeting, preset=preset, stitching_algorithm=name)
            yield {"Preset": preset, "Method": name, **scores}
        if length := PRESETS[preset].get("window_seconds"):
            scores = summarize_runs(read, meeting, mode="chunked", chunk_seconds=length)
            yield {"Preset": preset, "Method": f"chunked, {length} s", **scores}
            yield {
                "Preset": preset,
                "Method": f"fixed chunks, {length} s",
                "Read, errors %": _measure_fixed_chunks(read, length),
                "Meetings, errors %": _measure_fixed_chunks(meeting, length),
            }


def measure_variants(arguments: Namespace) -> Iterator[Row]:
    """Run each variant on the `balanced` preset, whose advance makes the seam matter."""
    read, meeting = list_speech_clips(arguments)
    ablations = {
        "the paper as it is": (nullcontext, {}),
        "no weighting": (nullcontext, {"use_weighting": False}),
        "distance from the window's edge": (variants.patch_edge_distance, {}),
        "probabilities weigh the runs": (variants.patch_probability_weighting, {}),
        "probabilities count as votes": (nullcontext, {"probability_votes": True}),
        "phonetic matching": (variants.patch_phonetic_matching, {}),
        "sentence context": (nullcontext, {"anchor_window": True}),
        "adaptive threshold": (variants.patch_adaptive_threshold, {}),
    }
    for name, (apply_patch, keys) in ablations.items():
        with apply_patch():
            yield {"Idea": name, **summarize_runs(read, meeting, preset="balanced", **keys)}


def measure_votes(arguments: Namespace) -> Iterator[Row]:
    """Yield word accuracy by vote count."""
    for preset in ("balanced", "live"):
        observations = _collect_observations(
            list_speech_clips(arguments)[0], preset=preset, confidence_threshold="high"
        )
        yield {"Preset": preset} | {
            f"{count} ({name})": _format_percent(
                [correct for correct, vote_count, _, _ in observations if vote_count == count]
            )
            for name, count in VOTES.items()
        }


def measure_edges(arguments: Namespace) -> Iterator[Row]:
    observations = _collect_observations(
        list_speech_clips(arguments)[0], preset="balanced", confidence_threshold="high"
    )
    errors_by_edge = {
        "after the window's start": defaultdict(list),
        "before its end": defaultdict(list),
    }
    for correct, _, *distances in observations:
        for side, distance in zip(errors_by_edge.values(), distances, strict=True):
            side[round(min(distance, 3) // _BIN_SECONDS * _BIN_SECONDS, 2)].append(not correct)
    lines = {
        name: {distance_bin: 100 * fmean(side[distance_bin]) for distance_bin in sorted(side)}
        for name, side in errors_by_edge.items()
    }
    _save_plot(arguments, "errors-by-edge", lines, "Seconds from the edge", "Words wrong, %")
    return _build_rows("Distance, s", lines)


def measure_discards(arguments: Namespace) -> Iterator[Row]:
    sets = {"en": list_speech_clips(arguments)[0]}
    sets |= {code: list_clips(arguments.corpus, f"languages/{code}-*") for code in LANGUAGES}
    lines = {
        code: {
            count: float(
                format_error_rate(
                    run_clip(c, code, preset="balanced", discard_previous_words=count)
                    for c in clips
                )
            )
            for count in _DISCARDS
        }
        for code, clips in sets.items()
        if clips
    }
    _save_plot(arguments, "errors-by-discard", lines, "discard_previous_words", "Errors, %")
    return _build_rows("Discard", lines)


def measure_cost(arguments: Namespace) -> Iterator[Row]:
    seconds: list[float] = []
    stitch, finalize = Transcript.stitch, Transcript.finalize_by_votes

    def time_call(method, *arguments):
        start_time, result = time.thread_time(), method(*arguments)
        seconds.append(time.thread_time() - start_time)
        return result

    for preset in ("balanced", "live"):
        seconds.clear()
        with patch.multiple(
            Transcript,
            stitch=lambda *arguments: time_call(stitch, *arguments),
            finalize_by_votes=lambda *arguments: time_call(finalize, *arguments),
        ):
            for clip in list_speech_clips(arguments)[0][:2]:
                run_clip(clip, preset=preset)
        yield {
            "Preset": preset,
            "Stitching and voting, ms a window": f"{2000 * fmean(seconds):.2f}",
        }


def _measure_fixed_chunks(clips: Sequence[Clip], seconds: int) -> str:
    errors, size = Errors(), seconds * SAMPLE_RATE
    for clip in clips:
        chunks = (clip.audio[start : start + size] for start in range(0, len(clip.audio), size))
        hypotheses = (recognize_window(Window(chunk, 0.0, "en"))[0] for chunk in chunks)
        errors += Errors.from_texts(
            clip.text, "".join(join_words(result.words) for result in hypotheses)
        )
    return f"{errors.percent:.1f}"


def _collect_observations(
    clips: Sequence[Clip], **keys: object
) -> list[tuple[bool, int, float, float]]:
    """Return each hypothesis word's correctness, votes and distances to both window edges."""
    observations = []
    for clip in clips:
        for _, event in run_clip(clip, **keys).events:
            if isinstance(event, Stitched) and event.words:
                reference = [
                    word for word, end in clip.word_ends if event.start - 1 < end < event.end + 0.5
                ]
                correct = {
                    j
                    for _, j in align_words(reference or ["-"], [word.text for word in event.words])
                }
                observations += [
                    (
                        j in correct,
                        event.votes[j],
                        max(word.start - event.start, 0),
                        max(event.end - word.end, 0),
                    )
                    for j, word in enumerate(event.words)
                ]
    return observations


def _format_percent(outcomes: Sequence[bool]) -> str:
    return f"{100 * fmean(outcomes):.0f}%" if outcomes else ""


def _build_rows(key: str, lines: Mapping[str, Mapping[float, float]]) -> Iterator[Row]:
    for name, line in lines.items():
        yield {key: name} | {f"{x:g}": f"{y:.1f}" for x, y in line.items()}


def _save_plot(
    arguments: Namespace, name: str, lines: Mapping[str, Mapping[float, float]], x: str, y: str
) -> None:
    if arguments.plots:
        figure = Figure(figsize=(6.4, 3.4), layout="constrained")
        axes = figure.add_subplot(xlabel=x, ylabel=y)
        for label, line in lines.items():
            axes.plot(list(line), list(line.values()), marker=".", label=label)
        axes.set_ylim(bottom=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        figure.savefig(arguments.plots / f"{name}.png", dpi=110)


def main() -> None:
    parts = (
        measure_stitchers,
        measure_variants,
        measure_votes,
        measure_edges,
        measure_discards,
        measure_cost,
    )
    run_parts(__doc__, {part.__name__.removeprefix("measure_"): part for part in parts})


if __name__ == "__main__":
    main()
