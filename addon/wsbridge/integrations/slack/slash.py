"""Authorizes and executes the slash command."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from wsbridge.core.errors import UserError
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.meetings import layout
from wsbridge.meetings.commands import ACTIONS, MeetingCommand
from wsbridge.meetings.service import MeetingService
from wsbridge.pipeline.settings import create_slug

_UNCHANGED = "Nothing was changed."
_USAGE = "Use: start [title], pause, resume, stop, status, note TEXT or rename SPEAKER to NAME."
_ACTION_PUNCTUATION = ".,:!*_`"  # Includes Slack's formatting characters
_MAX_TARGET_WORDS = 8
_QUOTED_TEXT = re.compile(r"""["'`“„‘«](.+)["'`”“’»]""")
_RENAME_ARGUMENTS = re.compile(r"(?:(.{1,80}?) to|((?:speaker ?)?\d+)) (.+)", re.IGNORECASE)
_RESULTS = {"start": "started", "pause": "is paused", "resume": "resumed", "stop": "has stopped"}


@dataclass(frozen=True)
class SlashCommand:
    user: str
    text: str = field(repr=False)
    channel_keys: set[str]  # The channel's id and its `#name`
    received_time: float  # Monotonic time at which the command arrived


def execute_slash_command(
    config: SlackConfig, meetings: MeetingService, command: SlashCommand
) -> str:
    """Return the reply, which only the sender sees."""
    if command.user not in config.allowed_users:
        return f"Not allowed: your member ID {command.user} is not in 'slack.allowed_users'."

    targets: dict[str, tuple[str, str]] = {}  # Slug and channel, by room or source name
    for slug in meetings.controllable_slugs:
        for channel in command.channel_keys.intersection(meetings.get_channels(slug)):
            room = meetings.config.find_room(slug)
            name = (create_slug(room.name) or room.sources[0]) if room else slug
            targets.setdefault(name, (slug, channel))
    if not targets:
        return "No source sends its meetings to this channel. See 'slack.channels' in the config."

    first_word, arguments, *_ = (*command.text.split(maxsplit=1), "", "")
    action = first_word.strip(_ACTION_PUNCTUATION).lower()
    if action == "status":
        return "\n".join(
            _format_status(meetings, name, slug) for name, (slug, _) in targets.items()
        )
    if action in ("note", "rename"):
        try:
            return _edit_running_meeting(meetings, targets, action, arguments)
        except UserError as error:
            return str(error)
    if action not in ACTIONS:
        return f"{_UNCHANGED} {_USAGE}"

    requested_target, title = _split_target(arguments, targets)
    candidates = [
        name
        for name, (slug, _) in targets.items()
        if action == "start" or meetings.get_running_meeting(slug)
    ]
    if action == "start" and len(targets) == 1:
        target, title = candidates[0], arguments
    elif requested_target:
        target = requested_target
    elif not arguments and not candidates:
        return "No meeting is running here."
    elif not arguments and len(candidates) == 1:
        target = candidates[0]
    else:
        return _format_target_error(action, list(targets))

    slug, channel = targets[target]
    try:
        details = (title, channel) if action == "start" else ()
        meetings.execute_command(slug, MeetingCommand(action, *details))
    except ValueError as error:
        return str(error)
    return f"The transcript of {target} {_RESULTS[action]}."


def _edit_running_meeting(
    meetings: MeetingService, targets: dict[str, tuple[str, str]], action: str, arguments: str
) -> str:
    """Edit a meeting only if it is posted to this channel, since errors list its speakers."""
    running = {
        name: meeting
        for name, (slug, channel) in targets.items()
        if (meeting := meetings.get_running_meeting(slug)) and channel in meeting.channels
    }
    if not running:
        return "No meeting is running here."
    target, text = _split_target(arguments, targets if len(targets) > 1 else ())
    if not target and len(running) == 1:
        (target,) = running
    if target not in running:
        return _format_target_error(action, list(running))
    if action == "note":
        meetings.add_note(running[target].id, text)
        return "The note was added."
    if not (match := _RENAME_ARGUMENTS.fullmatch(text.strip())):
        return "Use: rename SPEAKER to NAME, as in 'rename Speaker 2 to Ann'."
    meetings.rename_live_speaker(
        running[target].id, *map(_remove_quotes, (match[1] or match[2], match[3]))
    )
    return "The speaker was renamed."


def _split_target(text: str, targets: Iterable[str]) -> tuple[str, str]:
    """Return the longest of `targets` that `text` starts with, or "", and the remaining text."""
    words = text.split()
    word_counts = {
        create_slug(" ".join(words[:count])): count for count in range(_MAX_TARGET_WORDS, 0, -1)
    }
    counts = {name: word_counts.get(create_slug(name) or name, 0) for name in targets}
    count, target = max(((count, name) for name, count in counts.items() if count), default=(0, ""))
    return target, " ".join(words[count:])


def _remove_quotes(text: str) -> str:
    return match[1] if (match := _QUOTED_TEXT.fullmatch(text.strip())) else text


def _format_target_error(action: str, targets: list[str]) -> str:
    return f"{_UNCHANGED} Name one of {', '.join(targets)}, as in '{action} {targets[0]}'."


def _format_status(meetings: MeetingService, name: str, slug: str) -> str:
    meeting = meetings.get_running_meeting(slug)
    return f"{name}: {layout.format_summary(meeting) if meeting else 'No meeting'}"
