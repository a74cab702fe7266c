"""Loads the speaker models, which the service needs only once a meeting or an enrollment starts."""

import asyncio
from collections.abc import Iterator

from wsbridge.app.config.root import Config
from wsbridge.app.doctor.findings import (
    Finding,
    create_failure,
    create_skip,
    create_success,
    create_warning,
)
from wsbridge.asr.settings import OFF
from wsbridge.core.errors import ModelError
from wsbridge.inference.factory import load_file_speaker_model
from wsbridge.inference.speaker_client import DISABLED_MESSAGE
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.embeddings import create_probe_audio
from wsbridge.speakers.enrollment import EnrollmentList, EnrollmentStore


def check_speakers(config: Config) -> Iterator[Finding]:
    store = EnrollmentStore(config.data_dir)
    stored = store.read_enrollments()
    yield from _check_allowed_speakers(config, stored)
    is_required = bool(stored.enrollments) or any(
        trigger.allowed_speakers for trigger in config.triggers
    )
    if not is_required and config.model.speaker_embedding == OFF:
        yield create_skip(DISABLED_MESSAGE)
    elif not is_required and config.model.server_url:
        yield create_skip("nobody is enrolled, so the server's speaker model is not loaded")
    else:
        yield from _check_models(config, store, is_required)


def _check_allowed_speakers(config: Config, stored: EnrollmentList) -> Iterator[Finding]:
    for trigger in config.triggers:
        names = trigger.allowed_speakers
        if missing := stored.find_missing_names(names):
            create_finding = create_failure if len(missing) == len(names) else create_warning
            yield create_finding(
                f"allowed_speakers of the trigger {trigger.id} names {', '.join(missing)}, "
                "but nobody is enrolled under such a name",
                "Enroll the speaker, or spell the name as `wsbridge speakers list` does.",
            )


def _check_models(config: Config, store: EnrollmentStore, is_required: bool) -> Iterator[Finding]:
    try:
        model = load_file_speaker_model(config.model)
    except ModelError:  # The model check reports an unusable inference server.
        return
    if model.error_message:
        yield (
            create_failure(f"nobody can be identified: {model.error_message}")
            if is_required
            else create_warning(f"meetings will have no speakers: {model.error_message}")
        )
        return
    speakers = SpeakerService(model, store)
    if speakers.error_message:
        yield create_failure(speakers.error_message)
    else:
        enrolled_count = len(speakers.stored.enrollments)
        yield create_success(f"the embedding model runs; {enrolled_count} enrolled")
    if config.model.speaker_segmentation != OFF:
        try:
            asyncio.run(model.detect_activity(create_probe_audio()))
        except ModelError as error:
            yield create_warning(f"overlapping speech is not detected: {error}")
