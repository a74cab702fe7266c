"""Stock faster-whisper on files, as its README shows. Prints a line of text for each."""

from argparse import ArgumentParser

from faster_whisper import BatchedInferencePipeline, WhisperModel

parser = ArgumentParser()
parser.add_argument("model")
parser.add_argument("language")
parser.add_argument("files", nargs="+")
parser.add_argument("--threads", type=int, default=0)
parser.add_argument("--greedy", action="store_true")
parser.add_argument("--batched", action="store_true")
arguments = parser.parse_args()

model = WhisperModel(arguments.model, "cpu", compute_type="int8", cpu_threads=arguments.threads)
options = {"beam_size": 1, "vad_filter": True} if arguments.greedy else {}
if arguments.batched:
    model = BatchedInferencePipeline(model)
for file in arguments.files:
    segments, _ = model.transcribe(file, language=arguments.language, **options)
    print(*"".join(segment.text for segment in segments).split(), flush=True)
