"""Plain-text layout of a transcript, shared by Slack and the exports."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from itertools import groupby
from zoneinfo import ZoneInfo

from wsbridge.meetings.model import EndReason, Entry, Meeting

FILLED_PAUSE = r"(?:[Uu][hm]m?|[Ee]rm)"
# Not "uh-huh", "uh oh" or "UM". A period is removed only if the filler is the whole phrase.
_FILLED_PAUSES = re.compile(rf"(?<!\S){FILLED_PAUSE}(?:,(?: |$)| (?!huh|oh))|^{FILLED_PAUSE}[.…]*$")

_STOPPING_STATUS = "Stopped, still being transcribed"
END_REASON_TEXTS: dict[EndReason, str] = {
    "command": "Ended",
    "silence": "Stopped by itself after a long silence",
    "length": "Stopped by itself at the maximum length",
    "interrupted": "Ended when wsbridge stopped running",
    "disk": "Stopped by itself because its text could not be saved",
    "audio": "Ended with its audio",
}


def create_meeting_id(unix_time: float) -> str:
    return f"{format_local_time(unix_time, '%Y%m%d')}-{secrets.token_hex(3)}"


def format_offset(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute:02}:{second:02}"


def format_duration(seconds: float) -> str:
    minutes, second = divmod(max(round(seconds), 1), 60)
    hour, minute = divmod(minutes, 60)
    parts = [(hour, "h"), (minute, "min"), (0 if hour else second, "s")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


def format_local_time(unix_time: float, pattern: str = "%Y-%m-%d %H:%M %Z") -> str:
    return datetime.fromtimestamp(unix_time, UTC).astimezone(get_time_zone()).strftime(pattern)


def get_time_zone() -> tzinfo | None:
    """Return the zone that `TZ` names, or None for the system's.

    For a name that the system's database lacks, the C library silently returns mislabeled UTC.
    """
    name = os.environ.get("TZ", "").removeprefix(":")
    try:
        return ZoneInfo(name)
    except KeyError:
        # Other values of TZ are POSIX rules
        return UTC if "/" in name and "," not in name else None
    except (ValueError, OSError):
        return None


def format_summary(meeting: Meeting) -> str:
    if meeting.is_damaged:
        return "Its title, time and sources are unreadable"
    if meeting.ending:
        status = END_REASON_TEXTS[meeting.ending] if meeting.state == "off" else _STOPPING_STATUS
        status += f" · {format_duration(meeting.seconds)}"
    else:
        status = "Paused" if meeting.state == "paused" else "Transcribing"
    return (
        f"{status} · {format_local_time(meeting.started)} · {', '.join(meeting.sources.values())}"
    )


def describe_running_meeting(meeting: Meeting) -> str:
    if meeting.ending:
        return "That meeting's last words are still being transcribed. Try again in a moment."
    return "That meeting is still running. Stop it first."


def format_heading(meeting: Meeting, entry: Entry) -> str:
    """Return the timestamp and label of the paragraph that starts with `entry`."""
    label = meeting.get_label(entry)
    return (
        f"[{format_offset(entry.start)}] {label}:" if label else f"[{format_offset(entry.start)}]"
    )


def format_body(entry: Entry) -> str:
    return entry.text if entry.source else f"({entry.text})"


def remove_disfluencies(entry: Entry) -> str:
    """Return the text of `entry` without filled pauses. Outside English, "um" is a word."""
    if entry.language != "en" or not (match := _FILLED_PAUSES.search(entry.text)):
        return entry.text
    text = _FILLED_PAUSES.sub("", entry.text).strip()
    return text[:1].upper() + text[1:] if match[0][0].isupper() and not match.start() else text


def select_readable_entries(meeting: Meeting, entries: Sequence[Entry]) -> Iterator[Entry]:
    """Omit spoken commands and phrases of only filled pauses, keeping their paragraph breaks."""
    has_pending_break = False
    for entry in entries:
        if meeting.is_spoken_command(entry) or not remove_disfluencies(entry):
            has_pending_break |= entry.opens_paragraph
        else:
            yield replace(entry, opens_paragraph=True) if has_pending_break else entry
            has_pending_break = False


def format_closing_lines(meeting: Meeting, entries: Sequence[Entry]) -> list[str]:
    """Return a line that lists the speakers, and one for each user note."""
    speakers = dict.fromkeys(filter(None, map(meeting.get_speaker, entries)))
    lines = [f"Speakers: {', '.join(speakers)}"] if speakers else []
    return lines + [f"[{format_offset(e.start)}] {e.text}" for e in entries if e.is_user_note]


def split_paragraphs(meeting: Meeting, entries: Iterable[Entry]) -> list[list[Entry]]:
    """Return the entries of each paragraph. All have the same source and speaker, or none."""
    groups: list[list[Entry]] = []
    for _, turn in groupby(entries, lambda entry: (entry.source, meeting.get_speaker(entry))):
        for index, entry in enumerate(turn):
            if entry.opens_paragraph or not index:
                groups.append([])
            groups[-1].append(entry)
    return groups


def group_paragraphs(meeting: Meeting, entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    """Yield the first entry and the full text of each paragraph."""
    for group in split_paragraphs(meeting, select_readable_entries(meeting, entries)):
        bodies = (remove_disfluencies(e) if e.source else format_body(e) for e in group)
        yield group[0], " ".join(bodies)
