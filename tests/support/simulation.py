"""The whole service on a simulated clock, with a fake broker connection and a fake model.

Each word is a run of audio frames whose samples encode its number, so the fake model recognizes
exactly the audio that the pipeline gives it.
"""

import asyncio
import sqlite3
import time
from collections import deque
from contextlib import closing
from functools import wraps
from inspect import signature
from itertools import count, groupby
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from tests.support.speakers import SAMPLE_SCALE, FakeSpeakerModel
from wsbridge.app.config.load import parse_config
from wsbridge.app.service import Service
from wsbridge.asr.protocol import Hypothesis
from wsbridge.audio.batching import AudioChunk
from wsbridge.core.clock import SimulatedClock
from wsbridge.core.events import Status
from wsbridge.core.samples import FRAME_SAMPLES, FRAME_SECONDS
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.integrations.slack.queues import select_messages, select_queues
from wsbridge.meetings.commands import MeetingCommand
from wsbridge.triggers.events import Triggered
from wsbridge.triggers.settings import TriggerConfig
from wsbridge.words import Word

FRAMES_PER_WORD = 10
SLACK = {
    "token": "xoxb-simulated",
    "channels": [
        {"channel": "#meetings"},
        {"channel": "#phrases", "post": "phrases"},
        {"channel": "#triggers", "post": "triggers"},
    ],
}
_MAX_QUEUED_SECONDS = 4  # Approximate capacity of a pipe plus the capture queue


class AnchoredClock(SimulatedClock):
    """A simulated clock whose wall time is at least the real one, for file time comparisons."""

    def time(self):
        return time.time() + self.now


