"""Transcribes the files of the `transcribe` command, and reports their progress and errors."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event as StopEvent

import av
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from wsbridge.app.transcribe import EventHandler, FileTranscriber, Recording
from wsbridge.app.transcribe_output import TranscriptWriter
from wsbridge.audio.sources.media_file import open_media_file
from wsbridge.audio.sources.stream import Stream
from wsbridge.core.errors import SourceError
from wsbridge.core.events import Event, Finalized, Phrase, SpeakerRevised, VoiceActivity
from wsbridge.pipeline.recording import detect_speech

_MAX_SHORT_FILE_SECONDS = 45.0  # A file up to this duration has too few windows to fill the slots.


def is_short_input(files: Sequence[Path]) -> bool:
    """Return whether `files` is a single file of up to `_MAX_SHORT_FILE_SECONDS`."""
    if len(files) > 1 or not files[0].is_file():  # A pipe can be read only once.
        return False
    with (
        suppress(SourceError, OSError, av.FFmpegError),
        open_media_file(str(files[0])) as (container, _),
    ):
        return (container.duration or 0) / av.time_base <= _MAX_SHORT_FILE_SECONDS
    return False


def transcribe_files(
    files: Sequence[Path],
    transcriber: FileTranscriber,
    writer: TranscriptWriter,
    audio_track: int | None = None,
) -> bool:
    """Return whether every file could be read. An unreadable file does not stop the others."""
    errors: list[list[SourceError]] = [[] for _ in files]
    with _create_progress_bar() as bar, _exit_on_interrupt(bar):
        recordings = []
        for file, file_errors in zip(files, errors, strict=True):
            stream = Stream(str(file), real_time=False, audio_track=audio_track)
            audio = detect_speech(stream.read(StopEvent()), file_errors.append)
            recordings.append(
                Recording(audio, _open_output(file, stream, file_errors, writer, bar))
            )
        transcriber.transcribe_recordings(recordings)
    return not any(errors)


@contextmanager
def _open_output(
    file: Path,
    stream: Stream,
    errors: Sequence[SourceError],
    writer: TranscriptWriter,
    bar: Progress,
) -> Iterator[EventHandler]:
    """Yield the handler of `file`'s events. On exit, finish its output and report its `errors`."""
    events: list[Event] = []
    task = bar.add_task(file.name)

    def handle_event(event: Event) -> None:
        if isinstance(event, Finalized):
            bar.update(task, completed=event.words[-1].end, total=stream.duration_seconds)
        elif isinstance(event, Phrase):
            writer.add_phrase(file, event)
        if isinstance(event, Phrase | SpeakerRevised | VoiceActivity):
            events.append(event)

    yield handle_event
    bar.remove_task(task)
    has_speech = any(isinstance(event, Phrase) for event in events)
    if has_speech or not errors:
        writer.finish_file(file, events)
    if errors or not has_speech:
        print(errors[0] if errors else f"{file}: no speech was found", file=sys.stderr)


@contextmanager
def _exit_on_interrupt(bar: Progress) -> Iterator[None]:
    """Exit at once on SIGINT. An exception would wait for the threads, which cannot be aborted."""

    def exit_process(*_: object) -> None:
        bar.stop()  # Restores the cursor
        os._exit(128 + signal.SIGINT)

    previous_handler = signal.getsignal(signal.SIGINT)
    if previous_handler is not signal.SIG_IGN:  # A script's background job ignores SIGINT.
        signal.signal(signal.SIGINT, exit_process)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _create_progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        *(BarColumn(), TaskProgressColumn(), TimeRemainingColumn()),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
