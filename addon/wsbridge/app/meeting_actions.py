"""The actions of `wsbridge meetings`. Each returns the exit status."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from sqlite3 import Connection

from filelock import FileLock

from wsbridge.app.config.root import Config
from wsbridge.core.errors import UserError
from wsbridge.core.storage import DataDirectory
from wsbridge.meetings import editing, layout
from wsbridge.meetings.commands import normalize_channel
from wsbridge.meetings.database import Database
from wsbridge.meetings.model import DamagedStoreError, Entry, Meeting
from wsbridge.meetings.repository import MeetingRepository


def execute_action(arguments: Namespace, config: Config) -> int:
    if arguments.action == "import":
        from wsbridge.app.meeting_import import import_meeting  # Imports the models

        return import_meeting(config, arguments.file, arguments.title)
    repository = MeetingRepository(Database(config.data_dir))
    if arguments.action != "list" and not repository.database.exists():
        raise UserError(
            f"{config.data_dir} has no meetings.db: no meeting has been stored there. "
            "Check 'data_dir', or name the service's config with -c."
        )
    action = {
        "list": _list_meetings,
        "search": _search_meetings,
        "export": _export_meeting,
        "send": _send_meeting,
        "rename-speaker": _edit_meeting,
        "correct-phrase": _edit_meeting,
        "replace-text": _edit_meeting,
        "delete": _delete_meeting,
    }[arguments.action]
    return action(arguments, config, repository)


def _list_meetings(arguments: Namespace, config: Config, repository: MeetingRepository) -> int:
    meetings = repository.list_meetings()
    for meeting in meetings:
        is_ended = meeting.state == "off"
        duration = layout.format_duration(meeting.seconds) if is_ended else "not ended"
        details = f"{layout.format_local_time(meeting.started)}  {duration:>11}  "
        print(f"{meeting.id}  {'' if meeting.is_damaged else details}{meeting.title}")
    if not meetings:
        print(f"No meetings are stored in {config.data_dir}.", file=sys.stderr)
    _raise_if_damaged(repository, meetings)
    return 0


def _search_meetings(arguments: Namespace, config: Config, repository: MeetingRepository) -> int:
    since = arguments.since
    since = since and since.replace(tzinfo=since.tzinfo or layout.get_time_zone()).timestamp()
    results = repository.search_text(
        " ".join(arguments.words), arguments.limit + 1, since=since or 0, context=arguments.context
    )
    match_count = 0
    for result in results:
        match_count += not result.is_context
        if match_count > arguments.limit:
            print("More phrases match. Add a word, or raise --limit.", file=sys.stderr)
            break
        marker = "> " if arguments.context and not result.is_context else "  "
        heading = layout.format_heading(result.meeting, result.entry)
        print(f"{result.meeting.id}{marker}{heading} {layout.format_body(result.entry)}")
    _raise_if_damaged(repository, (result.entry for result in results))
    return 0 if results else 1


def _export_meeting(arguments: Namespace, config: Config, repository: MeetingRepository) -> int:
    from wsbridge.meetings.export import format_transcript, read_for_export  # Imports NumPy

    transcript = read_for_export(repository, arguments.id, arguments.format)
    text = format_transcript(transcript, arguments.format)
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    if not text and arguments.format == "rttm":
        print("The export is empty: the meeting has no diarized speech.", file=sys.stderr)
    if transcript.meeting.state != "off":
        print("The export is incomplete: the meeting is still being transcribed.", file=sys.stderr)
    _raise_if_damaged(repository, (transcript.meeting, *transcript.entries))
    return 0


def _send_meeting(arguments: Namespace, config: Config, repository: MeetingRepository) -> int:
    from wsbridge.integrations.slack.delivery import drain_outbox
    from wsbridge.integrations.slack.outbox import Outbox
    from wsbridge.integrations.slack.send import enqueue_meeting

    meeting, channel = repository.get_meeting(arguments.id), normalize_channel(arguments.channel)
    # The instance name is unique to this command, so only a repeated command resumes its queue.
    outbox = Outbox(repository.database, f"send {meeting.id} {channel}")
    enqueue_meeting(outbox, config.slack, meeting.id, channel)
    with FileLock(config.data_dir / "send.lock", mode=0o600):
        drain_outbox(config.slack, outbox)
    print(f"Sent {meeting.id} to {channel}.", file=sys.stderr)
    return 0


def _edit_meeting(arguments: Namespace, config: Config, repository: MeetingRepository) -> int:
    from wsbridge.integrations.slack.delivery import drain_outbox
    from wsbridge.integrations.slack.outbox import Outbox
    from wsbridge.integrations.slack.send import edit_meeting

    old_texts: list[str] = []

    def apply_edit(db: Connection, meeting: Meeting) -> Meeting:
        if arguments.action == "replace-text":
            return editing.replace_text(db, meeting, arguments.old, arguments.new)
        if arguments.action == "correct-phrase":
            old_texts.append(editing.find_phrase(db, meeting, arguments.phrase).text)
            return editing.correct_phrase(db, meeting, arguments.phrase, arguments.text)
        return editing.rename_speaker(meeting, arguments.speaker, arguments.name)

    meeting_id = repository.get_meeting(arguments.id).id
    outbox = Outbox(repository.database, f"edit {meeting_id}")
    try:
        edit_meeting(outbox, config.slack, meeting_id, apply_edit)
        details = [f"The phrase was: {text}" for text in old_texts]
        print(f"Changed {meeting_id}.", *details, file=sys.stderr)
    finally:  # Also delivers messages that an earlier, interrupted command queued.
        if config.slack.token and outbox.list_queue_heads():
            with FileLock(config.data_dir / "send.lock", mode=0o600):
                drain_outbox(config.slack, outbox)
    return 0


def _delete_meeting(arguments: Namespace, config: Config, repository: MeetingRepository) -> int:
    meeting = repository.get_meeting(arguments.id)
    if meeting.state != "off" and DataDirectory(config.data_dir, meeting.instance).is_locked():
        raise UserError(layout.describe_running_meeting(meeting))
    repository.delete_meeting(meeting.id)
    print(f"Deleted {meeting.id}.", file=sys.stderr)
    return 0


def _raise_if_damaged(repository: MeetingRepository, items: Iterable[Meeting | Entry]) -> None:
    if any(item.is_damaged for item in items):
        raise DamagedStoreError(repository.database.path)
