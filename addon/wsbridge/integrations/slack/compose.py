"""Writes Slack messages to the outbox, in the same transaction as the transcript.

A thread's replies are blocks of consecutive entries. When an entry changes, its block is rebuilt
from the database. A block is one message, unless it exceeds Slack's size limit.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest
from sqlite3 import Connection

from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.queues import (
    Message,
    Queue,
    delete_queue,
    save_message,
    save_queue,
    select_messages,
    select_queues,
    set_queue_finished,
)
from wsbridge.integrations.slack.routing import list_routes
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.integrations.slack.text import get_escaped_size
from wsbridge.meetings import layout
from wsbridge.meetings.entries import read_entries
from wsbridge.meetings.model import Entry, Meeting
from wsbridge.meetings.write_queue import WriteQueue

# Sizes above which a message accepts no new paragraph, no new phrase, and no more text.
# Slack's limit is 3,000 per block.
_PARAGRAPH_LIMIT_BYTES, _PHRASE_LIMIT_BYTES, _MESSAGE_LIMIT_BYTES = 1200, 1800, 2800
_MAX_HEADING_BYTES = 700  # A timestamp, and the escaped names of a speaker and a source
_MAX_SUMMARY_CHARACTERS = 350  # Fits in one message with the title, even after escaping

_BLOCK_OF_ENTRY = (
    "first_entry = (SELECT max(first_entry) FROM slack_messages "
    "WHERE queue = ?1 AND first_entry BETWEEN 1 AND ?) ORDER BY id"
)


class MessageComposer:
    """Implements `MeetingObserver`."""

    def __init__(self, write_queue: WriteQueue, outbox: Outbox, config: SlackConfig) -> None:
        self._write_queue = write_queue
        self._outbox = outbox
        self._routes, self._channels = list_routes(config), config.channel_names

    def handle_status(self, meeting: Meeting, *, is_new: bool) -> None:
        if meeting.channels:
            self._write_queue.enqueue_write(
                self._open_threads if is_new else self._update_status, meeting
            )

    def handle_entry(self, meeting: Meeting, entry: Entry) -> None:
        if meeting.channels:
            self._write_queue.enqueue_write(self._update_blocks, meeting, entry)

    def rewrite_transcript(self, db: Connection, meeting: Meeting) -> None:
        """Rebuild the messages of `meeting`, also in finished threads of configured channels."""
        for queue in select_queues(db, "meeting = ?", meeting.id):
            self._rewrite_thread(db, queue, meeting)
        for queue in select_queues(db, "meeting = ?", meeting.id, is_finished=True):
            if queue.channel in self._channels:
                queue.instance, queue.run_id = self._outbox.instance, self._outbox.run_id
                queue.routes = None
                self._rewrite_thread(db, queue, meeting)
                has_changes = any(select_messages(db, queue.id, "priority > 0 LIMIT 1"))
                set_queue_finished(db, queue.id, is_finished=not has_changes)

    def _rewrite_thread(self, db: Connection, queue: Queue, meeting: Meeting) -> None:
        if queue.status != "superseded":
            self._write_parent(db, queue, meeting)
            messages = select_messages(db, queue.id, "first_entry > 0")
            for number in sorted({message.first_entry for message in messages}):
                self._update_block(db, queue, meeting, Entry(number, None, 0, 0, ""))

    def add_line(self, post: str, channel: str, text: str, mentions: Sequence[str] = ()) -> None:
        """Queue one line for a `phrases` or `triggers` channel."""
        self._write_queue.enqueue_write(self.write_line, post, channel, text, list(mentions))

    def write_line(
        self,
        db: Connection,
        post: str,
        channel: str,
        text: str,
        mentions: list[str],
        alert_time: float | None = None,
    ) -> None:
        """With the Unix time `alert_time`, `text` is a separate message that shows its age."""
        route = (self._outbox.instance, post, channel)
        queues = (q for q in select_queues(db, "meeting IS NULL"))
        queue = next((q for q in queues if (q.instance, q.post, q.channel) == route), None)
        queue = queue or self._create_queue(db, post, channel, None)
        last = next(select_messages(db, queue.id, "first_entry = 0 ORDER BY id DESC LIMIT 1"), None)
        if not last:
            queue.run_id = self._outbox.run_id  # An empty queue needs no comparison with Slack
        # Lines are batched only until posted, because an edit sends no notification.
        elif (
            self._outbox.is_verified(queue)
            and not (last.ts or last.is_unconfirmed or alert_time)
            and (last.kind, last.mentions) == ("lines", mentions)
            and get_escaped_size(f"{last.text}\n{text}") <= _PHRASE_LIMIT_BYTES
        ):
            self._write_text(db, queue, last, f"{last.text}\n{text}")
            return
        for part in _split_text(text, ""):
            message = Message(queue_id=queue.id, kind="lines", mentions=mentions)
            if alert_time:
                message.kind, message.created = "alert", alert_time
            self._write_text(db, queue, message, part)

    def add_finished_meeting(self, db: Connection, meeting: Meeting, channel: str) -> None:
        """Queue all of `meeting` as a new thread, unless one is already queued for `channel`."""
        for queue in self._outbox.list_queues(db):
            if (queue.meeting_id, queue.channel) == (meeting.id, channel):
                return
        queue = self._create_queue(db, "meetings", channel, meeting.id)
        queue.routes = None
        self._write_parent(db, queue, meeting)
        blocks: list[list[Entry]] = []
        for entry in read_entries(db, meeting):
            if not blocks or _is_full(_format_block(meeting, blocks[-1])[-1], entry):
                blocks.append([])
            blocks[-1].append(entry)
        for entries in blocks:
            for text in _format_block(meeting, entries):
                message = Message(queue_id=queue.id, kind="words")
                message.first_entry, message.last_entry = entries[0].number, entries[-1].number
                self._write_text(db, queue, message, text)
        self._add_file(db, queue, meeting)

    def _open_threads(self, db: Connection, meeting: Meeting) -> None:
        for channel in meeting.channels:
            self._write_parent(db, self._create_queue(db, "meetings", channel, meeting.id), meeting)

    def _update_status(self, db: Connection, meeting: Meeting) -> None:
        for queue in select_queues(db, "meeting = ?", meeting.id):
            if queue.status != "superseded":
                self._write_parent(db, queue, meeting)
                if meeting.state == "off":
                    self._add_file(db, queue, meeting)
            elif meeting.state == "off":
                delete_queue(db, queue.id)

    def _write_parent(self, db: Connection, queue: Queue, meeting: Meeting) -> None:
        parent = next(select_messages(db, queue.id, "first_entry = 0 ORDER BY id LIMIT 1"), None)
        if parent is None and not queue.thread_ts:
            parent = Message(queue_id=queue.id, kind="parent")
        if self._outbox.is_verified(queue):
            queue.is_ended = bool(meeting.ending)
        if parent and parent.kind == "parent":
            summary = layout.format_summary(meeting)[:_MAX_SUMMARY_CHARACTERS]
            entries = list(read_entries(db, meeting)) if meeting.state == "off" else []
            lines = [meeting.title, summary, *layout.format_closing_lines(meeting, entries)]
            if get_escaped_size("\n".join(lines)) > _MESSAGE_LIMIT_BYTES:
                lines = list(map(_shorten_line, lines))  # A long note must not displace the others
            first_part, *excess = _split_text("\n".join(lines), "")
            self._write_text(db, queue, parent, first_part + " …" * bool(excess))

    def _add_file(self, db: Connection, queue: Queue, meeting: Meeting) -> None:
        if any(entry.source for entry in read_entries(db, meeting)):
            message = Message(queue_id=queue.id, kind="file", key=f"meeting-{meeting.id}.txt")
            self._write_text(db, queue, message, "Transcript")

    def _update_blocks(self, db: Connection, meeting: Meeting, entry: Entry) -> None:
        for queue in select_queues(db, "meeting = ?", meeting.id):
            if queue.status != "superseded":
                self._update_block(db, queue, meeting, entry)

    def _update_block(self, db: Connection, queue: Queue, meeting: Meeting, entry: Entry) -> None:
        messages = list(select_messages(db, queue.id, _BLOCK_OF_ENTRY, entry.number))
        first = last = entry.number
        is_new = not messages or entry.number > messages[-1].last_entry
        if messages and not (is_new and _is_full(messages[-1].text, entry)):
            first, last = messages[0].first_entry, max(messages[-1].last_entry, entry.number)
        entries = list(takewhile(lambda e: e.number <= last, read_entries(db, meeting, first - 1)))
        if any(entry.is_damaged for entry in entries):  # Keep the intact text in Slack
            if not is_new:
                return
            first, entries = entry.number, [entry]
        if is_new and first == entry.number:
            messages = []
        for message, text in zip_longest(messages, _format_block(meeting, entries)):
            message = message or Message(queue_id=queue.id, kind="words", first_entry=first)
            message.last_entry = last
            self._write_text(db, queue, message, text or "")

    def _create_queue(
        self, db: Connection, post: str, channel: str, meeting_id: str | None
    ) -> Queue:
        queue = Queue(
            instance=self._outbox.instance,
            post=post,
            meeting_id=meeting_id,
            channel=channel,
            routes=self._routes,
            run_id=self._outbox.run_id,
        )
        save_queue(db, queue)
        return queue

    def _write_text(self, db: Connection, queue: Queue, message: Message, text: str) -> None:
        if text != message.text:
            message.set_text(text, queue.revision + 1)
            # An unverified queue keeps the revision that it will compare with Slack's.
            queue.revision += self._outbox.is_verified(queue)
        save_message(db, message)
        save_queue(db, queue)


def _shorten_line(line: str) -> str:
    return line[:_MAX_SUMMARY_CHARACTERS] + "…" * (len(line) > _MAX_SUMMARY_CHARACTERS)


def _is_full(text: str, entry: Entry) -> bool:
    limit_bytes = _PARAGRAPH_LIMIT_BYTES if entry.opens_paragraph else _PHRASE_LIMIT_BYTES
    return get_escaped_size(text) >= limit_bytes


def _format_block(meeting: Meeting, entries: Sequence[Entry]) -> list[str]:
    """Return the text of each message of the block; one empty text if it has no `entries`."""
    texts = [""]
    for first, body in layout.group_paragraphs(meeting, entries):
        heading = f"{layout.format_heading(meeting, first)} "
        if get_escaped_size(texts[-1]) > _MESSAGE_LIMIT_BYTES - _MAX_HEADING_BYTES:
            texts.append("")
        texts[-1:] = _split_text(f"{texts[-1]}\n\n{heading}{body}".lstrip(), heading)
    return texts


def _split_text(text: str, heading: str) -> Iterator[str]:
    """Split `text` at spaces into messages, and start each further one with `heading`."""
    while get_escaped_size(text) > _MESSAGE_LIMIT_BYTES:
        lengths = range(1, _MESSAGE_LIMIT_BYTES + 1)
        end = bisect_right(lengths, _MESSAGE_LIMIT_BYTES, key=lambda n: get_escaped_size(text[:n]))
        space = text.rfind(" ", end // 2, end + 1)
        end = space if space > 0 else end
        yield text[:end]
        text = heading + text[end:].lstrip()
    yield text
