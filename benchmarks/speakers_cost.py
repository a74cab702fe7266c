"""CPU time and memory of the speaker model's worker, and of diarization in an 8-hour meeting.

The phrases are the reference turns of the dialogues. The long meeting repeats their embeddings.
"""

import asyncio
import time
from itertools import cycle, pairwise

import numpy as np
import psutil

from benchmarks.corpus import create_corpus_parser, list_clips
from benchmarks.harness.report import print_progress
from benchmarks.speakers import read_turns
from tests.support.speakers import SPEAKER_MODEL
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.inference.speaker_model import SpeakerModel
from wsbridge.pipeline.voice_activity import HOP_SECONDS
from wsbridge.speakers.diarization import Diarizer
from wsbridge.speakers.enrollment import select_identification_clips
from wsbridge.speakers.segmentation import plan_windows, split_segments
from wsbridge.speakers.turns import WINDOW_SAMPLES
from wsbridge.triggers.enrolled_turns import SEARCH_INTERVAL_SECONDS
from wsbridge.words import Word

WORDS_PER_SECOND = 3
COMMAND_SECONDS = (1.5, 2.5, 4.0)
COMMAND_COUNT = 20


async def measure_worker(clips, model_name: str):
    """Return each phrase's words and embeddings."""
    model = SpeakerModel(ModelConfig(speaker_embedding=model_name))
    task = asyncio.create_task(model.run())
    await model.wait_until_ready()
    [worker] = psutil.Process().children()

    def get_cpu_seconds():
        return sum(worker.cpu_times()[:2]) + time.process_time()

    phrases = []
    for clip in clips:
        audio, turns, start_cpu = clip.audio, read_turns(clip), get_cpu_seconds()
        for start, end, _ in turns:
            times = np.linspace(start, end, int((end - start) * WORDS_PER_SECOND) + 2)
            words = [Word("", *span) for span in pairwise(times.tolist())]
            spans = (np.maximum(plan_windows(words), 0) * SAMPLE_RATE).astype(int)
            phrases.append((words, await model.compute_embeddings([audio[a:b] for a, b in spans])))
        cores = (get_cpu_seconds() - start_cpu) / sum(end - start for start, end, _ in turns)
        megabytes = worker.memory_full_info().uss // 10**6
        print_progress({"Clip": clip.path.stem, "Cores": round(cores, 3), "Private MB": megabytes})
    for seconds in COMMAND_SECONDS:
        start_cpu = get_cpu_seconds()
        clips = select_identification_clips(audio[: round(seconds * SAMPLE_RATE)])
        await model.compute_embeddings(clips * COMMAND_COUNT)
        milliseconds = round(1000 * (get_cpu_seconds() - start_cpu) / COMMAND_COUNT)
        memory = worker.memory_full_info()
        sizes = {"Private MB": memory.uss // 10**6, "Resident MB": memory.rss // 10**6}
        print_progress({"Command s": seconds, "CPU ms": milliseconds, **sizes})
    start_cpu = get_cpu_seconds()
    for index in range(COMMAND_COUNT):
        await model.detect_activity(audio[index * SAMPLE_RATE :][:WINDOW_SAMPLES])
    milliseconds = round(1000 * (get_cpu_seconds() - start_cpu) / COMMAND_COUNT)
    megabytes = worker.memory_full_info().uss // 10**6
    row = {
        "Segmentation CPU ms": milliseconds,
        "Cores for turns": round(milliseconds / 1000 / HOP_SECONDS, 3),
        "Cores for commands, at most": round(milliseconds / 1000 / SEARCH_INTERVAL_SECONDS, 3),
        "Private MB": megabytes,
    }
    print_progress(row)
    task.cancel()
    await asyncio.wait([task])
    return phrases


def measure_long_meeting(phrases, hour_count: int) -> None:
    diarizer, repeated, speech_seconds = Diarizer(), enumerate(cycle(phrases)), 0.0
    for hour in range(1, hour_count + 1):
        start_cpu = time.process_time()
        while speech_seconds < hour * 3600:
            index, (words, embeddings) = next(repeated)
            for part, segment in enumerate(split_segments(words, embeddings)):
                diarizer.add_segment(f"{index} {part}", segment.embedding, segment.seconds)
                speech_seconds += segment.seconds
        cores = round((time.process_time() - start_cpu) / 3600, 4)
        megabytes = round(psutil.Process().memory_info().rss / 1e6, 1)
        print_progress({"Hour": hour, "Clustering cores": cores, "Resident MB": megabytes})


def main() -> None:
    parser = create_corpus_parser(__doc__)
    parser.add_argument("--hours", type=int, default=8)
    parser.add_argument("--model", default=SPEAKER_MODEL, help="as model.speaker_embedding")
    arguments = parser.parse_args()
    clips = list_clips(arguments.corpus, "speakers/*")
    phrases = asyncio.run(measure_worker(clips, arguments.model))
    measure_long_meeting(phrases, arguments.hours)


if __name__ == "__main__":
    main()
