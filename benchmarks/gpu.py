"""Throughput of the batching backend, beside faster-whisper's batched pipeline."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import ctranslate2
import numpy as np
from faster_whisper import BatchedInferencePipeline, WhisperModel

from benchmarks.corpus import create_corpus_parser
from benchmarks.harness.report import Row, format_table, print_progress
from benchmarks.harness.speech import MIXED, Speech, add_excerpt_options, select_excerpts
from benchmarks.peers.environments import prepare_ctranslate2_model
from benchmarks.scoring import Errors
from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.asr.whisper.ct2_model import MAX_BATCH_SIZE
from wsbridge.core.cpu import get_core_count
from wsbridge.core.samples import SAMPLE_RATE, Samples
from wsbridge.inference.process import CUDA_SLOT_COUNT
from wsbridge.words import get_text

_WINDOW_SAMPLES = 8 * SAMPLE_RATE  # The default of `engine.window_seconds`


def transcribe_windows(
    recognizer: LocalRecognizer, slot_count: int, clips: Sequence[Samples]
) -> str:
    windows = [Window(clip, 0.0, "en") for clip in clips]
    with ThreadPoolExecutor(slot_count) as pool:
        hypotheses = pool.map(recognizer.transcribe_window, windows)
    return " ".join(get_text(hypothesis.words) for hypothesis in hypotheses)


def transcribe_with_peer(model: WhisperModel, clips: Sequence[Samples]) -> str:
    ends = np.cumsum([len(clip) for clip in clips]) / SAMPLE_RATE
    segments, _ = BatchedInferencePipeline(model).transcribe(
        np.concatenate(clips),
        language="en",
        beam_size=1,
        word_timestamps=True,
        batch_size=MAX_BATCH_SIZE,
        clip_timestamps=[
            {"start": start, "end": end} for start, end in zip([0, *ends[:-1]], ends, strict=True)
        ],
    )
    return " ".join(segment.text for segment in segments)


def measure_system(transcribe: Callable[[Sequence[Samples]], str], speech: Speech) -> Row:
    clips = np.split(speech.audio, range(_WINDOW_SAMPLES, len(speech.audio), _WINDOW_SAMPLES))
    transcribe(clips[:1])
    start_time = time.perf_counter()
    text = transcribe(clips)
    return {
        "Windows/s": f"{len(clips) / (time.perf_counter() - start_time):.1f}",
        "Word errors %": f"{Errors.from_texts(speech.text, text).percent:.1f}",
    }


def main() -> None:
    parser = create_corpus_parser(__doc__)
    add_excerpt_options(parser, 1000, *MIXED)
    parser.add_argument("--model", default="base.en", help="default: %(default)s")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not ctranslate2.get_cuda_device_count():
        print("Skipped: there is no CUDA device.")
        return
    speech, threads = Speech.from_parts(select_excerpts(arguments)), get_core_count()
    directory = str(prepare_ctranslate2_model(arguments.model))
    recognizer = LocalRecognizer(ModelConfig(name=directory, device=arguments.device), threads)
    peer = WhisperModel(directory, arguments.device, compute_type="auto", cpu_threads=threads)
    systems = {
        "wsbridge": partial(transcribe_windows, recognizer, CUDA_SLOT_COUNT),
        "wsbridge, one window at a time": partial(transcribe_windows, recognizer, 1),
        "faster-whisper, batched": partial(transcribe_with_peer, peer),
    }
    rows = [
        print_progress({"System": name, **measure_system(transcribe, speech)})
        for name, transcribe in systems.items()
    ]
    print(f"{speech.seconds:.0f} s of audio on {arguments.device}.\n\n{format_table(rows)}")


if __name__ == "__main__":
    main()
