"""The actions of `wsbridge speakers`, and the speaker service of commands that read files."""

import asyncio
import logging
import mimetypes
import sys
from collections.abc import Sequence
from pathlib import Path
from threading import Event as StopEvent

from wsbridge.app.config.root import Config
from wsbridge.audio.sources.stream import Stream
from wsbridge.core.errors import ModelError, UserError
from wsbridge.inference.factory import load_file_speaker_model
from wsbridge.meetings.layout import format_local_time
from wsbridge.pipeline.enrollment import create_enrollment, extract_speech
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.enrollment import EnrollmentStore
from wsbridge.speakers.labels import parse_speaker_name

log = logging.getLogger(__name__)


def load_speaker_service(config: Config, *, is_required: bool = False) -> SpeakerService:
    """Load the model if somebody is enrolled, or if it `is_required`; then a failure raises."""
    store = EnrollmentStore(config.data_dir)
    is_needed = is_required or store.read_enrollments().enrollments
    model = load_file_speaker_model(config.model) if is_needed else None
    if is_required and model and model.error_message:
        raise ModelError(model.error_message)
    speakers = SpeakerService(model, store)
    if speakers.error_message:
        log.warning("Speakers: %s", speakers.error_message)
    return speakers


def enroll_speaker(config: Config, name: str, files: Sequence[Path]) -> None:
    path, media_type = Path(name), mimetypes.guess_type(name)[0] or ""
    has_same_suffix = path.suffix and path.suffix in (file.suffix for file in files)
    if has_same_suffix or media_type.startswith(("audio/", "video/")):
        raise UserError(f"NAME is missing: '{name}' is a file name. Use: speakers enroll NAME FILE")
    name = parse_speaker_name(name)
    recordings = {
        str(file): extract_speech(Stream(str(file), real_time=False).read(StopEvent()))
        for file in files
    }
    model, store = load_file_speaker_model(config.model), EnrollmentStore(config.data_dir)
    enrollment = asyncio.run(create_enrollment(model, name, recordings))
    is_new = bool(store.read_enrollments().find_missing_names([name]))
    store.save_enrollment(enrollment)
    print(f"Enrolled {name} from {enrollment.speech_seconds:.0f} s of speech.", file=sys.stderr)
    if not is_new:
        print("This replaces the previous enrollment under that name.", file=sys.stderr)
    if other_name := store.find_similar_speaker(enrollment):
        print(
            f"The voice resembles that of {other_name}, so commands may identify neither. "
            "If they are one person, delete one of the two.",
            file=sys.stderr,
        )


def delete_speaker(config: Config, name: str) -> None:
    EnrollmentStore(config.data_dir).delete_enrollment(name)
    print(f"Deleted {name}.", file=sys.stderr)


def print_speakers(config: Config) -> None:
    stored = EnrollmentStore(config.data_dir).read_enrollments()
    for item in stored.enrollments:
        print(f"{format_local_time(item.created)}  {item.speech_seconds:4.0f} s  {item.name}")
    if stored.error_message:
        raise UserError(stored.error_message)
    if not stored.enrollments:
        print(f"No speakers are enrolled in {config.data_dir}.", file=sys.stderr)
