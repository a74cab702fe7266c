"""Posts or corrects a finished meeting on request. All functions block."""

from wsbridge.core.errors import UserError
from wsbridge.integrations.slack.compose import MessageComposer
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.meetings import layout
from wsbridge.meetings.commands import normalize_channel
from wsbridge.meetings.editing import Edit
from wsbridge.meetings.model import DamagedStoreError
from wsbridge.meetings.repository import MeetingRepository
from wsbridge.meetings.write_queue import WriteQueue


def edit_meeting(outbox: Outbox, config: SlackConfig, meeting_id: str, edit: Edit) -> None:
    """Correct a finished meeting, and queue the changes to its threads in `outbox`."""
    composer = MessageComposer(WriteQueue(outbox.database), outbox, config)
    MeetingRepository(outbox.database).edit_meeting(meeting_id, edit, composer.rewrite_transcript)


def enqueue_meeting(outbox: Outbox, config: SlackConfig, meeting_id: str, channel: str) -> None:
    """Raise `UserError` unless the meeting has ended and `channel` is configured."""
    channel = normalize_channel(channel)
    if not config.channel_names:
        raise UserError("Slack is not configured. Add a 'slack' section to the config.")
    if channel not in config.channel_names:
        raise UserError(f"The channel must be one of {', '.join(config.channel_names)}.")
    meeting = MeetingRepository(outbox.database).get_meeting(meeting_id)
    if meeting.is_damaged:
        raise DamagedStoreError(outbox.database.path)
    if meeting.state != "off":
        raise UserError(layout.describe_running_meeting(meeting))
    composer = MessageComposer(WriteQueue(outbox.database), outbox, config)
    with outbox.database.begin_write() as db:
        composer.add_finished_meeting(db, meeting, channel)
