"""An enrolled speaker's commands between or under a reader's speech, which leaves no pause.

The commands are synthesized. Each scene runs through the service's pipeline on a simulated clock.
"""

from asyncio import run
from collections import Counter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import triggers_embedded
from benchmarks.corpus import Clip, apply_impulse_response, create_corpus_parser, list_clips
from benchmarks.harness.report import format_table, print_progress
from benchmarks.triggers_scenes import TriggerRunner, build_config, mix_audio
from tests.support.speakers import SPEAKER_MODEL
from tests.support.speech import VOICES, build_audio
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.inference.speaker_model import InProcessSpeakerModel
from wsbridge.pipeline.enrollment import create_enrollment, extract_speech
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.enrollment import EnrollmentStore
from wsbridge.triggers.events import Triggered

COMMANDS = triggers_embedded.COMMANDS["tuning"]
NON_COMMANDS = triggers_embedded.TEMPLATES["tuning"][:4]
ENROLLMENT_TEXT = (
    "The delivery arrives on Thursday morning, and somebody should be at home to sign for it. "
    "After that we can paint the ceiling, unless the weather is good enough for a long walk."
)
BACKGROUND_SAMPLES = 2 * SAMPLE_RATE  # Background duration on each side of the command
BACKGROUND_END = 20 * SAMPLE_RATE  # A reader's later samples are for enrollment.
GAP_SECONDS = 0.25


def insert_speech(speech: np.ndarray, reader: Clip) -> np.ndarray:
    """Put `speech` between the reader's, at the same level."""
    background = extract_speech([reader.audio[: 10 * SAMPLE_RATE]])[: 2 * BACKGROUND_SAMPLES]
    before, after = np.split(background * (speech.std() / background.std()), 2)
    return build_audio(before, GAP_SECONDS, speech, GAP_SECONDS, after)


def overlay_speech(speech: np.ndarray, reader: Clip, room: Clip, decibels: int) -> np.ndarray:
    """Mix `speech` with the reader's, convolved with `room` and attenuated by `decibels`."""
    padded = np.pad(speech, 3 * SAMPLE_RATE)
    background = extract_speech([reader.audio[:BACKGROUND_END]])
    return mix_audio(padded, apply_impulse_response(background, room.audio), decibels)


def build_scene(speech: np.ndarray, condition: str, reader: Clip, room: Clip) -> np.ndarray:
    if condition == "between":
        return insert_speech(speech, reader)
    return overlay_speech(speech, reader, room, int(condition.removeprefix("tv")))


def enroll_voice(model: InProcessSpeakerModel, speech: np.ndarray) -> SpeakerService:
    with TemporaryDirectory() as directory:
        store = EnrollmentStore(Path(directory))
        store.save_enrollment(run(create_enrollment(model, "Ann", {"speech": speech})))
        return SpeakerService(model, store)


def main() -> None:
    parser = create_corpus_parser(__doc__)
    parser.add_argument("--split", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--conditions", nargs="+", default=("between", "tv6", "tv0"))
    arguments = parser.parse_args()
    config, runner = build_config(COMMANDS, "en"), TriggerRunner("auto")
    model = InProcessSpeakerModel(ModelConfig(speaker_embedding=SPEAKER_MODEL))
    readers = list_clips(arguments.corpus, "read/*", arguments.split)
    rooms = list_clips(arguments.corpus, "rir/home-*", arguments.split)
    talkers = {v: enroll_voice(model, build_audio(ENROLLMENT_TEXT, voice=v)) for v in VOICES}
    enrolled_readers = [
        enroll_voice(model, extract_speech([reader.audio[BACKGROUND_END:][:BACKGROUND_END]]))
        for reader in readers
    ]

    def list_speakers(scene: np.ndarray, speakers: SpeakerService) -> list[str | None]:
        """Return the speaker of each trigger that fires."""
        [outcomes] = runner.detect_outcomes(scene, [config], speakers)
        return [item.speaker for item in outcomes if isinstance(item, Triggered)]

    rows = []
    for condition in arguments.conditions:
        counts = Counter()
        for index, (voice, command) in enumerate(product(VOICES, COMMANDS)):
            non_command = NON_COMMANDS[(index + index // len(COMMANDS)) % len(NON_COMMANDS)]
            reader, room = readers[index % len(readers)], rooms[index % len(rooms)]
            scene, sentence_scene = (
                build_scene(build_audio(text, voice=voice), condition, reader, room)
                for text in (f"{command}.", non_command.format(command))
            )
            counts["Talker enrolled"] += len(list_speakers(scene, talkers[voice]))
            speakers = list_speakers(scene, enrolled_readers[index % len(readers)])
            counts["Reader enrolled"] += len(speakers)
            counts["Attributed to the reader"] += sum(map(bool, speakers))
            counts["In a sentence"] += len(list_speakers(sentence_scene, talkers[voice]))
        rows.append(print_progress({"Condition": condition, "Scenes": index + 1, **counts}))
    print(format_table(rows), end="")


if __name__ == "__main__":
    main()
