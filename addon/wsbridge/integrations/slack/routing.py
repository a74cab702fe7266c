"""Applies a changed `slack.channels` to the messages that are already queued. Blocking."""

import logging
from sqlite3 import Connection

from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.queues import (
    Queue,
    delete_queue,
    save_message,
    save_queue,
    select_messages,
)
from wsbridge.integrations.slack.schema import OUTBOX_SCHEMA
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.meetings.headers import read_meeting

log = logging.getLogger(__name__)


def list_routes(config: SlackConfig) -> list[list[str]]:
    return [[item.channel, item.post, " ".join(sorted(item.sources))] for item in config.channels]


def apply_routes(outbox: Outbox, config: SlackConfig) -> None:
    """Delete the queues of channels that `config` no longer routes to.

    If a new channel has the same route, move the queue there, unless its meeting is confined.
    """
    routes = list_routes(config)
    with outbox.database.begin_read(OUTBOX_SCHEMA) as db:
        if all(queue.routes == routes for queue in outbox.list_queues(db)):
            return
    with outbox.database.begin_write() as db:
        for queue in outbox.list_queues(db):
            meeting = read_meeting(db, queue.meeting_id or "")
            channels = [name for name, post, _ in routes if post == queue.post]
            if queue.routes is None:  # A manual send requires only that its channel is configured
                channels = [name for name, _, _ in routes]
            elif meeting:
                channels = list(config.get_channels(queue.post, meeting.sources))
            if queue.channel not in channels:
                replacement = _find_replacement(queue, routes)
                if not replacement or (meeting and meeting.confined):
                    log.warning(
                        "Slack: %s was removed from the config; its queue is discarded",
                        queue.channel,
                    )
                    delete_queue(db, queue.id)
                    continue
                _move_queue(db, queue, replacement)
            queue.routes = queue.routes and routes
            save_queue(db, queue)


def _find_replacement(queue: Queue, routes: list[list[str]]) -> str | None:
    old_routes = queue.routes or []
    filters = [route[1:] for route in old_routes if route[:2] == [queue.channel, queue.post]]
    candidates = {route[0] for route in routes if route[1:] in filters}
    candidates -= {route[0] for route in old_routes}
    return candidates.pop() if len(candidates) == 1 else None


def _move_queue(db: Connection, queue: Queue, channel: str) -> None:
    """Restart the queue in `channel`, because Slack cannot move a thread."""
    queue.channel, queue.channel_id, queue.thread_ts, queue.latest_ts = channel, None, None, None
    for message in select_messages(db, queue.id):
        message.skipped_length, message.is_repeat = 0, False
        message.mark_unsent()
        save_message(db, message)
