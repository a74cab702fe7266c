"""Meetings on a simulated clock, with the real store, outbox and SDK, and scripted words."""

import random
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.slack import FakeSlackServer
from wsbridge.core.events import Finalized, Phrase
from wsbridge.core.schema import Section
from wsbridge.integrations.slack.api import SlackApi
from wsbridge.integrations.slack.compose import MessageComposer
from wsbridge.integrations.slack.dispatcher import OutboxDispatcher
from wsbridge.integrations.slack.outbox import Outbox
from wsbridge.integrations.slack.routing import apply_routes
from wsbridge.integrations.slack.settings import SlackConfig
from wsbridge.meetings import layout
from wsbridge.meetings.database import Database
from wsbridge.meetings.model import Meeting
from wsbridge.meetings.repository import MeetingRepository
from wsbridge.meetings.session import MeetingSession
from wsbridge.meetings.write_queue import WriteQueue
from wsbridge.words import Word

WORD_SECONDS = 0.4
_TMPFS_DIRECTORY = Path("/dev/shm")  # fsync on a disk would dominate the run time
_VOCABULARY = "we should ship the new sensor next week if tests pass and budget allows R&D café"


def create_timed_words(text, start, probability=0.9):
    """Return the words of `text` with evenly spaced timestamps from `start`."""
    return tuple(
        Word(f" {word}", start + n * WORD_SECONDS, start + (n + 1) * WORD_SECONDS, probability)
        for n, word in enumerate(text.split())
    )


def generate_sentences(seed=0):
    """Yield distinct sentences endlessly."""
    rng = random.Random(seed)
    for number in count():
        yield f"Item {number} {' '.join(rng.choices(_VOCABULARY.split(), k=rng.randint(2, 20)))}."


def read_stored_text(repository, meeting_id):
    """Return a stored single-source transcript as one line, for comparison with a thread."""
    return " ".join(
        layout.format_body(entry) for entry in repository.read_transcript(meeting_id).entries
    )


def store_meeting(simulation, title, *texts, **options):
    """Store a finished meeting that has no channel, and return its id."""
    session = simulation.start_meeting(title, channels=(), **options)
    for text in texts:
        simulation.speak_phrase(session, text, 30)
    simulation.finish_meetings(session)
    return session.meeting.id


class Simulation:
    def __init__(self):
        self._directory = TemporaryDirectory(
            dir=_TMPFS_DIRECTORY if _TMPFS_DIRECTORY.is_dir() else None
        )
        self.now = 1000.0
        self.wall_offset = time.time() - self.now
        self.slack = FakeSlackServer(self.monotonic)
        self.database = Database(Path(self._directory.name) / "data")
        self.repository = MeetingRepository(self.database)
        self.write_queue = WriteQueue(self.database)
        self.channels = ["#standup", "#general", "#log", "#board"]
        self.observers = []
        self._ids = count()
        self.restart_delivery()

    def monotonic(self):
        return self.now

    def time(self):
        return self.now + self.wall_offset

    def restart_delivery(self, channels=None):
        """Recreate the Slack components, discarding their in-memory state."""
        config = Section(SlackConfig)(self.slack.build_config(channels or self.channels))
        self.outbox = Outbox(self.database, "simulated")
        self.composer = MessageComposer(self.write_queue, self.outbox, config)
        self.observers[:] = [self.composer]
        self.thread_checks = {}
        apply_routes(self.outbox, config)
        api = SlackApi(config, self.monotonic)
        self.dispatcher = OutboxDispatcher(
            api, self.outbox, self.thread_checks.__setitem__, self.monotonic
        )
        self.now += 2

    def start_meeting(
        self, title="Planning", channels=("#standup",), sources=("room",), confined=False
    ):
        meeting = Meeting(
            id=f"meeting{next(self._ids)}",
            title=title,
            instance="simulated",
            sources={slug: slug for slug in sources},
            areas=dict.fromkeys(sources),
            channels=channels,
            confined=confined,
            started=self.time(),
            updated=self.time(),
        )
        session = MeetingSession(meeting, self.write_queue, self.observers, clock=self)
        session.start_meeting()
        return session

    def restore_meeting(self, meeting_id):
        """Restart everything, and continue the meeting from the database."""
        self.write_queue = WriteQueue(self.database)
        self.restart_delivery()
        meeting = self.repository.get_meeting(meeting_id)
        return MeetingSession(meeting, self.write_queue, self.observers, clock=self)

    def speak_live_words(self, session, text, words_per_event=3, source="room"):
        """Finalize `text` in groups of `words_per_event`, advancing the clock as it is spoken.

        Return the `Phrase` that would close it.
        """
        words, phrase_id = create_timed_words(text, self.now), f"phrase{next(self._ids)}"
        for index in range(0, len(words), words_per_event):
            new_words = words[index : index + words_per_event]
            self.advance_time(len(new_words) * WORD_SECONDS)
            session.handle_event(source, Finalized(new_words, phrase_id), "en")
        return Phrase(words, phrase_id, "en")

    def speak_phrase(self, session, text, words_per_event=3, source="room"):
        session.handle_event(source, self.speak_live_words(session, text, words_per_event, source))

    def advance_time(self, seconds):
        end = self.now + seconds
        self.write_queue.commit_writes()
        while (
            delay_seconds := self.dispatcher.dispatch_next()
        ) is not None and self.now + delay_seconds <= end:
            self.now += delay_seconds and delay_seconds + 1e-6
        self.now = max(self.now, end)

    def finish_meetings(self, *sessions):
        """End `sessions`, and advance the clock until the outbox is empty."""
        for session in sessions:
            session.end_meeting("command", session.now)
        self.advance_time(3600)
        assert self.outbox.list_queue_heads() == []

    def close(self):
        self.slack.close()
        self._directory.cleanup()
