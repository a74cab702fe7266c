"""Queues alerts and status lines, which must reach Slack even if meetings.db is unusable."""

from collections.abc import Sequence
from threading import Event

from wsbridge.integrations.slack.compose import MessageComposer
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.meetings.database import MemoryDatabase
from wsbridge.meetings.write_queue import WriteQueue


class UrgentLines:
    """Writes each line to the stored outbox or, if that fails, to `memory_outbox`; never both."""

    def __init__(self, write_queue: WriteQueue, outbox: Outbox, config: SlackConfig) -> None:
        self.memory_outbox = Outbox(MemoryDatabase(), outbox.instance)
        self.wake_event = Event()  # Set when `memory_outbox` has a new line
        self._write_queue = write_queue
        self._composer = MessageComposer(write_queue, outbox, config)
        self._memory_composer = MessageComposer(write_queue, self.memory_outbox, config)

    def add_line(
        self,
        post: str,
        channel: str,
        text: str,
        mentions: Sequence[str],
        alert_time: float | None = None,
    ) -> None:
        """The parameters are those of `MessageComposer.write_line`."""

        def write_to_memory() -> None:
            with self.memory_outbox.database.begin_write() as db:
                self._memory_composer.write_line(db, *arguments)
            self.wake_event.set()

        arguments = (post, channel, text, list(mentions), alert_time)
        self._write_queue.enqueue_with_fallback(
            lambda db: self._composer.write_line(db, *arguments), write_to_memory
        )