class FakeRecognizer:
    error_message = None

    def __init__(self):
        self.scheduler, self.callbacks = InferenceScheduler(1), []
        self.latency_seconds = 0.05

    async def run(self):
        await asyncio.Future()

    async def wait_until_ready(self):
        while self.error_message:  # noqa: ASYNC110
            await asyncio.sleep(self.latency_seconds)

    async def transcribe_window(self, window):
        await asyncio.sleep(self.latency_seconds)
        # A window can start in mid-frame. An odd offset never selects a frame's first sample.
        numbers = np.round(window.audio[FRAME_SAMPLES // 2 + 1 :: FRAME_SAMPLES] * SAMPLE_SCALE)
        words, start = [], window.start
        for number, frames in groupby(numbers.astype(int).tolist()):
            end = start + len(list(frames)) * FRAME_SECONDS
            word = Word(f" w{number}x", start, end, 0.95)
            if number and word.text not in [known.text for known in window.prefix]:
                words.append(word)
            start = end
        return Hypothesis(tuple(words))


class FakeConnection:
    def __init__(self, config, client_id, availability_topic, on_change):
        self.error_message, self.messages, self.handlers = "connecting", [], {}
        self._on_change = on_change

    def subscribe(self, topic_filter, handler):
        self.handlers[topic_filter] = handler

    def start(self):
        self.error_message = None
        self._on_change(False)

    def publish(self, topic, payload, retain=False):
        self.messages.append((topic, payload))

    def publish_with_confirmation(self, topic, payload, on_received):
        self.publish(topic, payload)
        asyncio.get_running_loop().call_soon(on_received)

    def set_error(self, error_message):
        was_connected, self.error_message = self.error_message is None, error_message
        self._on_change(was_connected)

    def clear_retained(self, topic):
        self.publish(topic, "")

    def call_when_responsive(self, callback):
        callback()

    async def stop(self):
        self.error_message = "stopped"


class SimulatedService:
    """Create it inside `clock.run`. Audio plays in real (simulated) time, unless it is stalled."""

    def __init__(self, clock, data_directory, sources=("desk",), **sections):
        self.clock, self.data_directory = clock, data_directory
        self.recognizer = FakeRecognizer()
        self.speaker_model = FakeSpeakerModel()
        self.mqtt_messages = []
        self.is_input_stalled = self.has_pending_command = False
        self._numbers = count(1)
        self._sections = {
            "sources": [{"name": name, "pipe": name} for name in sources],
            "data_dir": str(data_directory),
            "instance": "simulated",
            "model": {"second_pass": "off"},
            "mqtt": {"publish": ["phrase", "trigger", "words", "draft"]},
            "slack": SLACK,
            **sections,
        }

    async def start(self, **sections):
        config = parse_config(self._sections | sections)
        with (
            patch("wsbridge.integrations.mqtt.bridge.Connection", FakeConnection),
        ):
            self.service = service = Service(
                config,
                clock=self.clock,
                recognizer=self.recognizer,
                speaker_model=self.speaker_model,
            )
        service.triggers.has_pending_meeting_command = lambda _: self.has_pending_command
        service.mqtt.connection.messages = self.mqtt_messages
        service.components = [service.mqtt, service.meetings]  # Slack's posts stay in its outbox
        self._queues = {slug: deque() for slug in service.pipelines}
        service.restore_mutes()
        service.tasks.spawn_task(service.speakers.run())
        for component in service.components:
            await component.start()
        for slug, pipeline in service.pipelines.items():
            pipeline.get_queued_seconds = lambda slug=slug: len(self._queues[slug]) * FRAME_SECONDS
            service.tasks.spawn_task(pipeline.run())
        await self.play_silence(0.2)
        return self

    async def stop(self):
        await self.service.shut_down()

    async def kill(self):
        """Cancel all tasks without saving any state, to simulate SIGKILL."""
        if timer := self.service.triggers._alerts._timer:
            timer.cancel()
        await self.service.tasks.cancel_all()

    def get_status(self, slug="desk") -> Status:
        return self.service.pipelines[slug].status

    def send_command(self, name, payload, slug="desk"):
        message = SimpleNamespace(
            topic=f"wsbridge/{slug}/{name}/set", payload=payload.encode(), retain=False
        )
        self.service.mqtt.connection.handlers[f"wsbridge/+/{name}/set"](message)

    def execute_command(self, action, slug="desk", **details):
        return self.service.meetings.execute_command(slug, MeetingCommand(action, **details))

    def fire_trigger(self, start, end, text="", meeting=None, slug="desk", **slots):
        """Publish a trigger for speech between two monotonic times."""
        origin = self.service.pipelines[slug]._timekeeper.stream_clock.origin
        trigger = TriggerConfig(id="spoken", sentences=("x",), meeting=meeting)
        self.service.bus.publish(
            Triggered("id", trigger, text, slots, start, end, source=slug, audio_origin=origin)
        )

    async def play_speech(self, word_count=3, slug="desk", voice=None):
        """Play new, unique words, and return them."""
        numbers = [next(self._numbers) for _ in range(word_count)]
        if voice is not None:
            self.speaker_model.voices |= dict.fromkeys(numbers, voice)
        for number in numbers:
            await self._play_frames(FRAMES_PER_WORD, {slug: number})
        return [f"w{number}x" for number in numbers]

    async def play_silence(self, seconds):
        await self._play_frames(round(seconds / FRAME_SECONDS), {})

    async def read_transcript(self, meeting_id):
        """Return the text of each entry, notes included."""
        await self.service.meetings.flush()
        entries = self.service.meetings.repository.read_transcript(meeting_id).entries
        return [entry.text for entry in entries]

    def read_outbox(self, channel):
        with closing(sqlite3.connect(self.data_directory / "meetings.db")) as database:
            return "\n".join(
                message.text
                for queue in select_queues(database)
                for message in select_messages(database, queue.id)
                if queue.channel == channel
            )

    def get_mqtt_text(self, *names):
        return " ".join(
            payload for topic, payload in self.mqtt_messages if topic.split("/")[2] in names
        )

    async def _play_frames(self, frame_count, numbers):
        for _ in range(frame_count):
            await asyncio.sleep(FRAME_SECONDS)
            for slug, queue in self._queues.items():
                number = numbers.get(slug, 0)
                samples = np.full(FRAME_SAMPLES, number / SAMPLE_SCALE, np.float32)
                samples[0] = 0.001  # Avoids the `silent` state, which all-zero audio causes
                queue.append(AudioChunk(samples, [float(number > 0)], self.clock.now))
                pipeline = self.service.pipelines[slug]
                self.is_input_stalled &= len(queue) * FRAME_SECONDS < _MAX_QUEUED_SECONDS
                # Like `SourceConnection`, which applies no backpressure to a disabled source.
                while queue and not (self.is_input_stalled and pipeline.is_enabled):
                    pipeline.process_chunk(queue.popleft(), supports_backpressure=True)


def run_simulation(scenario, data_directory, **options):
    """Run `await scenario(simulation)` against a started service, and stop it afterwards."""
    clock = AnchoredClock()

    async def run_scenario():
        simulation = await SimulatedService(clock, data_directory, **options).start()
        try:
            await scenario(simulation)
        finally:
            await simulation.stop()

    clock.run(run_scenario())


def simulate_scenario(scenario):
    """Turn an async test whose first parameter is `simulation` into one on a simulated clock."""
    parameters = list(signature(scenario).parameters.values())[1:]

    @wraps(scenario)
    def run_test(tmp_path, **fixtures):
        run_simulation(lambda simulation: scenario(simulation, **fixtures), tmp_path / "data")

    run_test.__signature__ = signature(lambda tmp_path: None).replace(
        parameters=[*signature(lambda tmp_path: None).parameters.values(), *parameters]
    )
    return run_test
